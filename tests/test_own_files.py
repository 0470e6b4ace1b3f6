"""A user's file, in any format and however it was saved, gives the clean file's examples or says why not."""

import csv
import datetime
import io
import json

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.errors import InputError

HEADER = ["premise", "hypothesis", "label"]
ROWS = [
    ['"Go," she said; he went.', "None", "entailment"],
    ["Two lines\nof café text", "NA", "neutral"],
    ["=SUM(A1)", 'A 5" nail\tbent, | twice.', "contradiction"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, delimiter=",", **options):
    csv.writer(text := io.StringIO(), delimiter=delimiter, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


def rows_of(path, **options):
    return [[example[key] for key in HEADER] for example in read(path, Reading("datasets.mine", **options)).examples]


@pytest.fixture
def saved(tmp_path):
    def save(text, ending="csv", encoding="utf-8"):
        (path := tmp_path / f"mine.{ending}").write_bytes(text.encode(encoding))
        return path

    return save


CLEAN = delimited([HEADER, *ROWS])
TEXTS = {
    "clean": CLEAN,
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "tabs": delimited([HEADER, *ROWS], "\t"),
    "all quoted": delimited([HEADER, *ROWS], "\t", quoting=csv.QUOTE_ALL),
    "blank rows": delimited([[], HEADER, ["", "", ""], *ROWS, [" "], []]),
    "title": 'Our "pilot, with a premise; v2\n,,\n' + CLEAN,
    "padding": delimited([[*row, "", ""] for row in [HEADER, *ROWS]]),
    "spaces": "\n".join(" , ".join('" ' + c.replace('"', '""') + ' "' for c in row) + " " for row in [HEADER, *ROWS]),
    "two files joined": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "other names": delimited(
        [["Gold Label", "n", "Sentence2", "SENTENCE_1"], *([c.upper(), 1, b, a] for a, b, c in ROWS)]
    ),
    "decomposed": CLEAN.replace("é", "e\u0301"),
}
JSON = {
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "list": "\ufeff" + json.dumps(RECORDS, indent=1),
    "wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "pandas": pd.DataFrame(RECORDS).to_json(),
    "columns": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
}


@pytest.mark.parametrize("name", TEXTS)
def test_delimited_text_as_people_save_it(saved, name):
    assert rows_of(saved(TEXTS[name])) == ROWS


@pytest.mark.parametrize("ending", ["json", "JSONL"])
@pytest.mark.parametrize("name", JSON)
def test_json_as_programs_write_it(saved, name, ending):
    assert rows_of(saved(JSON[name], ending)) == ROWS


texts = st.text('ab é,;\t"\n|', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, pairs, delimiter):
    rows, path = [[*pair, "neutral"] for pair in pairs], tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text(delimited([HEADER, *rows], delimiter), encoding="utf-8")
    try:
        assert rows_of(path) == rows
    except InputError as refusal:
        assert delimiter == "\t"
        assert "could be quoting or text" in str(refusal)
        assert rows_of(path, quoted=True) == rows


def test_an_encoding_is_named_and_never_guessed(saved):
    path = saved(CLEAN, encoding="cp1252")
    with pytest.raises(InputError, match=r"mine\.csv is not utf-8 text.*datasets\.mine\.encoding"):
        rows_of(path)
    assert rows_of(path, encoding="cp1252") == ROWS
    with pytest.raises(InputError, match="it is UTF-8 text, whose accents"):
        rows_of(saved(CLEAN), encoding="cp1252")
    assert len(rows_of(saved(CLEAN.replace("é", "e")), encoding="cp1252")) == 3


def test_quotation_marks_in_a_tab_separated_file_are_text_quoting_or_a_question(saved):
    def file(*rows):
        return saved("\n".join("\t".join([*row, "neutral"]) for row in rows).join(["premise\thypothesis\tlabel\n", ""]))

    unquoted = [['"Go," she said.', '"Yes."'], ['"An open quote', "B."], ['that a later row closes"', "C."]]
    assert [row[:2] for row in rows_of(file(*unquoted))] == unquoted
    assert rows_of(file(['"Excel, it seems"', '"quotes, here"'], ["A.", "B."]))[0][0] == "Excel, it seems"
    either = file(["A.", "B."], ['"Yes."', "B."])
    with pytest.raises(InputError, match=r"line 3: .* could be quoting or text\. Set datasets\.mine\.quoted"):
        rows_of(either)
    assert [rows_of(either, quoted=quoted)[1][0] for quoted in (True, False)] == ["Yes.", '"Yes."']


def test_a_workbook_gives_the_sheet_that_holds_examples(tmp_path):
    titled = [["Pilot"], [], *([None, *row] for row in [HEADER, *ROWS])]
    assert rows_of(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=titled)) == ROWS
    two = workbook(tmp_path / "b.xlsx", one=[HEADER, [12, 0.5, 1.0]], two=[HEADER, *ROWS])
    with pytest.raises(InputError, match=r"the sheets 'one' and 'two' hold examples\. Set datasets\.mine\.sheet"):
        rows_of(two)
    assert rows_of(two, sheet="one", labels={"1": "neutral"}) == [["12", "0.5", "neutral"]]
    with pytest.raises(InputError, match="row 2: the hypothesis has become a date"):
        rows_of(workbook(tmp_path / "c.xlsx", one=[HEADER, ["A.", datetime.date(2020, 1, 2), "neutral"]]))


def test_integer_labels_are_read_only_through_their_names(tmp_path):
    order = ["contradiction", "entailment", "neutral"]
    table = Dataset.from_list([{**row, "label": order.index(row["label"])} for row in RECORDS])
    table = table.add_item({"premise": "A.", "hypothesis": "B.", "label": -1})
    table.cast_column("label", ClassLabel(names=order)).to_parquet(tmp_path / "named.parquet")
    assert rows_of(tmp_path / "named.parquet") == ROWS

    table.to_pandas().to_parquet(bare := tmp_path / "bare.parquet")
    with pytest.raises(InputError, match="row 1: the labels are numbers") as refusal:
        rows_of(bare)
    assert 'datasets.mine.labels to {"-1": ..., "0": ..., "1": ..., "2": ...}' in str(refusal.value)
    assert rows_of(bare, labels={"-1": None, **{str(n): name for n, name in enumerate(order)}}) == ROWS


def test_columns_and_labels_can_be_mapped(saved):
    path = saved("text,Context,claim,verdict\nA.,x,B.,Yes\nC.,x,D.,NO\nE.,x,F.,non-entailment\n")
    columns = {"premise": "text", "hypothesis": "Claim", "label": "verdict"}
    # YAML turns the keys yes and no into these.
    assert rows_of(path, columns=columns, labels={"True": "entailment", "False": "not_entailment"}) == [
        ["A.", "B.", "entailment"],
        ["C.", "D.", "not_entailment"],
        ["E.", "F.", "not_entailment"],
    ]


def test_rows_with_nothing_to_use_are_dropped_and_listed(saved):
    contents = read(saved(CLEAN + "A.,B.,-\n,B.,e\nA.,B.,\n"), Reading("datasets.mine"))
    assert len(contents.examples) == 3
    found = [(remark.place, remark.finding) for remark in contents.dropped]
    assert found == [("line 6", "no label"), ("line 7", "no premise"), ("line 8", "no label")]


@pytest.mark.parametrize(
    ("text", "ending", "message"),
    [
        ("", "csv", ": no header"),
        ("premise,hypothesis,label\n", "csv", ": it holds no examples"),
        (
            "Title\na,b,label\n1,2,e\n",
            "csv",
            ": no column for the premise or for the hypothesis among 'a', 'b', 'label'",
        ),
        ("premise,hypothesis,label,gold\n", "csv", ": the columns 'label' and 'gold' could each be the label"),
        (CLEAN + "A.,B.,NA\n", "csv", ", line 6: unknown label 'NA'"),
        (CLEAN + "A, b.,C.,neutral\n", "csv", ", line 6: 4 fields, but the header has 3"),
        (CLEAN + "A broken\nline.,C.,neutral\n", "csv", ", line 6: 1 field, but"),
        (CLEAN + '"A" b.,C.,neutral\n', "csv", ", line 6: broken quoting"),
        (CLEAN + '"Cut off', "csv", ", line 6: broken quoting"),
        (CLEAN + "A.,#NAME?,neutral\n", "csv", ", line 6: the hypothesis is #NAME"),
        (CLEAN + "a" * 100_001 + ",B.,e\n", "csv", ", line 6: the premise has 100,001 characters"),
        (CLEAN + "a" * 200_000 + ",B.,e\n", "csv", ", line 6: a field is longer than the limit"),
        (JSON["lines"] + '\n{"premise": "A."', "jsonl", ", line 6: not valid JSON"),
        (JSON["lines"] + '\n{"premise": "A.", "label": "e"}', "jsonl", ", line 6: no column for the hypothesis"),
        ('[{"premise": ["A."], "hypothesis": "B.", "label": "e"}]', "json", ", item 1: the premise should be text"),
        ('[{"premise": "\\ud83d", "hypothesis": "B.", "label": "e"}]', "json", ", item 1: the premise holds half"),
        ("[" * 100_000, "json", ", line 1: not usable JSON"),
        (CLEAN, "xlsx", ": not a readable workbook"),
        (CLEAN, "parquet", ": not a readable Parquet"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_refusal_names_the_file_the_row_and_the_cause(saved, text, ending, message):
    with pytest.raises(InputError) as refusal:
        rows_of(path := saved(text, ending))
    assert str(refusal.value).startswith(f"{path}{message}")

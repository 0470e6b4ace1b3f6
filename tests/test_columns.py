"""Which columns, labels and cells of a user's file are taken, and when nlilab asks."""

import bz2
import gzip
import json
import lzma
import zipfile

import pandas as pd
import pytest
from openpyxl import load_workbook

import nlilab
from nlilab.data.tables import limits
from nlilab.data.tables.opened_table import open_file
from nlilab.data.tables.pair_edits import unedited
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.errors import InputError
from test_own_files import CLEAN, HEADER, JSON, ROWS, rows_of, workbook

TABLE = pd.DataFrame(
    {
        "sentence1": ["The man owns a dog.", "The girl saw a rose.", "A cook made soup."],
        "sentence2": ["The man owns a pet.", "The girl saw a plant.", "A cook made bread."],
        "gold_label": ["E", "entailment", "neutral"],
    }
)
EDITED = ["The man does not own a dog.", "The girl did not see a rose.", "No cook made soup."]
PAIRS = Reading("pairs", ("premise", "edited_premise", "hypothesis"))
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}


@pytest.fixture
def saved(tmp_path):
    def save(table, ending="csv"):
        WRITERS[ending](table, path := tmp_path / f"mine.{ending}")
        return path

    return save


def test_the_result_and_its_record_say_what_was_taken(tmp_path):
    result = nlilab.audit(TABLE, name="mine")
    sentence = (
        "Read 3 rows of mine. Columns: premise from 'sentence1', hypothesis from 'sentence2', label from 'gold_label'. "
        "Labels: entailment from 'E' or 'entailment' (2), neutral (1)."
    )
    assert sentence == result.how_read in str(result)
    assert "hypothesis from &#39;sentence2&#39;" in result.save(tmp_path).read_text(encoding="utf-8")
    (source,) = json.loads((tmp_path / "tables/word_label_pmi.json").read_text())["made_from"]
    assert source["data"]["files"]["mine"]["taken"]["labels"]["entailment"] == {"E": 1, "entailment": 1}


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize(
    ("column", "values", "role"),
    [
        ("sentence1_edited", EDITED, "premise"),
        ("New Hypothesis", EDITED, "hypothesis"),
        ("hyp_model_edited", ["她去了公园", "The girl saw a plant?", "No"], "hypothesis"),
        ("annotator_majority_label", ["neutral"] * 3, "label"),
        ("gold_label_edited", ["neutral"] * 3, "label"),
    ],
)
def test_a_rival_column_is_a_question_that_columns_answers(saved, ending, column, values, role):
    path = saved(TABLE.assign(**{column: values}), ending)
    with pytest.raises(InputError, match=rf"'{column}' may be the {role} in place of .*datasets\.mine\.columns"):
        rows_of(path)
    assert [row[HEADER.index(role)] for row in rows_of(path, columns={role: column})] == values
    assert rows_of(path, columns={role: TABLE.columns[HEADER.index(role)]}) == rows_of(saved(TABLE))


@pytest.mark.parametrize(
    "more",
    [
        {"sentence1_binary_parse": ["( The man )"] * 3, "label1": "neutral", "label2": "contradiction"},
        {"premise_id": [1, 2, 3], "premise_source": "wiki", "hypothesis_length": 5, "label_confidence": 0.5},
        {"sentence1_copy": TABLE["sentence1"].str.upper(), "label_name": ["entailment", "entailment", "n"]},
        {"original_sentence2": EDITED, "model_label": "contradiction"},
        {"roberta_label": "contradiction", "rater1_label": "neutral", "label_edited": True, "premise_edited": False},
    ],
)
def test_facts_about_a_column_and_copies_of_it_are_no_rivals(saved, more):
    assert rows_of(saved(TABLE.assign(**more), "jsonl")) == rows_of(saved(TABLE))


def test_an_edit_to_the_hypothesis_is_not_ignored(saved):
    pairs = TABLE.assign(edited_premise=EDITED)
    assert len(read(saved(pairs), PAIRS).examples) == 3
    chosen = Reading("pairs", PAIRS.required, {"edited_premise": "edited_premise_v2"})
    assert read(saved(pairs.assign(edited_premise_v2="No.")), chosen).examples[0]["edited_premise"] == "No."
    both = read(saved(pairs.assign(edited_hypothesis=EDITED)), PAIRS).examples
    assert [example["edited_hypothesis"] for example in both] == list(EDITED)
    with pytest.raises(InputError, match=r"'hypothesis_revised' may be .* must be named as the edited_hypothesis"):
        read(saved(pairs.assign(hypothesis_revised=EDITED)), PAIRS)


def test_an_edited_text_beside_a_hypothesis_is_a_question(saved):
    path = saved(pd.DataFrame({"text": TABLE["sentence1"], "edited_text": EDITED, "hypothesis": "It is."}))
    with pytest.raises(InputError, match="could be pairs of single texts, or of a premise and a hypothesis"):
        read(path, PAIRS)
    for role, hypothesis in (("text", ""), ("premise", "It is.")):
        chosen = Reading("pairs", PAIRS.required, {role: "text", f"edited_{role}": "edited_text"})
        first = read(path, chosen).examples[0]
        assert (first["edited_premise"], first["hypothesis"]) == (EDITED[0], hypothesis)


def test_saved_predictions_keep_the_index_that_shows_their_order(tmp_path):
    pd.DataFrame({"predicted": ["e", "n"]}, index=[1, 0]).to_csv(path := tmp_path / "saved.csv")
    saved = read(path, Reading("", ("predicted",), keeps_others=True)).examples
    assert [row["columns"] for row in saved] == [{"Unnamed: 0": "1"}, {"Unnamed: 0": "0"}]


def test_identical_texts_are_pointed_out(saved):
    contents = read(saved(TABLE.assign(edited_premise=[*EDITED[:2], TABLE["sentence1"][2]])), PAIRS)
    assert unedited(contents, "it") == [
        "identical: it has 1 row with the same premise and edited_premise, kept as they are."
    ]
    (caveat,) = open_file(saved(TABLE.assign(sentence2=TABLE["sentence1"])), Reading(""), "it").caveats
    assert caveat == "identical: it has 3 rows with the same premise and hypothesis, kept as they are."
    one_copied = pd.concat([*[TABLE] * 9, TABLE[:1].assign(sentence2=TABLE["sentence1"])])
    assert nlilab.audit(one_copied).how_read.endswith("In 1 of them the premise and the hypothesis are identical.")
    with pytest.raises(InputError, match="'sentence1' is given as both the premise and the hypothesis"):
        rows_of(saved(TABLE), columns={"premise": "sentence1", "hypothesis": "sentence1"})


def test_a_mark_that_changes_its_style_beside_an_edit_is_refused_and_alone_is_the_edit(saved):
    pair = pd.DataFrame({"premise": ["Ann's cat naps."], "hypothesis": "It naps."})
    assert unedited(read(saved(pair.assign(edited_premise="Ann\u2019s cat naps.")), PAIRS), "it") == []
    with pytest.raises(InputError, match=r"line 2: .* marks alike"):
        unedited(read(saved(pair.assign(edited_premise="Ann\u2019s cat never naps.")), PAIRS), "it")


def test_records_and_remarks_name_a_file_without_the_folders_above_it(saved, tmp_path):
    opened = open_file(path := saved(pd.concat([TABLE, TABLE[:1]])), Reading(""), "it")
    assert list(opened.files) == [remark.file for remark in opened.remarks] == ["mine.csv"]
    assert str(tmp_path) not in opened.how_read
    assert opened.path == path


def test_a_stray_comma_is_an_error_though_the_last_field_is_empty(tmp_path):
    (path := tmp_path / "a.csv").write_text("label,premise,hypothesis,notes\ne,A.,B.,\ne,Well, a.,B.,\n")
    with pytest.raises(InputError, match="line 3: 5 fields, but the header has 4"):
        rows_of(path)


@pytest.mark.parametrize("votes", [[0.2, 0.8, 0], {"e": 3, "n": 1}])
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_label_that_is_a_list_is_said_to_be_one(saved, votes, ending):
    with pytest.raises(InputError, match="the label is a list"):
        rows_of(saved(TABLE.assign(gold_label=[votes] * 3), ending))


ERRORS = "#N/A #SPILL! #WERT! #NV #¡VALOR! #¿NOMBRE? #ЗНАЧ! #Н/Д #DIV/0! #GETTING_DATA ##### Err:502 Fehler:509"


@pytest.mark.parametrize("error", ERRORS.split())
def test_a_spreadsheets_error_is_no_sentence(saved, error):
    for ending in ("csv", "xlsx"):
        with pytest.raises(InputError, match=r"the hypothesis is .*a spreadsheet's error"):
            rows_of(saved(TABLE.assign(sentence2=error), ending))


def test_a_spreadsheets_error_is_no_class(saved):
    with pytest.raises(InputError, match="line 3: the label is #N/A, which is a spreadsheet's error"):
        rows_of(saved(TABLE.assign(gold_label=["joy", "#N/A", "anger"])), own_labels=True)


HASHTAGS = [
    "#metoo",
    "#BLM",
    "#blessed!",
    "#WINNING!",
    "#WHY?",
    "#AC/DC",
    "#24/7",
    "#ME_TOO",
    "#2024!",
    "#加油!",
    "#東京_観光",
]


@pytest.mark.parametrize("text", [*HASHTAGS, "#1 is best!", "N/A", "John 3:16", "Room:501"])
def test_a_hashtag_is_one(saved, text):
    assert rows_of(saved(TABLE.assign(sentence2=text)))[0][1] == text


def test_merged_cells_are_read_as_they_look(tmp_path):
    rows = [HEADER, ["A.", "B.", "e"], [None, "C.", "n"], [None, "D.", None], [None, "E.", "c"], ["F.", "G.", "e"], []]
    book = load_workbook(path := workbook(tmp_path / "a.xlsx", data=rows))
    for cells in ("A2:A4", "C3:C4", "A6:A7", "B6:B7", "C6:C7"):
        book["data"].merge_cells(cells)
    book.save(path)
    expected = [
        ["A.", "B.", "entailment"],
        ["A.", "C.", "neutral"],
        ["A.", "D.", "neutral"],
        ["F.", "G.", "entailment"],
    ]
    assert rows_of(path) == expected


def test_a_workbook_that_is_damaged_inside_is_refused(tmp_path):
    content = bytearray((path := workbook(tmp_path / "a.xlsx", data=[HEADER, *ROWS])).read_bytes())
    with zipfile.ZipFile(path) as archive:
        start = archive.getinfo("xl/worksheets/sheet2.xml").header_offset + 60
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a readable workbook"):
        rows_of(path)


@pytest.mark.parametrize(
    ("name", "packer"), [("a.csv.gz", gzip), ("a.JSONL.GZ", gzip), ("a.csv.bz2", bz2), ("a.csv.xz", lzma)]
)
def test_a_packed_file_is_read_as_what_it_holds(tmp_path, monkeypatch, name, packer):
    text = CLEAN if "csv" in name else JSON["lines"]
    (path := tmp_path / name).write_bytes(packed := packer.compress(text.encode()))
    assert rows_of(path) == ROWS
    path.write_bytes(packed[:-12])
    with pytest.raises(InputError, match=f"not a readable {path.suffix.lower()} file"):
        rows_of(path)
    path.write_bytes(packer.compress(b"0" * 10**6))
    monkeypatch.setattr(limits.BYTES, "most", 10**5)
    with pytest.raises(InputError, match="unpacked, it holds"):
        rows_of(path)

"""In the copy of a file, only the decisions change. Each copy is compared with a file that is written afresh."""

import datetime
import decimal
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from copying import LABELS, copy_of, decided, decisions, edited, table_of
from nlilab import InputError
from nlilab.data.tables.reading import PACKINGS

texts = st.text('ab \t,;"\n\r\xe9\u2028\x85\\', max_size=6)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"])


def copied_bytes(name, content, choices, **options):
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, name)).write_bytes(content)
        return copy_of(source, choices, **options).read_bytes()


def in_quotes(text):
    return '"' + text.replace('"', '""') + '"'


@settings(max_examples=40)
@given(
    choices=decisions,
    notes=st.lists(texts, min_size=8, max_size=8),
    order=st.permutations(["premise", "hypothesis", "label", "note", "zip"]),
    separator=st.sampled_from(",;\t|"),
    quotes_all=st.booleans(),
    end=line_ends,
    encoding=encodings,
    title=st.sampled_from(["", "A title"]),
    blank_lines=st.booleans(),
)
def test_a_delimited_file_keeps_every_other_byte(
    choices, notes, order, separator, quotes_all, end, encoding, title, blank_lines
):
    def line(cells):
        needs_quotes = set(separator + '"\r\n')
        return separator.join(in_quotes(cell) if quotes_all or needs_quotes & set(cell) else cell for cell in cells)

    def written(table):
        rows = {number: line(cells) + end for number, *cells in table[order].itertuples()}
        body = "".join(rows.get(number, "") + end * blank_lines for number in range(len(choices)))
        return ((title and title + end) + line(order) + end + body).encode(encoding)

    table = table_of(len(choices)).assign(note=notes[: len(choices)], zip="00502")
    copy = copied_bytes("set.csv", written(table), choices, encoding=encoding, quoted=True)
    assert copy == written(decided(table, choices))


def test_a_file_without_quoting_keeps_its_quotation_marks_and_its_padding():
    def written(table):
        rows = (f'"{row.premise}\t {row.label}  \tHe said "{row.hypothesis}\n' for row in table.itertuples())
        return ("premise\tlabel\thypothesis\n" + "".join(rows)).encode()

    choices = [None, None, None, "drop", "entailment"]
    copy = copied_bytes("set.tsv", written(table_of(5)), choices, quoted=False)
    assert copy == written(decided(table_of(5), choices))


json_values = st.sampled_from(
    [
        "1712345678.123456789",
        "1e400",
        "1.10",
        "-0",
        "NaN",
        '"\\u00e9\\/"',
        '"\xe9\u2028"',
        '{"label" : [1, "]"]}',
        "{ }",
    ]
)


def json_text(shape, rows, space):
    """`rows` are by number, and hold each value as it is written."""

    def listed(items, brackets="[]"):
        return brackets[0] + space + f",{space}".join(items) + space + brackets[1]

    def keyed(fields):
        return listed((f'"{key}":{space}{value}' for key, value in fields.items()), "{}")

    names = list(next(iter(rows.values())))
    if shape == "lines":
        return "".join(keyed(row) + "\r\n" for row in rows.values())
    if shape == "list":
        return listed(map(keyed, rows.values()))
    if shape == "wrapped":
        return keyed({"version": "1.10", "data": listed(map(keyed, rows.values())), "by": "null"})
    if shape == "columns":
        return keyed({name: listed(row[name] for row in rows.values()) for name in names})
    return keyed({name: keyed({number: row[name] for number, row in rows.items()}) for name in names})


@settings(max_examples=40)
@given(
    choices=decisions,
    value=json_values,
    order=st.permutations(["premise", "hypothesis", "label", "other"]),
    shape=st.sampled_from(["lines", "list", "wrapped", "columns", "indexed columns"]),
    space=st.sampled_from(["", " ", "\n\t"]),
    encoding=encodings,
    numbered=st.booleans(),
)
def test_a_json_file_keeps_every_other_byte(choices, value, order, shape, space, encoding, numbered):
    def written(table):
        table = table.assign(label=table["label"].map(LABELS.index)) if numbered else table
        # A column that is a list of objects would be taken for the rows.
        rows = table.map(json.dumps).assign(other=f"[{value}]" if shape == "columns" else value)
        return json_text(shape, rows[order].to_dict("index"), space).encode(encoding)

    table, labels = table_of(len(choices)), dict(enumerate(LABELS)) if numbered else None
    copy = copied_bytes("set.json", written(table), choices, encoding=encoding, labels=labels)
    assert copy == written(decided(table, choices))


@pytest.mark.parametrize("ending", PACKINGS)
def test_a_compressed_file_stays_compressed_and_one_with_no_decision_keeps_its_bytes(ending):
    table, choices = table_of(5), [None, None, None, "drop", "entailment"]
    with PACKINGS[ending](file := io.BytesIO(), "wt") as packed:
        table.to_csv(packed, index=False)
    assert copied_bytes(f"set.csv{ending}", file.getvalue(), [None] * 5) == file.getvalue()
    with PACKINGS[ending](io.BytesIO(copied_bytes(f"set.csv{ending}", file.getvalue(), choices)), "rt") as copy:
        assert copy.read() == decided(table, choices).to_csv(index=False)


def test_a_file_with_no_header_can_lose_its_first_row_and_keeps_its_mark():
    def written(table):
        return table.to_csv(index=False, header=False).encode("utf-8-sig")

    choices, columns = ["drop", "entailment", None, None, None], {"premise": 1, "hypothesis": 2, "label": 3}
    copy = copied_bytes("set.csv", written(table_of(5)), choices, columns=columns)
    assert copy == written(decided(table_of(5), choices))


def as_tasks(table):
    def annotation(label, who):
        choice = {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": who, "result": [choice]}

    tasks = [
        {"id": number, "data": {"premise": premise, "hypothesis": hypothesis}}
        | {"annotations": [annotation(label, who) for who in (1, 2)]}
        for number, premise, hypothesis, label in table.itertuples()
    ]
    return json.dumps(tasks, indent=1).encode()


def as_annotations(table):
    rows = pd.concat([table.assign(id=table.index, annotator=who, annotation_id=who, lead_time=1.0) for who in (1, 2)])
    return rows.to_csv(index=False).encode()


@pytest.mark.parametrize(("name", "written"), [("export.json", as_tasks), ("export.csv", as_annotations)])
def test_a_task_of_label_studio_goes_whole_and_its_answers_are_never_changed(name, written):
    table, choices = table_of(5), [None, "drop", None, None, "drop"]
    assert copied_bytes(name, written(table), choices) == written(decided(table, choices))
    with pytest.raises(InputError, match="its annotators' own answers"):
        copied_bytes(name, written(table), ["neutral", *[None] * 4])


def typed_table(rows, index, categorical):
    table = table_of(rows).assign(
        zip="00502",
        large=pd.array([2**63 - 1, *[None] * (rows - 1)], "Int64"),
        exact=decimal.Decimal("1712345678.123456789"),
        when=pd.Timestamp("2020-01-01 00:00:00.123456789", tz="Asia/Tokyo"),
        took=pd.to_timedelta(np.arange(rows), "h"),
        scores=[[number / 3] for number in range(rows)],
    )
    if categorical:
        table["label"] = pd.Categorical(table["label"], LABELS[::-1], ordered=True)
    indexes = {
        "range": pd.RangeIndex(1000, 1000 + rows, name="number"),
        "unnamed": pd.RangeIndex(rows, 0, -1),
        "texts": pd.Index([f"r{number % 2}" for number in range(rows)]),
        "levels": pd.MultiIndex.from_product([["a"], range(rows)], names=["part", None]),
    }
    table.attrs = {"licence": "CC0"}
    return table.set_axis(indexes[index])


typed_tables = {"index": st.sampled_from(["range", "unnamed", "texts", "levels"]), "categorical": st.booleans()}


@settings(max_examples=20)
@given(choices=decisions, **typed_tables, codec=st.sampled_from(["zstd", "lz4", None]), group=st.integers(1, 8))
def test_a_parquet_file_keeps_its_index_types_and_metadata(choices, index, categorical, codec, group):
    table = typed_table(len(choices), index, categorical)
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(source := Path(folder, "set.parquet"), compression=codec, row_group_size=group)
        copy = copy_of(source, choices)
        written = pd.read_parquet(copy)
        pd.testing.assert_frame_equal(written, decided(pd.read_parquet(source), choices), check_exact=True)
        assert written.attrs == {"licence": "CC0"}
        before, after = (parquet.read_metadata(path).row_group(0).column(0) for path in (source, copy))
        assert after.compression == before.compression


def test_a_parquet_file_whose_index_only_counts_rows_gains_no_column(tmp_path):
    table, choices = table_of(6), [None, None, None, "drop", "entailment", None]
    table.to_parquet(source := tmp_path / "set.parquet")
    copy = copy_of(source, choices)
    assert parquet.read_schema(copy).names == parquet.read_schema(source).names
    pd.testing.assert_frame_equal(pd.read_parquet(copy), decided(table, choices).reset_index(drop=True))


def test_a_parquet_file_from_spark_keeps_its_footer_and_its_distant_dates(tmp_path):
    table = pa.table(table_of(5).to_dict("list"))
    table = table.append_column("until", pa.array([datetime.datetime(9999, 12, 31)] * 5))
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    with parquet.ParquetWriter(source := tmp_path / "set.parquet", table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.version": "3.5"})
    copy = copy_of(source, [None, None, None, "drop", None])
    assert parquet.read_table(copy, coerce_int96_timestamp_unit="us").equals(table.take([0, 1, 2, 4]))
    assert parquet.read_metadata(copy).metadata == {b"org.apache.spark.version": b"3.5"}


@settings(max_examples=8)
@given(choices=decisions, **typed_tables)
def test_a_dataframe_keeps_its_index_and_types_even_if_it_is_changed_meanwhile(choices, index, categorical):
    table = typed_table(len(choices), index, categorical)
    wanted, result = decided(table, choices), edited(table, choices)
    table.iloc[:, 0] = "Overwritten."
    pd.testing.assert_frame_equal(result.data, wanted, check_exact=True)


def test_a_dataframe_is_saved_with_its_index_and_its_arrays_in_full(tmp_path):
    table = table_of(4).assign(vector=[np.arange(2000) / 3] * 4, note="a\rb").set_axis(pd.Index(list("wxyz"), name="n"))
    edited(table, [None, None, None, "drop"]).write(tmp_path)
    saved = pd.read_csv(next(tmp_path.glob("*.csv")), index_col=0, converters={"vector": json.loads})
    pd.testing.assert_frame_equal(saved, table[:3].assign(vector=[list(np.arange(2000) / 3)] * 3))


def test_a_dataset_keeps_its_features_and_gets_a_class_that_no_row_of_it_has():
    table = table_of(6).assign(label=[2, 1] * 3)
    dataset = Dataset.from_pandas(table).cast_column("label", ClassLabel(names=LABELS))
    dataset.info.description = "Six rows"
    copy = edited(dataset.select([5, 4, 3, 2]).with_format("numpy"), [None, None, "drop", "entailment"]).data
    assert (copy.features, copy.info.description, copy.format["type"]) == (dataset.features, "Six rows", "numpy")
    assert copy.to_list() == table.loc[[5, 4, 2]].assign(label=[1, 2, 0]).to_dict("records")


def test_a_new_label_is_spelled_as_the_sets_other_files_spell_it(tmp_path):
    table = table_of(5).assign(label=["E", "N", "C", "E", "N"])
    table[:3].to_csv(tmp_path / "train.csv", index=False)
    table[3:].to_csv(tmp_path / "test.csv", index=False)
    edited([tmp_path / "train.csv", tmp_path / "test.csv"], [None] * 4 + ["contradiction"]).write(tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/test.csv")["label"]) == ["E", "C"]


def test_a_label_that_stands_for_two_classes_of_the_file_is_not_guessed(tmp_path):
    table_of(4).assign(label=[1, 2, 4, 5]).to_csv(source := tmp_path / "stars.csv", index=False)
    labels = {1: "bad", 2: "bad", 4: "good", 5: "good"}
    with pytest.raises(InputError, match="4 and 5 are each read as good"):
        copy_of(source, ["good", None, None, None], labels=labels, nli=False)


def test_a_file_that_has_changed_since_it_was_read_is_refused(tmp_path):
    table_of(4).to_csv(source := tmp_path / "set.csv", index=False)
    result = edited(source, [None, None, None, "drop"])
    table_of(4)[::-1].to_csv(source, index=False)
    with pytest.raises(InputError, match="has changed since it was read"):
        result.write(tmp_path / "out")

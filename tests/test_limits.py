"""A file past a limit is refused before it is held in memory, and one within the limits is read."""

import json
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from pyarrow import parquet

from nlilab.data.tables import json_rows, limits
from nlilab.data.tables.given_table import open_table
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.errors import InputError
from nlilab.options.yaml_text import load_yaml
from test_columns import WRITERS
from test_own_files import HEADER, RECORDS, ROWS, rows_of, workbook

MAPPED = pa.schema({**dict.fromkeys(HEADER, pa.string()), "map": pa.map_(pa.string(), pa.string())})
WITH_OTHERS = Reading("", keeps_others=True)


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize(("limit", "size"), [(limits.ROWS, 30), (limits.VALUES, 90), (limits.TEXT, 30 * 1009)])
def test_each_format_is_read_up_to_a_limit_and_refused_past_it(tmp_path, monkeypatch, ending, limit, size):
    WRITERS[ending](
        pd.DataFrame([["a" * 1000, "B.", "neutral"]] * 30, columns=HEADER), path := tmp_path / f"a.{ending}"
    )
    monkeypatch.setattr(limit, "most", size - 1)
    with pytest.raises(InputError, match=f"more than the limit of {size - 1:,} {limit.unit}"):
        rows_of(path)
    monkeypatch.setenv(limits.FACTOR, "2")
    assert len(rows_of(path)) == 30


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_rows_are_counted_before_any_is_read(tmp_path, monkeypatch, ending):
    table = pd.DataFrame([["#REF!", "B.", "neutral"]] * 30, columns=HEADER)
    WRITERS[ending](table, path := tmp_path / f"a.{ending}")
    monkeypatch.setattr(limits.ROWS, "most", 29)
    with pytest.raises(InputError, match="more than the limit of 29 rows"):
        rows_of(path)
    monkeypatch.setattr(limits.ROWS, "most", 30)
    with pytest.raises(InputError, match="a spreadsheet's error"):
        rows_of(path)


def test_too_large_a_file_is_refused_unread(tmp_path, monkeypatch):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.BYTES.most + 1)
    with pytest.raises(InputError, match="more than the limit of 1,000,000,000 bytes"):
        rows_of(path)
    monkeypatch.setattr(limits.WORKBOOK_BYTES, "most", 10**5)
    with zipfile.ZipFile(packed := tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "0" * 10**6)
    with pytest.raises(InputError, match="unpacked, it holds"):
        rows_of(packed)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_columns_that_are_not_read_are_not_held(tmp_path, ending):
    WRITERS[ending](pd.DataFrame(RECORDS * 100).assign(page="a" * 50_000), path := tmp_path / f"a.{ending}")
    tracemalloc.start()
    try:
        assert rows_of(path) == ROWS * 100
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size * 0.8
    finally:
        tracemalloc.stop()


def test_blank_lines_have_a_limit(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("premise,hypothesis,label\nA.,B.,e" + "\n" * 100)
    monkeypatch.setattr(limits.ROWS, "most", 10)
    assert len(rows_of(path)) == 1
    monkeypatch.setattr(limits.LINES, "most", 100)
    with pytest.raises(InputError, match="more than the limit of 100 lines"):
        rows_of(path)


def test_one_line_or_one_row_can_be_too_large(tmp_path):
    (path := tmp_path / "a.csv").write_text("premise,hypothesis,label\n" + "," * (limits.LONGEST_LINE + 1))
    with pytest.raises(InputError, match="line 2: it is longer than the limit"):
        rows_of(path)
    path.write_text("premise,hypothesis,label" + ",x" * limits.MOST_COLUMNS)
    with pytest.raises(InputError, match="more than the limit of 16,384 columns"):
        rows_of(path)


def nested(depth):
    return json.loads("[" * depth + '"x"' + "]" * depth)


def test_nested_lists_cost_their_own_length_up_to_a_limit(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(RECORDS[0] | {"tree": nested(100), "spans": [[1, 2.0], [3]]}))
    (example,) = read(path, WITH_OTHERS).examples
    assert example["columns"] == {"tree": [str(nested(99))], "spans": ["['1', '2']", "['3']"]}
    path.write_text(json.dumps(RECORDS[0] | {"tree": nested(101)}))
    with pytest.raises(InputError, match="item 1: the column 'tree' is nested more than 100 levels deep"):
        read(path, WITH_OTHERS)


def test_a_list_that_a_dataframe_holds_many_times_counts_each_time():
    repeated = [[["x"] * 1000] * 1000] * 1000
    with pytest.raises(InputError, match="row 0 holds more than the limit of 20,000,000 values"):
        open_table(pd.DataFrame([RECORDS[0] | {"tree": repeated}]), "it", WITH_OTHERS, "data")


@pytest.mark.parametrize("as_categories", [True, False])
def test_a_text_that_parquet_stores_once_counts_in_each_row(tmp_path, monkeypatch, as_categories):
    premises = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 1000])
    table = pa.table({"premise": premises, "hypothesis": ["B."] * 1000, "label": ["n"] * 1000})
    parquet.write_table(table, path := tmp_path / "a.parquet", store_schema=as_categories)
    monkeypatch.setattr(limits.BYTES, "most", 10**5)
    with pytest.raises(InputError, match="unpacked, it holds more than the limit of 100,000 bytes"):
        rows_of(path)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_so_does_a_text_within_a_list(tmp_path, monkeypatch, kind):
    notes = pa.array([[{"page": 1, "text": "a" * 1000}] * 101], pa.list_(pa.struct({"page": pa.int8(), "text": kind})))
    parquet.write_table(pa.Table.from_pylist(RECORDS[:1]).append_column("notes", notes), path := tmp_path / "a.parquet")
    assert len(read(path, WITH_OTHERS).examples) == 1
    monkeypatch.setattr(limits.BYTES, "most", 10**5)
    with pytest.raises(InputError, match="unpacked, it holds more than the limit of 100,000 bytes"):
        read(path, WITH_OTHERS)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_read_in_any_encoding(tmp_path, encoding):
    table = pa.Table.from_pylist([row | {"map": [("a", "b")]} for row in RECORDS], MAPPED)
    parquet.write_table(table, path := tmp_path / "a.parquet", 2, use_dictionary=False, column_encoding=encoding)
    assert [[example[key] for key in HEADER] for example in read(path, WITH_OTHERS).examples] == ROWS


def with_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet2.xml"]
    parts["xl/worksheets/sheet2.xml"] = parts["xl/worksheets/sheet2.xml"].replace(old, new)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_a_workbooks_declared_size_and_far_formatted_cells_change_nothing(tmp_path):
    book = load_workbook(path := workbook(tmp_path / "a.xlsx", data=[HEADER, *ROWS]))
    for cell in ("XFD1", "XFD3", "XFD5000"):
        book["data"][cell].number_format = "0.00"
    book.save(path)
    assert rows_of(with_sheet(path, b"A1:XFD5000", b"A1:XFD1048576")) == ROWS


def test_a_workbook_with_an_endless_row_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[HEADER, *ROWS])
    with pytest.raises(InputError, match="over 500,000 XML tags in one piece"):
        rows_of(with_sheet(path, b"</sheetData>", b"<row>" + b"<c/>" * 500_000 + b"</row></sheetData>"))


values = st.recursive(st.integers() | st.text("a\n}"), lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@settings(max_examples=30)
@given(st.lists(st.fixed_dictionaries({"a": values, "b": st.none()})), st.sampled_from([None, 1]), st.integers(1, 40))
def test_json_in_pieces_is_read_as_the_whole_text_is(tmp_path_factory, objects, indent, piece):
    path = tmp_path_factory.getbasetemp() / "pieces.json"
    for text in ("\n".join(json.dumps(item, indent=indent) for item in objects), json.dumps(objects, indent=indent)):
        path.write_text(text)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(json_rows, "_PIECE", piece)
            items = list(json_rows.file_items(path, "utf-8"))
        assert items == list(json_rows.json_items(text))
        assert [item for _, item in items] == objects


@pytest.mark.parametrize("repeated", ["[{}]", "{{<<: [{}]}}"])
def test_yaml_aliases_count_as_what_they_repeat(repeated):
    lines = ["a0: &a0 {x: 1}"]
    lines += [f"a{n}: &a{n} " + repeated.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    assert load_yaml("\n".join(lines[:3]), "it") == yaml.safe_load("\n".join(lines[:3]))
    with pytest.raises(InputError, match="it has more than the limit of 100,000 values"):
        load_yaml("\n".join(lines), "it")


@pytest.mark.parametrize(("text", "message"), [("&a [*a]", "holds itself"), ("[" * 5000, "nested more than 100")])
def test_yaml_has_an_end(text, message):
    with pytest.raises(InputError, match=message):
        load_yaml(text, "it")

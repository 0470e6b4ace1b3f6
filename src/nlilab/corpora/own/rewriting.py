"""Copy a user's file in its own format, with some rows left out or given another label, and all else as it was."""

import csv
import gzip
import io
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl.utils.escape import unescape
from xlsxwriter import Workbook

from nlilab.corpora.own import annotations, delimited, records, workbooks
from nlilab.corpora.own.audited import AuditedSet
from nlilab.corpora.own.columns import locate
from nlilab.corpora.own.description import Reading, ending, packed_name, unpacked
from nlilab.corpora.own.examples import Contents, read
from nlilab.errors import InputError
from nlilab.files import replacing


@dataclass(frozen=True)
class Edits:
    contents: Contents
    reading: Reading
    dropped: frozenset[str]
    """Places, as the contents has them."""
    relabelled: Mapping[str, str]
    """From a place to our name for its new label."""

    def cells(self, cell_at: Callable[[str], Any]) -> dict[str, Any]:
        """By place: each new label as the file writes it elsewhere, which can be a number or an initial."""
        if self.relabelled and "label" not in self.contents.taken["columns"]:
            raise InputError(f"{self.contents.file} has no column of labels to correct")
        spelled = {}
        for label in set(self.relabelled.values()):
            rows = zip(self.contents.places, self.contents.examples, strict=True)
            ways = Counter(cell_at(place) for place, one in rows if one["label"].casefold() == label.casefold())
            mapped = [own for own, ours in self.reading.labels.items() if ours == label]
            if not ways and self.reading.labels and len(mapped) != 1:
                raise InputError(f"no row of {self.contents.file} shows how it writes the label {label}")
            spelled[label] = label if label in ways else max(ways, key=ways.__getitem__, default=(*mapped, label)[0])
        return {place: spelled[label] for place, label in self.relabelled.items()}

    def label_column(self, header: Sequence[Any]) -> int:
        return locate(header, self.reading).positions["label"] if self.relabelled else 0


def edits_of(data: AuditedSet, dropped: pd.Index, labels: pd.Series) -> list[Edits]:
    """For each of a set's tables, from its rows to leave out and the new labels of others."""
    made = []
    for number, (one, reading) in enumerate(zip(data.opened, data.readings, strict=True)):
        places = data.rows.loc[data.rows["source"] == number, "place"]
        relabelled = {places[row]: label for row, label in labels.items() if row in places.index}
        made.append(Edits(one.contents, reading, frozenset(places[places.index.isin(dropped)]), relabelled))
    return made


def number_of(place: str) -> int:
    return int(place.rpartition(" ")[2])


def _codec(reading: Reading) -> str:
    """A byte-order mark then stays in the text, and so is written only if it was there."""
    return reading.encoding.removesuffix("-sig")


def _with_lines(path: Path, edits: Edits, places: Sequence[str], written: Mapping[str, str]) -> bytes:
    """For a file whose rows start at these lines. `written` is the new text of some. Others keep their very bytes."""
    with path.open(encoding=_codec(edits.reading), newline="") as file:
        lines = list(file)
    starts = [number_of(place) - 1 for place in places]
    if len(set(starts)) < len(starts):
        raise InputError(f"{edits.contents.file} has two rows on one line. Save it with one a line")
    parts = lines[: starts[0]]
    for place, (start, end) in zip(places, pairwise([*starts, len(lines)]), strict=True):
        text = "".join(lines[start:end])
        body = text.removeprefix("\ufeff")
        mark, after = text[: len(text) - len(body)], body[len(body.rstrip("\r\n")) :]
        parts.append(mark if place in edits.dropped else mark + written[place] + after if place in written else text)
    return "".join(parts).encode(_codec(edits.reading))


def _delimited(path: Path, edits: Edits) -> bytes:
    table = delimited.parse(path, edits.reading)
    rows, column, written = dict(table.rows), edits.label_column(table.header.cells), {}
    for place, cell in edits.cells(lambda place: rows[place][column]).items():
        cells, line = [*rows[place][:column], cell, *rows[place][column + 1 :]], io.StringIO()
        csv.writer(line, delimiter=table.separator).writerow(cells)
        written[place] = line.getvalue().removesuffix("\r\n") if table.quoted else table.separator.join(cells)
    return _with_lines(path, edits, list(rows), written)


def _json(path: Path, edits: Edits) -> bytes:
    text = path.read_text(encoding=edits.reading.encoding)
    items, is_ascii = dict(records.json_items(text)), text.isascii()
    if annotations.is_task(next(iter(items.values()))):
        raise InputError(f"{edits.contents.file} is a Label Studio export, whose rows can't be taken out one by one")

    def column(place: str) -> str:
        return list(items[place])[edits.label_column(list(items[place]))]

    cells = edits.cells(lambda place: items[place][column(place)])
    changed = {place: items[place] | {column(place): cell} for place, cell in cells.items()}
    if next(iter(items)).startswith("line"):
        written = {place: json.dumps(item, ensure_ascii=is_ascii) for place, item in changed.items()}
        return _with_lines(path, edits, [place for place, _ in records.json_items(text)], written)
    kept = {number_of(place) - 1: item for place, item in (items | changed).items() if place not in edits.dropped}
    document = json.dumps(
        _reshaped(json.loads(text), kept), ensure_ascii=is_ascii, indent=1 if text.strip().count("\n") else None
    )
    return (document + "\n").encode(_codec(edits.reading))


def _reshaped(document: Any, kept: Mapping[int, Any]) -> Any:
    """The `kept` items, by their place, in the shape of the document that they came from."""
    if isinstance(document, list):
        return list(kept.values())
    if lists := records.lists_of_objects(document):
        return document | {lists[0]: list(kept.values())}
    if not all(isinstance(column, list | dict) for column in document.values()):
        return next(iter(kept.values()), [])
    rows = list(first) if isinstance(first := next(iter(document.values())), dict) else None
    columns = {name: {place: item[name] for place, item in kept.items()} for name in document}
    return {
        name: {rows[place]: cell for place, cell in column.items()} if rows else list(column.values())
        for name, column in columns.items()
    }


def _parquet(path: Path, edits: Edits) -> bytes:
    import pyarrow.parquet  # slow to import

    table = pyarrow.parquet.read_table(path)
    places = [f"row {number}" for number in range(1, len(table) + 1)]
    if edits.relabelled:
        column = edits.label_column(table.schema.names)
        values = dict(zip(places, table[column].to_pylist(), strict=True))
        values |= edits.cells(values.__getitem__)
        table = table.set_column(
            column, table.field(column), pyarrow.array(values.values()).cast(table.field(column).type)
        )
    pyarrow.parquet.write_table(table.filter([place not in edits.dropped for place in places]), file := io.BytesIO())
    return file.getvalue()


def _workbook(path: Path, edits: Edits) -> bytes:
    """The values of its one sheet. Rows can't be taken out from under formulas, merged cells and formats."""
    with workbooks.opened_sheet(path, edits.reading) as (name, header, numbered):
        rows = {f"row {number}": cells for number, cells in numbered}
    column = edits.label_column(header.cells)
    for place, cell in edits.cells(lambda place: rows[place][column]).items():
        rows[place][column] = cell
    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with Workbook(file := io.BytesIO(), options) as book:
        sheet = book.add_worksheet(name)
        sheet.add_write_handler(str, lambda sheet, *at: sheet.write_string(*at[:2], unescape(at[2])))
        for number, cells in enumerate(cells for place, cells in rows.items() if place not in edits.dropped):
            sheet.write_row(number, 0, cells)
    return file.getvalue()


_WRITERS = {".json": _json, ".jsonl": _json, ".parquet": _parquet, ".xlsx": _workbook}


def _check(copy: Path, edits: Edits) -> None:
    """Read it back, so that a format's quirk can't lose or change a row unseen."""
    wanted = [
        (one["premise"], one["hypothesis"], edits.relabelled.get(place, one["label"]).casefold())
        for place, one in zip(edits.contents.places, edits.contents.examples, strict=True)
        if place not in edits.dropped
    ]
    written = read(copy, edits.reading, f"the copy of {edits.contents.file}").examples if wanted else []
    if [(one["premise"], one["hypothesis"], one["label"].casefold()) for one in written] != wanted:
        raise InputError(f"a copy of {edits.contents.file} would not read back the same. Save it as CSV or JSON Lines")


def rewrite(path: Path, edits: Edits, destination: Path) -> None:
    if destination.exists() and destination.samefile(path):
        raise InputError(f"the copy of {path} would replace it. Choose another folder")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name)
        if edits.dropped or edits.relabelled:
            with unpacked(path) as file:
                if ending(path) in (".tsv", ".txt"):  # the rows that showed how it is quoted may be gone
                    edits = replace(
                        edits, reading=replace(edits.reading, quoted=delimited.parse(file, edits.reading).quoted)
                    )
                content = _WRITERS.get(ending(path), _delimited)(file, edits)
            copy.write_bytes(content if packed_name(path) == path else gzip.compress(content, mtime=0))
            _check(copy, edits)
        with replacing(destination) as target, (copy if copy.exists() else path).open("rb") as source:
            shutil.copyfileobj(source, target)

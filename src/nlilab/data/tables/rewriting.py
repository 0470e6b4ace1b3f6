"""Copy a user's file in its own format, with some rows left out or given another label, and all else as it was."""

import bz2
import gzip
import lzma
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from pyarrow import parquet

from nlilab.data.tables import delimited
from nlilab.data.tables.columns import locate
from nlilab.data.tables.copies.edits import ANSWERS_STAY, Changes, Edits, edits_of
from nlilab.data.tables.copies.frames import class_labels, copy_parquet
from nlilab.data.tables.copies.text_files import copy_delimited, copy_json
from nlilab.data.tables.copies.workbook_parts import copy_workbook
from nlilab.data.tables.reading import Line, Reading, ending, packed_name, unpacked
from nlilab.data.tables.table_reader import lines_of
from nlilab.errors import InputError
from nlilab.files import replacing, sha256

__all__ = ["edits_of", "naming", "rewrite"]

_WRITERS: dict[str, Callable[[Path, Changes, Path], None]] = {
    ".csv": copy_delimited,
    ".tsv": copy_delimited,
    ".txt": copy_delimited,
    ".jsonl": copy_json,
    ".json": copy_json,
    ".parquet": copy_parquet,
    ".xlsx": copy_workbook,
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_UNFAITHFUL = "the copy would not read back the same. Save it as CSV or JSON Lines"


@contextmanager
def naming(edits: Edits) -> Iterator[None]:
    """Any error within it says which table it is about."""
    try:
        yield
    except (InputError, UnicodeError) as error:
        raise InputError(f"{edits.contents.file} can't be copied with these changes, since {error}") from error


def _fingerprint(line: Line) -> int:
    """Of all but its label. As text, since NaN is not equal to itself."""
    return hash(repr((line.without_label, line.others)))


def _spelling(label: object) -> str:
    """Without its padding, which stays where it was."""
    return repr(label.strip() if isinstance(label, str) else label)


class _Row(NamedTuple):
    place: str
    label: object
    task: str | None
    fingerprint: int


def _read_rows(path: Path, reading: Reading, name: str) -> list[_Row]:
    with lines_of(path, reading, name) as lines:
        return [_Row(line.place, line.values.get("label"), line.task, _fingerprint(line)) for line in lines]


def _with_whole_tasks(edits: Edits, rows: Sequence[_Row]) -> Edits:
    """A table from Label Studio has a row for each annotation, and the first of a task's rows stands for them all."""
    of_tasks = [row for row in rows if row.task is not None]
    sizes = Counter(row.task for row in of_tasks)
    if any(sizes[row.task] > 1 and row.place in edits.relabelled for row in of_tasks):
        raise InputError(ANSWERS_STAY)
    dropped_tasks = {row.task for row in of_tasks if row.place in edits.dropped}
    return replace(edits, dropped=edits.dropped | {row.place for row in of_tasks if row.task in dropped_tasks})


def _check_copy(copy: Path, rows: Sequence[_Row], changes: Changes) -> None:
    """The copy is read back, so that a format's quirk can't lose or change a row unseen."""
    kept = [row for row in rows if row.place not in changes.dropped]
    if not kept:
        return
    written = _read_rows(copy, changes.reading, "the copy could not be read back")
    expected = [(_spelling(changes.cells.get(row.place, row.label)), row.fingerprint) for row in kept]
    if [(_spelling(row.label), row.fingerprint) for row in written] != expected:
        raise InputError(_UNFAITHFUL)


def _only_loses_plain_rows(source: Path, edits: Edits) -> bool:
    """Whether it is a CSV or TSV file that keeps its labels, and whose rows are not parts of Label Studio's tasks."""
    if edits.relabelled or ending(source) not in delimited.ENDINGS or edits.dropped >= edits.labels.keys():
        return False
    return locate(delimited.examine(source, edits.reading).header.cells, edits.reading).task is None


def _check_cells(source: Path, copy: Path, changes: Changes) -> None:
    """As `_check_copy`, but on the bare cells, which takes a third of the time."""
    original, written = (delimited.examine(path, changes.reading) for path in (source, copy))
    expected = (cells for place, cells in original.rows() if place not in changes.dropped)
    pairs = zip_longest(expected, (cells for _, cells in written.rows()))
    if written.header != original.header or any(first != second for first, second in pairs):
        raise InputError(_UNFAITHFUL)


def _write_checked(source: Path, edits: Edits, copy: Path) -> None:
    if ending(source) in (".tsv", ".txt"):  # the rows that show how it is quoted may go
        quoted = delimited.examine(source, edits.reading).quoted
        edits = replace(edits, reading=replace(edits.reading, quoted=quoted))
    if _only_loses_plain_rows(source, edits):
        changes = edits.changes({})
        _WRITERS[ending(source)](source, changes, copy)
        _check_cells(source, copy, changes)
        return
    rows = _read_rows(source, edits.reading, "it")
    edits = _with_whole_tasks(edits, rows)
    declared = class_labels(parquet.read_schema(source), edits) if ending(source) == ".parquet" else []
    changes = edits.changes({row.place: row.label for row in rows}, declared)
    _WRITERS[ending(source)](source, changes, copy)
    _check_copy(copy, rows, changes)


def rewrite(path: Path, edits: Edits, destination: Path) -> None:
    if sha256(path) != edits.checksum:
        raise InputError(f"{edits.contents.file} has changed since it was read. Read it again")
    if not (edits.dropped or edits.relabelled):
        with path.open("rb") as original, replacing(destination) as target:
            shutil.copyfileobj(original, target)
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, packed_name(path).name)
        with naming(edits), unpacked(path) as source:
            _write_checked(source, edits, copy)
        compress = _COMPRESSORS.get(path.suffix.lower())
        with copy.open("rb") as edited, replacing(destination) as target:
            if compress:
                target.write(compress(edited.read()))
            else:
                shutil.copyfileobj(edited, target)

"""A user's table as it was read, with the record of its file and what they should know of its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nlilab.caveats import SYNTHETIC, Kind
from nlilab.data.releases.registry import SYNTHETIC_MARKER
from nlilab.data.tables.how_read import how_read
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.remarks import duplicates, identical, summary
from nlilab.data.tables.table_reader import Contents, Remark, read
from nlilab.examples import Example
from nlilab.files import sha256
from nlilab.records import FileRecord, Origin, SetKind, Taken
from nlilab.storage import read_record, write_examples, write_record

_USUALLY_IDENTICAL = 0.1
"""A share of the rows. Crowdworkers copy a premise now and then, but that many rows do is a sign of a fault."""


@dataclass(frozen=True)
class Opened:
    contents: Contents
    files: dict[str, FileRecord]
    """It has one entry."""
    caveats: list[str]
    remarks: list[Remark]
    path: Path | None = None
    """Absolute, so that no result replaces the file. It is never written down."""

    @property
    def file_record(self) -> FileRecord:
        return self.files[self.contents.file]

    @property
    def how_read(self) -> str:
        return how_read(self.contents.file, self.file_record)


def open_file(
    path: Path, reading: Reading, subject: str, origin: Path | None = None, file_name: str | None = None
) -> Opened:
    """`subject` is what caveats call it, and `origin` the record of its download from the hub.

    `file_name` is what its record and remarks call it, where its own name would not tell it from another.
    """
    download = read_record(origin) if origin else None
    contents = read(path, reading, download["name"] if download else file_name)
    # The demo's own files are not a user's data, whichever key names them.
    synthetic = any((folder / SYNTHETIC_MARKER).is_file() for folder in path.resolve().parents[:3])
    return replace(with_record(contents, subject, sha256(path), download, synthetic), path=path.absolute())


def with_record(
    contents: Contents, subject: str, checksum: str, origin: Origin | None, synthetic: bool = False
) -> Opened:
    has_predictions = "predicted" in contents.taken["columns"]
    repeated = [] if has_predictions else duplicates(contents)
    alike = [] if has_predictions else identical(contents)
    taken: Taken = {**contents.taken, "identical": len(alike)}
    record = FileRecord(rows=len(contents.examples), sha256=checksum, origin=origin, taken=taken)
    caveats = [SYNTHETIC] if synthetic else []
    caveats += summary(subject, Kind.DROPPED, contents.dropped)
    caveats += summary(subject, Kind.DUPLICATES, repeated)
    if alike and len(alike) / len(contents.examples) > _USUALLY_IDENTICAL:
        caveats += summary(subject, Kind.IDENTICAL, alike)
    return Opened(contents, {contents.file: record}, caveats, remarks=[*contents.dropped, *repeated, *alike])


def kind_of(contents: Contents) -> SetKind:
    """Of a set that is not NLI's."""
    return "text" if "text" in contents.taken["columns"] else "pair"


def save(
    path: Path,
    title: str,
    examples: Iterable[Example],
    files: dict[str, FileRecord],
    caveats: Sequence[str],
    **more: object,
) -> None:
    """Write the examples to `path`, and their `DataRecord` beside it. `more` are its optional keys."""
    rows = write_examples(path, examples)
    record = {"title": title, "rows": rows, "sha256": sha256(path), "files": files, "caveats": list(caveats), **more}
    write_record(path.with_suffix(".json"), record)

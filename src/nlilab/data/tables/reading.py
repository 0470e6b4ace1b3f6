"""What the readers of all formats share: the options of a reading, the lines that they yield, and packed files."""

import bz2
import codecs
import gzip
import lzma
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.data.tables import limits
from nlilab.errors import InputError

ENDINGS = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".parquet", ".xlsx")
PACKINGS: dict[str, Callable[[Path], BufferedIOBase]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
"""Endings that can follow those, each with the function that opens such a file."""
EXTRAS = {
    "annotator": r"(annotator|writer|worker)(id)?|anonid",
    "votes": r"votes|annotatorlabels|labelcounter|(label|vote)\d\d?",
    "split": r"split",
    "group": r"group(id)?",
}
"""Columns that only an audit reads, with their usual names: in lower case, and without spaces or underscores."""
ID_LIKE = r".*(id|idx|index)"
"""Likewise, the names of columns that may show which rows are versions of one example."""
LANGUAGE = r"lang|language|locale|lang(uage)?(code|id|name)"
NamedColumns = str | list[str] | Mapping[str, str] | None
"""A user's word on one of the `EXTRAS`: its column, or None for none. Votes can have several, or one for each label."""
Json = Any
Item = tuple[str, Json]
"""A row of a JSON file, after its place."""
_BLOCK = 2**24


@dataclass(frozen=True)
class Reading:
    """How to read one table. Its fields are in stored receipts, so they keep their names and their defaults."""

    key: str
    """Its place in the config, for messages. Empty where the options are a function's arguments."""
    required: tuple[str, ...] = ("premise", "hypothesis", "label")
    """The roles that must have a column."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role to the user's name for its column."""
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """From the table's labels to ours. None drops the rows that have that label."""
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    quoted: bool | None = None
    keeps_others: bool | None = None
    """Whether each example keeps the row's other values, as its `columns`."""
    own_labels: bool | None = None
    """Whether the labels can have any names, and the rows a single text. If not, the table must be NLI's."""
    extras: Mapping[str, NamedColumns] | None = None
    """For an audit: any of the `EXTRAS` that the user named. Each example then has their cells, as its `others`."""
    group_column: str | None = None
    """For training: the column that the user named for the groups. It is empty if they said that there is none."""
    split_column: str | None = None
    """Likewise for the splits."""

    @property
    def is_for_audit(self) -> bool:
        return self.extras is not None

    @property
    def is_for_pairs(self) -> bool:
        return "edited_premise" in self.required

    def option(self, name: str) -> str:
        """What a message calls one of these options."""
        return f"{self.key}.{name}" if self.key else f"the {name} option"


class RowError(InputError):
    """What is wrong with one row. Whoever knows the file's name puts that first."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}")


class Line(NamedTuple):
    """One row of a table, with its cells as they were read."""

    place: str
    """Where a person would look for it: "line 7", "row 7" or "item 7"."""
    values: dict[str, object]
    """By role."""
    dropped: str | None = None
    """What it has that makes it no example, if its reader can tell."""
    columns: Mapping[str, str] = {}
    """The file's name for each column that is taken."""
    rivals: Mapping[tuple[str, str], object] = {}
    """The values of columns that are not taken but are named like one that is: by that role, and their own name."""
    sheet: str | None = None
    others: Mapping[str, object] = {}
    """The values of the columns that are not taken, if the reading keeps them."""
    annotator: str | None = None
    """The pseudonym of its writer, in a Label Studio export."""
    task: str | None = None
    """In a table that Label Studio exported, which has a row for each annotation: what was annotated."""

    @property
    def without_label(self) -> dict[str, object]:
        return {role: cell for role, cell in self.values.items() if role != "label"}


def codec(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def public_name(path: Path) -> str:
    """What results call a file. They are sent to others, so they show no folder outside the project."""
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def packed_name(path: str | Path) -> Path:
    """Without any of the `PACKINGS`."""
    return Path(path).with_suffix("") if Path(path).suffix.lower() in PACKINGS else Path(path)


def ending(path: str | Path) -> str:
    """The one that gives a file's format."""
    return packed_name(path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of what it holds packed."""
    limits.BYTES.check(path.stat().st_size)
    if packed_name(path) == path:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, packed_name(path).name)
        try:
            with PACKINGS[path.suffix.lower()](path) as source, copy.open("wb") as target:
                while target.write(source.read(_BLOCK)):
                    limits.BYTES.check(target.tell(), "unpacked, it holds")
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if getattr(error, "errno", None):  # a fault of the disk, and not of the file
                raise
            raise InputError(f"not a readable {path.suffix.lower()} file ({error})") from error
        yield copy

"""Read a user's corpus into paragraphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from nlilab.data.tables import limits, parquet
from nlilab.data.tables.json_rows import file_items
from nlilab.data.tables.limits import MOST_CHARACTERS
from nlilab.data.tables.reading import unpacked
from nlilab.errors import InputError
from nlilab.papers.collection.texts import Paragraph

ENDING = re.compile(r"[.!?…][\"'”’)\]]*$")  # noqa: RUF001
_FULL_LINE = 50
"""Characters. A shorter line with no final punctuation is a heading, and was not cut off by the margin."""


def _continues(previous: str, line: str) -> bool:
    """Whether a line goes on with a sentence that the line before it began."""
    if not line or not (line[0].islower() or len(previous) >= _FULL_LINE):
        return False
    # Text that was already split into sentences often has the next one's opening mark at the end of a line.
    return not ENDING.search(previous.rstrip(" \"'“(["))


def paragraphs_of(text: str) -> Iterator[str]:
    """Each line is a paragraph, unless it was wrapped in the middle of a sentence."""
    lines: list[str] = []
    for raw_line in unicodedata.normalize("NFC", text).splitlines():
        line = " ".join(raw_line.split())
        if lines and not _continues(lines[-1], line):
            yield " ".join(lines)
            lines = []
        if line:
            lines.append(line)
    if lines:
        yield " ".join(lines)


def _rows(path: Path, column: str, encoding: str) -> Iterator[tuple[str, object]]:
    """Each row, with its place for a message."""
    if path.suffix.lower() != ".parquet":
        yield from file_items(path, encoding)
        return
    with parquet.opened(path) as file:
        names = file.schema_arrow.names
    if column not in names:
        yield "row 1", dict.fromkeys(names)  # so that the error lists the columns that there are
        return
    for number, row in enumerate(parquet.rows(path, [column]), 1):
        yield f"row {number}", row


def _documents(path: Path, column: str, encoding: str) -> Iterator[tuple[str, str]]:
    """Each text, after what must be added to the file's name to say where it is."""
    if path.suffix.lower() == ".txt":
        limits.DOCUMENT.check(path.stat().st_size)
        yield "", path.read_text(encoding=encoding)
        return
    for place, row in _rows(path, column, encoding):
        if not isinstance(row, dict) or column not in row:
            fields = f" among {', '.join(map(repr, row))}" if isinstance(row, dict) else ""
            raise InputError(f"{place} has no field {column!r}{fields}. Name the text's field in collection.column")
        if not isinstance(row[column], str | None):
            raise InputError(f"{place}: {column} should be text, not {row[column]!r:.40}")
        yield f", {place}", row[column] or ""


def _checked(text: str, place: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a paragraph{place} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"a paragraph{place} is not text: {text!r:.40}. Is collection.encoding right?")
    return text


def read_documents(files: Iterable[tuple[str, Path]], column: str, encoding: str) -> Iterator[list[Paragraph]]:
    """The paragraphs of each text file or row, with their `source`. `files` gives each path its name."""
    for name, path in files:
        try:
            with unpacked(path) as file:
                for place, text in _documents(file, column, encoding):
                    paragraphs = [_checked(paragraph, place) for paragraph in paragraphs_of(text)]
                    yield [{"text": paragraph, "source": name + place} for paragraph in paragraphs]
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except UnicodeError as error:
            advice = "Save it as UTF-8, or set collection.encoding, for example to cp1252 or utf-16"
            raise InputError(f"{name} is not {encoding.removesuffix('-sig')} text. {advice}") from error

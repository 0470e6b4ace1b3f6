"""Read a user's corpus into paragraphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nlilab.data.tables import limits, parquet
from nlilab.data.tables.json_rows import file_items
from nlilab.data.tables.limits import MOST_CHARACTERS
from nlilab.data.tables.reading import unpacked
from nlilab.errors import InputError
from nlilab.records import Example

ENDING = re.compile(r"[.!?…][\"'”’)\]]*$")  # noqa: RUF001
_FULL_LINE = 50
"""Characters. A shorter line with no final punctuation is a heading, and was not cut off by the margin."""


def paragraphs_of(text: str) -> Iterator[str]:
    """Each line is a paragraph, unless it was wrapped in the middle of a sentence."""
    lines: list[str] = []
    for line in (" ".join(line.split()) for line in [*unicodedata.normalize("NFC", text).splitlines(), ""]):
        continues = lines and line and (line[0].islower() or len(lines[-1]) >= _FULL_LINE)
        # Text that was already split into sentences often has the next one's opening mark at the end of a line.
        if lines and (not continues or ENDING.search(lines[-1].rstrip(" \"'“(["))):
            yield " ".join(lines)
            lines = []
        lines += [line] * bool(line)


def _rows(path: Path, column: str, encoding: str) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() != ".parquet":
        yield from file_items(path, encoding)
        return
    with parquet.opened(path) as file:
        names = file.schema_arrow.names
    rows = parquet.rows(path, [column]) if column in names else [dict.fromkeys(names)]
    yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _documents(path: Path, column: str, encoding: str) -> Iterator[tuple[str, str]]:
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


def read_documents(files: Iterable[tuple[str, Path]], column: str, encoding: str) -> Iterator[list[Example]]:
    """The paragraphs of each text file or row, with their `source`. `files` gives each path its name."""
    for name, path in files:
        try:
            with unpacked(path) as file:
                for place, text in _documents(file, column, encoding):
                    yield [{"text": _checked(one, place), "source": name + place} for one in paragraphs_of(text)]
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except UnicodeError as error:
            advice = "Save it as UTF-8, or set collection.encoding, for example to cp1252 or utf-16"
            raise InputError(f"{name} is not {encoding.removesuffix('-sig')} text. {advice}") from error

"""Rows of a release file. Each knows its file and line, so that an error can name them."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from nlilab.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    fields: Any
    """Whatever the line holds, which should be an object."""
    path: Path
    line: int

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def value(self, key: str) -> Any:
        if not isinstance(self.fields, dict):
            raise self.error(f"expected an object with the field {key!r}")
        if key not in self.fields:
            raise self.error(f"no field {key!r}; the fields are {', '.join(self.fields)}")
        return self.fields[key]

    def _typed(self, key: str, kind: type[T], described: str) -> T:
        value = self.value(key)
        if type(value) is not kind:
            raise self.error(f"{key!r} should be {described}, not {value!r:.60}")
        return value

    def text(self, key: str) -> str:
        return self._typed(key, str, "text")

    def number(self, key: str) -> int:
        return self._typed(key, int, "a whole number")

    def child(self, key: str) -> "Row":
        return Row(self._typed(key, dict, "an object"), self.path, self.line)

    def children(self, key: str) -> list["Row"]:
        return [Row(fields, self.path, self.line) for fields in self._typed(key, list, "a list")]

    def label(self, key: str, names: Mapping[Any, T]) -> T:
        """The name of the label that the file writes as one of the keys of `names`."""
        value = self.value(key)
        if isinstance(value, list | dict) or value not in names:
            raise self.error(f"unknown {key} {value!r}; expected one of {', '.join(map(repr, names))}")
        return names[value]


def _lines(path: Path, encoding: str = "UTF-8") -> Iterator[str]:
    codec = "utf-8-sig" if encoding == "UTF-8" else encoding
    try:
        with path.open(encoding=codec) as file:
            yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {encoding} text ({error.reason}); save it as {encoding}") from error
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from error


def json_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            try:
                yield Row(json.loads(line), path, number)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({error.msg})") from error


def tab_rows(
    path: Path, *, quoted: bool, separator: str = "\t", encoding: str = "UTF-8", names: Sequence[str] = ()
) -> Iterator[Row]:
    """Rows under a header line, or under the `names` of a file that has none.

    The releases differ in whether quotation marks are CSV quoting or text.
    """
    kind = "comma" if separator == "," else "tab"
    reader = csv.reader(
        _lines(path, encoding),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        rows = (cells for cells in reader if "".join(cells).strip())
        header = names or [name.strip() for name in next(rows, [])]
        for cells in rows:
            row = Row(dict(zip(header, cells, strict=False)), path, reader.line_num)
            if len(cells) != len(header):
                raise row.error(f"{len(cells)} {kind}-separated fields, but the header has {len(header)}")
            yield row
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: broken quoting, or a cut-off file ({error})") from error

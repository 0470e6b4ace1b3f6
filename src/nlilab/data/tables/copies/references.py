"""Where a spreadsheet's references point once some rows of one sheet are gone, as when Excel deletes them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_REFERENCE = re.compile(
    rf"""
    "(?:[^"]|"")*"                                              # a text
    | (?<![\w.$!])
      (?P<sheet> (?:'(?:[^']|'')+' | (?:\[\d+\])?[\w.]+(?::[\w.]+)?) ! )?
      (?P<area> {_CELL}(?::{_CELL})? | \$?\d+:\$?\d+ )
      (?![\w.(\[!])
    | '(?:[^']|'')+'                                            # a sheet's name, before a column or a name
    | \[(?:'.|[^\]'])*\]                                        # the name of a table's column
    """,
    re.VERBOSE,
)
_ROW = re.compile(r"\d+")
_LAST_ROW = 2**20


class LostReference(Exception):
    """All the cells that a formula refers to in one place are gone."""


def rows_of(area: str) -> range:
    """Of an area such as A2:C7. Empty for whole columns."""
    numbers = list(map(int, _ROW.findall(area)))
    return range(min(numbers), max(numbers) + 1) if numbers else range(0)


class Deletion:
    """Of some rows of one sheet."""

    def __init__(self, sheet: str, rows: Iterable[int]) -> None:
        self.sheet = sheet
        self.rows = frozenset(rows)
        self._ascending = sorted(self.rows)

    def row(self, number: int) -> int:
        """A row's new number. For one that is gone, that of the row that takes its place."""
        return number - bisect_left(self._ascending, number)

    def area(self, area: str) -> str:
        """Empty if all of it is gone."""
        rows = rows_of(area)
        if not rows:
            return area
        top = self.row(rows[0])
        bottom = rows[-1] - bisect_right(self._ascending, rows[-1])
        if bottom < top:
            return ""
        moved = {rows[0]: top, rows[-1]: _LAST_ROW if rows[-1] == _LAST_ROW else bottom}
        return _ROW.sub(lambda number: str(moved[int(number[0])]), area)

    def areas(self, areas: str) -> str:
        """They are parted by spaces."""
        return " ".join(filter(None, map(self.area, areas.split())))

    def formula(self, formula: str, *, on_this_sheet: bool, for_each_row: bool = False) -> str:
        """A formula `for_each_row`, such as a conditional format's, is written for the first and holds for the next."""

        def moved(found: re.Match[str]) -> str:
            sheet = found["sheet"] or ""
            area = found["area"]
            is_affected = self._is_named_by(sheet) if sheet else on_this_sheet
            if not area or not is_affected:
                return found[0]
            new_area = self.area(area)
            if new_area:
                return sheet + new_area
            if for_each_row and not re.search(r"\$\d", area):
                return sheet + _ROW.sub(lambda number: str(self.row(int(number[0]))), area)
            raise LostReference(found[0])

        return _REFERENCE.sub(moved, formula)

    def _is_named_by(self, prefix: str) -> bool:
        name = prefix.removesuffix("!")
        if name.startswith("'"):
            name = name[1:-1].replace("''", "'")
        return name.casefold() == self.sheet.casefold()

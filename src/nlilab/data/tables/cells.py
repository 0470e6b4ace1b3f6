"""The value of one cell, as any format's reader gives it, and as text that is the same in every format."""

import re
import unicodedata
from typing import NamedTuple

from nlilab.examples import Category

LONE_SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a character, as a cut-off escape sequence in JSON leaves it. It can't be written as UTF-8."""
_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")


class NamedClass(NamedTuple):
    """An integer label whose file says what it stands for."""

    number: int
    name: str

    def __str__(self) -> str:
        return f"{self.number} ({self.name})"


def is_missing(cell: object) -> bool:
    return cell is None or cell != cell  # NaN is not itself


def cell_text(cell: object) -> str:
    """Without padding. A missing value is empty, and a class goes by its name."""
    if is_missing(cell):
        return ""
    return str(cell.name if isinstance(cell, NamedClass) else cell).strip()


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _category_text(cell: object) -> str:
    """Some formats write 1 as 1.0, and True as true or TRUE."""
    text = LONE_SURROGATE.sub("\ufffd", with_plain_line_ends(cell_text(cell)))
    text = _WHOLE_FLOAT.sub(r"\1", text)
    if text.lower() in ("true", "false"):
        return text.capitalize()
    return unicodedata.normalize("NFC", text)


def _tidied(cell: object) -> object:
    """Inner lists stay lists, since the text of a list of texts doubles its escapes at each level."""
    if not isinstance(cell, list):
        return _category_text(cell)
    items = [_tidied(item) for item in cell]
    if all(isinstance(item, str) for item in items):
        return list(dict.fromkeys(items))
    return items


def category(cell: object) -> Category:
    """The cell as a value by which results can be grouped. A list stays one, and the lists within it become text."""
    if isinstance(cell, list):
        return list(dict.fromkeys(str(_tidied(item)) for item in cell))
    return _category_text(cell)

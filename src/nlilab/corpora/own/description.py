"""A user's own table of examples: where it is, how to read it, and how large it may be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nlilab.errors import InputError

ENDINGS = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".parquet", ".xlsx")
MOST_BYTES = 2 * 10**9
MOST_CHARACTERS = 100_000


@dataclass(frozen=True)
class Reading:
    key: str
    """Its place in the config, for messages. Empty where the options are a function's arguments."""
    required: tuple[str, ...] = ("premise", "hypothesis", "label")
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str | None] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    quoted: bool | None = None

    def option(self, name: str) -> str:
        """What a message calls one of these options."""
        return f"{self.key}.{name}" if self.key else f"the {name} option"


class Line(NamedTuple):
    place: str
    """Where a person would look for it: "line 7", "row 7" or "item 7"."""
    values: dict[str, Any]
    """By our name for the column."""
    dropped: str | None = None
    """What it has that makes it no example, if its reader can tell."""


def check_size(size: int, what: str = "it holds") -> None:
    if size > MOST_BYTES:
        raise InputError(f"{what} {size / 1e9:.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB; drop unused columns")

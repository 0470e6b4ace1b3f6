"""Where a user's table is: in a file, or on the Hugging Face hub. This looks for files, and reads none."""

import re
from dataclasses import dataclass
from pathlib import Path

from nlilab.data.tables.reading import ENDINGS, PACKINGS, ending
from nlilab.errors import InputError

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+){0,2}")


@dataclass(frozen=True)
class TableLocation:
    name: str
    """As the user gave it."""
    path: Path | None
    """None for a set on the hub."""
    split: str
    """The hub's split, unless the name says which."""


def locate_table(name: str, key: str, split: str) -> TableLocation:
    """`key` is the option or the config key that gave the name, for messages."""
    path = Path(name).expanduser()
    has_table_ending = ending(name) in ENDINGS
    if path.is_file() and has_table_ending:
        return TableLocation(name, path, split)
    if path.exists():
        raise InputError(
            f"{key}: {name} is not a file that ends in one of {', '.join(ENDINGS)}, or in that and one of "
            f"{', '.join(PACKINGS)}. Unpack any other archive, and save any other format as one of those"
        )
    missing = f"{key}: there is no file {name} in {Path.cwd()}"
    if has_table_ending:
        raise InputError(missing)
    if not _HUB_ID.fullmatch(name):
        raise InputError(f"{missing}, and that is not a hub id such as owner/name:split")
    return TableLocation(name, None, split)

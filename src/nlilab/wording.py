"""Small pieces of English that sentences all over nlilab share."""

import difflib
from collections.abc import Iterable


def listed(names: Iterable[str], word: str = "and") -> str:
    """As in "a, b and c". There must be at least one name."""
    *others, last = names
    if not others:
        return last
    return f"{', '.join(others)} {word} {last}"


def first_few(names: Iterable[str], most: int = 5) -> str:
    """As in "a, b, c, d, e and 12 more". There must be at least one name."""
    names = list(names)
    if len(names) <= most:
        return listed(names)
    return listed([*names[:most], f"{len(names) - most:,} more"])


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 row" and "1,200 rows". The `plural` is only needed if it is not the noun with an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def suggest(wrong: object, options: Iterable[str]) -> str:
    options = list(dict.fromkeys(options))
    nearest = difflib.get_close_matches(str(wrong).lower(), options, n=1, cutoff=0)
    return f"did you mean {nearest[0]!r}? The choices are {', '.join(options)}"

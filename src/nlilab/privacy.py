"""Keep the paths of a user's machine, and passwords, out of what they may send to others.

A path is cut to its last part, as in ".../set.csv". One that starts in the working folder tells nothing, and stays.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

PRIVATE = "private"
"""The one folder of a result that is not for others."""
_CUT = "..."
_LONGEST_REASON = 500
_NAMING_KEYS = {"name", "title", "dataset", "model", "function", "source"}
"""In a record. Other values, such as a label, may look like a path without being one."""
_PATH_IN_A_SENTENCE = re.compile(r"""(?<![^\s"'(\[=])(?:~|\.\.)?(?:/[^\s/"']+)+(/[^\s/"']+)""")
_AFTER_A_SCHEME = r"(?:(?<=://)|(?<=http:/)|(?<=https:/))"  # a Path leaves an address with one slash
_USER_WITH_A_SLASH_IN_THE_PASSWORD = r"[^/\s:]*:(?!\d*(?:/|\s|$))\S*"  # and not a host with a port
_PASSWORD = re.compile(rf"{_AFTER_A_SCHEME}(?:[^/\s]*|{_USER_WITH_A_SLASH_IN_THE_PASSWORD})@")
_QUERY = re.compile(r"""(https?://[^\s?"']*)\?[^\s"']*""")
_QUERY_OF_A_PATH = re.compile(r"""(/[^\s?"']*)\?[^\s"'=]+=[^\s"']*""")
_QUOTED_PATH = re.compile(r"""(["'])(?:~|\.\.)?(?:/[^/"'\n]+)+(/[^/"'\n]+)\1""")
_NAMED_SECRET = re.compile(r"""(?i)(\bBearer |(?:key|token|secret|password)(?:=["']?|["']: ["']))[^\s"']+""")
_KEY = re.compile(r"\b(?:sk-|hf_|ghp_|AIza)[\w*-]{8,}|\b(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{32,}")
"""As the common services issue them, or any long run of letters and digits."""


def is_revealing(name: str) -> bool:
    """Whether it is a path that leaves the working folder."""
    return name.startswith(("~/", "../")) or PurePath(name).is_absolute()


def without_passwords(text: str) -> str:
    """Its addresses lose their user, their password and their query, which can hold a token."""
    return _QUERY.sub(r"\1", _PASSWORD.sub("", text))


def safe_message(text: str) -> str:
    """One of nlilab's or a library's own messages, without paths and passwords. It is not for a data set's text."""
    text = without_passwords(text)
    for folder in (Path.cwd(), Path.home()):  # their names can have spaces, at which a path would seem to end
        if " " in str(folder):
            text = text.replace(f"{folder}/", f"{_CUT}/")
    text = _QUERY_OF_A_PATH.sub(r"\1", text.replace("file:///", "/"))
    text = _QUOTED_PATH.sub(rf"\1{_CUT}\2\1", text)
    return _PATH_IN_A_SENTENCE.sub(rf"{_CUT}\1", text)


def without_keys(text: str) -> str:
    """A `safe_message` from a user's own code or the service that it calls, which may also quote a key."""
    text = _NAMED_SECRET.sub(rf"\1{_CUT}", safe_message(text))
    return _KEY.sub(_CUT, text)


def safe_reason(text: str) -> str:
    """Why a user's code failed or gave no answer, as a short line `without_keys`."""
    return without_keys(" ".join(text.split()).removesuffix("."))[:_LONGEST_REASON]


def _names_in(record: object) -> Iterator[str]:
    if isinstance(record, list):
        for inner in record:
            yield from _names_in(inner)
    elif isinstance(record, dict):
        for key, value in record.items():
            if key in _NAMING_KEYS and isinstance(value, str):
                yield value
            elif key == "files" and isinstance(value, dict):
                yield from value
            elif key == "plan":
                yield from (name for names in value.values() for name in names if isinstance(name, str))
            yield from _names_in(value)


def shortest_endings(paths: Iterable[str]) -> dict[str, str]:
    """From each path to as little of its end as tells it from the others."""
    parts = {path: PurePath(path).parts for path in paths}
    counts = Counter(whole[start:] for whole in set(parts.values()) for start in range(len(whole)))
    endings = {}
    for path, whole in parts.items():
        start = len(whole) - 1
        while start > 0 and counts[whole[start:]] > 1:
            start -= 1
        endings[path] = "/".join(part.strip("/") for part in whole[start:])
    return endings


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """The `shortest_endings`, marked as cut. The longest path comes first."""
    longest_first = sorted(set(paths), key=lambda path: (-len(path), path))
    return {path: f"{_CUT}/{ending}" for path, ending in shortest_endings(longest_first).items()}


def paths_named_in(record: object) -> dict[str, str]:
    """The `short_names` of the files and the models that a record names by a revealing path."""
    return short_names(filter(is_revealing, _names_in(record)))


def shortened(text: str, names: Mapping[str, str]) -> str:
    if not names:
        return text
    any_path = "|".join(map(re.escape, names))
    return re.sub(rf"(?<![\w./])(?:{any_path})", lambda found: names[found[0]], text)


def safe_record(record: Any, names: Mapping[str, str]) -> Any:
    """A copy of it, with those short `names` in place of their paths, and with no model's folder and no password."""
    if isinstance(record, str):
        return shortened(record, names)
    if isinstance(record, list | tuple):
        return [safe_record(inner, names) for inner in record]
    if not isinstance(record, dict):
        return record
    copy = {safe_record(key, names): safe_record(value, names) for key, value in record.items()}
    if isinstance(copy.get("local"), bool):  # a model's record
        copy["folder"] = ""
    if isinstance(copy.get("url"), str):
        copy["url"] = without_passwords(copy["url"])
    return copy

"""A model or a file that the config names by its path has a placeholder in the records of a results folder.

Jobs find a model by the name in its record, so the placeholder is turned back as a record is read. It follows from
the path alone, and the config has the path. So nothing is lost with `private/`, and an older record means the same.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from nlilab.privacy import is_revealing, shortened

_IN_FORCE: dict[str, str] = {}
"""From each path to its placeholder, the longest first, both as JSON spells them. A job is a process of its own."""


def paths_in(config: object) -> Iterator[str]:
    """Those that name a folder outside the project."""
    if isinstance(config, dict):
        config = [*config, *config.values()]
    if isinstance(config, list | tuple):
        for inner in config:
            yield from paths_in(inner)
    elif isinstance(config, str) and is_revealing(config) and len(PurePath(config).parts) > 2:
        yield config


def _spelled(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def use_placeholders_for(paths: Iterable[str]) -> None:
    _IN_FORCE.clear()
    for path in sorted(paths, key=len, reverse=True):
        digest = hashlib.sha256(ascii(path).encode()).hexdigest()[:8]
        _IN_FORCE[_spelled(path)] = _spelled(f"<private {digest}: {PurePath(path).name}>")


def with_paths_hidden(record: str) -> str:
    return shortened(record, _IN_FORCE)


def with_paths_restored(record: str) -> str:
    for path, placeholder in _IN_FORCE.items():
        record = record.replace(placeholder, path)
    return record

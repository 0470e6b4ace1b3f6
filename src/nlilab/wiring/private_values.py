"""A saved config has placeholders for its paths, passwords and voters, which are kept under `private/` beside it."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from nlilab.errors import InputError
from nlilab.files import replacing
from nlilab.privacy import PRIVATE, is_revealing, without_passwords
from nlilab.wiring.schema import Config

_KEPT_IN = f"{PRIVATE}/config_values.json"
_START = "<private "


def _with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_with_texts_changed(key, change): _with_texts_changed(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts_changed(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _is_private(text: str) -> bool:
    is_default = text == Config.model_fields["cache_dir"].default
    return (is_revealing(text) and not is_default) or without_passwords(text) != text


def _voters(value: object) -> Iterator[str]:
    """The names in each list of columns of votes, which may be their voters' ids."""
    if not isinstance(value, dict):
        return
    for key, inner in value.items():
        if key == "votes" and isinstance(inner, list):
            yield from inner
        else:
            yield from _voters(inner)


def with_placeholders(values: dict[str, Any], results: Path) -> dict[str, Any]:
    """The values to save in that results folder. What the placeholders stand for is written there."""
    kept = _read(results)
    voters = set(_voters(values))

    def placeholder(text: str) -> str:
        if not (text in voters or _is_private(text)):
            return text
        # One from an earlier run keeps its meaning, since a copy of that run's config may still be in use.
        known = {value: name for name, value in kept.items()}
        hint = "a column of votes" if text in voters else Path(without_passwords(text)).name
        name = known.get(text, f"{_START}{uuid.uuid4().hex[:8]}: {hint}>")
        kept[name] = text
        return name

    hidden = _with_texts_changed(values, placeholder)
    if kept:
        with replacing(results / _KEPT_IN) as file:
            file.write(json.dumps(kept, indent=1).encode())
    return hidden


def _read(results: Path) -> dict[str, str]:
    path = results / _KEPT_IN
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} can't be read ({error}). Put it back from a copy, or delete it") from error


def without_placeholders(values: dict[str, Any], config_files: Iterable[str | Path]) -> dict[str, Any]:
    """The values as they were before they were saved, if they come from a saved config among these files."""
    folders = [Path(file).parent for file in config_files]
    if isinstance(results := values.get("results_dir"), str):
        folders.append(Path(results).expanduser())

    def original(text: str) -> str:
        if not text.startswith(_START):
            return text
        for folder in folders:
            kept = _read(folder)
            if text in kept:
                return kept[text]
        raise InputError(
            f"the config has {text} in place of a path or an address. Write the real one there, "
            f"or keep the config beside the {_KEPT_IN} of its results folder"
        )

    return _with_texts_changed(values, original)

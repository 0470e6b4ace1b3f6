"""From a word on the command line to the value of an option."""

from pathlib import Path
from typing import Any

import yaml

from nlilab.errors import InputError
from nlilab.options.yaml_text import load_yaml


def map_or_list(word: str) -> dict[Any, Any] | list[Any] | None:
    """Written as in a config."""
    try:
        value = load_yaml(word, "an option")
    except yaml.YAMLError:
        value = word
    if not isinstance(value, dict | list | None):
        raise InputError(f"expected a map such as '{{name: value}}' or a list such as '[one, two]', and got {word!r}")
    return value


def map_or_text(word: str) -> Any:
    return map_or_list(word) if word.lstrip().startswith("{") else word


def entry(word: str, key: str) -> Any:
    """A model or a file: by itself or as a map of its options, which holds it under `key`. NAME= can go first."""
    name, equals, source = word.partition("=")
    if equals and not word.lstrip().startswith("{") and not Path(word).exists():
        named = map_or_text(source)
        return named | {"name": name} if isinstance(named, dict) else {"name": name, key: source}
    return map_or_text(word)

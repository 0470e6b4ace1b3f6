"""From a word on the command line to the value of an option."""

import re
from pathlib import Path
from typing import Any

import yaml

from nlilab.errors import InputError
from nlilab.options.yaml_text import load_yaml
from nlilab.privacy import without_passwords

_AFTER_A_SECRETS_NAME = re.compile(r"(key\w*|token\b|authorization|password).*", re.IGNORECASE | re.DOTALL)


def map_or_list(word: str) -> dict[Any, Any] | list[Any] | None:
    """Written as in a config."""
    try:
        value = load_yaml(word, "an option")
    except yaml.YAMLError:
        value = word
    if not isinstance(value, dict | list | None):
        shown = _AFTER_A_SECRETS_NAME.sub(r"\1...", without_passwords(word))
        raise InputError(f"expected a map such as '{{name: value}}' or a list such as '[one, two]', and got {shown!r}")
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

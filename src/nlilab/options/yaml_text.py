"""YAML that a user wrote. Its aliases can repeat a part any number of times, so that ten lines fill the memory."""

from typing import Any

import yaml

from nlilab.data.tables.limits import DEEPEST
from nlilab.errors import InputError

MOST_VALUES = 100_000


def check_yaml(text: str | bytes, subject: str) -> None:
    """Counts its values as they would be with each alias written out, and writes none out."""
    count = 0
    unfinished: list[tuple[str | None, int]] = []  # each list or map, with its anchor and the count at its start
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unfinished):
                raise InputError(f"{subject} holds itself, through the alias *{event.anchor}")
            count += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unfinished.pop()
            sizes[anchor] = count - start
        elif isinstance(event, yaml.ScalarEvent):
            count += 1
        if len(unfinished) > DEEPEST:
            raise InputError(f"{subject} is nested more than {DEEPEST} levels deep, which is the limit")
        if count > MOST_VALUES:
            raise InputError(f"{subject} has more than the limit of {MOST_VALUES:,} values, counting its aliases")


def load_yaml(text: str | bytes, subject: str) -> Any:
    """Like `yaml.safe_load`, it raises a YAMLError if the text is not YAML."""
    check_yaml(text, subject)
    return yaml.safe_load(text)

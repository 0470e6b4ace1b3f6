"""The models and the sets that `evaluate` is given, as the config's entries with any objects set beside them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from nlilab.data.sets.evaluation_sets import EvaluationSet, own_set
from nlilab.data.sets.reading import obtain_registered
from nlilab.data.tables.given_table import open_table
from nlilab.data.tables.splits import Opened
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedSet
from nlilab.evaluation.plans import set_plan, set_reading
from nlilab.options.yaml_text import load_yaml
from nlilab.wiring.schema import Config

Entry = dict[str, Any]


def entries(given: Any, key: str, options: Mapping[str, Any]) -> Iterator[Entry]:
    """`given` is one, a list, or a dict by name. Each can be a dict of `options`, with itself under `key`."""

    def is_entry(one: Any) -> bool:
        return type(one) is dict and key in one

    if isinstance(given, Mapping) and not (is_entry(given) and given.keys() <= options.keys()):
        named = [(str(name), one) for name, one in given.items()]
    else:
        is_pair = isinstance(given, tuple) and len(given) == 2 and hasattr(given[1], "model_max_length")
        named = [("", one) for one in (given if isinstance(given, list | tuple) and not is_pair else [given])]
    for name, one in named:
        entry = (dict(one) if is_entry(one) else {key: one}) | ({"name": name} if name else {})
        yield {option: os.fspath(value) if isinstance(value, os.PathLike) else value for option, value in entry.items()}


def prompt_options(prompt: Any) -> Any:
    """As they are, or from a YAML file."""
    if not isinstance(prompt, str | os.PathLike):
        return prompt
    try:
        return load_yaml(Path(prompt).expanduser().read_text(encoding="utf-8-sig"), f"the prompt {prompt}")
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        advice = "A prompt is a dict with a template and words, or a YAML file of one"
        raise InputError(f"the prompt {prompt} can't be read: {error}. {advice}") from None


def open_set(entry: EvaluatedSet, data: Any, config: Config) -> tuple[str, EvaluationSet, list[Opened]]:
    """Its name, itself, and a user's as it was read. `data` is what the entry's `file` stands for."""
    plan = set_plan(entry, "") if isinstance(data, str) else None
    if plan and plan.declared:
        places = config.model_dump(include={"data_dir", "download_missing", "cache_dir", "mirror"})
        return plan.name, obtain_registered(plan.name, **places), []
    name = plan.name if plan else entry.name or "the data"
    opened = open_table(data, name, set_reading(entry, ""), "a set", "test")
    return name, own_set(name, opened, entry.classes), [opened]

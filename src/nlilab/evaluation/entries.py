"""The models and the sets that `evaluate` is given, as the config's entries with any objects set beside them."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from nlilab.data.releases.registry import SYNTHETIC_MARKER
from nlilab.data.sets.challenges import ALL_RELEASES, Challenge
from nlilab.data.sets.evaluation_sets import EvaluationSet, own_set, read_registered
from nlilab.data.tables.given_table import open_table
from nlilab.data.tables.splits import Opened
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedSet
from nlilab.evaluation.plans import set_plan, set_reading
from nlilab.options.yaml_text import load_yaml
from nlilab.storage import read_examples, write_record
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


def _registered(challenge: Challenge, config: Config) -> EvaluationSet:
    from nlilab.data.releases.download import obtain  # slow to import

    root = Path(config.data_dir).expanduser() if config.data_dir else None
    downloads = config.download_missing or not root
    if root and not root.is_dir():
        raise InputError(f"data_dir {root} is not a folder")

    def is_here(name: str) -> bool:
        return bool(root and (root / name).is_file())

    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for name in challenge.files if downloads else challenge.read_from(is_here):
            files[name] = path = Path(root if root and is_here(name) else scratch, name)
            if not (is_here(name) or downloads):
                raise InputError(f"{challenge.title} needs {name}, which {root} lacks. Add it, or set download_missing")
            if not is_here(name):
                path.parent.mkdir(parents=True, exist_ok=True)
                origin = obtain(ALL_RELEASES[name], path, Path(config.cache_dir).expanduser(), config.mirror)
                write_record(f"{path}.origin.json", origin)
        synthetic = any(map(is_here, files)) and is_here(SYNTHETIC_MARKER)
        record = read_registered(challenge, files, challenge.official, Path(scratch, "set.jsonl"), synthetic)
        return EvaluationSet(record, list(read_examples(Path(scratch, "set.jsonl"))))


def open_set(entry: EvaluatedSet, data: Any, config: Config) -> tuple[str, EvaluationSet, list[Opened]]:
    """Its name, itself, and a user's as it was read. `data` is what the entry's `file` stands for."""
    plan = set_plan(entry, "") if isinstance(data, str) else None
    if plan and plan.challenge:
        return plan.name, _registered(plan.challenge, config), []
    name = plan.name if plan else entry.name or "the data"
    opened = open_table(data, name, set_reading(entry, ""), "a set", "test")
    return name, own_set(name, opened, entry.classes), [opened]

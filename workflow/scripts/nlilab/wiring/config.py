"""Load a preset, lay the user's values over it, and validate the result."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from nlilab.atomic import replacing
from nlilab.corpora.catalogue import TASKS
from nlilab.errors import InputError
from nlilab.wiring.schema import PAIR_SETS, STAGES, TRAINED, Config, Training


def load_config(user: Mapping[str, Any], presets: Path) -> Config:
    user = _with_nulls(user)
    name, names = user.get("preset", "demo"), sorted(path.stem for path in presets.glob("*.yaml"))
    if name not in names:
        raise InputError(f"unknown preset {name!r}; {_suggest(name, names)}")
    preset = yaml.safe_load((presets / f"{name}.yaml").read_text(encoding="utf-8"))
    values = _merge({"preset": name, "results_dir": f"results/{name}", "figures": {}, "slurm": {}, **preset}, user)
    if user.get("redraw") in (True, "true"):
        values["data_dir"] = None  # a copied results folder may name one that isn't here
    try:
        _spell_out_training(values["data_study"], preset["data_study"], user.get("data_study"))
        config = Config.model_validate(values)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, user) for problem in error.errors())
        raise InputError("the config is not valid:\n  " + "\n  ".join(problems)) from None
    _check_names(config)
    return config


def _check_names(config: Config) -> None:
    """The names that are free text, but must agree with others."""
    neurons = config.neuron_study
    encoders = [*config.data_study.encoders, neurons.encoder, *neurons.checkpoints]
    for pinned in config.revisions.keys() - set(encoders):
        raise InputError(f"revisions pins {pinned!r}, which no study uses; {_suggest(pinned, encoders)}")
    for name in neurons.checkpoints:
        if (
            "/" not in name
            and not Path(name).is_dir()
            and difflib.get_close_matches(name.lower(), TRAINED, cutoff=0.75)
        ):
            raise InputError(f"neuron_study.models: unknown value {name!r}; {_suggest(name, TRAINED)}, or a checkpoint")
    for name in neurons.labels.keys() - set(neurons.checkpoints):
        raise InputError(f"neuron_study.labels is given for {name!r}, which is not a checkpoint in neuron_study.models")
    known = [*TRAINED, *PAIR_SETS, *neurons.checkpoints]
    for name in set(neurons.whole_model.skip) - set(known):
        raise InputError(f"neuron_study.whole_model.skip: unknown value {name!r}; {_suggest(name, known)}")


def save_config(config: Config, path: Path) -> None:
    """Every value in force, as a file that `--configfile` takes."""
    with replacing(path) as file:
        yaml.safe_dump(config.model_dump(), file, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _with_nulls(value: Any) -> Any:
    """Snakemake passes nested `--config` values as strings, null among them."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value in ("null", "None") else value


def _merge(base: Any, over: Any) -> Any:
    if isinstance(base, Mapping) and isinstance(over, Mapping):
        return {**base, **{key: _merge(base.get(key), value) for key, value in over.items()}}
    # A section whose keys are all commented out arrives as null.
    return dict(base) if isinstance(base, Mapping) and over is None else over


def _spell_out_training(study: Any, preset: Mapping[str, Any], user: Any) -> None:
    """Give every kind of job its complete settings. Any value of the user's beats any of the preset's."""
    user = user or {}
    if not isinstance(user, Mapping):
        return
    general, special = user.get("training") or {}, user.get("training_by_task") or {}
    if not isinstance(general, Mapping) or not isinstance(special, Mapping):
        return
    by_task = {
        name: {**preset["training"], **preset.get("training_by_task", {}).get(name, {}), **general}
        for name in (*STAGES, *TASKS)
    }
    study["training_by_task"] = _merge(by_task, special)


def _suggest(wrong: object, options: Iterable[str]) -> str:
    options = list(dict.fromkeys(options))
    nearest = difflib.get_close_matches(str(wrong).lower(), options, n=1, cutoff=0)
    return f"did you mean {nearest[0]!r}? The choices are {', '.join(options)}"


def _keys_at(location: Sequence[Any]) -> list[str]:
    section: type[BaseModel] = Config
    for key in location:
        if key == "training_by_task":
            return list(Training.model_fields)
        section = section.model_fields[key].annotation  # type: ignore[assignment]
    return list(section.model_fields)


def _explain(problem: Any, user: Mapping[str, Any]) -> str:
    location = [key for key in problem["loc"] if key != "[key]"]
    if location[1:2] == ["training_by_task"] and len(location) > 3:
        special = (user["data_study"].get("training_by_task") or {}).get(location[2]) or {}
        if location[3] not in special:  # copied from the general settings, where the user wrote it
            location[1:3] = ["training"]
    location = location[:2] if location[:2] == ["figures", "palette"] else location  # not the branch of its union
    name = ".".join(key for key in location if isinstance(key, str))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {name}; {_suggest(location[-1], _keys_at(location[:-1]))}"
    if problem["type"] == "literal_error":
        options = re.findall("'([^']*)'", problem["ctx"]["expected"])
        return f"{name}: unknown value {problem['input']!r}; {_suggest(problem['input'], options)}"
    if problem["type"] == "missing":
        return f"{name} is missing"
    return f"{name}: {problem['msg'].removeprefix('Value error, ')} (got {problem['input']!r})"

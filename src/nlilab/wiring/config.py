"""Load a preset, lay the user's values over it, and validate the result, with the names that must agree."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from nlilab.auditing.options import Auditing
from nlilab.bundle import ROOT
from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, READY, TASKS
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedModel, EvaluatedSet, Evaluation
from nlilab.files import replacing
from nlilab.options.fields import Distinct, Folder
from nlilab.options.prompt_options import PromptExample, PromptOptions
from nlilab.options.table_options import OwnFile
from nlilab.plugins import load_plugins
from nlilab.reruns.migrations.optimizer import FORMER_OPTIMIZER, FinishedTrainings
from nlilab.wiring.private_values import with_placeholders
from nlilab.wiring.schema import (
    PHENOMENA,
    PUBLISHED,
    STAGES,
    TRAINED,
    Config,
    OwnDataset,
    PairSet,
    Training,
)
from nlilab.wording import suggest

_CAPS = ("max_steps", "max_train_rows", "max_validation_rows", "max_pairs")
_CHALLENGES = ("mnli_mismatched", "hans", "monli", "scone", "nan_nli", "med", "cad")


def load_config(
    user: Mapping[str, Any], presets: Path = ROOT / "config/presets", *, preset_caps: bool = True
) -> Config:
    """A user's own data is run without `preset_caps`: only the caps that they wrote apply to it."""
    user = _with_nulls(user)
    name, names = user.get("preset", "demo"), sorted(path.stem for path in presets.glob("*.yaml"))
    if name not in names:
        raise InputError(f"unknown preset {name!r}; {suggest(name, names)}")
    preset = yaml.safe_load((presets / f"{name}.yaml").read_text(encoding="utf-8"))
    preset = preset if preset_caps else _without_caps(preset)
    config = _laid_over(preset, name, user)
    if name != "paper":
        return config
    trainings = FinishedTrainings(Path(config.results_dir).expanduser())
    if not trainings:
        return config
    preset["data_study"]["training"]["optimizer"] = FORMER_OPTIMIZER
    candidates = [config, _laid_over(preset, name, user)]
    return max(candidates, key=lambda candidate: trainings.count_kept(candidate.data_study.model_dump()))


class _Plugins(BaseModel):
    plugins: Distinct[Folder] = []


def _laid_over(preset: dict[str, Any], name: str, user: Mapping[str, Any]) -> Config:
    empty: dict[str, Any] = {
        "figures": {},
        "slurm": {},
        "datasets": {},
        "collection": {},
        "evaluation": {},
        "audit": {},
    }
    values = _merge({"preset": name, "results_dir": f"results/{name}", **empty, **deepcopy(preset)}, user)
    _list_own_datasets(values)
    _list_filtered(values)
    if user.get("redraw") in (True, "true"):
        values["data_dir"] = None  # a copied results folder may name one that isn't here
    try:
        _spell_out_training(values["data_study"], preset["data_study"], user.get("data_study"))
        # First, since a back end can add to the keys of a model's entry.
        load_plugins(_Plugins.model_validate(values).plugins)
        config = Config.model_validate(values)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, user) for problem in error.errors())
        raise InputError("the config is not valid:\n  " + "\n  ".join(problems)) from None
    check_names(config)
    return config


def save_config(config: Config, path: Path, own: Config | None = None) -> None:
    """Every value in force, as a file that `--configfile` takes.

    The preset's caps are left out if `own` lifts them. Read back from the file, they would count as the user's.
    """
    values = with_placeholders(_common(config.model_dump(), (own or config).model_dump()), path.parent)
    with replacing(path) as file:
        yaml.safe_dump(values, file, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _common(first: Any, second: Any) -> Any:
    if not isinstance(first, dict):
        return first
    return {
        key: _common(value, second[key]) for key, value in first.items() if key not in _CAPS or value == second[key]
    }


def _without_caps(preset: Any) -> Any:
    if not isinstance(preset, dict):
        return preset
    return {key: _without_caps(value) for key, value in preset.items() if key not in _CAPS}


def _list_own_datasets(values: dict[str, Any]) -> None:
    """A user's data set is in every table, last unless the config places it. With no `train`, it is a test set."""
    own, study, tested = values["datasets"], values["data_study"], values["evaluation"]
    if isinstance(own, Mapping) and isinstance(tested, dict) and isinstance(sets := tested.get("sets") or [], list):
        for name, keys in own.items():
            if isinstance(keys, Mapping) and "train" not in keys and (source := keys.get("validation")):
                entry = {"name": name, **{key: keys[key] for key in keys if key != "validation"}}
                entry = _merge(entry, source if isinstance(source, Mapping) else {"file": source})
                sets = [entry if one == name else one for one in sets] if name in sets else [*sets, entry]
                own = {key: value for key, value in own.items() if key != name}
        values |= {"datasets": own, "evaluation": tested | {"sets": sets}}
    if isinstance(own, Mapping) and isinstance(study, dict) and isinstance(study["datasets"], list):
        nli = [
            name
            for name, keys in own.items()
            if not isinstance(keys, Mapping) or str(keys.get("nli")).lower() != "false"
        ]
        study["datasets"] = [*study["datasets"], *(name for name in nli if name not in study["datasets"])]


def _list_filtered(values: dict[str, Any]) -> None:
    """A filtered set and its random sample are data sets too, and their trainings are scored beside their source's."""
    with suppress(ValidationError, AttributeError, TypeError):  # the whole config's validation says what is wrong
        if not (audit := Auditing(filter=values["audit"].get("filter") or [])).filter:
            return
        study, tested, names = values["data_study"], values["evaluation"], [*audit.filter, *audit.derived]
        study["datasets"] = list(dict.fromkeys([*study["datasets"], *names]))
        trained = list(dict.fromkeys([*(tested.get("trained") or []), *names]))
        values["evaluation"] = tested | {"trained": trained, "sets": tested.get("sets") or list(_CHALLENGES)}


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


def _keys_at(location: Sequence[Any]) -> list[str]:
    section: type[BaseModel] = Config
    if list(location[::2]) in (["datasets", "train"], ["datasets", "validation"]):
        return list(OwnFile.model_fields)
    if list(location[:1]) == ["evaluation"] or list(location[:2]) == ["audit", "model"]:
        inner = {
            "evaluation": Evaluation,
            "models": EvaluatedModel,
            "model": EvaluatedModel,
            "prompt": PromptOptions,
            "examples": PromptExample,
        }
        return list(inner.get([key for key in location if isinstance(key, str)][-1], EvaluatedSet).known_keys())  # type: ignore[attr-defined]
    for key in location:
        if entry := {"training_by_task": Training, "datasets": OwnDataset, "pairs": PairSet}.get(key):
            return list(entry.model_fields)  # type: ignore[attr-defined]
        section = section.model_fields[key].annotation  # type: ignore[assignment]
    return list(section.model_fields)


def _explain(problem: Any, user: Mapping[str, Any]) -> str:
    location = [key for key in problem["loc"] if not re.match(r"\[|(list|function-\w+)\[", str(key))]
    if location[1:2] == ["training_by_task"] and len(location) > 3:
        special = (user["data_study"].get("training_by_task") or {}).get(location[2]) or {}
        if location[3] not in special:  # copied from the general settings, where the user wrote it
            location[1:3] = ["training"]
    if location[1:2] in (["palette"], ["labels"]) and location[0] != "datasets":  # not the branch of its union
        location = location[: 2 if location[1] == "palette" else 3]
    name = ".".join(key for key in location if isinstance(key, str))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {name}; {suggest(location[-1], _keys_at(location[:-1]))}"
    if problem["type"] == "literal_error":
        options = re.findall("'([^']*)'", problem["ctx"]["expected"])
        return f"{name}: unknown value {problem['input']!r}; {suggest(problem['input'], options)}"
    if problem["type"] == "missing":
        return f"{name} is missing"
    if problem["type"] == "model_type" and location[0] == "datasets":
        return f"{name}: expected keys, as in {{train: {problem['input'] or 'my.csv'}}}"
    return f"{name}: {problem['msg'].removeprefix('Value error, ')} (got {problem['input']!r})"


def _known(key: str, names: Iterable[str], options: Collection[str], otherwise: str = "") -> None:
    for name in names:
        if name not in options:
            raise InputError(f"{key}: unknown value {name!r}; {suggest(name, options)}{otherwise}")


def _repeated(names: Iterable[str]) -> list[str]:
    """Some file systems ignore letter case."""
    return [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]


def check_names(config: Config) -> None:
    _check_data(config)
    _check_pairs(config)
    _check_models(config)


def _check_data(config: Config) -> None:
    audit, others = config.audit, [name for name, own in config.datasets.items() if not own.nli]
    known = [NO_TRAINING, *DATASETS, *config.datasets, *audit.derived]
    _known("audit.filter", audit.filter, [*DATASETS, *config.datasets])
    for name in set(others) & {*config.data_study.datasets, *(one.dataset for one in config.neuron_study.pairs)}:
        raise InputError(
            f"datasets.{name} is not NLI, so it can be audited and mapped, but not used in a study or "
            "filtered here. nlilab filter takes it"
        )
    _known("audit.skip", audit.skip, known[1:])
    _known(
        "audit.data_map",
        audit.data_map,
        [name for name in (*config.data_study.datasets, *others) if name != NO_TRAINING] or known[1:],
        ", from the data sets in use",
    )
    for name in set(audit.skip) & {*audit.filter, *audit.derived}:
        raise InputError(f"audit.skip has {name}, which audit.filter needs audited")
    for name in [*_repeated([READY, *known]), *(name for name in config.datasets if name.endswith("_two_class"))]:
        raise InputError(f"datasets.{name}: that name is taken, in any letter case; choose another")
    _known("data_study.datasets", config.data_study.datasets, known)
    trained = [
        name for name in (*config.data_study.datasets, *config.neuron_study.models) if name in (*known[1:], *TRAINED)
    ]
    _known("evaluation.trained", config.evaluation.trained, trained or known[1:], ", from the two studies' own lists")
    _known("data_study.skip_transfer", config.data_study.skip_transfer, known)


def _check_pairs(config: Config) -> None:
    neurons = config.neuron_study
    for name in _repeated(pairs.name for pairs in neurons.pairs):
        raise InputError(f"neuron_study.pairs: {name!r} is listed twice; give one of them another name")
    applied = [pairs for pairs in neurons.pairs if pairs.phenomenon and not pairs.file]
    shipped = [str(pairs.phenomenon) for pairs in applied if not str(pairs.phenomenon).endswith(".py")]
    _known("neuron_study.pairs", shipped, [*PHENOMENA, PUBLISHED], ", or a file of pairs, or a phenomenon's .py file")
    _known("neuron_study.pairs.phenomenon", shipped, PHENOMENA)
    named = [pairs.dataset for pairs in applied if pairs.dataset and not set(pairs.dataset) & set("./")]
    _known("neuron_study.pairs.dataset", named, [*DATASETS, *config.datasets], ", or a file or a hub id")
    known = [*TRAINED, *PHENOMENA, PUBLISHED, *(pairs.name for pairs in neurons.pairs), *neurons.checkpoints]
    _known("neuron_study.whole_model.skip", neurons.whole_model.skip, known)


def _check_models(config: Config) -> None:
    study, neurons = config.data_study, config.neuron_study
    checkpoints = [*study.checkpoints, *neurons.checkpoints]
    sources: list[str | None] = [source for own in config.datasets.values() for source in own.files.values()]
    sources += [source for pairs in neurons.pairs for source in (pairs.file, pairs.dataset)]
    sources += [*(one.model for one in config.evaluation.models), *(one.file for one in config.evaluation.sets)]
    sources += [config.collection.corpus, config.collection.embedder, getattr(config.audit.model, "model", None)]
    pinnable = [*study.encoders, neurons.encoder, *checkpoints, *(name.split(":")[0] for name in sources if name)]
    for pinned in config.revisions.keys() - set(pinnable):
        raise InputError(f"revisions pins {pinned!r}, which no study uses; {suggest(pinned, pinnable)}")
    for name in neurons.checkpoints:
        if (
            "/" not in name
            and not Path(name).is_dir()
            and difflib.get_close_matches(name.lower(), TRAINED, cutoff=0.75)
        ):
            _known("neuron_study.models", [name], TRAINED, ", or a checkpoint")
    for key, labels in {"data_study": study.labels, "neuron_study": neurons.labels}.items():
        for name in labels.keys() - set(checkpoints):
            raise InputError(f"{key}.labels is given for {name!r}, which is not a checkpoint of either study")
    for name in neurons.options.keys() - set(neurons.checkpoints):
        raise InputError(
            f"neuron_study.options is given for {name!r}, which is not a checkpoint in neuron_study.models"
        )
    for name in study.labels.keys() & neurons.labels.keys():
        if study.labels[name] != neurons.labels[name]:
            raise InputError(f"data_study.labels and neuron_study.labels differ for {name!r}; one serves both studies")

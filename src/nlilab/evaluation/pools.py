"""Which of the given models are seeds of one training, and what to call them together. It loads no model."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path

from nlilab.data.releases.catalogue import title
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedModel, EvaluationOptions
from nlilab.evaluation.plans import ModelPlan, model_plan, plain_name, seed_name
from nlilab.models.folders import LINEAGE, RUN_RECORD, holds_one_model, read_json
from nlilab.placeholders import with_paths_restored
from nlilab.training.settings import Settings

log = logging.getLogger(__name__)

_DEFAULT_SETTINGS = {field.name: field.default for field in fields(Settings) if field.default is not MISSING}
"""An earlier release's record lacks the settings that came later."""


@dataclass(frozen=True)
class _Seed:
    training: str
    """The same for the seeds of one training."""
    name: str
    """That of the training, unless the user gives it one."""
    number: int


def _noted_seed(folder: Path) -> _Seed | None:
    from nlilab.models.lineage import read_lineage  # it needs numpy, which a Snakefile is otherwise parsed without

    lineage = read_lineage(folder)
    return _Seed(lineage.training, lineage.name, lineage.seed) if lineage else None


def _stored_seed(folder: Path) -> _Seed | None:
    """Its place is not enough, since a seed that was taken out of the config stays there with its old settings."""
    run = read_json(folder / RUN_RECORD)
    if run.get("seed") is None or "dataset" not in run:
        return None
    settings = _DEFAULT_SETTINGS | run["settings"]
    recipe = [run["encoder"]["revision"], run["dataset"], run["task"], run["data"]["train"]["rows"], settings]
    training = json.dumps([str(folder.resolve().parent), *recipe], sort_keys=True)
    encoder = with_paths_restored(run["encoder"]["name"])
    return _Seed(training, plain_name(f"{encoder} on {title(run['dataset'])}"), run["seed"])


def _seed_in(folder: Path | None) -> _Seed | None:
    if folder and (folder / LINEAGE).is_file():
        return _noted_seed(folder)
    if folder and (folder / RUN_RECORD).is_file():
        return _stored_seed(folder)
    return None


def _numbered(folder: Path, prefix: str) -> list[Path]:
    numbered = [path for path in folder.glob(f"{prefix}*") if path.name.removeprefix(prefix).isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name.removeprefix(prefix)))


def _folders_of_seeds(folder: Path | None) -> list[Path]:
    """Those within a folder that `nlilab train` wrote, or within a workflow's nli/ENCODER/DATASET."""
    if folder is None or holds_one_model(folder):
        return []
    if (folder / "model" / LINEAGE).is_file():
        return [folder / "model", *_numbered(folder / "seeds", "")]
    return [seed for seed in _numbered(folder, "seed") if (seed / RUN_RECORD).is_file()]


def _is_named(plan: ModelPlan) -> bool:
    return plan.name != plain_name(plan.backend.source)


def _changed(plan: ModelPlan, source: str, name: str | None, options: EvaluationOptions) -> ModelPlan:
    """A plan with the options of this one's entry."""
    return model_plan(EvaluatedModel(model=source, name=name, **plan.backend.entry_options), options)


@dataclass(frozen=True, eq=False)
class _Given:
    plan: ModelPlan
    seed: _Seed | None


def _given_seeds(plan: ModelPlan, options: EvaluationOptions) -> list[_Given]:
    """One for each seed, if the model is a folder of seeds."""
    whole = plan.local_folder
    folders = _folders_of_seeds(whole)
    if whole is None or not folders:
        return [_Given(plan, _seed_in(whole))]
    name = plan.name if _is_named(plan) or len(folders) == 1 else None
    sources = [os.path.join(plan.backend.source, folder.relative_to(whole)) for folder in folders]  # noqa: PTH118 (./ stays)
    seeds = [_seed_in(folder) for folder in folders]
    if len(folders) > 1:
        for source, seed in zip(sources, seeds, strict=True):
            if seed is None or seeds[0] is None or seed.training != seeds[0].training:
                raise InputError(
                    f"the models in {plan.backend.source} are not all seeds of one training: {source} is of another, "
                    f"or is unfinished, or has lost its {LINEAGE}, or its weights have changed since. "
                    "Give the models that you want one by one"
                )
    return [_Given(_changed(plan, source, name, options), seed) for source, seed in zip(sources, seeds, strict=True)]


@dataclass
class _Pool:
    """The given models that are of one training, and are to be scored with the same options."""

    default_name: str
    members: list[tuple[int, ModelPlan]]
    """Each after the number of its seed."""

    @property
    def has_several_seeds(self) -> bool:
        return len({number for number, _ in self.members}) > 1

    @property
    def given_name(self) -> str | None:
        """A user names a training by naming its folder, or by giving its seeds the same name."""
        counts = Counter(plan.name for _, plan in self.members if _is_named(plan))
        return next((name for name, count in counts.items() if count > 1), None)

    @property
    def place(self) -> str:
        """The last part of the path that its seeds share."""
        folders = (Path(plan.backend.source).expanduser().absolute() for _, plan in self.members)
        return Path(os.path.commonpath(list(folders))).name

    def plans(self, name: str, options: EvaluationOptions) -> list[ModelPlan]:
        by_seed: dict[int, ModelPlan] = {}
        for number, plan in self.members:
            if number in by_seed:
                log.warning("Warning: seed %d of %s is given twice, so %s is left out.", number, name, plan.name)
            elif self.given_name:
                by_seed[number] = _changed(plan, plan.backend.source, seed_name(name, number), options)
            else:
                by_seed[number] = plan
        return [replace(plan, pool=name) for plan in by_seed.values()]


def _in_pools(given: Iterable[_Given]) -> list[_Pool | ModelPlan]:
    """A pool has the place of its first seed."""
    given = list(given)
    pools: dict[str, _Pool] = {}
    pool_of: dict[_Given, _Pool] = {}
    for model in given:
        if model.seed:
            key = repr((model.seed.training, model.plan.backend.entry_options))
            pool_of[model] = pools.setdefault(key, _Pool(model.seed.name, []))
            pool_of[model].members.append((model.seed.number, model.plan))
    models: list[_Pool | ModelPlan] = []
    for model in given:
        pool = pool_of.get(model)
        if pool is None or not pool.has_several_seeds:
            models.append(model.plan)
        elif pool.members[0][1] is model.plan:
            models.append(pool)
    return models


def _name_of(model: _Pool | ModelPlan) -> str:
    return model.given_name or model.default_name if isinstance(model, _Pool) else model.name


def with_seeds_pooled(
    plans: Iterable[ModelPlan], options: EvaluationOptions, others: Sequence[ModelPlan] = ()
) -> list[ModelPlan]:
    """A plan for each seed of each model, with its `pool`. `others` are evaluated too, and keep their names."""
    models = _in_pools(seed for plan in plans for seed in _given_seeds(plan, options))
    names = Counter([*map(_name_of, models), *{other.pool or other.name for other in others}])
    pooled: list[ModelPlan] = []
    taken = {other.pool for other in others}
    for model in models:
        if isinstance(model, ModelPlan):
            pooled.append(model)
            continue
        name = _name_of(model)
        if names[name] > 1 and not model.given_name:
            name = f"{name} ({model.place})"
        if name in taken or (names[name] > 1 and model.given_name):
            advice = "Name each training, by giving its folder or all its seeds one name, as in NAME=FOLDER"
            raise InputError(f"two of the models are called {name!r}. {advice}")
        taken.add(name)
        pooled += model.plans(name, options)
    return pooled

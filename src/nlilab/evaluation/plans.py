"""What each model and set of an evaluation stands for, and what it is called. It reads no data and runs no code."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nlilab.data.sets.declared_set import TestSet
from nlilab.data.sets.known_sets import all_sets, find_set
from nlilab.data.tables.locations import TableLocation, locate_table
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedModel, EvaluatedSet, EvaluationOptions
from nlilab.evaluation.steps import ModelEntry, ScoringPlan
from nlilab.files import slug
from nlilab.models.backend import Backend, Options, SetRole
from nlilab.models.backend_choice import backend_for, backend_named
from nlilab.models.prompts import prompt_of
from nlilab.models.stored_rows import training_file
from nlilab.options.table_options import LABELLED
from nlilab.privacy import is_revealing
from nlilab.records import Plan
from nlilab.wording import suggest

BUNDLED = "bundled"
"""The name of the pairs that come with nlilab."""
PAIRS = ("premise", "edited_premise", "hypothesis")
"""The columns that a table of minimal pairs must have."""
_PROMPTS_EXAMPLES = "the prompt's examples"


def folder_name(source: str, options: object, shows_path: bool = False) -> str:
    """A name for the stored outputs of a model or a set: the end of its source, and a digest of that and `options`."""
    digest = hashlib.sha256(repr((source, options)).encode()).hexdigest()[:8]
    shown = Path(source).name if is_revealing(source) and not shows_path else source
    return f"{slug(shown)[-80:].lstrip('.-')}-{digest}"


def plain_name(name: str) -> str:
    """Without a leading ./, since a job would take such a value for a file."""
    return re.sub(r"^(\./)+", "", name).rstrip("/") or "the model"


def check_distinct(names: Iterable[str], what: str, key: str) -> None:
    """`key` is that of a model or a set in its entry."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        advice = f"Give one of them another name, as in {{name: ..., {key}: ...}}"
        raise InputError(f"two of the {what} are called {repeated[0]!r}. {advice}")


@dataclass(frozen=True)
class SetPlan:
    """A registered set is `declared`, and a user's has a `reading`. The pairs that come with nlilab have neither."""

    name: str
    declared: TestSet | None = None
    source: TableLocation | None = None
    reading: Reading | None = None
    classes: int | None = None
    shows_path: bool = False
    """As for a model."""

    @property
    def key(self) -> str:
        if not (self.source and self.reading):
            return self.name
        return folder_name(self.source.name, (self.name, self.reading.required), self.shows_path)

    @property
    def is_pairs(self) -> bool:
        return not self.declared and (self.reading is None or self.reading.required == PAIRS)


def set_reading(entry: EvaluatedSet, key: str, required: tuple[str, ...] = LABELLED) -> Reading:
    return replace(entry.reading(key, *required), keeps_others=True)


def _registered_plan(entry: EvaluatedSet, declared: TestSet) -> SetPlan:
    if not declared.files:
        raise InputError(f"{entry.file} is only for training, and has no test split")
    options = list(entry.model_dump(exclude={"file", "name"}, exclude_defaults=True))
    if options:
        raise InputError(f"{entry.file} is a registered set, and takes no {options[0]}")
    if entry.name not in (None, entry.file):
        raise InputError(f"{entry.file} is a registered set, and keeps its name")
    return SetPlan(entry.file, declared)


def set_plan(entry: EvaluatedSet, key: str, required: tuple[str, ...] = LABELLED) -> SetPlan:
    """`key` is its place in the config, for messages."""
    if required == PAIRS and entry.file == BUNDLED:
        return SetPlan(BUNDLED)
    if required == LABELLED:
        declared = find_set(entry.file)
        if declared:
            return _registered_plan(entry, declared)
        if re.fullmatch(r"[\w-]+", entry.file):
            choices = f"{suggest(entry.file, all_sets())}, a file or a hub id"
            raise InputError(f"there is no registered set {entry.file!r}; {choices}")
    source = locate_table(entry.file, key or ("sets" if required == LABELLED else "pairs"), "test")
    name = plain_name(entry.name or (source.path.name if source.path else source.name))
    return SetPlan(name, None, source, set_reading(entry, key, required), entry.classes)


@dataclass(frozen=True)
class ModelPlan:
    backend: Backend
    folder: str | None = None
    """The name of its folder of predictions, if that is not made from its entry."""
    shows_path: bool = False
    """Whether its key has all of an absolute path, as in a folder that an earlier release made."""
    pool: str = ""
    """If it is one of several seeds of a training, what the results call them together."""
    own_training_file: Path | None = None
    """For one of this workflow's own trainings, which has no record to tell that until it has run."""

    @property
    def name(self) -> str:
        return self.backend.name

    @property
    def local_folder(self) -> Path | None:
        """The folder that nlilab itself loads it from, if it is given as one."""
        folder = Path(self.backend.source).expanduser()
        is_loaded_from_it = self.backend.held is None and not (self.backend.runs_users_code or self.backend.is_remote)
        return folder if is_loaded_from_it and folder.is_dir() else None

    @property
    def training_file(self) -> Path | None:
        """For a training that a workflow has stored, the examples that it took its rows from."""
        if self.own_training_file:
            return self.own_training_file
        return training_file(self.local_folder) if self.local_folder else None

    @property
    def key(self) -> str:
        """Its name has no say in this, so that renaming a model scores nothing again."""
        return self.folder or folder_name(self.backend.source, self.backend.entry_options, self.shows_path)

    def takes(self, test: SetPlan, *, pairs_were_asked_for: bool) -> bool:
        """The pairs are an extra, on which a served model spends no requests unless the user says so."""
        return pairs_were_asked_for or not (test.is_pairs and self.backend.is_remote)

    @property
    def examples(self) -> SetPlan | None:
        """The file of its prompt's examples."""
        file = self.backend.file_of_examples
        if file is None:
            return None
        key = f"{self.name}'s examples" if "prompt" in self.backend.entry_options else "prompt.examples"
        reading = set_reading(EvaluatedSet(file=file), key)
        return SetPlan(_PROMPTS_EXAMPLES, source=locate_table(file, key, "train"), reading=reading)

    def job_entry(self) -> ModelEntry:
        backend = self.backend
        if backend_named(backend.kind) is not type(backend):
            raise InputError(f"two back ends are called {backend.kind}. Give one of them another `kind`")
        # Its name can change while its scorings stay, so a job goes by its source.
        name = self.name if backend.is_lookup else backend.source
        return ModelEntry(
            backend.kind, backend.identity(), name, backend.source, backend.entry_options, backend.options
        )


def _shared_options(backend: type[Backend], options: EvaluationOptions | None) -> Options:
    if options is None:
        return {}
    return options.model_dump(include=set(backend.shared_option_names), exclude_defaults=True)


def model_plan(
    entry: EvaluatedModel,
    options: EvaluationOptions | None = None,
    backend_class: type[Backend] | None = None,
    held: object = None,
) -> ModelPlan:
    """`held` is a Python object that stands for the entry's model, and `backend_class` has claimed it."""
    name = plain_name(entry.name or entry.model)
    entry_options = entry.model_dump(exclude={"model", "name"}, exclude_defaults=True)
    backend_class = backend_class or backend_for(entry.model, entry_options)
    foreign = [option for option in entry_options if option not in backend_class.option_names]
    if foreign:
        raise InputError(f"{name}: {foreign[0]} is not an option of {backend_class.description}")
    backend = backend_class(name, entry.model, entry_options, _shared_options(backend_class, options), held)
    prompt_of(backend.options.get("prompt"))  # which checks it
    backend.check()
    return ModelPlan(backend)


def trained_plan(name: str, folder: Path, split: str, results: Path, options: EvaluationOptions) -> ModelPlan:
    """One of this workflow's own trainings, on that `split`, which may be yet to run. `folder` is within `results`."""
    trained = backend_named("trained")
    backend = trained(plain_name(name), str(results / folder), {}, _shared_options(trained, options))
    return ModelPlan(backend, slug(folder.as_posix()), own_training_file=results / f"data/{split}.jsonl")


def seed_name(training: str, seed: int) -> str:
    return f"{training}, seed {seed}"


def names_for_results(plans: Sequence[ModelPlan]) -> Plan:
    """The models as results list them, with the seeds of one training as one, and then any such seeds."""
    names = {"evaluated": list(dict.fromkeys(plan.pool or plan.name for plan in plans))}
    if seeds := [plan.name for plan in plans if plan.pool]:
        names["seeds"] = seeds
    return names


def with_distinct_keys(plans: Iterable[ModelPlan]) -> list[ModelPlan]:
    """Entries that differ only in their names share their scorings, unless the name chooses among saved predictions."""
    identities: dict[str, Options] = {}
    distinct = []
    for plan in plans:
        identity = plan.backend.identity()
        if identities.setdefault(plan.key, identity) == identity:
            distinct.append(plan)
        else:
            distinct.append(replace(plan, folder=folder_name(plan.backend.source, identity)))
    return distinct


@dataclass(frozen=True)
class EvaluationPlan:
    """All that the function and the workflow must agree on."""

    models: Sequence[ModelPlan]
    sets: Sequence[SetPlan]
    options: EvaluationOptions

    def __post_init__(self) -> None:
        pools = {model.pool for model in self.models if model.pool}
        check_distinct([*pools, *(model.name for model in self.models)], "models", "model")
        check_distinct((test.name for test in self.sets), "sets", "file")
        if self.options.classes and self.sets and all(test.declared for test in self.sets):
            raise InputError("classes is an option of your own sets. A registered set has the classes of its authors")

    def scoring_settings(self, model: ModelPlan, test: SetPlan) -> dict[str, Any]:
        """Those settings of the step `score_model` that are not simply the option of the same name."""
        role = None
        if model.backend.is_lookup:  # any other model stays scored when a set is added
            role = SetRole(None if test.is_pairs else test.name, is_only_set=len(self.sets) == 1)
        may_fail = len(self.models) > 1 and not model.backend.is_lookup
        is_reworded = self.options.wordings and model.backend.takes_prompt and not test.is_pairs
        return {
            "plan": ScoringPlan(role, model.name, test.name, may_fail),
            "max_examples": None if test.is_pairs else self.options.max_examples,
            "wordings": True if is_reworded else None,  # as in a receipt that lacks the setting
        }

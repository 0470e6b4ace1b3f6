"""What a training's model and sets stand for. The function and the workflow share this, and it reads no data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nlilab.data.sets.declared_set import TRAINING_SPLIT, TestSet
from nlilab.data.sets.known_sets import all_sets, find_set, training_splits
from nlilab.data.tables.locations import locate_table
from nlilab.errors import InputError
from nlilab.evaluation.options import Entry, EvaluatedModel, as_entry, entries_of
from nlilab.evaluation.plans import ModelPlan, SetPlan, check_distinct, folder_name, model_plan, plain_name
from nlilab.models.backend_choice import backend_named
from nlilab.models.folders import LINEAGE
from nlilab.options.problems import validated
from nlilab.options.table_options import LABELLED
from nlilab.tuning.options import NOTHING, LabelledReading, LabelledSet, StartingModel, TrainingOptions
from nlilab.tuning.steps import Purpose
from nlilab.wording import suggest

_REHEARSED_BY_DEFAULT = "mnli"
_TESTED_BY_DEFAULT = "mnli_mismatched"
_OPTIONS: dict[Purpose, str] = {"training": "on", "rehearsal": "keep", "testing": "test_on"}


@dataclass(frozen=True)
class UsedSet:
    plan: SetPlan
    purpose: Purpose
    nli: bool | None = None
    only_for_nli: bool = False
    """Whether it is a default that is dropped unless the model is an NLI model."""
    data: object = field(default=None, compare=False)
    """A user's table, as it was given."""

    @property
    def key(self) -> str:
        """What its files are called. One table is read differently for each purpose."""
        if self.plan.declared:
            return self.plan.name
        return folder_name(self.plan.name, (self.purpose, self.plan.source and self.plan.source.name))

    @property
    def why_by_default(self) -> str:
        use = "A ready NLI model rehearses on it" if self.purpose == "rehearsal" else "An NLI model is tested on it"
        return f"{use} by default. Set {_OPTIONS[self.purpose]} to another set, or to {NOTHING}"

    @property
    def reading_settings(self) -> dict[str, Any]:
        """Those of the step `read_labelled_set`."""
        plan = self.plan
        return {
            "name": plan.name,
            "reading": plan.reading,
            "purpose": self.purpose,
            "classes": plan.classes,
            "nli": self.nli,
        }


def _split_for(declared: TestSet, purpose: Purpose) -> TestSet:
    if purpose == "testing":
        if not declared.files:
            raise InputError(f"test_on: {declared.name} is only for training, and has no test split")
        return declared
    split = declared if declared.split_of else declared.training_split
    if split is None:
        raise InputError(
            f"{_OPTIONS[purpose]}: {declared.name} is only for testing, and has no training split. "
            f"These sets have one: {', '.join(training_splits())}"
        )
    return split


def _registered(name: str, purpose: Purpose, *, only_for_nli: bool = False) -> UsedSet:
    declared = find_set(name)
    if declared is None:
        choices = suggest(name, all_sets() if purpose == "testing" else training_splits())
        raise InputError(f"{_OPTIONS[purpose]}: there is no registered set {name!r}; {choices}, a file or a hub id")
    split = _split_for(declared, purpose)
    return UsedSet(SetPlan(split.name, split), purpose, only_for_nli=only_for_nli)


def _own(entry: Entry, purpose: Purpose, default_name: str) -> UsedSet:
    data = entry["file"]
    is_named = isinstance(data, str)
    options = validated(LabelledSet, entry if is_named else entry | {"file": default_name})
    hub_split = "test" if purpose == "testing" else "train"
    source = locate_table(data, _OPTIONS[purpose], hub_split) if is_named else None
    name = options.name or (source.path.name if source and source.path else options.file)
    required = ("premise", "hypothesis") if purpose == "rehearsal" else LABELLED
    reading = replace(options.reading("", *required), keeps_others=True)
    plan = SetPlan(plain_name(name), None, source, reading, options.classes)
    return UsedSet(plan, purpose, options.nli, data=data)


def _used_sets(given: object, purpose: Purpose, options: TrainingOptions) -> list[UsedSet]:
    entries = entries_of(given, "file", list(LabelledSet.model_fields))
    if len(entries) == 1 and isinstance(entries[0]["file"], str) and entries[0]["file"] == NOTHING:
        return []
    reading = options.model_dump(include=set(LabelledReading.model_fields), exclude_defaults=True)
    used = []
    for number, entry in enumerate(entries, 1):
        data = entry["file"]
        if isinstance(data, str) and re.fullmatch(r"[\w-]+", data.removesuffix(TRAINING_SPLIT)):
            others = [option for option, value in entry.items() if option != "file" and value != data]
            if others:
                raise InputError(f"{data} is a registered set, and takes no {others[0]}")
            used.append(_registered(data, purpose))
        else:
            default_name = f"the {purpose} data" if len(entries) == 1 else f"{purpose} table {number}"
            used.append(_own(reading | entry, purpose, default_name))
    check_distinct((used_set.plan.name for used_set in used), f"sets for {purpose}", "file")
    return used


def _default_tests(trained_on: Sequence[UsedSet]) -> list[UsedSet]:
    wholes = [used.plan.declared.split_of for used in trained_on if used.plan.declared]
    names = [whole.name for whole in wholes if whole and whole.files]
    tests = [_registered(name, "testing") for name in names]
    if not any(name.startswith("mnli") for name in names):
        tests.append(_registered(_TESTED_BY_DEFAULT, "testing", only_for_nli=True))
    return tests


def _start_plan(model: object) -> ModelPlan:
    entry = validated(StartingModel, as_entry(model, "model"))
    if Path(entry.model, "model", LINEAGE).expanduser().is_file():
        raise InputError(f"{entry.model} holds a whole training. Start from its model, {Path(entry.model, 'model')}")
    return model_plan(EvaluatedModel(**entry.model_dump(exclude_none=True)), None, backend_named("checkpoint"))


class TrainingPlan:
    def __init__(self, model: object, on: object, options: TrainingOptions) -> None:
        self.start = _start_plan(model)
        self.trained_on = _used_sets(on, "training", options)
        if not self.trained_on:
            raise InputError("on: give at least one set to train on")
        if options.keep is None:
            kept = [_registered(_REHEARSED_BY_DEFAULT, "rehearsal", only_for_nli=True)]
        else:
            kept = _used_sets(options.keep, "rehearsal", options)
        if len(kept) > 1:
            raise InputError("keep takes one set. Join your tables into one")
        self.kept = kept[0] if kept else None
        if options.test_on is None:
            self.tests = _default_tests(self.trained_on)
        else:
            self.tests = _used_sets(options.test_on, "testing", options)
        self.seeds = list(range(1, options.seeds + 1))

    def drop_defaults_for_nli(self) -> None:
        self.tests = [used for used in self.tests if not used.only_for_nli]
        if self.kept and self.kept.only_for_nli:
            self.kept = None

    @property
    def all_sets(self) -> list[UsedSet]:
        return [*self.trained_on, *filter(None, [self.kept]), *self.tests]

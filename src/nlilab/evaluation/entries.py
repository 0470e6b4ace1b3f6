"""Plans for the models and the sets that a function is given, any of which can be a Python object."""

from collections.abc import Sequence
from dataclasses import dataclass

from nlilab.data.tables.given_table import open_table
from nlilab.data.tables.label_names import USUAL
from nlilab.errors import InputError
from nlilab.evaluation.options import (
    Entry,
    EvaluatedModel,
    EvaluatedSet,
    EvaluationOptions,
    SetReading,
    as_entry,
    model_entries,
    set_entries,
)
from nlilab.evaluation.plans import PAIRS, ModelPlan, SetPlan, model_plan, set_plan, set_reading
from nlilab.models.answers.returned import is_from_a_pipeline
from nlilab.models.backend import Backend
from nlilab.models.backend_choice import backend_for_object
from nlilab.models.held_models import is_bare_model
from nlilab.options.problems import validated
from nlilab.options.table_options import LABELLED, reading_for
from nlilab.pairs import bundled


@dataclass(frozen=True)
class GivenSet:
    plan: SetPlan
    data: object
    """A name, a path or a table, as it was given."""


def _are_one_models_answers(models: object) -> bool:
    if not (isinstance(models, list) and models):
        return False
    return all(answer in USUAL if isinstance(answer, str) else is_from_a_pipeline(answer) for answer in models)


def _given_model(entry: Entry, options: EvaluationOptions | None, tokenizer: object) -> ModelPlan:
    model = entry["model"]
    if isinstance(model, str):
        return model_plan(validated(EvaluatedModel, entry), options)
    if isinstance(model, dict) and "url" in model:
        raise InputError("a served model needs the name that its server has for it, as in {model: NAME, url: URL}")
    if tokenizer is not None and is_bare_model(model):
        model = (model, tokenizer)
    backend_class, name = backend_for_object(model)
    return model_plan(validated(EvaluatedModel, entry | {"model": name}), options, backend_class, held=model)


def given_models(models: object, options: EvaluationOptions | None = None, tokenizer: object = None) -> list[ModelPlan]:
    """`models` is one, a list, or a dict by name. `tokenizer` is for any loaded model that comes without one."""
    if _are_one_models_answers(models):
        models = [models]
    return [_given_model(entry, options, tokenizer) for entry in model_entries(models)]


def prepared(plan: ModelPlan, device: str, given_sets: Sequence[object] = ()) -> Backend:
    """Its back end, with all that it needs fetched or read, but not yet loaded. Jobs of the workflow do this for it."""
    backend = plan.backend
    file = backend.file_of_examples
    if file:
        backend.prompt_examples = open_table(file, file, reading_for(*LABELLED), "examples").contents.examples
    backend.prepare(device, given_sets)
    return backend


def _given_set(entry: Entry, required: tuple[str, ...], default_name: str) -> GivenSet:
    data = entry["file"]
    if isinstance(data, str):
        return GivenSet(set_plan(validated(EvaluatedSet, entry), "", required), data)
    options = validated(EvaluatedSet, entry | {"file": "in memory"})
    plan = SetPlan(options.name or default_name, reading=set_reading(options, "", required), classes=options.classes)
    return GivenSet(plan, data)


def given_sets(sets: object, options: EvaluationOptions) -> list[GivenSet]:
    """`sets` is one, a list, or a dict by name."""
    reading = options.model_dump(include=set(SetReading.model_fields), exclude_defaults=True)
    return [_given_set(entry, LABELLED, "the data") for entry in set_entries(sets, reading)]


def given_pairs(pairs: object) -> GivenSet:
    if pairs is None:
        return GivenSet(SetPlan(bundled.NAME), None)
    return _given_set(as_entry(pairs, "file"), PAIRS, "the given pairs")

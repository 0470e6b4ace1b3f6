"""Read test sets and score a model on them, through a `Runner` that has the steps of `evaluation.steps`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.sets.set_reader import obtained_files
from nlilab.data.tables.opened_table import Opened
from nlilab.evaluation import steps
from nlilab.evaluation.entries import GivenSet
from nlilab.evaluation.plans import EvaluationPlan, ModelPlan, SetPlan, folder_name
from nlilab.models.backend import Query
from nlilab.outputs import Scoring
from nlilab.pipeline.runner import Runner


@dataclass(frozen=True)
class ReadSet:
    """A test set, or the minimal pairs."""

    plan: SetPlan
    key: str
    """What the runner knows it by."""
    test: EvaluationSet
    table: Opened | None = None
    """A user's table, as it was read."""


def read_set(runner: Runner, given: GivenSet, spec: BaseModel) -> ReadSet:
    """`spec` is any verb's that has `data_dir`, `download_missing`, `cache_dir` and `mirror`."""
    plan = given.plan
    if plan.declared:
        places = spec.model_dump(include={"data_dir", "download_missing", "cache_dir", "mirror"})
        with obtained_files(plan.name, **places) as (files, synthetic):
            runner.give(steps.SET_FILES, list(files.values()), test=plan.name)
            test = runner.get(steps.TEST_SET, {"files": list(files), "synthetic": synthetic}, test=plan.name)
        return ReadSet(plan, plan.name, test)
    key = folder_name(plan.name, plan.is_pairs)
    runner.give(steps.TABLE, steps.UsersTable(given.data), test=key)
    settings = {"name": plan.name, "reading": plan.reading, "classes": plan.classes}
    test = runner.get(steps.OWN_TEST_SET, settings, test=key)
    table = runner.get(steps.TABLE_AS_READ, test=key) if plan.reading else None  # the bundled pairs are no user's
    return ReadSet(plan, key, test, table)


def announce(runner: Runner, evaluation: EvaluationPlan, model: ModelPlan, sets: Sequence[ReadSet]) -> None:
    """Have a served model say how many requests these sets will take."""
    if not model.backend.is_remote:
        return
    queries = []
    for read in sets:
        settings = evaluation.scoring_settings(model, read.plan)
        rows, _ = read.test.chosen(settings["max_examples"])
        wordings = model.backend.other_wordings() if settings["wordings"] else []
        for wording in (None, *wordings):
            queries.append(Query(read.test, rows, wording=wording, replies_folder=runner.replies_folder))
    model.backend.announce(queries)


def score_sets(runner: Runner, evaluation: EvaluationPlan, model: ModelPlan, sets: Sequence[ReadSet]) -> list[Scoring]:
    """A scoring for each set, by a model that has been `prepared`. A failure is recorded in its scoring.

    It is raised if it comes from saved predictions, or from an only model on the first set.
    """
    key = folder_name(model.name, None)
    runner.give(steps.MODEL, model.backend, scored=key)
    scorings: list[Scoring] = []
    try:
        for read in sets:
            settings = evaluation.scoring_settings(model, read.plan)
            if scorings and not model.backend.is_lookup:  # a failure now must not cost the earlier sets' results
                settings["plan"] = replace(settings["plan"], may_fail=True)
            table, record = runner.get(steps.SCORING, settings, scored=key, test=read.key)
            examples = read.test.examples
            scorings.append(
                Scoring(model.name, read.plan.name, record, table, examples, model.pool, model.training_file)
            )
    finally:
        model.backend.close()
    return scorings

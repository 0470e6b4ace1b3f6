"""What do these models get right and wrong?"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from nlilab.errors import InputError
from nlilab.evaluation import steps
from nlilab.evaluation.boards import check_by
from nlilab.evaluation.entries import given_models, given_pairs, given_sets, prepared
from nlilab.evaluation.options import EvaluateSpec
from nlilab.evaluation.plans import EvaluationPlan, ModelPlan, names_for_results
from nlilab.evaluation.pools import with_seeds_pooled
from nlilab.evaluation.running import ReadSet, announce, read_set, score_sets
from nlilab.failures import failures_in
from nlilab.options.specs import files_among, verb
from nlilab.outputs import Scoring
from nlilab.pipeline.runner import Runner
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.page import About
from nlilab.result import Result, check_folder, choose_results, compute_results, needs_of
from nlilab.wording import counted, listed

log = logging.getLogger(__name__)


def _score_all(
    runner: Runner, evaluation: EvaluationPlan, sets: Sequence[ReadSet], pairs_were_asked_for: bool
) -> dict[str, list[Scoring]]:
    """By the need of the results that take them. They come set by set, with the models in their given order.

    The pairs come last among the `sets`.
    """
    test_sets = {read.plan.name: read.test for read in sets if not read.plan.is_pairs}
    sets_of = {}
    for model in evaluation.models:
        taken = [read for read in sets if model.takes(read.plan, pairs_were_asked_for=pairs_were_asked_for)]
        sets_of[model.name] = taken
        announce(runner, evaluation, model, taken)
    by_model = {}
    # Saved predictions go first, so that a mistake in them shows before any model has run.
    for model in sorted(evaluation.models, key=lambda model: not model.backend.is_lookup):
        by_model[model.name] = score_sets(runner, evaluation, model, sets_of[model.name])
        if len(test_sets) > 1:
            model.backend.check_covers(test_sets)
    scorings: dict[str, list[Scoring]] = {"scorings": [], "edit_scorings": []}
    for place, read in enumerate(sets):
        need = "edit_scorings" if read.plan.is_pairs else "scorings"
        scorings[need] += [by_model[name][place] for name, taken in sets_of.items() if place < len(taken)]
    return scorings


def _about(models: Sequence[ModelPlan], scorings: dict[str, list[Scoring]]) -> About:
    names = [model.name for model in models]
    in_order = sorted(scorings["scorings"] + scorings["edit_scorings"], key=lambda scoring: names.index(scoring.model))
    failed = failures_in(scoring.record for scoring in in_order)
    if all("failed" in scoring.record for scoring in scorings["scorings"] or scorings["edit_scorings"]):
        reasons = (f"{name}: {failure.reason}" for name, failure in failed.items())
        raise InputError("\n  ".join(["every model failed:", *reasons]))
    pooled = names_for_results(models)["evaluated"]
    subject = listed(pooled) if len(pooled) < 3 else f"{len(pooled)} models"
    return About(f"Evaluation of {subject}", failed=failed)


def _is_wanted(answer: ComputedResult, spec: EvaluateSpec) -> bool:
    """A result that only some runs have anything for, such as that on seeds, is left out unless it was named."""
    return not (answer.analysis.lacks and answer.tidy.empty) or answer.name in (spec.only or ())


@verb(EvaluateSpec)
def evaluate(spec: EvaluateSpec) -> Result:
    chosen = choose_results(["scorings", "edit_scorings"], spec.only)
    prompt_examples = spec.prompt.examples if spec.prompt else None
    check_folder(spec.out, "a report", files_among([spec.models, spec.sets, spec.pairs, prompt_examples]))
    models = with_seeds_pooled(given_models(spec.models, spec, spec.tokenizer), spec)
    sets = given_sets(spec.sets, spec)
    pairs = given_pairs(spec.pairs)
    if not (models and sets):
        raise InputError("evaluate needs at least one model and one set")
    evaluation = EvaluationPlan(models, [given.plan for given in sets], spec)

    with Runner(steps.STEPS, spec, out=spec.folder, device=spec.device) as runner:
        # All is read and fetched first, so that a mistake shows before any model has run.
        read_sets = [read_set(runner, given, spec) for given in sets]
        check_by(spec.by, [read.test.examples for read in read_sets])
        read_pairs = [read_set(runner, pairs, spec)] if "edit_scorings" in needs_of(chosen) else []
        for model in models:
            prepared(model, spec.device, [given.data for given in sets])

        to_score = read_sets + read_pairs if "scorings" in needs_of(chosen) else read_pairs
        pairs_were_asked_for = spec.pairs is not None or "scorings" not in needs_of(chosen)
        scorings = _score_all(runner, evaluation, to_score, pairs_were_asked_for)
        if runner.reused:
            total = counted(sum(map(len, scorings.values())), "scoring")
            log.warning("Reused %d of %s, which an earlier run had kept in %s.", len(runner.reused), total, spec.out)

        about = _about(models, scorings)
        plan = names_for_results(models) | {"test_sets": [read.plan.name for read in read_sets]}
        computed = [answer for answer in compute_results(chosen, scorings, spec, plan) if _is_wanted(answer, spec)]
        not_made = {answer.name: answer.why_it_is_empty for answer in computed if "not_made" in answer.record}
        answers = [answer for answer in computed if answer.name not in not_made]
        tables = [read.table for read in read_sets + read_pairs if read.table]
        tables += [table for model in models for table in model.backend.tables_read()]
        return Result(replace(about, not_made=not_made), answers, *tables).saved_to(spec.out)

"""What do these models get right and wrong?"""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet, edit_set
from nlilab.data.sets.registry import find_set
from nlilab.data.tables.given_table import Data, name_of, open_table
from nlilab.data.tables.label_names import USUAL
from nlilab.errors import InputError
from nlilab.evaluation.boards import check_by
from nlilab.evaluation.entries import entries, open_set, prompt_options
from nlilab.evaluation.model_failures import failure
from nlilab.evaluation.options import EvaluatedModel, EvaluatedSet
from nlilab.evaluation.plans import PAIRS, ModelPlan, check_distinct, model_plan
from nlilab.failures import failures_in
from nlilab.models.backends.answers import is_a_pipelines
from nlilab.models.backends.indexes import check_order, with_index_as_columns
from nlilab.models.backends.objects import in_memory, is_bare_model
from nlilab.models.backends.predictors import ForASet, open_predictor, open_prompt
from nlilab.models.backends.saved import SavedPredictions
from nlilab.models.prompts import Prompt
from nlilab.models.snapshots import resolve
from nlilab.options.table_options import reading_for
from nlilab.outputs import Scoring
from nlilab.pairs import bundled
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.wiring.config import load_config
from nlilab.wiring.schema import Config
from nlilab.wording import listed

log = logging.getLogger(__name__)


class _Test(NamedTuple):
    """A set, or the minimal pairs."""

    name: str
    examples: EvaluationSet
    is_pairs: bool = False


class _Candidate(NamedTuple):
    """A model that is yet to be run."""

    plan: ModelPlan
    model: Any
    prompt: Prompt


def _is_one_models_answers(models: Any) -> bool:
    if not (isinstance(models, list) and models):
        return False
    return all(answer in USUAL if isinstance(answer, str) else is_a_pipelines(answer) for answer in models)


def _scoring(name: str, predictors: ForASet, test: _Test, cap: int | None) -> Scoring:
    outcome = predictors(None if test.is_pairs else test.name).on(test.examples, None if test.is_pairs else cap)
    return Scoring(name, test.name, *outcome, test.examples.examples)


def _run(candidate: _Candidate, tests: Sequence[_Test], config: Config, device: str, alone: bool) -> list[Scoring]:
    """A scoring for each test, in which a failure is recorded. It is raised if a model `alone` fails at once."""
    name, scorings = candidate.plan.name, list[Scoring]()

    def record(error: Exception, failed_tests: Sequence[_Test]) -> None:
        if alone and not scorings:
            raise error
        log.warning("Warning: %s failed: %s", name, error, exc_info=not isinstance(error, InputError))
        for test in failed_tests:
            scorings.append(Scoring(name, test.name, *failure(name, test.name, error), test.examples.examples))

    # A user's function, or an architecture, can raise anything.
    with ExitStack() as loaded:
        try:
            predictors = loaded.enter_context(open_predictor(*candidate, config, device, alone=True))
        except Exception as error:
            record(error, tests)
            return scorings
        for test in tests:
            try:
                scorings.append(_scoring(name, predictors, test, config.evaluation.max_examples))
            except Exception as error:
                record(error, [test])
    return scorings


def evaluate(
    models: Any,
    sets: Any,
    by: str | Sequence[str] = (),
    *,
    tokenizer: Any = None,
    prompt: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    pairs: Data = None,
    max_examples: int | None = None,
    precision: str = "fp32",
    only: str | Sequence[str] | None = None,
    device: str = "auto",
    data_dir: str | os.PathLike[str] | None = None,
    download_missing: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
    mirror: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str | None] | None = None,
    classes: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    quoted: bool | None = None,
) -> Result:
    """Score NLI models on test sets, and compare them. Nothing is trained. docs/evaluating.md has examples.

    Args:
        models: One, a list, or a dict by display name. Each is a hub id, a folder, a loaded (model, tokenizer), a
            function from pairs to labels, or saved predictions. With options, it is a dict with the key "model".
        sets: One, a list, or a dict by name. Each is a registered name such as "hans", or a table in any form that
            `audit` takes. With options, it is a dict with the key "file".
        by: Columns by which to break the results down, beyond a registered set's own categories.
        tokenizer: Of a loaded model that is given without one.
        prompt: For each language model that has none of its own: a dict or a YAML file, with a `template`, `words`,
            `examples` and `chat`.
        pairs: For the switch rates, a table with a premise, an edited_premise and a hypothesis. By default, 200
            negated pairs that come with nlilab.
        max_examples: Score a fixed sample of each set that is larger.
        precision: "fp32", or "bf16", which is faster where the hardware has it, and can change a close prediction.
        only: The results to make. By default, all.
        device: "cpu", "mps", "cuda" or one GPU such as "cuda:1". By default, an accelerator if there is one.
        data_dir, download_missing, cache_dir, mirror: Where registered sets come from, as in the workflow's config.
        columns, labels, sheet, encoding, quoted: How to read your own sets, as for `audit`.
        classes: 2 declares that your own sets only tell entailment from all else. Then a model's neutral and
            contradiction count as one answer. 3 declares that their labels mean what they say.
    """
    chosen = choose_results(["scorings", "edit_scorings"], only)
    reading: dict[str, Any] = {"columns": columns, "labels": labels, "sheet": sheet, "encoding": encoding}
    reading |= {"quoted": quoted, "classes": classes}
    reading = {option: value for option, value in reading.items() if value is not None}
    if _is_one_models_answers(models):
        models = [models]
    models, sets = (
        list(entries(models, "model", EvaluatedModel.model_fields)),
        list(entries(sets, "file", EvaluatedSet.model_fields)),
    )
    if not (models and sets):
        raise InputError("evaluate needs at least one model and one set")
    as_given = [entry["model"] for entry in models]
    objects, kinds, tables = [], list[Any](), [entry["file"] for entry in sets]
    for entry in models:
        kind, model = None, entry["model"]
        if not isinstance(model, str):
            kind, model, entry["model"] = in_memory((model, tokenizer) if tokenizer and is_bare_model(model) else model)
        objects.append(model)
        kinds.append(kind)
    for entry in sets:
        entry["file"] = entry["file"] if isinstance(entry["file"], str) else "in memory"
        entry |= {} if find_set(entry["file"]) else reading | entry
    if classes and all(find_set(entry["file"]) for entry in sets):
        raise InputError("classes is an option of your own sets. A registered set has the classes of its authors")
    places = {"data_dir": data_dir, "cache_dir": cache_dir, "mirror": mirror}
    section = {
        "models": [*models, {"model": "default", "prompt": prompt_options(prompt)}],
        "sets": sets,
        "precision": precision,
    }
    section |= {"by": [by] if isinstance(by, str) else list(by or ()), "max_examples": max_examples}
    config = load_config(
        {"evaluation": section, "download_missing": download_missing}
        | {key: os.fspath(value) for key, value in places.items() if value}
    )
    *own, default = config.evaluation.models
    plans = list(map(model_plan, own, kinds))
    check_distinct((plan.name for plan in plans), "models")

    # All is read and fetched first, so that a mistake shows before any model has run.
    read = [open_set(entry, table, config) for entry, table in zip(config.evaluation.sets, tables, strict=True)]
    check_distinct((name for name, _, _ in read), "sets")
    check_by(config.evaluation.by, [test.examples for _, test, _ in read])
    opened, needs = (
        [one for _, _, some in read for one in some],
        {need for one in chosen.values() for need in one.needs},
    )
    test_sets = [_Test(name, test) for name, test, _ in read]
    tests = list(test_sets) if "scorings" in needs else []
    if "edit_scorings" in needs:
        name = bundled.NAME if pairs is None else name_of(pairs, "the given pairs")
        edits = bundled.bundled_pairs() if pairs is None else open_table(pairs, name, reading_for(*PAIRS), "pairs")
        tests.append(_Test(name, edit_set(name, edits), is_pairs=True))
        if pairs is not None:
            opened.append(edits)
    scorings: dict[str, list[Scoring]] = {}
    candidates = []
    for plan, model, given in zip(plans, objects, as_given, strict=True):
        if plan.kind == "saved":
            table = open_table(with_index_as_columns(model, tables), plan.name, plan.reading, "saved predictions")
            opened.append(table)
            saved = SavedPredictions(plan.name, table, plan.reading, alone=len(test_sets) == 1)
            scorings[plan.name] = [_scoring(plan.name, saved.predictor, test, max_examples) for test in tests]
            if "scorings" in needs and len(test_sets) > 1:
                saved.check_covers_any([test.name for test in test_sets], (test.examples for test in test_sets))
            elif "scorings" in needs and Kind.BY_ORDER.among(scorings[plan.name][0].record["caveats"]):
                check_order(plan.name, given, table.contents.examples, test_sets[0].name, tables[0])
            continue
        if plan.kind == "model" and isinstance(model, str):
            model = resolve(model, plan.entry.revision, patched=False)
        candidates.append(_Candidate(plan, model, open_prompt(plan.entry.prompt or default.prompt)))
    if device != "auto" and any(candidate.plan.kind != "function" for candidate in candidates):
        from nlilab.explanation.given_model import device_for  # it imports torch, which functions don't need

        device_for(None, device)

    for candidate in candidates:
        scorings[candidate.plan.name] = _run(candidate, tests, config, device, alone=len(plans) == 1)
    names = [plan.name for plan in plans]
    failed = failures_in(scoring.record for name in names for scoring in scorings[name])

    def output(need: str) -> list[Scoring]:
        places = [place for place, test in enumerate(tests) if test.is_pairs == (need == "edit_scorings")]
        return [scorings[name][place] for place in places for name in names]

    if all("failed" in scoring.record for scoring in output("scorings") or output("edit_scorings")):
        reasons = (f"{name}: {failure.reason}" for name, failure in failed.items())
        raise InputError("\n  ".join(["every model failed:", *reasons]))
    heading = f"Evaluation of {listed(names) if len(names) < 3 else f'{len(names)} models'}"
    return Result(
        About(heading, failed=failed), compute_results(chosen, output, config.evaluation, {"evaluated": names}), *opened
    )

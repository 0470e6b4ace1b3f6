"""Ask a model for its predictions on a set, and check them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.models.answers.tables import Predictions, no_predictions
from nlilab.models.backend import Backend, Query, SetRole
from nlilab.pairs import bundled
from nlilab.pipeline.declarations import Context
from nlilab.privacy import safe_reason
from nlilab.records import ScoringRecord
from nlilab.storage import IN_WORDING, NO_LABEL, stamped

_NAMING_THE_MODEL = (Kind.LABEL_ORDER, Kind.UNLIKELY_ANSWERS, Kind.OWN_CODE, Kind.MIXED_MODELS, Kind.CONTRADICTED)


def predict(
    context: Context,
    model: Backend,
    test: EvaluationSet,
    rows: Sequence[int],
    role: SetRole | None = None,
    is_nli: bool = True,
    *,
    wording: str | None = None,
    needs_probabilities: bool = False,
) -> Predictions:
    """The model's predictions for these rows, in their order. It is loaded if need be."""
    query = Query(test, rows, context.on_device, role, is_nli, wording, context.replies_folder, needs_probabilities)
    with context.watching(model) if model.runs_users_code else nullcontext():
        if model.runs_users_code:
            context.opened.note_named_files([*model.files(), *model.plugin_files()], model.options.values())
        model.load_once()
        table, record = model.predict_set(query)
    return Predictions(table, stamped(record, model.packages))


def _check_classes(test: EvaluationSet, rows: Sequence[int], answers: Iterable[str]) -> None:
    """On examples with three classes, a model can have two labels or three, but not both."""
    given = Counter(
        answer
        for row, answer in zip(rows, answers, strict=False)
        if test.examples[row].get("classes") == 3 and answer != NO_LABEL
    )
    if given["not_entailment"] and (given["neutral"] or given["contradiction"]):
        counts = ", ".join(f"{label} ({count:,})" for label, count in given.most_common())
        raise InputError(
            f"the answers for {test.record['title']} mix two classes with three: {counts}. "
            "Give not_entailment for all that is not entailed, or for none"
        )


def score(
    context: Context, model: Backend, test: EvaluationSet, cap: int | None, role: SetRole | None, wordings: bool = False
) -> Predictions:
    """Its predictions on the set, or on a sample of `cap` examples, each with its `row` in the set.

    With `wordings`, a language model's table also has its labels in each of its `other_wordings`.
    """
    rows, sample_caveats = test.chosen(cap)
    table, record = predict(context, model, test, rows, role, is_nli=test.record.get("kind", "nli") == "nli")
    answers = table["predicted"].tolist()
    _check_classes(test, rows, answers)
    test.check_meaning(rows, answers)
    if wordings and "words" in record.get("prompt", {}):
        record["wordings"] = {}
        for name in model.other_wordings():
            reworded = predict(context, model, test, rows, wording=name)
            table[IN_WORDING + name] = reworded.table["predicted"]
            record["wordings"][name] = reworded.record
    table.insert(0, "row", rows[: len(table)])
    record["test_set"] = {**test.record, "caveats": [*test.record["caveats"], *sample_caveats]}
    for asked in (record, *record.get("wordings", {}).values()):
        if any(kind.among(asked["caveats"]) for kind in _NAMING_THE_MODEL):
            asked["name"] = model.name  # a job knows a model only by its source, so the results rename it
    return Predictions(table, record)


def failure(model: str, dataset: str, error: Exception) -> Predictions:
    """What stands in the place of the predictions of a model that failed on this set."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    title = "the negated pairs that come with nlilab" if dataset == bundled.NAME else dataset
    record = ScoringRecord(
        failed={model: safe_reason(cause)},
        failed_on=title,
        not_available=[f"the scores of {model} on {title}, since it failed"],
        caveats=[],
    )
    return Predictions(no_predictions().assign(row=[]), record)

"""Score a model on a test set before and after its training."""

from pathlib import Path

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.evaluation.scoring import score
from nlilab.models.answers.tables import Predictions, no_predictions
from nlilab.models.backend import Backend
from nlilab.models.backend_choice import backend_named
from nlilab.models.snapshots import described
from nlilab.pipeline.declarations import Context
from nlilab.records import HeadRecord, ScoringRecord
from nlilab.tuning.head_choice import check_test_set, is_comparable


def is_used(head: HeadRecord, test: EvaluationSet, *, only_for_nli: bool) -> bool:
    """A set that the trained model won't be able to answer is refused, unless it was only a default."""
    if only_for_nli and head["kind"] != "nli":
        return False
    check_test_set(head, test)
    return True


def not_scored() -> Predictions:
    return Predictions(no_predictions().assign(row=[]), ScoringRecord(caveats=[]))


def before(context: Context, start: Backend, head: HeadRecord, test: EvaluationSet, cap: int | None) -> Predictions:
    if not is_comparable(head, test):
        return not_scored()
    return score(context, start, test, cap, role=None)


def after(context: Context, folder: Path, seed: int, test: EvaluationSet, cap: int | None) -> Predictions:
    model = backend_named("checkpoint")(f"seed {seed}", str(folder), {})
    model.fetched = described(str(folder), folder, local=True)
    try:
        predictions = score(context, model, test, cap, role=None)
    finally:
        model.close()
    predictions.record["encoder"] = {**model.fetched, "name": model.name, "folder": ""}
    return predictions

"""One model's failure costs no other's results. It is recorded in the place of that model's predictions."""

import pandas as pd

from nlilab.errors import InputError
from nlilab.models.backends.predictor import no_predictions
from nlilab.pairs import bundled
from nlilab.privacy import without_keys
from nlilab.records import ScoringRecord

_LONGEST_REASON = 500


def failure(model: str, dataset: str, error: Exception) -> tuple[ScoringRecord, pd.DataFrame]:
    """What `Predictor.on` would have given."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    reason = without_keys(" ".join(cause.split()))[:_LONGEST_REASON].removesuffix(".")
    title = "the negated pairs that come with nlilab" if dataset == bundled.NAME else dataset
    absent = f"the scores of {model} on {title}, since it failed"
    record = ScoringRecord(failed={model: reason}, failed_on=title, not_available=[absent], caveats=[])
    return record, no_predictions().assign(row=[])

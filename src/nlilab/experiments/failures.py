"""One model's failure costs no other's results. It is recorded in the place of that model's predictions."""

import pandas as pd

from nlilab.errors import InputError
from nlilab.experiments.evaluation import no_predictions
from nlilab.privacy import without_keys
from nlilab.records import ScoringRecord

_LONGEST_REASON = 500


def failure(model: str, dataset: str, error: Exception) -> tuple[ScoringRecord, pd.DataFrame]:
    """What `Predictor.on` would have given."""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    reason = without_keys(" ".join(cause.split()))[:_LONGEST_REASON].removesuffix(".")
    absent = f"the scores of {model} on {dataset}, since it failed"
    return ScoringRecord(failed={model: reason}, not_available=[absent], caveats=[]), no_predictions().assign(row=[])

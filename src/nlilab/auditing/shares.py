"""Accuracies of the cheap models, and tests of their lead. Rows of one group are not independent.

These use the variance of a ratio of sums over groups, since resampling half a million groups takes gigabytes.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

from nlilab.auditing.study import RIGHT
from nlilab.scoring.association import ALPHA
from nlilab.scoring.intervals import FEWEST, TAILS, Interval


def mean_and_error(values: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """The standard error is NaN with too few groups."""
    residuals = (values - values.mean()).groupby(groups).sum()
    if len(residuals) < FEWEST or values.isna().any():
        return values.mean(), np.nan
    return values.mean(), np.sqrt((residuals**2).sum() * len(residuals) / (len(residuals) - 1)) / len(values)


def percent(right: pd.Series, groups: pd.Series) -> Interval:
    """Wilson's interval, for as many independent rows as would give the same standard error, and at most these."""
    share, error = mean_and_error(right.astype(float), groups)
    size = groups.nunique() if share in (0, 1) else min(len(right), share * (1 - share) / max(error**2, 1e-12))
    z = norm.ppf(TAILS[1]) + 0 * error
    middle, reach = share + z**2 / (2 * size), z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    return Interval(100 * share, *np.clip(100 * (middle + np.array([-reach, reach])) / (1 + z**2 / size), 0, 100))


def is_commonest(labels: pd.Series) -> pd.Series:
    return labels == labels.mode().iloc[0]


def leads(right: pd.Series, labels: pd.Series, groups: pd.Series, tests: int, over: float = 0) -> bool:
    """Whether a model beats the commonest label by more than `over`, at 1% with a correction for so many `tests`."""
    lead, error = mean_and_error(right - is_commonest(labels), groups)
    return bool(lead - over > norm.isf(ALPHA / tests) * error)


def baselines(rows: pd.DataFrame) -> pd.DataFrame:
    """From a study's measured rows to the accuracy of the commonest label, and then of each partial input."""
    names = [name for name in ("hypothesis", "premise", "overlap", "length") if RIGHT + name in rows]
    labels, groups = rows["label"], rows["group"]
    rights = {"majority": is_commonest(labels).astype(float), **{name: rows[RIGHT + name] for name in names}}
    table = pd.DataFrame({"inputs": name, **percent(right, groups)._asdict()} for name, right in rights.items())
    return table.assign(
        examples=len(rows),
        lead=table["value"] - table["value"][0],
        significant=[leads(right, labels, groups, len(names)) for right in rights.values()],
    )

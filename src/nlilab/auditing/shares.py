"""Accuracies of the cheap models, and tests of their lead. Rows of one group are not independent."""

import pandas as pd

from nlilab.auditing.study import RIGHT
from nlilab.stats.association import ALPHA
from nlilab.stats.multiplicity import exceeds
from nlilab.stats.proportions import difference, percent


def is_commonest(labels: pd.Series) -> pd.Series:
    return labels == labels.mode().iloc[0]


def leads(right: pd.Series, labels: pd.Series, groups: pd.Series, tests: int, over: float = 0) -> bool:
    """Whether a model beats the commonest label by more than `over` points, at 1% over so many `tests`."""
    return exceeds(difference(right, is_commonest(labels), groups), over, ALPHA / tests)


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

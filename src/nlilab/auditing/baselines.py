"""Accuracies of the cheap models, and tests of their lead. Rows of one group are not independent."""

import pandas as pd

from nlilab.auditing.study import RIGHT
from nlilab.stats.association import ALPHA
from nlilab.stats.multiplicity import exceeds
from nlilab.stats.proportions import difference, percent

_PARTIAL_INPUTS = ("hypothesis", "premise", "overlap", "length")


def is_commonest(labels: pd.Series) -> pd.Series:
    return labels == labels.mode().iloc[0]


def leads(is_right: pd.Series, labels: pd.Series, groups: pd.Series, tests: int, over: float = 0) -> bool:
    """Whether a model beats the commonest label by more than `over` points, at 1% over so many `tests`."""
    return exceeds(difference(is_right, is_commonest(labels), groups), over, ALPHA / tests)


def baselines(rows: pd.DataFrame) -> pd.DataFrame:
    """From a study's measured rows to the accuracy of the commonest label, and then of each partial input."""
    labels = rows["label"]
    groups = rows["group"]
    of_models = {inputs: rows[RIGHT + inputs] for inputs in _PARTIAL_INPUTS if RIGHT + inputs in rows}
    outcomes = {"majority": is_commonest(labels).astype(float), **of_models}
    table = pd.DataFrame({"inputs": inputs, **percent(outcomes[inputs], groups)._asdict()} for inputs in outcomes)
    return table.assign(
        examples=len(rows),
        lead=table["value"] - table["value"][0],
        significant=[leads(is_right, labels, groups, len(of_models)) for is_right in outcomes.values()],
    )

"""The share of the total effect that passes through each kind of token at each block."""

from pathlib import Path

import pandas as pd

from nlilab.measurements import read_measurements
from nlilab.mediation.sites import RESIDUAL, TOKENS
from nlilab.scoring.whole_model.shares import described, shares


def tidy(folder: Path) -> pd.DataFrame:
    found = read_measurements(folder / "tokens")
    kinds = found.where((found.rows["site"] == RESIDUAL) & found.rows["tokens"].isin(TOKENS))
    return described(shares(kinds).drop(columns=["site", "unit"]), found)

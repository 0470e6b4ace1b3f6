"""The screen's estimates beside the exact effects, for every unit that has both."""

from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.measurements import read_arrays, read_measurements
from nlilab.mediation.sites import HEAD, INDIRECT, Site
from nlilab.scoring.stability import rank_correlation
from nlilab.scoring.whole_model.shares import described, mean_with_interval


def tidy(folder: Path) -> pd.DataFrame:
    screen, singles, tokens = (
        read_arrays(folder / "screen"),
        *(read_measurements(folder / n) for n in ("singles", "tokens")),
    )
    parts = [
        pd.concat([found.rows, mean_with_interval(found, found.arrays["exact"])], axis=1)
        for found in (singles, tokens.where(tokens.rows["site"] == HEAD))
    ]
    table = pd.concat(parts, ignore_index=True).fillna({"effect": INDIRECT}).drop(columns="tokens")
    table = table.rename(columns={"value": "exact"})
    table["estimated"] = [
        np.average(screen[Site(row.site, row.block).key(row.effect)][:, int(row.unit)], weights=screen["pairs"])
        for row in table.itertuples()
    ]
    for _, part in table.groupby(["effect", "site"]):
        table.loc[part.index, "spearman"] = rank_correlation(part["estimated"].to_numpy(), part["exact"].to_numpy())
    return described(table, singles)

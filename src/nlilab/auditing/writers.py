"""How predictable each writer's labels are from their hypotheses."""

from collections.abc import Iterator

import pandas as pd

from nlilab.auditing.shares import is_commonest, leads
from nlilab.auditing.study import RIGHT
from nlilab.records import TidyRow
from nlilab.stats.intervals import FEWEST
from nlilab.stats.proportions import percent

COLUMNS = ["annotator", "examples", "value", "low", "high", "majority", "overall", "stands_out", "negated", "words"]


def _writers(rows: pd.DataFrame, words: pd.Series, nli: bool) -> Iterator[TidyRow]:
    writers = (rows := rows[rows["annotator"] != ""]).groupby("annotator", sort=False)
    if rows.empty:
        return
    overall = 100 * (rows[RIGHT + "annotator"] - writers["label"].transform(is_commonest)).mean()
    english = nli and rows["negated"].any()
    for who, own in writers:
        right, denials = own[RIGHT + "annotator"], own.loc[own["label"] == "contradiction", "negated"]
        yield {
            **{"annotator": who, "examples": len(own), **percent(right, own["group"])._asdict()},
            **{"majority": 100 * is_commonest(own["label"]).mean(), "overall": overall},
            "stands_out": leads(right, own["label"], own["group"], len(writers), max(overall, 0)),
            "negated": 100 * denials.mean() if english and len(denials) >= FEWEST else float("nan"),
            "words": words.get(who, ""),
        }


def writers(rows: pd.DataFrame, habits: pd.DataFrame, nli: bool) -> pd.DataFrame:
    """From a study's measured rows, the most predictable first. `overall` is the lead, in points, over all writers."""
    table = pd.DataFrame(_writers(rows, habits.set_index("annotator")["phrase"], nli), columns=COLUMNS)
    return table.loc[(table["low"] - table["majority"]).sort_values(ascending=False, kind="stable").index]

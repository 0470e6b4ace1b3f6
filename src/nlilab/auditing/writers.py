"""How predictable each writer's labels are from their hypotheses."""

from collections.abc import Iterator

import pandas as pd

from nlilab.auditing.baselines import is_commonest, leads
from nlilab.auditing.study import RIGHT
from nlilab.records import TidyRow
from nlilab.stats.intervals import FEWEST
from nlilab.stats.proportions import percent

COLUMNS = ["annotator", "examples", "value", "low", "high", "majority", "overall", "stands_out", "negated", "words"]


def _negated_contradictions(written: pd.DataFrame) -> float:
    """In percent. It is NaN if they are too few."""
    is_negated = written.loc[written["label"] == "contradiction", "negated"]
    return 100 * is_negated.mean() if len(is_negated) >= FEWEST else float("nan")


def _writers(rows: pd.DataFrame, words: pd.Series, nli: bool) -> Iterator[TidyRow]:
    if rows.empty:
        return
    by_writer = rows.groupby("annotator", sort=False)
    overall = 100 * (rows[RIGHT + "annotator"] - by_writer["label"].transform(is_commonest)).mean()
    is_english_nli = nli and rows["negated"].any()
    for writer, written in by_writer:
        is_right = written[RIGHT + "annotator"]
        yield {
            "annotator": writer,
            "examples": len(written),
            **percent(is_right, written["group"])._asdict(),
            "majority": 100 * is_commonest(written["label"]).mean(),
            "overall": overall,
            "stands_out": leads(is_right, written["label"], written["group"], len(by_writer), max(overall, 0)),
            "negated": _negated_contradictions(written) if is_english_nli else float("nan"),
            "words": words.get(writer, ""),
        }


def writers(rows: pd.DataFrame, habits: pd.DataFrame, nli: bool) -> pd.DataFrame:
    """From a study's measured rows, the most predictable first. `overall` is the lead, in points, over all writers."""
    signed = rows[rows["annotator"] != ""]
    table = pd.DataFrame(_writers(signed, habits.set_index("annotator")["phrase"], nli), columns=COLUMNS)
    least_lead = table["low"] - table["majority"]
    return table.loc[least_lead.sort_values(ascending=False, kind="stable").index]

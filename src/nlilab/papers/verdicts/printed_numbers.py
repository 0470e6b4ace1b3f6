"""A verdict on every printed number."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.papers.verdicts.conclusions import INCONCLUSIVE, NOT_RUN
from nlilab.papers.verdicts.measured import Key, Measured, Measures, models_in
from nlilab.records import TidyRow
from nlilab.stats.intervals import Interval, as_share, deviation, multi_bootstrap, within

MATCHES = "matches"
DIFFERS = "differs"
NOT_COMPARABLE = "not comparable"
VERDICTS = (MATCHES, DIFFERS, INCONCLUSIVE, NOT_COMPARABLE, NOT_RUN)

_TOLERANCE_BY_RESULT = {"text_statistics": 0.1, "negation_switches": 0.02}
_TOLERANCE_BY_METRIC = {"pmi": 0.01, "count": 0.0, "total": 0.0, "sd": 0.5}
_TOLERANCE_IN_POINTS = 2.0
_ROUNDING = 1e-9
"""A float's last digit must not decide a count, or a value that lies just at the tolerance."""
_FLAGGED = (Kind.ONE_RESTART, Kind.COLLAPSED)


def read_printed() -> pd.DataFrame:
    """Every printed number, with its decimal `digits`. `printed` times `factor` is what should have been printed."""
    table = pd.read_csv(Path(__file__).with_name("printed.tsv"), sep="\t", dtype=str, keep_default_na=False)
    decimals = table["printed"].str.partition(".")[2]
    table.insert(table.columns.get_loc("factor"), "digits", decimals.str.len())
    return table.astype({"printed": float, "factor": float})


def keys_of(printed: pd.DataFrame) -> list[Key]:
    return [Key(*row) for row in printed[list(Key._fields)].itertuples(index=False)]


def tolerance(key: Key) -> float:
    if key.name in _TOLERANCE_BY_RESULT:
        return _TOLERANCE_BY_RESULT[key.name]
    return _TOLERANCE_BY_METRIC.get(key.metric, _TOLERANCE_IN_POINTS)


def judge(ours: Interval, expected: float, allowed: float) -> tuple[str, str]:
    """The verdict and its reason. A match needs the whole interval within the tolerance, so a wide one never does."""
    least = expected - allowed - _ROUNDING
    most = expected + allowed + _ROUNDING
    subject = "our value" if ours.low == ours.high else "the whole interval"
    if least <= ours.low and ours.high <= most:
        reason = f"{subject} is within {allowed:g} of the paper's" if allowed else "the counts are equal"
        return MATCHES, reason
    if ours.high < least or most < ours.low:
        reason = f"{subject} is more than {allowed:g} from the paper's" if allowed else "the counts differ"
        return DIFFERS, reason
    if np.isnan(ours.low):
        reason = "our value is undefined" if np.isnan(ours.value) else "our value has no interval"
        return INCONCLUSIVE, reason
    return INCONCLUSIVE, f"the interval reaches both within and beyond {allowed:g} of the paper's value"


def _our_key(key: Key, measures: Measures, printed_models: list[str]) -> Key | None:
    """The key of the number that is set beside a printed one, if there is any.

    That is the cell's own. Failing that, another encoder stands in for a table's first, and our pairs for theirs.
    """
    if key.metric == "sd":  # it is the deviation between the restarts of the mean
        key = key._replace(metric="mean")
    candidates = [key]
    if key.name == "negation_switches":
        candidates.append(key.on("negation"))
    elif key.model == printed_models[0]:
        other_models = [model for model in models_in(measures, key.name) if model not in printed_models]
        candidates += [key._replace(model=model) for model in other_models]
    return next((candidate for candidate in candidates if candidate in measures), None)


def _interval(key: Key, measured: Measured) -> Interval:
    if key.metric == "sd":
        return deviation(measured.scores[0])
    over_restarts = np.mean if key.item == "overall" else np.median
    interval = multi_bootstrap(measured.scores, over_restarts)
    if not key.model:  # a count of a whole data set
        return interval
    if key.metric == "mcc":
        return within(interval, -100, 100)
    whole = 1 if key.name == "negation_switches" else 100
    return as_share(interval, measured.clusters, whole)


def _qualified(reason: str, interval: Interval, measured: Measured) -> str:
    """The reason for a verdict, with what a reader must know beside it."""
    reasons = [reason]
    reasons += [caveat.removesuffix(".") for caveat in measured.caveats if caveats.kind_of(caveat) in _FLAGGED]
    if np.isnan(interval.low):
        reasons += measured.doubts
    return "; ".join(reasons)


def _verdict(key: Key, expected: float, our_model: str, measured: Measured) -> TidyRow:
    interval = _interval(key, measured)
    departures = measured.departures
    if our_model != key.model:
        departures = list(dict.fromkeys([f"the encoder is {our_model}", *departures]))
    if departures:
        verdict = NOT_COMPARABLE
        reason = "; ".join(departures)
    else:
        verdict, reason = judge(interval, expected, tolerance(key))
        reason = _qualified(reason, interval, measured)
    return {
        "ours": interval.value,
        "low": interval.low,
        "high": interval.high,
        "verdict": verdict,
        "reason": reason,
        "restarts": measured.scores.shape[1] if key.model else pd.NA,
        "caveats": caveats.join(measured.caveats),
    }


def _why_not_run(key: Key, absences: Mapping[str, str]) -> str:
    dataset = key.dataset.removesuffix("_two_class")
    causes = [
        f"datasets/{dataset}",
        f"{key.name}/{dataset}",
        f"models/{key.model}",
        f"pairs/{dataset}",
        f"tasks/{key.item}",
        f"evaluations/{key.item}",
        key.name,
    ]
    reasons = [absences[cause] for cause in causes if cause in absences]
    return reasons[0] if reasons else "the config leaves out that encoder"


def compare(printed: pd.DataFrame, measures: Measures, absences: Mapping[str, str]) -> pd.DataFrame:
    """The printed numbers, each with ours and a verdict.

    `absences` has the reasons why numbers were not run, as `wiring.coverage` gives them.
    """
    corrected = (printed["printed"] * printed["factor"]).round(6)
    printed_models = printed.groupby("name")["model"].unique()
    rows = []
    for key, expected in zip(keys_of(printed), corrected, strict=True):
        row: TidyRow = {"expected": expected, "tolerance": tolerance(key)}
        our_key = _our_key(key, measures, list(printed_models[key.name]))
        if our_key is None:
            row |= {"verdict": NOT_RUN, "reason": _why_not_run(key, absences), "caveats": caveats.join()}
        else:
            row |= _verdict(key, expected, our_key.model, measures[our_key])
        rows.append(row)
    columns = ["expected", "ours", "low", "high", "tolerance", "verdict", "reason", "restarts", "caveats"]
    judged = pd.DataFrame(rows, columns=columns).astype({"restarts": "Int64"})
    return pd.concat([printed.drop(columns=["factor", "note"]), judged, printed["note"]], axis=1)

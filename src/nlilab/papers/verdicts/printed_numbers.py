"""A verdict on every printed number."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.papers.verdicts.measured import Key, Measured, Measures
from nlilab.records import TidyRow
from nlilab.stats.intervals import Interval, as_share, deviation, multi_bootstrap, within

MATCHES, DIFFERS, INCONCLUSIVE, NOT_COMPARABLE, NOT_RUN = VERDICTS = (
    "matches",
    "differs",
    "inconclusive",
    "not comparable",
    "not run",
)
_BY_TABLE = {"text_statistics": 0.1, "negation_switches": 0.02}
_BY_METRIC = {"pmi": 0.01, "count": 0.0, "total": 0.0, "sd": 0.5}
_POINTS = 2.0
_FLAGGED = (Kind.ONE_RESTART, Kind.COLLAPSED)


def read_printed() -> pd.DataFrame:
    """`printed` times `factor` is what the paper should have printed."""
    table = pd.read_csv(Path(__file__).with_name("printed.tsv"), sep="\t", dtype=str, keep_default_na=False)
    table.insert(table.columns.get_loc("factor"), "digits", table["printed"].str.partition(".")[2].str.len())
    return table.astype({"printed": float, "factor": float})


def keys_of(printed: pd.DataFrame) -> list[Key]:
    return [Key(*row) for row in printed[list(Key._fields)].itertuples(index=False)]


def tolerance(key: Key) -> float:
    return _BY_TABLE.get(key.name, _BY_METRIC.get(key.metric, _POINTS))


def judge(ours: Interval, expected: float, allowed: float) -> tuple[str, str]:
    """A match needs the whole interval within the tolerance, so a wide one never matches."""
    # A float's last digit must not decide a count, or a value that lies just at the tolerance.
    least, most = expected - allowed - 1e-9, expected + allowed + 1e-9
    subject = "our value" if ours.low == ours.high else "the whole interval"
    if least <= ours.low and ours.high <= most:
        return MATCHES, f"{subject} is within {allowed:g} of the paper's" if allowed else "the counts are equal"
    if ours.high < least or most < ours.low:
        return DIFFERS, f"{subject} is more than {allowed:g} from the paper's" if allowed else "the counts differ"
    if np.isnan(ours.low):
        return INCONCLUSIVE, "our value is undefined" if np.isnan(ours.value) else "our value has no interval"
    return INCONCLUSIVE, f"the interval reaches both within and beyond {allowed:g} of the paper's value"


def _ours(key: Key, measures: Measures, printed_models: list[str]) -> tuple[Key, Measured] | None:
    """The cell's own run. Failing that, another encoder stands in for a table's first, and our pairs for theirs."""
    key = key._replace(metric="mean") if key.metric == "sd" else key
    candidates = [key]
    if key.name == "negation_switches":
        candidates.append(key._replace(dataset="negation"))
    elif key.model == printed_models[0]:
        others = dict.fromkeys(one.model for one in measures if one.name == key.name)
        candidates += [key._replace(model=model) for model in others if model not in printed_models]
    return next(((one, measures[one]) for one in candidates if one in measures), None)


def _interval(key: Key, measured: Measured) -> Interval:
    if key.metric == "sd":
        return deviation(measured.scores[0])
    interval = multi_bootstrap(measured.scores, np.mean if key.item == "overall" else np.median)
    if not key.model:  # a count of a whole data set
        return interval
    if key.metric == "mcc":
        return within(interval, -100, 100)
    return as_share(interval, measured.clusters, 1 if key.name == "negation_switches" else 100)


def _verdict(key: Key, expected: float, run: Key, measured: Measured) -> TidyRow:
    interval = _interval(key, measured)
    departures = list(measured.departures)
    if run.model != key.model:
        departures = list(dict.fromkeys([f"the encoder is {run.model}", *departures]))
    verdict, reason = (
        (NOT_COMPARABLE, "; ".join(departures)) if departures else judge(interval, expected, tolerance(key))
    )
    if not departures:
        flagged = [one.removesuffix(".") for one in measured.caveats if caveats.kind_of(one) in _FLAGGED]
        reason = "; ".join([reason, *flagged, *(measured.doubts if np.isnan(interval.low) else ())])
    return {
        **{"ours": interval.value, "low": interval.low, "high": interval.high, "verdict": verdict, "reason": reason},
        "restarts": measured.scores.shape[1] if key.model else pd.NA,
        "caveats": caveats.join(measured.caveats),
    }


def _why_not(key: Key, absences: Mapping[str, str]) -> str:
    dataset = key.dataset.removesuffix("_two_class")
    places = [f"datasets/{dataset}", f"{key.name}/{dataset}", f"models/{key.model}", f"pairs/{dataset}"]
    places += [f"tasks/{key.item}", f"evaluations/{key.item}", key.name]
    return next((absences[place] for place in places if place in absences), "the config leaves out that encoder")


def compare(printed: pd.DataFrame, measures: Measures, absences: Mapping[str, str]) -> pd.DataFrame:
    """`absences` has the reasons that numbers were not run, as `wiring.coverage` gives them."""
    keys, rows = keys_of(printed), []
    expected = (printed["printed"] * printed["factor"]).round(6)
    models = printed.groupby("name")["model"].unique()
    for key, value in zip(keys, expected, strict=True):
        ours = _ours(key, measures, list(models[key.name]))
        absent = {"verdict": NOT_RUN, "reason": _why_not(key, absences), "caveats": caveats.join()}
        rows.append(
            {"expected": value, "tolerance": tolerance(key), **(_verdict(key, value, *ours) if ours else absent)}
        )
    columns = ["expected", "ours", "low", "high", "tolerance", "verdict", "reason", "restarts", "caveats"]
    judged = pd.DataFrame(rows, columns=columns).astype({"restarts": "Int64"})
    return pd.concat([printed.drop(columns=["factor", "note"]), judged, printed["note"]], axis=1)

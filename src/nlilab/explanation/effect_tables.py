"""What the whole-model tables share: shares of the total effect, probes' accuracies, and a run's description."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.explanation.ranking import carried
from nlilab.measurements import Measurements
from nlilab.outputs import pair_run_columns
from nlilab.records import PairRunRecord
from nlilab.run_notes import model_caveats
from nlilab.stats.effect_shares import share_of_effect, students_interval
from nlilab.stats.intervals import FEWEST, Interval, share_with_interval, too_few_caveats

_FEWEST_BALANCED_INPUTS = 100
_WHOLE_NUMBERS = ("block", "unit", "size", "best_unit")


def mean_with_interval(measured: Measurements, values: np.ndarray) -> pd.DataFrame:
    """From [pairs] or [pairs, columns] to a `value`, a `low` and a `high` for each column."""
    return students_interval(values, np.ones(len(values)), measured.arrays["premise"])


def total_effect(measured: Measurements) -> Interval:
    """The mean change in the probability that the edit makes, with nothing patched."""
    return Interval(*mean_with_interval(measured, measured.arrays["total"]).iloc[0])


def shares(measured: Measurements, method: str = "exact") -> pd.DataFrame:
    """Each row's mean `change` in the probability, and its `share` of the total effect.

    `total_size` is the mean size of the pairs' total effects, whatever their signs.
    """
    changes = measured.arrays[method]
    totals = measured.arrays["total"]
    signs = measured.rows["effect"].map(carried).to_numpy() if "effect" in measured.rows else 1
    share = share_of_effect(changes * signs, totals, measured.arrays["premise"])
    total = total_effect(measured)
    return pd.concat([measured.rows, share], axis=1).assign(
        change=changes.mean(axis=0, dtype=np.float64),
        total=totals.mean(dtype=np.float64),
        total_low=total.low,
        total_high=total.high,
        total_size=np.abs(totals).mean(dtype=np.float64),
        method=method,
        measured_on=len(totals),
    )


def _left_out_caveats(record: PairRunRecord) -> list[str]:
    pairs = record["pairs"]
    counts = record["counts"]
    notes = []
    if counts["chosen"] < pairs["rows"]:
        wording = f"the whole-model study takes {counts['chosen']:,} of {pairs['rows']:,} {pairs['name']} pairs."
        notes.append(Kind.CAPPED.says(wording))
    reasons = {"cut_off": "whose edit is cut off by the length limit", "identical": "with identical inputs"}
    for key, reason in reasons.items():
        if counts[key]:
            wording = f"{counts[key]:,} {pairs['name']} pairs {reason} for {record['model']['model']}."
            notes.append(Kind.LEFT_OUT.says(wording))
    return notes


def _held_out_premises(record: PairRunRecord) -> int:
    """The second half of the premises is held out, and is never the larger."""
    return record["counts"]["premises"] // 2


def _few_premises_caveats(record: PairRunRecord) -> list[str]:
    name = record["pairs"]["name"]
    in_all = too_few_caveats(range(record["counts"]["premises"]), f"the {name} pairs have")
    held_out = too_few_caveats(range(_held_out_premises(record)), f"the held-out half of the {name} pairs has")
    return in_all or held_out


def _no_effect_caveats(measured: Measurements) -> list[str]:
    if "total" not in measured.arrays or "premise" not in measured.arrays:
        return []
    total = total_effect(measured)
    if not total.low <= 0 <= total.high:
        return []
    wording = (
        f"the interval of the {measured.record['model']['model']} model's mean total effect on the "
        f"{measured.record['pairs']['name']} pairs includes zero, so shares of it mean nothing."
    )
    return [Kind.NO_TOTAL_EFFECT.says(wording)]


def described(table: pd.DataFrame, measured: Measurements, *more: str) -> pd.DataFrame:
    """The table between the columns that say which run it is of, and its caveats, which `more` adds to."""
    record = measured.record
    notes = [*model_caveats(record["model"]), *record["pairs"]["caveats"], *_left_out_caveats(record), *more]
    lacks_an_interval = "low" in table and table["low"].isna().any()
    if lacks_an_interval or "stable" in table:
        notes += _few_premises_caveats(record)
    notes += _no_effect_caveats(measured)

    if "stable" in table and _held_out_premises(record) < FEWEST:  # two so small halves can agree by chance
        table = table.assign(stable=table["stable"].mask(table["stable"].notna(), False))
    table = table.astype({column: "Int64" for column in _WHOLE_NUMBERS if column in table})
    table = pd.concat([pd.DataFrame(pair_run_columns(record), table.index), table], axis=1)
    table["encoder"] = record["model"]["encoder"]["name"]
    table["pair_count"] = record["counts"]["used"]
    table["cut_off"] = record["counts"]["cut_off"]
    if "decoder_from" in record:
        table["decoder_from"] = record["decoder_from"]
    return table.assign(caveats=caveats.join(notes))


def has_total_effect(rows: pd.DataFrame) -> bool:
    """Whether the shares in these tidy rows are shares of something: the total effect's interval excludes zero."""
    return bool((rows["total_low"] * rows["total_high"] > 0).all())


def has_interval(rows: pd.DataFrame) -> bool:
    return bool(rows["total_low"].notna().all())


def best_of_each(choosing: pd.DataFrame, held_out: pd.DataFrame, column: str, groups: Sequence[str]) -> pd.DataFrame:
    """For each group, the `held_out` row of whatever has the highest `column` on the `choosing` half."""
    scores = choosing[column].fillna(0)
    return held_out.loc[scores.groupby([choosing[key] for key in groups]).idxmax()]


def accuracies(probes: Measurements) -> pd.DataFrame:
    """Each probe's `accuracy`. It and each end of its interval are the lower of those under the two weightings.

    `balanced_inputs` is the sum of the weights: how many inputs are left once the classes are evened out.
    """
    weight = probes.arrays["weight"]
    premises = probes.arrays["premise"]
    inputs_a_pair = np.full(len(weight), 2)
    balanced = share_with_interval(probes.arrays["right"], weight, premises)
    unweighted = share_with_interval(probes.arrays["right_unweighted"], inputs_a_pair, premises)
    lower = np.minimum(balanced, unweighted).rename(columns={"value": "accuracy"})
    return pd.concat([probes.rows, lower], axis=1).assign(
        balanced_accuracy=balanced["value"],
        unweighted_accuracy=unweighted["value"].where(balanced["value"].notna()),
        balanced_inputs=weight.sum(axis=0, dtype=float).round(),
        method="exact",
    )


def balance_caveats(probes: Measurements) -> list[str]:
    count = round(float(probes.arrays["weight"][:, 0].sum()))
    if count >= _FEWEST_BALANCED_INPUTS:
        return []
    model = probes.record["model"]["model"]
    return [Kind.FEW_INPUTS.says(f"balancing on the {model} model's predictions leaves {count} inputs for the probes.")]

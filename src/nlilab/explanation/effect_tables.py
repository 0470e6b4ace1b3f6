"""What the whole-model tables share: shares of the total effect, probes' accuracies, and a run's description."""

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.explanation.ranking import carried
from nlilab.measurements import Measurements
from nlilab.records import PairsRecord
from nlilab.run_notes import model_caveats, target_columns
from nlilab.stats.effect_shares import share_of_effect, students_interval
from nlilab.stats.intervals import share_with_interval, too_few_caveats

_FEW = 100


def mean_with_interval(measured: Measurements, values: np.ndarray) -> pd.DataFrame:
    return students_interval(values, np.ones(len(values)), measured.arrays["premise"])


def shares(measured: Measurements, method: str = "exact") -> pd.DataFrame:
    """Each row's mean `change` in the probability, and its `share` of the total effect.

    `total_size` is the mean size of the pairs' total effects, whatever their signs.
    """
    values, total = measured.arrays[method], measured.arrays["total"]
    signs = measured.rows["effect"].map(carried).to_numpy() if "effect" in measured.rows else 1
    share = share_of_effect(values * signs, total, measured.arrays["premise"])
    means = {"change": values.mean(axis=0, dtype=np.float64), "total": total.mean(dtype=np.float64)}
    ((_, means["total_low"], means["total_high"]),) = mean_with_interval(measured, total).to_numpy()
    means["total_size"] = np.abs(total).mean(dtype=np.float64)
    return pd.concat([measured.rows, share], axis=1).assign(**means, method=method, measured_on=len(total))


def described(table: pd.DataFrame, measured: Measurements, *more: str) -> pd.DataFrame:
    """The table between the columns that say which run it is of, and its caveats."""
    run, pairs, counts = measured.record["model"], measured.record["pairs"], measured.record["counts"]
    notes = [*model_caveats(run), *pairs["caveats"], *_left_out(run["model"], pairs, counts), *more]
    # The second half of the premises is held out, and is never the larger.
    halved = too_few_caveats(range(counts["premises"] // 2), f"the held-out half of the {pairs['name']} pairs has")
    if ("low" in table and table["low"].isna().any()) or "stable" in table:
        notes += too_few_caveats(range(counts["premises"]), f"the {pairs['name']} pairs have") or halved
    if halved and "stable" in table:
        table = table.assign(stable=table["stable"].mask(table["stable"].notna(), False))
    if {"total", "premise"} <= measured.arrays.keys():
        ((_, low, high),) = mean_with_interval(measured, measured.arrays["total"]).to_numpy()
        if low <= 0 <= high:
            wording = (
                f"the interval of the {run['model']} model's mean total effect on the "
                f"{pairs['name']} pairs includes zero, so shares of it mean nothing."
            )
            notes.append(Kind.NO_TOTAL_EFFECT.says(wording))
    for name in {"block", "unit", "size", "best_unit"} & set(table):
        table = table.astype({name: "Int64"})
    names = pd.DataFrame(
        {"model": run["model"], "pairs": pairs["name"], "phenomenon": pairs["phenomenon"], **target_columns(run)},
        table.index,
    )
    context = {"encoder": run["encoder"]["name"], "pair_count": counts["used"], "cut_off": counts["cut_off"]}
    context |= {"decoder_from": measured.record["decoder_from"]} if "decoder_from" in measured.record else {}
    return pd.concat([names, table], axis=1).assign(**context, caveats=caveats.join(notes))


def _left_out(model: str, pairs: PairsRecord, counts: dict[str, int]) -> list[str]:
    name, notes = pairs["name"], []
    if counts["chosen"] < pairs["rows"]:
        wording = f"the whole-model study takes {counts['chosen']:,} of {pairs['rows']:,} {name} pairs."
        notes.append(Kind.CAPPED.says(wording))
    reasons = {"cut_off": "whose edit is cut off by the length limit", "identical": "with identical inputs"}
    notes += [
        Kind.LEFT_OUT.says(f"{counts[key]:,} {name} pairs {why} for {model}.")
        for key, why in reasons.items()
        if counts[key]
    ]
    return notes


def has_total_effect(rows: pd.DataFrame) -> bool:
    """Whether the shares in these tidy rows are shares of something."""
    return bool((rows["total_low"] * rows["total_high"] > 0).all())


def has_interval(rows: pd.DataFrame) -> bool:
    return bool(rows["total_low"].notna().all())


def accuracies(probes: Measurements) -> pd.DataFrame:
    """`accuracy` and each end of its interval are the lower of those under the two weightings.

    `balanced_inputs` is the sum of the weights: how many inputs are left once the classes are evened out.
    """
    weight, premises = probes.arrays["weight"], probes.arrays["premise"]
    balanced = share_with_interval(probes.arrays["right"], weight, premises)
    unweighted = share_with_interval(probes.arrays["right_unweighted"], np.full(len(weight), 2), premises)
    lower = np.minimum(balanced, unweighted).rename(columns={"value": "accuracy"})
    return pd.concat([probes.rows, lower], axis=1).assign(
        balanced_accuracy=balanced["value"],
        unweighted_accuracy=unweighted["value"].where(balanced["value"].notna()),
        balanced_inputs=weight.sum(axis=0, dtype=float).round(),
        method="exact",
    )


def balance_caveats(probes: Measurements) -> list[str]:
    count, model = round(float(probes.arrays["weight"][:, 0].sum())), probes.record["model"]["model"]
    if count >= _FEW:
        return []
    return [Kind.FEW_INPUTS.says(f"balancing on the {model} model's predictions leaves {count} inputs for the probes.")]

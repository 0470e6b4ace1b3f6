"""The differences between two audited data sets, with their intervals."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.auditing.comparing.compared_set import ComparedSet
from nlilab.auditing.comparing.matching import matched, with_common_labels
from nlilab.auditing.comparing.measures import BASELINES, GROWING_WITH_SIZE, rank
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.records import TidyRow
from nlilab.stats.intervals import FEWEST, Interval
from nlilab.stats.two_samples import Observations, difference_of_means
from nlilab.wording import listed

MOST_LABELS = 10
"""The shares of only so many are compared, the commonest."""
FOR_REFITTING = 1.3
"""How much wider a difference in cross-validated accuracy varies than its rows alone suggest.

Each row also trains the models that judge the others, so the rows' results are not independent.
tests/test_comparing_false_alarms.py measures the coverage that this gives.
"""
_UNEQUAL = 1.5
"""The ratio of two sets' sizes from which it may explain a difference in their repeats."""

Measures = dict[str, Observations]


def commonest_labels(labels: Sequence[pd.Series]) -> list[str]:
    """Of several sets, which weigh the same. Of two labels it is only one, since the other's share follows."""
    shares = pd.concat([of_set.value_counts(normalize=True) for of_set in labels], axis=1).sum(axis=1)
    shown = sorted(shares.nlargest(MOST_LABELS).index)
    return shown[:1] if len(shown) == 2 else shown


def _label_shares(first: ComparedSet, second: ComparedSet) -> tuple[Measures, Measures]:
    labels = [rows["label"] for rows in with_common_labels(first.audit.measured, second.audit.measured)]
    shown = commonest_labels(labels)
    return first.label_shares(labels[0], shown), second.label_shares(labels[1], shown)


def _baselines(first: ComparedSet, second: ComparedSet) -> tuple[Measures, Measures, float]:
    """Also the percentage of the commonest label, which is the same in both samples."""
    first_sample, second_sample = matched(first.audit.measured, second.audit.measured)
    if first_sample["label"].nunique() < 2:
        return {}, {}, math.nan
    majority = 100 * first_sample["label"].value_counts(normalize=True).max()
    return first.baselines_on(first_sample), second.baselines_on(second_sample), majority


def _on_labels(first: ComparedSet, second: ComparedSet) -> Iterator[str]:
    """Caveats for their baselines."""
    both = f"{title(first.name)} and {title(second.name)}"
    own_labels = {*first.audit.measured["label"], *second.audit.measured["label"]}
    first_labels, second_labels = (
        set(rows["label"]) for rows in with_common_labels(first.audit.measured, second.audit.measured)
    )
    if own_labels != first_labels | second_labels:
        yield Kind.TWO_CLASSES.says(f"to compare {both}, neutral and contradiction count as not_entailment.")
    unshared = sorted(first_labels ^ second_labels)
    if unshared:
        named = listed(unshared, "or") if len(unshared) <= MOST_LABELS else f"{len(unshared)} labels"
        wording = f"the baselines of {both} are compared without the rows under {named}, which only one of them has."
        yield Kind.LEFT_OUT.says(wording)


def _on_sizes(first: ComparedSet, second: ComparedSet) -> Iterator[str]:
    """Caveats for their repeats."""
    smaller, larger = sorted([first, second], key=lambda compared: len(compared.audit.labelled))
    if len(larger.audit.labelled) >= _UNEQUAL * len(smaller.audit.labelled):
        yield Kind.UNEQUAL_SIZES.says(
            f"{title(smaller.name)} is compared with a set that has at least {_UNEQUAL} times its rows, and so more "
            "chances for a repeat."
        )


def _widened(interval: Interval, factor: float) -> Interval:
    value, low, high = interval
    return Interval(value, value - factor * (value - low), value + factor * (high - value))


def _row(check: str, first: Observations, second: Observations) -> TidyRow:
    gap = difference_of_means(first, second)
    return {
        "check": check,
        **(_widened(gap, FOR_REFITTING) if check in BASELINES else gap)._asdict(),
        "dataset_value": first.mean().value,
        "other_value": second.mean().value,
        "examples": len(first.values),
        "other_examples": len(second.values),
        "paired": 100 * pd.Series(first.premises).isin(second.premises).mean(),
    }


def differences(first: ComparedSet, second: ComparedSet) -> Iterator[TidyRow]:
    """A row for each measure that both sets allow: the first's value less the second's."""
    first_baselines, second_baselines, majority = _baselines(first, second)
    first_labels, second_labels = _label_shares(first, second)
    first_measures = first.measures | first_baselines | first_labels
    second_measures = second.measures | second_baselines | second_labels
    checks = sorted((check for check in first_measures if check in second_measures), key=rank)

    on_all = [caveat for compared in (first, second) for caveat in compared.caveats]
    both = f"{title(first.name)} and {title(second.name)}"
    if not (first_baselines and second_baselines):
        wording = f"the baselines of {both} are not compared, since they have too few rows under the same labels."
        on_all.append(Kind.LEFT_OUT.says(wording))
    on_check = dict.fromkeys(BASELINES, tuple(_on_labels(first, second)))
    on_check |= dict.fromkeys(GROWING_WITH_SIZE, tuple(_on_sizes(first, second)))
    too_few = Kind.TOO_FEW.says(f"a difference gets no interval and no verdict if a set has under {FEWEST} groups.")

    for check in checks:
        row = _row(check, first_measures[check], second_measures[check])
        row["majority"] = majority if check in BASELINES else math.nan
        notes = caveats.join(on_all, on_check.get(check, ()), [too_few] if pd.isna(row["low"]) else ())
        yield {"dataset": first.name, "other": second.name, **row, "kind": first.audit.kind, "caveats": notes}

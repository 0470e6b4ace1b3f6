"""What later versions changed on purpose, which `same_numbers` leaves out of a comparison with an earlier one."""

import json
from typing import NamedTuple

import pandas as pd

from nlilab.caveats import Kind
from nlilab.papers.verdicts.paper_setting import OTHER_CONVENTIONS

_BEFORE_0_3 = ("0.1.0", "0.2.0")
_ENDS = r"(^|_)(low|high)$"


class Correction(NamedTuple):
    columns: str
    """A pattern of those whose values changed."""
    keys: tuple[str, ...] = ()
    """If its rows came, went or moved: what tells them apart. Those that both versions have are compared."""


_WITH_OTHER_INTERVALS = (
    "annotator_agreement",
    "annotator_shortcuts",
    "calibration",
    "challenge_metrics",
    "easy_hard",
    "filtered_accuracy",
    "hypothesis_only",
    "mediation_groups",
    "mediation_layers",
    "mediation_positions",
    "model_differences",
    "model_switches",
    "negation_probes",
    "nli_accuracy",
    "screen_agreement",
)
_IN_0_3 = {
    **dict.fromkeys(_WITH_OTHER_INTERVALS, Correction(_ENDS)),
    # These also judge by their intervals.
    "claims": Correction(f"{_ENDS}|verdict|reason|setting"),
    "comparison": Correction(f"{_ENDS}|verdict|reason"),
    "mediation_directions": Correction(f"{_ENDS}|carries|specific|needed|within_whole|beats_nothing|named"),
    "model_comparison": Correction(f"{_ENDS}|^beat"),
    "not_neurons": Correction(f"{_ENDS}|candidate"),
    # Workers have pseudonyms.
    "challenge_accuracy": Correction(f"{_ENDS}|category"),
    "predictions": Correction("worker"),
    # An audit keeps related rows in one fold, and counts them once.
    "filtered_shortcuts": Correction(f"{_ENDS}|value|lead|significant"),
    "shortcut_baselines": Correction(f"{_ENDS}|value|lead|significant"),
    "shortcut_phrases": Correction("z$|adjusted_p|examples", ("dataset", "phrase", "label")),
    "word_label_z": Correction("z$|adjusted_p|significant|kind", ("dataset", "word", "label")),
    "suspect_labels": Correction("suggested|score|suspect|judged|source", ("dataset", "split", "id")),
}
_UNCHANGED_REPEATS = ["duplicate", "conflict", "near-duplicate"]


def _without_faults_of_0_1(name: str, then: pd.DataFrame, now: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """It left some rows out, and gave intervals on too few premises."""
    if name == "nli_accuracy":
        now = now[(now["dataset"] != "ready") | now["evaluation"].isin(then["evaluation"])]
    if name == "not_neurons":  # it had a candidate, and so one neuron more
        keys = ["model", "pairs", "site", "block", "unit", "id"]
        then = then.merge(now[keys]).sort_values(keys).drop(columns="rank")
        now = now.sort_values(keys)
    then = then.reset_index(drop=True)
    now = now.reset_index(drop=True)
    if "caveats" in now and len(now) == len(then):
        few = now["caveats"].str.contains("too few")
        for end in then.filter(regex=_ENDS):
            then[end] = then[end].mask(few & now[end].isna())
        if "stable" in then:
            then["stable"] = then["stable"].mask(few & then["stable"].notna(), False)
    return then, now


def without_wording(version: str, then: pd.DataFrame) -> pd.DataFrame:
    """Version 0.3 reworded caveats and notes."""
    return then.drop(columns=then.filter(regex="caveats|^note$").columns) if version in _BEFORE_0_3 else then


def _unchanged_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """Since version 0.3, a minimal pair is no leak."""
    return table[table["measure"].isin(_UNCHANGED_REPEATS)].reset_index(drop=True)


def _without_the_conventions(table: pd.DataFrame) -> pd.DataFrame:
    """The verdicts on a training from before the setting `conventions` have gained one reason."""
    return table.replace(f"; {OTHER_CONVENTIONS}", "", regex=True)


def _without_trained_rows(table: pd.DataFrame) -> pd.DataFrame:
    """A score on rows that were trained on has gained one caveat."""
    return table.replace({"caveats": rf" \| {Kind.TRAINED_ON}: [^|]*\."}, {"caveats": ""}, regex=True)


def comparable_table(
    version: str, name: str, then: pd.DataFrame, now: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`version` made the first of these two tidy tables."""
    if name in ("claims", "comparison"):
        then, now = map(_without_the_conventions, (then, now))
    if name in ("nli_accuracy", "hypothesis_only"):
        then, now = map(_without_trained_rows, (then, now))
    if version not in _BEFORE_0_3:
        return then, now
    if version == "0.1.0":
        then, now = _without_faults_of_0_1(name, then, now)
    then = without_wording(version, then)
    if name.startswith("repeated_rows"):
        return _unchanged_repeats(then), _unchanged_repeats(now)
    if name not in _IN_0_3:
        return then, now
    columns, keys = _IN_0_3[name]
    if keys:
        shared = then[list(keys)].merge(now[list(keys)]).drop_duplicates()
        if 2 * len(shared) >= len(then):  # or else the tables are left to differ
            then = shared.merge(then)
            now = shared.merge(now)
    return then.drop(columns=then.filter(regex=columns).columns), now


def comparable_examples(version: str, stored: bytes) -> bytes | list[object]:
    """A file of examples from either folder. `version` made the earlier one."""
    if version not in _BEFORE_0_3 or b'"worker":' not in stored:
        return stored
    examples = list(map(json.loads, stored.splitlines()))
    aliases: dict[str, int] = {}
    for example in examples:
        example["columns"]["worker"] = aliases.setdefault(example["columns"]["worker"], len(aliases))
    return examples

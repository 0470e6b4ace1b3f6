"""The findings of `training_effects`. What got worse comes first, and no example that was trained on counts in them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.evaluation.boards import ALL
from nlilab.evaluation.failed_categories import examples_in_words
from nlilab.findings import Finding, Severity
from nlilab.wording import counted, listed

_DESCRIBED = 3
"""The most sets that a finding describes."""
_LARGE_FALL = 20
"""Points."""


def _examples_of(row: pd.Series) -> str:
    """As in "MED" or "MED's 3,270 examples whose monotonicity is ..."."""
    unseen = row["examples"] - row["overlap"]
    if row["by"] == ALL:
        return f"the {unseen:,} examples of {row['title']} that were not trained on" if row["overlap"] else row["title"]
    described = f"{row['title']}'s {unseen:,} {examples_in_words(row['dataset'], row['by'], row['category'])}"
    return f"{described} that were not trained on" if row["overlap"] else described


def _subject(row: pd.Series) -> str:
    return _examples_of(row) + (" (scored with two classes)" if row["two_labels"] else "")


def _from_to(row: pd.Series) -> str:
    text = f"from {row['unseen_before']:.1f}% to {row['unseen_after']:.1f}%"
    only_the_first_seed_fell = (
        row["worse"] and row["unseen_value"] > (row["unseen_first_seed"] - row["unseen_before"]) / 2
    )
    if only_the_first_seed_fell:
        text += f" on average, and to {row['unseen_first_seed']:.1f}% in the first seed, which is the saved model"
    return text


def _on_a_change(text: str, rows: pd.DataFrame, severity: Severity, advice: str = "") -> Finding:
    """Its number is the change in the first of the rows."""
    return Finding.from_rows(
        text,
        rows,
        measure="change in accuracy (points)",
        column="unseen_value",
        statistic="first",
        interval=("unseen_low", "unseen_high"),
        severity=severity,
        advice=advice,
    )


def _whole_set(tidy: pd.DataFrame, dataset: str) -> pd.Series:
    return tidy[(tidy["dataset"] == dataset) & (tidy["by"] == ALL)].iloc[0]


def _changes_by_set(tidy: pd.DataFrame, changed: pd.DataFrame, verb: str) -> tuple[list[str], list[int]]:
    """A sentence on the first of each set's `changed` rows, with the whole set beside it. Also the rows behind them."""
    sentences = []
    cited = []
    for place, row in changed.drop_duplicates("dataset").head(_DESCRIBED).iterrows():
        sentence = f"On {_subject(row)}, accuracy {verb} {_from_to(row)}"
        cited.append(place)
        if row["by"] != ALL:
            whole = _whole_set(tidy, row["dataset"])
            sentence += f"; on {'all of ' if not whole['overlap'] else ''}{_subject(whole)} it went {_from_to(whole)}"
            cited.append(whole.name)
        sentences.append(sentence + ".")
    others = changed.drop(cited, errors="ignore")
    if len(others):
        more = counted(len(others), "more set or category", "more sets or categories")
        sentences.append(f"It also {verb} on {more}, of {listed(others['title'].unique())}.")
    return sentences, [*cited, *others.index]


def _advice(tidy: pd.DataFrame) -> str:
    first = tidy.iloc[0]
    if first["new_head"]:
        return "A new head starts from nothing. Add data like those examples to the sets that it is trained on."
    if not first["rehearsed"]:
        return "Train with rehearsal, by naming with keep a set of the examples that the model should still get right."
    return "Add examples like those to the sets that it is trained on, or to the one that it rehearses (keep)."


def _with_interval(row: pd.Series) -> str:
    interval = f"{row['unseen_low']:+.1f} to {row['unseen_high']:+.1f} points"
    return f"{_from_to(row)} (95% interval of the change: {interval})"


def _no_loss(compared: pd.DataFrame) -> Finding:
    """Having found no loss is not having ruled one out. So it names the largest falls, and what could not be tested."""
    tested = compared.dropna(subset="unseen_low").sort_values("unseen_value", kind="stable")
    untested = compared.drop(tested.index).sort_values("unseen_value", kind="stable")
    sentences = []
    if len(tested):
        titles = compared.loc[sorted(tested.index), "title"].unique()
        sentences.append(f"Nothing is shown to have got worse on {listed(titles, 'or')}.")
        if tested["unseen_value"].iloc[0] < 0:
            among = " that could be tested" if len(untested) else ""
            sentences.append(
                f"The largest fall{among} is on {_subject(tested.iloc[0])}, {_with_interval(tested.iloc[0])}."
            )
    if len(untested):
        worst = untested.iloc[0]
        parts = counted(len(untested), "set or category has", "sets or categories have")
        change = f"on {_subject(worst)}, accuracy went {_from_to(worst)}"
        if len(untested) > 1:
            change = f"at worst, {change}"
        sentences.append(f"{parts} too few examples for a verdict: {change}.")
    is_in_doubt = tested.empty or (untested["unseen_value"] < 0).any()
    rows = compared.sort_values("unseen_value", kind="stable")
    if tested.empty or rows["unseen_value"].iloc[0] < 0:
        return _on_a_change(" ".join(sentences), rows, Severity.WARNING if is_in_doubt else Severity.PASSED)
    return Finding.from_rows(" ".join(sentences), rows, severity=Severity.PASSED)


def may_have_fallen(tidy: pd.DataFrame) -> pd.Series:
    """Which rows have a clear loss, or one that a reader should see although no test has confirmed it."""
    is_large = tidy["unseen_high"].notna() & (tidy["unseen_value"] <= -_LARGE_FALL)
    return tidy["worse"] | (tidy["unseen_high"] < 0) | is_large


def _possible_loss(falls: pd.DataFrame) -> Finding:
    """A test that is too weak to confirm a fall must not read as a pass. The largest of the `falls` is first."""
    worst = falls.iloc[0]
    sentences = [
        "Training may have made the model worse.",
        f"On {_subject(worst)}, accuracy fell {_with_interval(worst)}.",
    ]
    if len(falls) > 1:
        more = counted(len(falls) - 1, "more set or category", "more sets or categories")
        sentences.append(f"It may also have fallen on {more}, of {listed(falls['title'].iloc[1:].unique())}.")
    sentences.append("No fall is clear once the number of sets and categories is allowed for.")
    return _on_a_change(" ".join(sentences), falls, Severity.WARNING, "Score the model on more examples like those.")


def _losses(tidy: pd.DataFrame, compared: pd.DataFrame) -> Finding:
    largest_first = compared.sort_values("unseen_value", kind="stable")
    worse = largest_first[largest_first["worse"]]
    if worse.empty:
        falls = largest_first[may_have_fallen(largest_first)]
        return _possible_loss(falls) if len(falls) else _no_loss(compared)
    sentences, cited = _changes_by_set(tidy, worse, "fell")
    text = " ".join(["Training made the model worse at some things.", *sentences])
    return _on_a_change(text, tidy.loc[cited], Severity.FAULT, _advice(tidy))


def _gains(tidy: pd.DataFrame, compared: pd.DataFrame) -> Iterator[Finding]:
    better = compared[compared["better"] & ~compared["worse"]].sort_values(
        "unseen_value", ascending=False, kind="stable"
    )
    if len(better):
        sentences, cited = _changes_by_set(tidy, better, "rose")
        yield _on_a_change(" ".join(sentences), tidy.loc[cited], Severity.NOTE)
    whole_sets = compared[(compared["by"] == ALL) & compared["unseen_low"].notna()]
    has_verdict = compared.loc[compared["better"] | compared["worse"], "dataset"]
    undecided = whole_sets[~whole_sets["dataset"].isin(has_verdict)]
    if len(undecided):
        clauses = [f"on {_subject(row)}, where accuracy went {_with_interval(row)}" for _, row in undecided.iterrows()]
        yield _on_a_change(f"No change is clear {'; or '.join(clauses)}.", undecided, Severity.NOTE)


def _score_with_and_without(row: pd.Series) -> str:
    if row["overlap"] == row["examples"]:
        return (
            f"All {counted(row['examples'], 'example')} of {row['title']} were trained on, so its score after "
            f"training ({row['after']:.1f}%) says nothing of new examples."
        )
    were = "was" if row["overlap"] == 1 else "were"
    return (
        f"Of the {row['examples']:,} examples of {row['title']}, {row['overlap']:,} {were} trained on. After "
        f"training, accuracy is {row['after']:.1f}% with those and {row['unseen_after']:.1f}% without them."
    )


def _overlap(whole_sets: pd.DataFrame) -> Iterator[Finding]:
    leaked = whole_sets[whole_sets["overlap"] > 0]
    if len(leaked):
        advice = "The table training_effects.examples names those examples."
        text = " ".join([*(_score_with_and_without(row) for _, row in leaked.iterrows()), advice])
        yield Finding.from_rows(
            text,
            leaked,
            measure="examples trained on",
            column="overlap",
            statistic="first",
            severity=Severity.FAULT,
            advice="Report only scores without them, or remove them from the training data and train again.",
        )


def _scores_alone(whole_sets: pd.DataFrame) -> Iterator[Finding]:
    alone = whole_sets[whole_sets["before"].isna() & whole_sets["unseen_after"].notna()]
    if len(alone):
        scores = listed(f"{row['unseen_after']:.1f}% on {_subject(row)}" for _, row in alone.iterrows())
        yield Finding.from_rows(
            f"The trained model scores {scores}. The starting model has no head for those labels, so there is no "
            "score from before.",
            alone,
            measure="accuracy (%)",
            column="unseen_after",
            statistic="first",
            interval=("unseen_after_low", "unseen_after_high"),
        )


def _collapses(whole_sets: pd.DataFrame) -> Iterator[Finding]:
    notes = whole_sets["caveats"].map(lambda cell: Kind.COLLAPSED.among(caveats.split([cell])))
    wordings = [note.partition(": ")[2] for of_set in notes for note in of_set]
    if wordings:
        yield Finding.from_rows(
            " ".join(["Take care:", *map(caveats.sentence, wordings)]),
            whole_sets[notes.map(bool)],
            severity=Severity.WARNING,
            advice="Such a seed is part of the mean. Try more data, more epochs or another learning rate.",
        )


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    whole_sets = tidy[tidy["by"] == ALL]
    compared = tidy[~np.isnan(tidy["unseen_value"])]
    if len(compared):
        yield _losses(tidy, compared)
    yield from _overlap(whole_sets)
    yield from _gains(tidy, compared)
    yield from _scores_alone(whole_sets)
    yield from _collapses(whole_sets)

"""The findings of `model_comparison`: who wins each set, or why nobody does.

Each of some `sets` is its tidy rows: one for each model that was scored on it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from nlilab.evaluation.failed_categories import examples_in_words
from nlilab.evaluation.score_notes import count_in_words, fair_values, over_seeds, without_trained_rows
from nlilab.findings import Finding, Severity
from nlilab.stats.intervals import FEWEST
from nlilab.wording import counted, listed

_DETAILED = 3
"""With more undecided sets than this, the finding gives only their names."""


def _title(rows: pd.DataFrame) -> str:
    return str(rows["title"].iloc[0])


def _scores(rows: pd.DataFrame, named_by: str) -> str:
    """As in "SNLI (90.1%) and MNLI (84.0%)". `named_by` is the column of the names."""
    scores = []
    for row in rows.to_dict("records"):
        classes = ", with two classes" if row["two_labels"] else ""
        scores.append(f"{row[named_by]} ({row['value']:.1f}%{over_seeds(row)}{classes}{without_trained_rows(row)})")
    return listed(scores)


def _against_baseline(row: pd.Series, before_the_score: str = "") -> str:
    """As in "SNLI (90.1%, against 34.3%)", where the second is the share of the commonest label."""
    score = f"{before_the_score}{row['value']:.1f}%{over_seeds(row)}"
    if row["two_labels"]:
        score += " with two classes"
    score += f", against {row['majority']:.1f}%"
    if row.get("overlap"):
        unseen = f"{row['unseen_value']:.1f}%, against {row['unseen_majority']:.1f}%"
        score += f"; without the {counted(row['overlap'], 'row')} that {row['model']} was trained on, {unseen}"
    return f"{row['title']} ({score})"


def _is_judged(rows: pd.DataFrame) -> pd.Series:
    return rows["judged"] if "judged" in rows else pd.Series(data=True, index=rows.index)


def _on_trained_rows(tidy: pd.DataFrame, datasets: Iterable[str]) -> list[str]:
    """Sentences on how the rows that were trained on are kept out of the verdicts on these sets."""
    if "overlap" not in tidy:
        return []
    rows = tidy[tidy["dataset"].isin(list(datasets))]
    sentences = []
    for model, left_out in rows[~rows["judged"]].groupby("model", sort=False):
        titles = listed(left_out["title"])
        sentences.append(f"The model {model} is left out on {titles}, since it was trained on too many rows there.")
    judged = rows[rows["judged"]]
    has_rivals = judged.groupby("dataset")["model"].transform("size") > 1
    titles = judged.loc[has_rivals & (judged["overlap"] > 0), "title"].unique()
    if len(titles):
        sentences.append(f"On {listed(titles)}, two models are compared only on rows that neither was trained on.")
    return sentences


def _on_two_classes(sets: Sequence[pd.DataFrame]) -> list[str]:
    """A sentence, if one is needed, with the scores that decide between models with two labels and with three."""
    clauses = []
    for rows in sets:
        if rows["two_class_value"].notna().all():
            scores = listed(f"{row.model} gets {row.two_class_value:.1f}%" for row in rows.itertuples())
            clauses.append(f"on {_title(rows)}, {scores}")
    if not clauses:
        return []
    return [f"A model with two labels is compared with the others on two classes: {'; '.join(clauses)}."]


def _hollow_win(winner: pd.DataFrame) -> str:
    """A clause on a model that is ahead on a set, but fails a part of it."""
    row = winner.iloc[0]
    leads = f"{row['model']} leads on {_scores(winner, 'title')}"
    examples = examples_in_words(row["dataset"], row["failed_by"], row["failed_category"])
    count = f"{count_in_words(row['failed_right'])} of the {row['failed_examples']:,} {examples} right"
    if row["leads_there"]:
        return f"{leads}, but gets only {count}"
    return f"{leads} only as a whole: it gets {count}, and has no clear lead there"


def _wins(tidy: pd.DataFrame) -> Iterator[Finding]:
    """One finding, on the sets that have a winner."""
    sets = tidy.groupby("dataset", sort=False)
    model_count = tidy["model"].nunique()
    scored = sets["model"].transform("size")
    contestants = _is_judged(tidy).groupby(tidy["dataset"]).transform("sum")
    won = tidy[tidy["beats_all"] & tidy["beats_majority"] & (contestants > 1)]
    is_hollow = won["failed_examples"] > 0
    unopposed = tidy[tidy["beats_majority"] & (contestants == 1)]

    clauses = []
    stated = []
    for model, rows in won[~is_hollow].groupby("model", sort=False):
        clauses.append(f"{model} is best on {_scores(rows, 'title')}")
        stated.append(rows)
    for _, rows in won[is_hollow].groupby("dataset", sort=False):
        clauses.append(_hollow_win(rows))
        stated.append(rows)
    for model, rows in unopposed.groupby("model", sort=False):
        alone = ""
        if (scored[rows.index] > 1).any():
            alone = ", where no other model can be judged"
        elif model_count > 1:
            alone = ", where no other model was scored"
        scores = listed(_against_baseline(row) for _, row in rows.iterrows())
        clauses.append(f"{model} beats always giving the commonest label on {scores}{alone}")
        stated.append(rows)
    if not clauses:
        return

    opening = f"Of the {model_count} models," if model_count > 1 else "The model"
    sentences = [f"{opening} {'; '.join(clauses)}."]
    sentences += _on_two_classes([sets.get_group(dataset) for dataset in won["dataset"]])
    sentences += _on_trained_rows(tidy, [*won["dataset"], *unopposed["dataset"]])
    lacking_a_model = won[scored[won.index] < model_count]
    if len(lacking_a_model):
        sentences.append(f"Not every model was scored on {listed(lacking_a_model['title'], 'or')}.")
    losers = tidy[tidy["dataset"].isin(won["dataset"])].drop(won.index)
    yield Finding.from_rows(
        " ".join(sentences),
        pd.concat([*stated, losers]),
        measure="accuracy (%)",
        column="value",
        statistic="first",
        interval=("low", "high"),
        severity=Severity.WARNING if is_hollow.any() else Severity.NOTE,
    )


@dataclass
class _Undecided:
    """The sets that have no winner, by the reason."""

    tied: list[pd.DataFrame] = field(default_factory=list)
    weak_lead: list[pd.DataFrame] = field(default_factory=list)
    unsolved: list[pd.DataFrame] = field(default_factory=list)
    small: list[pd.DataFrame] = field(default_factory=list)
    one_label: list[pd.DataFrame] = field(default_factory=list)
    trained_on: list[pd.DataFrame] = field(default_factory=list)


def _undecided(tidy: pd.DataFrame) -> _Undecided:
    sets = _Undecided()
    for _, scored in tidy.groupby("dataset", sort=False):
        rows = scored[_is_judged(scored)]
        if scored["low"].isna().all():
            sets.small.append(scored)
        elif (scored["majority"] == 100).all():
            sets.one_label.append(scored)
        elif rows.empty:
            sets.trained_on.append(scored)
        elif not rows["beats_majority"].any():
            sets.unsolved.append(rows)
        elif len(rows) > 1 and not rows["beats_all"].any():
            sets.tied.append(rows)
        elif len(rows) > 1 and not (rows["beats_all"] & rows["beats_majority"]).any():
            sets.weak_lead.append(rows)
    return sets


def _ties(sets: Sequence[pd.DataFrame]) -> list[str]:
    if len(sets) > _DETAILED:
        return [f"No model is clearly best on {listed(map(_title, sets), 'or')}."]
    ties = []
    for rows in sets:
        unbeaten = rows[~rows["beaten"]]
        contenders = unbeaten if len(unbeaten) > 1 else rows
        ties.append(f"on {_title(rows)}, among {_scores(contenders, 'model')}")
    return [f"No model is clearly best {'; or '.join(ties)}.", *_on_two_classes(sets)]


def _weak_lead(rows: pd.DataFrame) -> list[str]:
    """The sentences on a model that beats all the others, but not its own baseline."""
    leader = rows[rows["beats_all"]]
    others = rows[~rows["beats_all"]]
    majority = leader.get("unseen_majority", leader["majority"]).iloc[0]
    sentence = (
        f"On {_title(rows)}, {_scores(leader, 'model')} is ahead of {_scores(others, 'model')} in a direct comparison, "
        f"but is not shown to beat always giving the commonest label ({majority:.1f}%)."
    )
    return [sentence, *_on_two_classes([rows])]


def _best_against_baseline(rows: pd.DataFrame) -> str:
    best = rows.loc[(fair_values(rows) - rows.get("unseen_majority", rows["majority"])).idxmax()]
    if len(rows) == 1:
        return _against_baseline(best)
    if best["value"] == rows["value"].max():
        return _against_baseline(best, "at best ")
    # Another model scores more, but on rows that it was trained on, or against a higher baseline.
    return _against_baseline(best, f"{best['model']} comes closest, with ")


def _scores_alone(sets: Sequence[pd.DataFrame]) -> str:
    return " ".join(f"On {_title(rows)}: {_scores(rows, 'model')}." for rows in sets)


def _draws(tidy: pd.DataFrame) -> Iterator[Finding]:
    """One finding on all the other sets, so that a report which has room for only a few says something of each."""
    sets = _undecided(tidy)
    sentences = []
    if sets.tied:
        sentences += _ties(sets.tied)
    for rows in sets.weak_lead:
        sentences += _weak_lead(rows)
    if sets.unsolved:
        scores = listed(map(_best_against_baseline, sets.unsolved), "or")
        sentences.append(f"No model is shown to beat always giving the commonest label on {scores}.")
    judged = [*sets.tied, *sets.weak_lead, *sets.unsolved]
    sentences += _on_trained_rows(tidy, (rows["dataset"].iloc[0] for rows in judged))
    if sets.trained_on:
        scores = _scores_alone(sets.trained_on)
        sentences.append(f"A set with too few rows that were not trained on gives scores, but no verdict. {scores}")
    if sets.small:
        scores = _scores_alone(sets.small)
        sentences.append(f"A set with under {FEWEST} distinct premises gives scores, but no verdict. {scores}")
    if sets.one_label:
        scores = _scores_alone(sets.one_label)
        sentences.append(f"A set with only one label gives scores, but no verdict. {scores}")
    if sentences:
        doubtful = [*sets.weak_lead, *sets.unsolved, *sets.trained_on, *sets.small, *sets.one_label]
        severity = Severity.WARNING if doubtful else Severity.NOTE
        yield Finding.from_rows(" ".join(sentences), pd.concat([*sets.tied, *doubtful]), severity=severity)


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    yield from _wins(tidy)
    yield from _draws(tidy)

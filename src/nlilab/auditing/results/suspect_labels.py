"""Every row, ranked by how likely its label is to be wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from nlilab import caveats
from nlilab.auditing.result_parts import name_in, percentage, sections
from nlilab.auditing.suspects import as_labels_of, is_weak, label_probabilities, rank
from nlilab.auditing.votes import spelled
from nlilab.caveats import Kind
from nlilab.data.audited_rows import quotable
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Audit, LabelScores
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.shortening import cut
from nlilab.reporting.table import Cell, Table, headings, result

LINEAR = "a cross-validated linear model"
_COLUMNS = ["id", "premise", "hypothesis", "label", "suggested", "score", "suspect", "judged", "split", "votes"]
SHOWN = 10


@dataclass(frozen=True)
class _Judge:
    """The model whose opinion of the labels counts where there are no votes."""

    name: str
    probabilities: pd.DataFrame
    """[labelled rows, labels]"""
    caveats: list[str]
    advice_if_weak: str


def _judge(audit: Audit, scores: LabelScores | None) -> _Judge:
    rows = audit.labelled
    if not scores:
        return _Judge(LINEAR, label_probabilities(rows), [], "Give a model that is good at the task")
    model = scores.record["name"]
    name = audit.record["data"]["title"]
    if list(scores.rows["hypothesis"]) != list(rows["hypothesis"]):
        raise ValueError(f"the scores of {model} are not for the rows of {name}")
    given = label_probabilities(scores.rows).set_axis(rows.index)
    probabilities = as_labels_of(model, given, set(rows["label"]), audit.kind == "nli")
    seen = f"{model} may have been trained on rows of {name}. It would then back their labels, right or wrong."
    notes = [Kind.SEEN.says(seen), *scores.record["caveats"]]
    rows_cut = int(scores.rows["cut"].sum())
    if rows_cut:
        notes.append(Kind.CUT.says(f"{model} saw only the start of {rows_cut:,} of the rows of {name}."))
    unanswered = given.isna().all(axis=1)
    if unanswered.any():
        stand_in = label_probabilities(rows).reindex(columns=probabilities.columns, fill_value=0.0)
        probabilities = probabilities.mask(unanswered, stand_in, axis=0)
        wording = f"{model} gave no answer for {unanswered.sum():,} of the rows of {name}, so {LINEAR} judged those."
        notes.append(Kind.NO_ANSWER.says(wording))
    if "folds" in scores.record:
        model = f"{model}, tuned on the set's other folds"
    return _Judge(model, probabilities, notes, "Check the order of its labels")


def _weakness(judge: _Judge, name: str, agreement: float) -> str:
    if judge.probabilities.isna().any(axis=None):
        wording = (
            f"{name} has too few groups of related rows to cross-validate {judge.name}, so only votes can make a "
            "label suspect."
        )
    else:
        wording = (
            f"{judge.name} agrees with only {agreement:.0%} of the labels of {name}. Where there are no "
            "votes, it ranks hard rows first and not wrong ones, so none of those is called suspect."
        )
    return Kind.WEAK.says(f"{wording} {judge.advice_if_weak}.")


def _ranked(audit: Audit, scores: LabelScores | None) -> pd.DataFrame:
    judge = _judge(audit, scores)
    rows = audit.labelled
    table = rank(rows, judge.probabilities).join(rows)
    judge_is_weak = is_weak(table["model_agrees"], table["label"])
    notes = list(judge.caveats)
    if judge_is_weak and not table["voted"].all():
        notes.append(_weakness(judge, audit.record["data"]["title"], table["model_agrees"].mean()))
    table = table.assign(
        judged=table["voted"] if judge_is_weak else True,
        votes=table["votes"].where(table["voted"], "").map(spelled),
    )
    table = table[_COLUMNS].assign(source=judge.name)
    first = audit.described(table[:SHOWN], *notes, *audit.record["data"].get("on_votes", ()))
    rest = table[SHOWN:].assign(dataset=audit.record["dataset"], kind=audit.kind, caveats=caveats.DITTO)
    return pd.concat([first, rest])


def compute(audits: Iterable[Audit], scores: Iterable[LabelScores]) -> pd.DataFrame:
    by_dataset = {scored.dataset: scored for scored in scores}
    return pd.concat(_ranked(audit, by_dataset.get(audit.record["dataset"])) for audit in audits)


def _unjudged(rows: pd.DataFrame) -> Finding:
    unjudged = rows[~rows["judged"]]
    model = rows["source"].iloc[0]
    advice = "Give the audit a model to judge them." if model == LINEAR else "Give a better model."
    text = (
        f"In {name_in(rows)}, {len(unjudged):,} labels could not be judged: they have no votes, and {model} is "
        f"too weak at the task. {advice}"
    )
    if len(unjudged) < len(rows) and not rows["suspect"].any():
        text += f" None of the {len(rows) - len(unjudged):,} with votes is suspect."
    measure = "labels that could not be judged"
    return Finding.from_rows(
        text, unjudged, measure=measure, statistic="count", severity=Severity.WARNING, advice=advice
    )


def _suspects(rows: pd.DataFrame) -> Finding:
    judged = rows[rows["judged"]]
    count = judged["suspect"].sum()
    share = 100 * count / len(judged)
    has_votes = judged["votes"] != ""
    model = rows["source"].iloc[0]
    if has_votes.all():
        source = "their votes, which favour another label" if count else "their votes"
    elif has_votes.any():
        source = f"their votes, or else {model}"
    else:
        source = model
    text = (
        f"In {name_in(rows)}, {count:,} of {len(judged):,} labels ({percentage(share)}) "
        f"{'is' if count == 1 else 'are'} suspect, going by {source}."
    )
    if not has_votes.all() and Kind.SEEN.among(caveats.split(rows["caveats"])):
        text += " The model may have been trained on these rows."
    evidence = judged[judged["suspect"]] if count else judged
    finding = Finding.from_rows(text, evidence, measure="suspect labels", column="suspect", statistic="sum")
    advice = "Some of those will be right, so have people go through the review sheet, and then apply it."
    return finding.as_check("suspects", share, advice)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    all_are_judged = rows["judged"].all()
    if not all_are_judged:
        yield _unjudged(rows)
    if all_are_judged or rows["suspect"].any():  # or else it would be a pass for rows that nothing looked at
        yield _suspects(rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        texts = " / ".join(cut(row[role]) for role in ("premise", "hypothesis") if row[role])
        start = headings(row["id"], texts, row["label"], row["suggested"])
        return [*start, result(f"{row['score']:.3f}", row), Cell(row["votes"])]

    names = texts_of(tidy)
    text_heading = " / ".join(name for name in (names.premise, names.hypothesis) if name).capitalize()
    by_set = tidy.groupby("dataset")
    shown = tidy.assign(caveats=by_set["caveats"].transform("first"))
    shown = shown[shown["suspect"] & by_set["split"].transform(quotable)]
    return Table(
        f"The most suspect labels, by {' and '.join(tidy['source'].unique())} and any votes.",
        headings("Id", text_heading, "Label", "Suggested", "Score", "Votes"),
        "lpllrp",
        sections(shown, plan, cells, SHOWN, "No label that can be quoted is shown to be suspect."),
        [
            "A label with votes is suspect if it is outvoted. The score is above a half for every suspect label, and "
            "higher the likelier it is to be wrong. No row of a test split is quoted here."
        ],
        long=True,
    )


ANALYSIS = Analysis(
    title="Suspect labels",
    question="Which rows are probably mislabelled?",
    caption="The higher its score, the likelier a row's label is to be wrong. A suggestion is for a person to check: "
    "nlilab changes no label by itself.",
    group="artifacts",
    place=7,
    needs=("audits", "label_scores"),
    compute=compute,
    findings=findings,
    searched=("id", "split", "premise", "hypothesis", "label", "suggested", "score", "suspect", "votes"),
    text_columns=lambda _: ["source"],
    layout=layout,
)

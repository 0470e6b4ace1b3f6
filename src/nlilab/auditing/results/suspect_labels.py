"""Every row, ranked by how likely its label is to be wrong."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.auditing.suspects import as_labels_of, is_weak, label_probabilities, rank
from nlilab.auditing.votes import spelled
from nlilab.caveats import Kind
from nlilab.data.audited_rows import quotable
from nlilab.declaration import Analysis, Check
from nlilab.outputs import Audit, LabelScores
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import SHOWN, name_in, percentage, sections, text_cell, text_heading
from nlilab.reporting.table import Cell, Table, headings, result

LINEAR = "a cross-validated linear model"
_COLUMNS = ["id", "premise", "hypothesis", "label", "suggested", "score", "suspect", "judged", "split", "votes"]


def _ranked(audit: Audit, scores: LabelScores | None) -> pd.DataFrame:
    rows, name, model, notes = audit.labelled, audit.record["data"]["title"], LINEAR, []
    probabilities = label_probabilities(rows)
    if scores:
        if list(scores.rows["hypothesis"]) != list(rows["hypothesis"]):
            raise ValueError(f"the scores of {scores.record['name']} are not for the rows of {name}")
        model, given = scores.record["name"], label_probabilities(scores.rows).set_axis(rows.index)
        probabilities = as_labels_of(model, given, set(rows["label"]), audit.kind == "nli")
        seen = f"{model} may have been trained on rows of {name}. It would then back their labels, right or wrong."
        notes = [Kind.SEEN.says(seen), *scores.record["caveats"]]
        if cut := int(scores.rows["cut"].sum()):
            notes.append(Kind.CUT.says(f"{model} saw only the start of {cut:,} of the rows of {name}."))
    table = rank(rows, probabilities).join(rows)
    if (weak := is_weak(table["model_agrees"], table["label"])) and not table["voted"].all():
        advice = "Give a model that is good at the task" if not scores else "Check the order of its labels"
        wording = (
            f"{model} agrees with only {table['model_agrees'].mean():.0%} of the labels of {name}. Where there are no "
            f"votes, it ranks hard rows first and not wrong ones, so none of those is called suspect. {advice}."
        )
        if probabilities.isna().any(axis=None):
            wording = (
                f"{name} has too few groups of related rows to cross-validate {model}, so only votes can make a label "
                f"suspect. {advice}."
            )
        notes.append(Kind.WEAK.says(wording))
    table = table.assign(
        judged=table["voted"] | (not weak), votes=table["votes"].where(table["voted"], "").map(spelled)
    )
    table = table[_COLUMNS].assign(source=model)
    first = audit.described(table[:SHOWN], *notes, *audit.record["data"].get("on_votes", ()))
    return pd.concat(
        [first, table[SHOWN:].assign(dataset=audit.record["dataset"], kind=audit.kind, caveats=caveats.DITTO)]
    )


def compute(audits: Iterable[Audit], scores: Iterable[LabelScores]) -> pd.DataFrame:
    by_dataset = {one.dataset: one for one in scores}
    return pd.concat(_ranked(one, by_dataset.get(one.record["dataset"])) for one in audits)


def finding(rows: pd.DataFrame) -> str | None:
    if not (left := int((~rows["judged"]).sum())):
        return None
    advice = "Give the audit a model to judge them" if rows["source"].iloc[0] == LINEAR else "Give a better model"
    rest = f" None of the {len(rows) - left:,} with votes is suspect." * (
        left < len(rows) and not rows["suspect"].any()
    )
    return (
        f"In {name_in(rows)}, {left:,} labels could not be judged: they have no votes, and {rows['source'].iloc[0]} is "
        f"too weak at the task. {advice}.{rest}"
    )


def checks(rows: pd.DataFrame) -> Iterator[Check]:
    if not (rows["judged"].all() or rows["suspect"].any()):  # that would be a pass for rows that nothing looked at
        return
    judged = rows[rows["judged"]]
    count, voted, model = judged["suspect"].sum(), judged["votes"] != "", rows["source"].iloc[0]
    if voted.all():
        source = "their votes, which favour another label" if count else "their votes"
    else:
        source = f"their votes, or else {model}" if voted.any() else model
    text = (
        f"In {name_in(rows)}, {count:,} of {len(judged):,} labels ({percentage(100 * count / len(judged))}) "
        f"{'is' if count == 1 else 'are'} suspect, going by {source}."
    )
    if not voted.all() and Kind.SEEN.among(caveats.split(rows["caveats"])):
        text += " The model may have been trained on these rows."
    advice = "Some of those will be right, so have people go through the review sheet, and then apply it."
    yield Check("suspects", 100 * count / len(judged), text, advice)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        labels = headings(row["label"], row["suggested"])
        return [Cell(row["id"]), text_cell(row), *labels, result(f"{row['score']:.3f}", row), Cell(row["votes"])]

    by_set = tidy.groupby("dataset")
    shown = tidy.assign(caveats=by_set["caveats"].transform("first"))
    shown = shown[shown["suspect"] & by_set["split"].transform(quotable)]
    return Table(
        f"The most suspect labels, by {' and '.join(tidy['source'].unique())} and any votes.",
        [Cell("Id"), *text_heading(tidy), *headings("Label", "Suggested", "Score", "Votes")],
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
    finding=finding,
    checks=checks,
    searched=("id", "split", "premise", "hypothesis", "label", "suggested", "score", "suspect", "votes"),
    text_columns=lambda _: ["source"],
    layout=layout,
    rule="tidy_audit",
)

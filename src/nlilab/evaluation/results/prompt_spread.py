"""How much a language model's accuracy depends on the wording of its prompt."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import boards
from nlilab.evaluation.model_tables import estimate, message_section
from nlilab.findings import Finding, Severity
from nlilab.models.prompts import WORDINGS
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number, result
from nlilab.storage import IN_WORDING, NO_ANSWER, NO_LABEL

COLUMNS = ["model", "dataset", "title", "wording", "is_main", "examples", "value", "low", "high", "unanswered"]
_OWN = "yours"
_WIDE = 5
"""Points. A spread of so many is more than many a published lead."""


def _in_each_wording(scoring: Scoring) -> dict[str, Scoring]:
    """The first is the prompt that the other results use."""
    others = scoring.record["wordings"]
    main = next((name for name in WORDINGS if name not in others), _OWN)
    by_wording = {main: scoring}
    for name, record in others.items():
        labels = scoring.predictions[IN_WORDING + name].fillna(NO_LABEL).astype(str)
        predictions = scoring.predictions[["row", "cut"]].assign(predicted=labels)
        predictions[NO_ANSWER] = np.where(labels == NO_LABEL, "refused, unreadable or cut off", "")
        of_wording = {**record, "test_set": scoring.record["test_set"]}
        by_wording[name] = replace(scoring, record=of_wording, predictions=predictions)  # type: ignore[arg-type]
    return by_wording


def _row(wording: str, scoring: Scoring) -> TidyRow:
    (board,) = boards([scoring])
    return {
        **board.about(scoring),
        "wording": wording,
        "examples": len(board.examples),
        **board.accuracy(board.right(scoring), board.all_rows)._asdict(),
        "unanswered": int((~scoring.is_answered).sum()),
        "caveats": board.caveats(scoring, rows=board.all_rows),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    rows = []
    for scoring in scorings:
        if "wordings" in scoring.record:
            rows += [{**_row(*asked), "is_main": asked[1] is scoring} for asked in _in_each_wording(scoring).items()]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "caveats"])
    values = table["value"].astype(float).groupby([table["model"], table["dataset"]])
    return table.assign(mean=values.transform("mean"), spread=values.transform("max") - values.transform("min"))


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    """One for each model, on the set where the wording matters most."""
    for model, of_model in tidy.groupby("model", sort=False):
        widest = of_model.loc[of_model["spread"].idxmax()]
        rows = of_model[of_model["dataset"] == widest["dataset"]]
        main = rows.loc[rows["is_main"], "value"].iloc[0]
        most = ", where the wording matters most," if of_model["dataset"].nunique() > 1 else ""
        text = (
            f"Over {len(rows)} wordings of the prompt, the accuracy of {model} on {widest['title']}{most} runs from "
            f"{rows['value'].min():.1f}% to {rows['value'].max():.1f}%, a spread of {widest['spread']:.1f} points. "
            f"The other results use one that gives {main:.1f}%."
        )
        severity = Severity.WARNING if widest["spread"] >= _WIDE else Severity.NOTE
        yield Finding.from_rows(
            text, rows, measure="spread (points)", column="spread", statistic="first", severity=severity
        )


def _cells(row: TidyRow) -> list[Cell]:
    name = f"{row['wording']} (used elsewhere)" if row["is_main"] else row["wording"]
    return [Cell(name), result(estimate(row), row), Cell(f"{row['unanswered']:,}")]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (model, _), rows in tidy.groupby(["model", "dataset"], sort=False):
        first = rows.iloc[0]
        title = f"{model} on {first['title']}: mean {number(first['mean'], 1)}, spread {number(first['spread'], 1)}"
        sections.append(Section(Cell(title), list(map(_cells, rows.to_dict("records")))))
    return Table(
        "Accuracy (%) in each wording of the prompt, with 95% intervals.",
        headings("Wording", "Accuracy", "No answer"),
        "lrr",
        sections or [message_section("No language model was asked in several wordings.")],
    )


ANALYSIS = Analysis(
    title="Spread over wordings",
    question="How much does a language model's accuracy depend on the wording of its prompt?",
    caption="The spread is the best wording's accuracy minus the worst's. Report it, or the mean: to choose the best "
    "wording on a test set overstates the model.",
    group="evaluation",
    place=3,
    needs=("scorings",),
    compute=compute,
    findings=findings,
    ranks_models=False,
    lacks="no language model was asked in several wordings",
    text_columns=lambda _: ("title",),
    layout=layout,
)

"""One training example from each data set (Bowman et al., Table 1)."""

from collections.abc import Iterable

import pandas as pd

from nlilab import caveats
from nlilab.data.releases.catalogue import title
from nlilab.data.samples import sample
from nlilab.declaration import Analysis
from nlilab.outputs import Examples
from nlilab.records import Plan
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, Table, headings, result


def compute(sets: Iterable[Examples]) -> pd.DataFrame:
    rows = []
    for dataset in sets:
        (example,) = sample(dataset.examples, 1, salt=dataset.name)
        shown = {key: example[key] for key in ("id", "premise", "hypothesis", "label")}
        rows.append({"dataset": dataset.name, **shown, "caveats": caveats.join(dataset.record["caveats"])})
    return pd.DataFrame(rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    by_name = {row["dataset"]: row for row in tidy.to_dict("records")}

    def cells(name: str) -> list[Cell]:
        if name not in by_name:
            return [Cell(NOT_AVAILABLE)]
        return [result(by_name[name][key], by_name[name]) for key in ("premise", "hypothesis", "label")]

    return Table(
        "One training example from each data set, drawn at random (Bowman et al., Table 1).",
        headings("Data set", "Premise", "Hypothesis", "Label"),
        "lppl",
        [Section(None, [[Cell(title(name)), *cells(name)]]) for name in plan["datasets"]],
    )


ANALYSIS = Analysis(
    title="Examples",
    question="What does each data set look like?",
    caption="A premise, a hypothesis written for it, and the label that relates the two.",
    group="artifacts",
    place=4,
    needs=("training_sets",),
    compute=compute,
    layout=layout,
)

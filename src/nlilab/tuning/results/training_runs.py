"""How each seed was trained."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Tuning
from nlilab.records import Plan, TidyRow, TuningRecord
from nlilab.reporting.table import Cell, Section, Table, headings, number, result
from nlilab.tuning.description import how_it_was_trained

_ENDS = 10
"""The first and the last loss are means over this share of the training, in percent."""


def _row(run: TuningRecord) -> TidyRow:
    settings = run["settings"]
    ends = max(1, len(run["mean_losses"]) * _ENDS // 100)
    return {
        "seed": run["seed"],
        "rows": sum(data["rows"] for data in run["taught"]),
        "rehearsed_rows": run["rehearsed"]["rows"],
        "new_head": run["head"]["is_new"],
        "epochs": settings["epochs"],
        "steps": run["steps"],
        "learning_rate": settings["learning_rate"],
        "batch_size": settings["batch_size"],
        "precision": run["precision"],
        "first_loss": np.mean(run["mean_losses"][:ends]),
        "last_loss": np.mean(run["mean_losses"][-ends:]),
        "note": how_it_was_trained(run),
        "caveats": caveats.join(run["training_caveats"], run["rehearsed"]["caveats"]),
    }


def compute(trainings: Iterable[Tuning]) -> pd.DataFrame:
    return pd.DataFrame([_row(training.record) for training in trainings])


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    """Rows that were dropped or cut are part of what the model was trained on, so the same finding has them."""
    notes = caveats.split(tidy["caveats"])
    losses = [note.partition(": ")[2] for kind in (Kind.DROPPED, Kind.CUT) for note in kind.among(notes)]
    text = " ".join([tidy["note"].iloc[0], *(f"Note that {loss}" for loss in losses)])
    yield Finding.from_rows(text, tidy, severity=Severity.WARNING if losses else Severity.NOTE)


def _cells(row: TidyRow) -> list[Cell]:
    return [
        Cell(str(row["seed"])),
        Cell(f"{row['steps']:,}"),
        Cell(f"{row['learning_rate']:g}"),
        Cell(str(row["batch_size"])),
        Cell(row["precision"]),
        result(number(row["first_loss"], 3), row),
        result(number(row["last_loss"], 3), row),
    ]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    return Table(
        "The training of each seed.",
        headings(
            "Seed",
            "Steps",
            "Learning\nrate",
            "Batch\nsize",
            "Precision",
            "Loss in the\nfirst tenth",
            "Loss in the\nlast tenth",
        ),
        "lrrrrrr",
        [Section(None, [_cells(row) for row in tidy.to_dict("records")])],
    )


ANALYSIS = Analysis(
    title="The trainings",
    question="How was the model trained?",
    caption="Each seed's model is that of its last step, and the first seed's is the one to publish. So no test set "
    "has a say in either choice.",
    group="train",
    place=3,
    needs=("trainings",),
    compute=compute,
    findings=findings,
    text_columns=lambda _: ("precision", "note"),
    layout=layout,
)

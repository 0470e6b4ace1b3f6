"""What each batch of annotation cost."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.data.releases.catalogue import title
from nlilab.data.tables.annotations import EMPTY, SKIPPED, UNEDITED, Turn
from nlilab.declaration import Analysis
from nlilab.outputs import Annotations
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number

COSTS = [
    *("dataset", "protocol", "batch", "annotators", "prompts", "skipped", "skip_rate", "empty_boxes", "unedited_seeds"),
    *("examples", "seconds_per_prompt", "mean_seconds_per_prompt", "examples_per_minute", "untimed"),
]


def costs(turns: Sequence[Turn]) -> Iterator[TidyRow]:
    """For each batch. A skip takes time and gives no examples: it counts in the rate, but not in the time a prompt."""
    kinds = {"skipped": SKIPPED, "empty_boxes": EMPTY, "unedited_seeds": UNEDITED, "examples": None}
    table = pd.DataFrame(
        vars(turn) | {name: sum(line.dropped == kind for line in turn.lines) for name, kind in kinds.items()}
        for turn in turns
    )
    for (protocol, batch), part in table.groupby(["protocol", "batch"], sort=False):
        timed = part[part["seconds"] > 0]
        done = timed.loc[timed["skipped"] == 0, "seconds"]
        yield {
            **{"protocol": protocol, "batch": batch, "annotators": part["annotator"].nunique(), "prompts": len(part)},
            **part[list(kinds)].sum(),
            "skip_rate": part["skipped"].mean(),
            "seconds_per_prompt": done.median(),
            "mean_seconds_per_prompt": done.mean(),
            "examples_per_minute": 60 * timed["examples"].mean() / timed["seconds"].mean(),
            "untimed": len(part) - len(timed),
        }


def compute(exports: Iterable[Annotations]) -> pd.DataFrame:
    by_name = {name: turns for export in exports for name, turns in export.by_dataset().items()}
    rows = [{"dataset": name, **row} for name, turns in by_name.items() for row in costs(turns)]
    return pd.DataFrame(rows, columns=COSTS).assign(caveats=caveats.join())


def finding(rows: pd.DataFrame) -> str:
    prompts, skipped, examples = rows[["prompts", "skipped", "examples"]].sum()
    name = rows["dataset"].iloc[0]
    return f"For {name}, annotators skipped {skipped:,} of {prompts:,} prompts, and wrote {examples:,} examples."


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        counts = [
            f"{row[column]:,}" for column in ("annotators", "prompts", "empty_boxes", "unedited_seeds", "examples")
        ]
        rates = [number(100 * row["skip_rate"], 1), number(row["seconds_per_prompt"] / 60, 1)]
        return headings(
            row["dataset"], title(row["protocol"]), row["batch"], *counts, *rates, number(row["examples_per_minute"], 2)
        )

    notes = [
        "Minutes a prompt is the median over those not skipped. Examples a minute is over all the time spent.",
        "Bowman et al. (section 3) report 3 to 4 minutes a prompt under every protocol, and skip rates from about 2.5% "
        "(EditOther) to about 10% (CONTRAST).",
    ]
    if untimed := tidy["untimed"].sum():
        notes.append(f"Times leave out the {untimed:,} prompts that have none.")
    return Table(
        "What each protocol cost, from Label Studio's record of the time spent on each prompt.",
        headings(
            *("Data set", "Protocol", "Batch", "Annotators", "Prompts", "Empty\nboxes", "Unedited\nseeds", "Examples"),
            *("Skipped\n(%)", "Minutes\na prompt", "Examples\na minute"),
        ),
        "lll" + "r" * 8,
        [Section(None, list(map(cells, tidy.to_dict("records"))))],
        notes,
    )


ANALYSIS = Analysis(
    title="The cost of annotation",
    question="How fast did your annotators work, and how much was lost?",
    caption="How fast your annotators worked, and what was lost.",
    group="annotation",
    place=1,
    needs=("annotations",),
    compute=compute,
    finding=finding,
    layout=layout,
    rule="tidy_effort",
)

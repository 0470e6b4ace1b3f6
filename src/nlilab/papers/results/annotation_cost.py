"""What each batch of annotation cost."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.data.releases.catalogue import title
from nlilab.data.tables.annotations import EMPTY, SKIPPED, UNEDITED, Turn
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Annotations, turns_by_dataset
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number

COLUMNS = [
    "dataset",
    "protocol",
    "batch",
    "annotators",
    "prompts",
    "skipped",
    "skip_rate",
    "empty_boxes",
    "unedited_seeds",
    "examples",
    "seconds_per_prompt",
    "mean_seconds_per_prompt",
    "examples_per_minute",
    "untimed",
]
_LINE_COUNTS = {"skipped": SKIPPED, "empty_boxes": EMPTY, "unedited_seeds": UNEDITED, "examples": None}
"""From a column to the reason for dropping the lines that it counts."""


def _turn_row(turn: Turn) -> TidyRow:
    reasons = Counter(line.dropped for line in turn.lines)
    return vars(turn) | {column: reasons[reason] for column, reason in _LINE_COUNTS.items()}


def costs(turns: Sequence[Turn]) -> Iterator[TidyRow]:
    """A row for each batch.

    A skip takes time and gives no examples, so it counts in the examples a minute, but not in the time a prompt.
    """
    table = pd.DataFrame(map(_turn_row, turns))
    for (protocol, batch), prompts in table.groupby(["protocol", "batch"], sort=False):
        timed = prompts[prompts["seconds"] > 0]
        seconds = timed.loc[timed["skipped"] == 0, "seconds"]
        yield {
            "protocol": protocol,
            "batch": batch,
            "annotators": prompts["annotator"].nunique(),
            "prompts": len(prompts),
            **prompts[list(_LINE_COUNTS)].sum(),
            "skip_rate": prompts["skipped"].mean(),
            "seconds_per_prompt": seconds.median(),
            "mean_seconds_per_prompt": seconds.mean(),
            "examples_per_minute": 60 * timed["examples"].mean() / timed["seconds"].mean(),
            "untimed": len(prompts) - len(timed),
        }


def compute(exports: Iterable[Annotations]) -> pd.DataFrame:
    rows = []
    for dataset, turns in turns_by_dataset(exports).items():
        rows += [{"dataset": dataset, **row} for row in costs(turns)]
    return pd.DataFrame(rows, columns=COLUMNS).assign(caveats=caveats.join())


def findings(batches: pd.DataFrame) -> Iterator[Finding]:
    prompts, skipped, examples = batches[["prompts", "skipped", "examples"]].sum()
    dataset = batches["dataset"].iloc[0]
    text = f"For {dataset}, annotators skipped {skipped:,} of {prompts:,} prompts, and wrote {examples:,} examples."
    yield Finding.from_rows(text, batches, measure="prompts skipped", column="skipped", statistic="sum")


def _cells(row: TidyRow) -> list[Cell]:
    counts = [f"{row[column]:,}" for column in ("annotators", "prompts", "empty_boxes", "unedited_seeds", "examples")]
    return headings(
        row["dataset"],
        title(row["protocol"]),
        row["batch"],
        *counts,
        number(100 * row["skip_rate"], 1),
        number(row["seconds_per_prompt"] / 60, 1),
        number(row["examples_per_minute"], 2),
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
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
            "Data set",
            "Protocol",
            "Batch",
            "Annotators",
            "Prompts",
            "Empty\nboxes",
            "Unedited\nseeds",
            "Examples",
            "Skipped\n(%)",
            "Minutes\na prompt",
            "Examples\na minute",
        ),
        "lll" + "r" * 8,
        [Section(None, [_cells(row) for row in tidy.to_dict("records")])],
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
    findings=findings,
    layout=layout,
)

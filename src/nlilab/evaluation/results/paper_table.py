"""One small table of models by sets, for a column of a paper."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.evaluation.negation_pool import POOLED, negated_parts, pooled_board
from nlilab.evaluation.winners import clear_leads
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, number
from nlilab.wording import listed

_HEADING_WIDTH = 10
"""In characters."""
_IN_BRIEF = {
    Kind.CAPPED: "scored on a sample of the set.",
    Kind.COLLAPSED: "nearly every example gets the same answer.",
    Kind.WEAK: "not shown to beat always giving the commonest label.",
    Kind.UNUSED_LABEL: "the model and the set don't use the same labels.",
    Kind.TWO_CLASSES: "neutral and contradiction count as one.",
    Kind.CUT: "some inputs were cut for length.",
    Kind.NO_ANSWER: "some inputs got no answer, and count as wrong.",
    Kind.TRAINED_ON: "some test rows were trained on. They count in the score, but not in the tests.",
    Kind.TOO_FEW: "too few examples for a test.",
    Kind.UNLIKELY_ANSWERS: "the model gives the prompt's answer words almost no probability.",
    Kind.PARTIAL: "the set was read from an incomplete copy.",
    Kind.MIXED_MODELS: "the server answered with several models.",
}
"""The full wording names each model and set, and would fill the column. Any other kind keeps it."""


def _rows(every_board: Sequence[Board]) -> Iterator[TidyRow]:
    """The boards are one family of tests."""
    leads = clear_leads(every_board)
    for board in every_board:
        beaten = {lead.behind for lead in leads if lead.dataset == board.name}
        ahead = {lead.ahead for lead in leads if lead.dataset == board.name}
        unbeaten = {model.name for model in board.models if model.name not in beaten and board.can_judge(model)}
        # If no test tells the models apart, none has won.
        winners = unbeaten & board.above_baseline if ahead else set()
        for model in board.models:
            yield {
                **board.about(model),
                "examples": len(board.examples),
                **board.accuracy(board.right_by_seed(model), board.all_rows)._asdict(),
                "two_class_value": board.two_class_accuracy(model),
                "winner": model.name in winners,
                "caveats": board.caveats(*model.seeds, rows=board.all_rows),
            }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    every_board = boards(scorings)
    rows = list(_rows(every_board))
    parts = negated_parts(every_board)
    if pool := pooled_board(parts):
        sets = listed(part.board.title for part in parts)
        rows += [{**row, "title": "Negated", "pools": sets} for row in _rows([pool])]
    return pd.DataFrame(rows).fillna({"pools": ""})


def _short_names(models: Sequence[str]) -> dict[str, str]:
    """A hub id loses its owner, and a path its folders, unless two models would then have one name."""
    endings = {model: model.rpartition("/")[2] if " " not in model else model for model in models}
    counts = Counter(endings.values())
    return {model: ending if counts[ending] == 1 else model for model, ending in endings.items()}


def _heading(name: str) -> Cell:
    """Each line ends at a space, or after a hyphen, a slash or an underscore."""
    lines = [""]
    for part in re.findall(r"[^ /_-]*[ /_-]?", name):
        if lines[-1] and len(lines[-1] + part.strip()) > _HEADING_WIDTH:
            lines.append("")
        lines[-1] += part
    return Cell("\n".join(line.strip() for line in lines if line))


def _in_brief(caveat: str) -> str:
    kind = caveats.kind_of(caveat)
    return kind.says(_IN_BRIEF[kind]) if kind in _IN_BRIEF else caveat


def _cell(row: TidyRow | None) -> Cell:
    if row is None:
        return Cell(NO_VALUE)
    notes = dict.fromkeys(map(_in_brief, caveats.split([row["caveats"]])))
    return Cell(number(row["value"], 1), list(notes), bold=row["winner"])


def _notes(tidy: pd.DataFrame, names: dict[str, str]) -> list[str]:
    notes = []
    pooled = tidy[tidy["dataset"] == POOLED]
    if len(pooled):
        first = pooled.iloc[0]
        notes.append(f"Negated: the {first['examples']:,} distinct negated examples of {first['pools']}, pooled.")
    if tidy["two_class_value"].notna().any():
        notes.append(
            "A model with two labels has an easier task than its rivals, so its scores can't be set beside theirs. "
            "The tests compare it with them on two classes."
        )
    if len(tidy) < len(names) * tidy["dataset"].nunique():
        notes.append(f"{NO_VALUE}: not scored.")
    with_seeds = tidy[tidy["seeds"] > 1].groupby("model", sort=False)["seeds"].unique()
    for model, counts in with_seeds.items():
        notes.append(f"The scores of {names[model]} are means over {listed(map(str, sorted(counts)), 'or')} seeds.")
    return notes


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    names = _short_names(plan["evaluated"])
    titles = dict(zip(tidy["dataset"], tidy["title"], strict=True))
    by_place = {(row["model"], row["dataset"]): row for row in tidy.to_dict("records")}
    grid = [[_cell(by_place.get((model, dataset))) for dataset in titles] for model in names]
    down, across = list(names.values()), list(titles.values())
    if len(across) > len(down):  # a column of a paper has room for many rows, and few columns
        down, across = across, down
        grid = [list(cells) for cells in zip(*grid, strict=True)]
    rows = [[Cell(name), *cells] for name, cells in zip(down, grid, strict=True)]
    caption = "Accuracy (%)."
    if tidy["winner"].any():
        caption += (
            " Bold marks the best model on a set, with any that is not significantly worse (McNemar's test, "
            "Holm-corrected, at 2.5%). Nothing is bold where no two differ, or none beats the commonest label."
        )
    elif len(names) > 1:
        caption += " On no set is a model significantly better than both another and the commonest label."
    header = [Cell(""), *map(_heading, across)]
    return Table(caption, header, "l" + "r" * len(across), [Section(None, rows)], _notes(tidy, names), is_compact=True)


ANALYSIS = Analysis(
    title="A table for a paper",
    question="What is each model's accuracy on each set, in one small table?",
    caption="The file paper_table.tex has this table, set for one column of a paper.",
    group="evaluation",
    place=8,
    needs=("scorings",),
    compute=compute,
    text_columns=lambda tidy: tidy.columns.intersection(["title", "pools"]),
    layout=layout,
)

"""The part of the report that is about the two papers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mode
from string import ascii_lowercase

import pandas as pd
from markdown_it import MarkdownIt

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.papers.verdicts import display
from nlilab.papers.verdicts.conclusions import NOT_RUN, SETTING
from nlilab.papers.verdicts.printed_numbers import VERDICTS, compare, read_printed
from nlilab.records import TidyRow
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.table import Table


@dataclass(frozen=True)
class PrintedGrid:
    """One of the papers' tables in its printed shape, with our numbers beside theirs."""

    source: str
    columns: list[str]
    blocks: dict[str, dict[str, dict[str, TidyRow]]]
    """By block, row and column."""
    reasons: dict[tuple[str, str], int]
    """How many cells have each verdict for each reason."""
    notes: dict[str, str]
    """Each with its mark: a letter, since a digit would read as an exponent."""
    tolerances: list[str]
    was_run: bool
    by_model: bool
    """Whether the blocks are the paper's encoders, which ours need not be."""


def _shown(cell: TidyRow, note_marks: Mapping[str, str]) -> TidyRow:
    """The cell, with its numbers as text and its note as a mark."""
    return cell | {
        "printed": display.printed(cell),
        "ours": "" if pd.isna(cell["ours"]) else display.ours(cell),
        "interval": display.interval(cell, cell["digits"]),
        "note": note_marks.get(cell["note"], ""),
    }


def _reason_counts(cells: pd.DataFrame) -> dict[tuple[str, str], int]:
    """By verdict, and then with the commonest reason first."""
    counts: Counter[tuple[str, str]] = Counter()
    for verdict, reasons in zip(cells["verdict"], cells["reason"], strict=True):
        if verdict:
            counts.update((verdict, caveats.sentence(reason)) for reason in display.footnotes(reasons))
    in_order = sorted(counts, key=lambda key: (key[0], -counts[key]))
    return {key: counts[key] for key in in_order}


def _tolerances_in_words(by_column: Mapping[str, float]) -> list[str]:
    """The usual tolerance, and then each column that has another."""
    usual = mode(by_column.values())
    exceptions = [f"{value:g} for {column}" for column, value in by_column.items() if value != usual]
    return [f"{usual:g}" if usual else "none for counts", *exceptions]


def printed_grid(cells: pd.DataFrame) -> PrintedGrid:
    """`cells` are one table's rows of `comparison`. With an empty verdict, only the printed numbers are shown."""
    cells = cells.fillna({"item": "", "note": ""})
    notes = [note for note in cells["note"].unique() if note]
    note_marks = dict(zip(notes, ascii_lowercase, strict=False))
    blocks: dict[str, dict[str, dict[str, TidyRow]]] = {}
    tolerances: dict[str, float] = {}
    for cell in cells.to_dict("records"):
        place = display.place(cell)
        tolerances[place.column] = cell["tolerance"]
        block = blocks.setdefault(place.block, {})
        row = block.setdefault(place.row, {})
        row[place.column] = _shown(cell, note_marks)
    return PrintedGrid(
        source=cells["table"].iloc[0],
        columns=list(tolerances),
        blocks=blocks,
        reasons=_reason_counts(cells),
        notes=note_marks,
        tolerances=_tolerances_in_words(tolerances),
        was_run=bool((cells["verdict"] != NOT_RUN).any()),
        by_model=cells["model"].iloc[0] in blocks,
    )


_LIMITS = (Kind.COLLAPSED, Kind.ONE_RESTART, Kind.SYNTHETIC)


@dataclass(frozen=True)
class Papers:
    """All that the report's templates show about the two papers."""

    claims: dict[tuple[int, str], list[TidyRow]]
    """For each claim that was tested: its verdict in each setting."""
    untested: list[int]
    tests: Table | None
    counts: dict[str, dict[str, int]] | None
    """By printed table and verdict."""
    grids: dict[str, PrintedGrid]
    """By result."""
    deviations: str
    """As HTML."""
    how_cells_are_judged: str = display.HOW_CELLS_ARE_JUDGED


def _limits(tests: pd.DataFrame) -> list[str]:
    """What a reader must know beside the verdict on these tests."""
    limits = []
    if tests["setting"].str.startswith("not the").any():
        limits.append("not the paper's setting")
    notes = caveats.split(tests["caveats"])
    limits += [kind.lower() for kind in _LIMITS if kind.among(notes)]
    return limits


def _tested_claims(tidy: pd.DataFrame) -> dict[tuple[int, str], list[TidyRow]]:
    settings = defaultdict(list)
    for (claim, statement, model, pairs), tests in tidy.groupby(SETTING, sort=False):
        was_run = tests["reason"] != NOT_RUN
        if not was_run.any():
            continue
        outcomes = tests["verdict"].where(was_run, NOT_RUN).value_counts()
        summary = {
            "subject": display.subject(model, pairs),
            "verdict": tests["claim_verdict"].iloc[0],
            "tests": ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()),
            "limits": _limits(tests),
        }
        settings[claim, statement].append(summary)
    return settings


def _deviations(text: str) -> str:
    """A page of the docs, without its title or its links, and with its headings two levels down."""
    parser = MarkdownIt("js-default")
    for tag in ("link_open", "link_close"):
        parser.add_render_rule(tag, lambda *_: "")
    return str(parser.render(text.partition("\n")[2].replace("\n## ", "\n#### ")))


def papers_part(
    computed_results: Sequence[ComputedResult], verdicts: Mapping[str, ComputedResult], deviations: str
) -> Papers | None:
    """None unless some of their data or models were run. `verdicts` has `claims` and `comparison`, if made."""
    papers_results = {computed.name for computed in computed_results if computed.has_papers_work()}
    if not papers_results:
        return None

    if "comparison" in verdicts:
        cells = verdicts["comparison"].tidy
        by_table = pd.crosstab(cells["table"], cells["verdict"])
        counts = by_table.reindex(columns=VERDICTS, fill_value=0).to_dict("index")
    else:
        cells = compare(read_printed(), {}, {}).assign(verdict="", reason="")
        counts = None
    grids = {name: printed_grid(rows) for name, rows in cells.groupby("name") if name in papers_results}

    claims = verdicts.get("claims")
    if claims is None:
        return Papers({}, [], None, counts, grids, _deviations(deviations))
    tested = _tested_claims(claims.tidy)
    untested = sorted(set(claims.tidy["claim"]) - {number for number, _ in tested})
    return Papers(tested, untested, claims.laid_out, counts, grids, _deviations(deviations))

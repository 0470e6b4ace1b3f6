"""The part of the report that is about the two papers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import pandas as pd
from markdown_it import MarkdownIt

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.papers.verdicts.conclusions import SETTING
from nlilab.papers.verdicts.printed_numbers import NOT_RUN, VERDICTS, compare, read_printed
from nlilab.papers.verdicts.wording import HOW_CELLS_ARE_JUDGED, footnotes, interval, ours, place, printed, subject
from nlilab.records import TidyRow
from nlilab.reporting.answer import Answer
from nlilab.reporting.table import Table
from nlilab.reporting.table_files import lay_out


@dataclass(frozen=True)
class PrintedGrid:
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


def printed_grid(cells: pd.DataFrame) -> PrintedGrid:
    """`cells` are one table's rows of `comparison`. With an empty verdict, only the printed numbers are shown."""
    blocks: dict[str, dict[str, dict[str, TidyRow]]] = {}
    columns: dict[str, float] = {}
    reasons: Counter[tuple[str, str]] = Counter()
    cells = cells.fillna({"item": "", "note": ""})
    marks = dict(zip(filter(None, cells["note"].unique()), ascii_lowercase, strict=False))
    for cell in cells.to_dict("records"):
        block, row, column = place(cell)
        columns[column] = cell["tolerance"]
        blocks.setdefault(block, {}).setdefault(row, {})[column] = {
            **cell,
            "printed": printed(cell),
            "ours": "" if pd.isna(cell["ours"]) else ours(cell),
            "interval": interval(cell, cell["digits"]),
            "note": marks.get(cell["note"], ""),
        }
        if cell["verdict"]:
            reasons.update((cell["verdict"], caveats.sentence(one)) for one in footnotes(cell["reason"]))
    usual = Counter(columns.values()).most_common(1)[0][0]
    tolerances = [
        f"{usual:g}" if usual else "none for counts",
        *(f"{value:g} for {column}" for column, value in columns.items() if value != usual),
    ]
    by_verdict = dict(sorted(reasons.items(), key=lambda item: (item[0][0], -item[1])))
    was_run = bool((cells["verdict"] != NOT_RUN).any())
    source, model = cells[["table", "model"]].iloc[0]
    return PrintedGrid(source, list(columns), blocks, by_verdict, marks, tolerances, was_run, model in blocks)


_LIMITS = (Kind.COLLAPSED, Kind.ONE_RESTART, Kind.SYNTHETIC)


@dataclass(frozen=True)
class Papers:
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
    how_cells_are_judged: str = HOW_CELLS_ARE_JUDGED


def _claims(tidy: pd.DataFrame) -> dict[tuple[int, str], list[TidyRow]]:
    settings = defaultdict(list)
    for (claim, statement, model, pairs), tests in tidy.groupby(SETTING, sort=False):
        outcomes = tests["verdict"].where(tests["reason"] != "not run", "not run").value_counts()
        kinds = set(map(caveats.kind_of, caveats.split(tests["caveats"])))
        summary = {
            "subject": subject(model, pairs),
            "verdict": tests["claim_verdict"].iloc[0],
            "tests": ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()),
            "limits": [
                *["not the paper's setting"] * bool(tests["setting"].str.startswith("not the").any()),
                *(kind.lower() for kind in _LIMITS if kind in kinds),
            ],
        }
        if (tests["reason"] != "not run").any():
            settings[claim, statement].append(summary)
    return settings


def _deviations(text: str) -> str:
    """A page of the docs, without its title or its links, and with its headings two levels down."""
    parser = MarkdownIt("js-default")
    for tag in ("link_open", "link_close"):
        parser.add_render_rule(tag, lambda *_: "")
    return str(parser.render(text.partition("\n")[2].replace("\n## ", "\n#### ")))


def papers_part(answers: Sequence[Answer], verdicts: Mapping[str, Answer], deviations: str) -> Papers | None:
    """None unless some of their data or models were run. `verdicts` has `claims` and `comparison`, if made."""
    if not (theirs := {answer.name for answer in answers if answer.has_papers_work()}):
        return None
    claims, counts = verdicts.get("claims"), None
    if "comparison" in verdicts:
        cells = verdicts["comparison"].tidy
        counts = pd.crosstab(cells["table"], cells["verdict"]).reindex(columns=VERDICTS, fill_value=0).to_dict("index")
    else:
        cells = compare(read_printed(), {}, {}).assign(verdict="", reason="")
    tested = _claims(claims.tidy) if claims else {}
    return Papers(
        tested,
        sorted(set(claims.tidy["claim"]) - {number for number, _ in tested}) if claims else [],
        lay_out(claims) if claims else None,
        counts,
        {name: printed_grid(rows) for name, rows in cells.groupby("name") if name in theirs},
        _deviations(deviations),
    )

"""The difference between two models on some rows of a set, as a row of a tidy table and of a printed one."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from nlilab.evaluation.model_tables import LONGEST_ON_A_PAGE, estimate, message_section, seed_count, seed_notes
from nlilab.evaluation.score_notes import UNSEEN, count_in_words, has_overlap, mean_count, unseen_columns
from nlilab.evaluation.winners import Match, PairedTest
from nlilab.records import TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number, result

_NUMBERS = ["examples", "value", "low", "high", "only_model", "only_other", "classes", "caveats", "clear"]
_SEEDS = ["seeds", "other_seeds"]
_SMALLEST_SHOWN = 0.001


def difference_row(match: Match, rows: np.ndarray, test: PairedTest) -> TidyRow:
    """With several seeds, a count is the mean over every pairing of one model's seed with one of the other's."""
    board, first, second = match.board, match.first, match.second
    pairings = list(product(match.first_is_right[:, rows], match.second_is_right[:, rows]))
    lead = match.lead(rows)
    return {
        **board.about(first),
        "other": second.name,
        "other_seeds": len(second.seeds),
        "examples": len(rows),
        **lead._asdict(),
        **unseen_columns(lead, rows, match.trained_on, match.lead),
        "only_model": mean_count([(right & ~other).sum() for right, other in pairings]),
        "only_other": mean_count([(other & ~right).sum() for right, other in pairings]),
        "classes": 2 if match.is_merged[rows].all() else 3,
        "caveats": board.caveats(*first.seeds, *second.seeds, rows=rows),
        "clear": test.is_clear,
        "p": test.p,
        "p_corrected": test.p_corrected,
    }


def difference_table(rows: Iterable[TidyRow], place_columns: Sequence[str] = ()) -> pd.DataFrame:
    """`place_columns` say which part of a set a row is about."""
    columns = ["model", "other", "dataset", "title", *place_columns, *_NUMBERS, *UNSEEN, *_SEEDS, "p", "p_corrected"]
    table = pd.DataFrame(rows, columns=columns)
    if not table[_SEEDS].gt(1).any(axis=None):
        table = table.drop(columns=_SEEDS)
    return table if has_overlap(table) else table.drop(columns=UNSEEN)


def _clear(row: TidyRow) -> str:
    if not row["clear"]:
        return "no"
    return "yes, unseen" if row.get("overlap") else "yes"


def _p_value(p: float) -> str:
    return f"< {_SMALLEST_SHOWN}" if p < _SMALLEST_SHOWN else number(p, 3)


def difference_cells(name: str, row: TidyRow) -> list[Cell]:
    counts = headings(count_in_words(row["only_model"]), count_in_words(row["only_other"]))
    p_value = _p_value(row.get("p_corrected", np.nan))  # a table that is only redrawn can lack it
    return [Cell(name), result(estimate(row), row), *counts, Cell(p_value), Cell(_clear(row))]


def minus(rows: pd.DataFrame) -> str:
    """Names the two models that these tidy rows are of."""
    others_seeds = seed_count(rows.assign(seeds=rows.get("other_seeds", 1)))
    return f"{rows['model'].iloc[0]}{seed_count(rows)} minus {rows['other'].iloc[0]}{others_seeds}"


def differences_laid_out(caption: str, tidy: pd.DataFrame, sections: list[Section], if_empty: str) -> Table:
    return Table(
        caption,
        headings("", "Difference", "Only the first\nis right", "Only the second\nis right", "Corrected\np", "Clear"),
        "lrrrrr",
        sections or [message_section(if_empty)],
        seed_notes(tidy),
        long=len(tidy) > LONGEST_ON_A_PAGE,
    )

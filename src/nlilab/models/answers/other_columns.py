"""What the other columns of saved predictions tell of their rows. Their values decide, whatever they are called."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from nlilab.data.tables.column_names import PANDAS_INDEX
from nlilab.data.tables.remarks import same_text
from nlilab.examples import EvaluationExample, TableExample

Text = Literal["premise", "hypothesis"]
TEXTS: tuple[Text, Text] = ("premise", "hypothesis")
OF_A_RESULT = re.compile(r"model|right|confidence|score|cut|title|caveats|pred.*|p[\s_-].+", re.IGNORECASE)
"""Columns that tell of a model's answer. A set may hold another model's."""
_NUMBER = re.compile(r"-?\d*\.?\d+(e[-+]?\d+)?")
_PROBES = 20
"""How many examples are looked for within a column of longer texts."""
_MOST_DIGITS = 19
Columns = Mapping[str, list[str]]
"""The cells of each column, by its name."""


class Misplaced(NamedTuple):
    """A column of saved predictions that has something of the set's, but in other rows."""

    column: str
    holds: str


def plain_id(text: str) -> str:
    """Without a final .0, since a column of whole numbers turns to floats in pandas as soon as one is missing."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def cell(row: EvaluationExample, column: str) -> str:
    return str(row.get("columns", {}).get(column, ""))


def columns_of(rows: Sequence[EvaluationExample]) -> Columns:
    return {column: [cell(row, column) for row in rows] for column in rows[0].get("columns", ())}


def _only_holder(values: Iterable[str], columns: Columns) -> str | None:
    """The column that has all of these values, unless columns that differ from each other do."""
    wanted = set(values)
    holders = {tuple(cells): column for column, cells in columns.items() if wanted <= set(cells)}
    return next(iter(holders.values())) if len(holders) == 1 else None


def _are_names(values: Sequence[str]) -> bool:
    """Numbers can fit another table's by accident, and names that tell all rows apart can't."""
    are_distinct = len(set(values)) == len(values)
    return len(values) > 1 and are_distinct and not all(map(_NUMBER.fullmatch, values))


def _holders_of_roles(columns: Columns, roles: frozenset[str], examples: Sequence[EvaluationExample]) -> dict[str, str]:
    """For the premise, the hypothesis and the id, if they are not among `roles`, the column that has the set's."""
    folded = {column: list(map(same_text, cells)) for column, cells in columns.items()}
    holders: dict[str, str | None] = {}
    for role in TEXTS:
        holders[role] = _only_holder((same_text(example[role]) for example in examples), folded)
    # In a set that has every pair both ways round, values can't tell the premises from the hypotheses.
    if holders["premise"] == holders["hypothesis"]:
        holders.clear()
    ids = [example["id"] for example in examples]
    if _are_names(ids):
        holders["id"] = _only_holder(ids, columns)
    return {role: column for role, column in holders.items() if column and role not in roles}


def with_keys_named(
    saved: Sequence[TableExample], roles: frozenset[str], examples: Sequence[EvaluationExample]
) -> tuple[Sequence[TableExample], frozenset[str]]:
    """The saved rows and their roles, with each column that holds the set's texts or ids called as the set calls it."""
    if roles.issuperset(TEXTS):
        return saved, roles
    of_the_set = columns_of(examples)
    offered = columns_of(saved)
    unexplained = {column: cells for column, cells in offered.items() if column not in of_the_set}
    if not unexplained:
        return saved, roles
    by_role = _holders_of_roles(unexplained, roles, examples)
    by_column = {}
    for column, values in of_the_set.items():
        holder = _only_holder(values, unexplained) if column not in offered and _are_names(values) else None
        if holder:
            by_column[column] = holder

    def renamed(row: TableExample) -> TableExample:
        keys = {role: cell(row, holder) for role, holder in by_role.items()}
        columns = {column: cell(row, holder) for column, holder in by_column.items()}
        return {**row, **keys, "columns": row["columns"] | columns}  # type: ignore[typeddict-item]

    return list(map(renamed, saved)), roles.union(by_role)


def _are_shuffled_row_numbers(cells: Sequence[str]) -> bool:
    """They may start anywhere, and have gaps where rows without a label were left out."""
    if len(set(cells)) < len(cells) or not all(text.isdecimal() and len(text) <= _MOST_DIGITS for text in cells):
        return False
    numbers = list(map(int, cells))
    return numbers != sorted(numbers) and max(numbers) - min(numbers) < 2 * len(numbers)


def _are_rearranged_labels(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether there are as many of each kind as among the labels, in any spelling or numbering, but in other rows."""
    counts = Counter(cells)
    is_same_tally = sorted(counts.values()) == sorted(Counter(labels).values())
    return is_same_tally and len(set(zip(cells, labels, strict=True))) > len(counts)


def _quote_other_examples(cells: Sequence[str], examples: Sequence[EvaluationExample]) -> bool:
    """As a column of prompts does, or of both texts joined, if its rows are in another order."""
    if all(map(_NUMBER.fullmatch, cells)):
        return False
    folded = list(map(same_text, cells))
    whole_column = "\n".join(folded)

    def is_quoted_elsewhere(row: int) -> bool:
        premise, hypothesis = (same_text(examples[row][role]) for role in TEXTS)
        if premise in folded[row] and hypothesis in folded[row]:
            return False
        if premise in folded[row] or hypothesis in folded[row]:
            # A text that all examples share is in every row, so the other must be too where the column has both.
            return any(premise in text and hypothesis in text for text in folded)
        return premise in whole_column or hypothesis in whole_column

    probes = range(0, len(examples), max(1, len(examples) // _PROBES))
    return sum(map(is_quoted_elsewhere, probes)) > len(probes) / 2


def _keys_out_of_order(column: str, cells: list[str], ids: list[str], of_the_set: Columns) -> str | None:
    """Which of the set's keys these cells are in another order, if any."""
    tally = Counter(cells)
    if tally == Counter(ids):
        return "ids"
    if _are_shuffled_row_numbers(cells):
        return "row numbers"
    if column == PANDAS_INDEX and cells == list(map(str, range(len(cells)))):
        return None
    return next((f"column {name!r}" for name, values in of_the_set.items() if tally == Counter(values)), None)


def out_of_line(
    answers: Sequence[TableExample], examples: Sequence[EvaluationExample], in_order: bool
) -> Misplaced | None:
    """A column which shows that these predictions are not for these examples, row by row."""
    of_the_set = columns_of(examples)
    ids = [plain_id(example["id"]) for example in examples]
    labels = [example.get("label", "") for example in examples]
    entailed = [str(label == "entailment") for label in labels]
    for column, cells in columns_of(answers).items():
        if cells == ids or cells in of_the_set.values() or len(set(cells)) == 1:
            continue
        if _quote_other_examples(cells, examples):
            return Misplaced(column, "texts")
        if OF_A_RESULT.fullmatch(column):
            continue
        if _are_rearranged_labels(cells, labels) or _are_rearranged_labels(cells, entailed):
            return Misplaced(column, "gold labels")
        keys = _keys_out_of_order(column, cells, ids, of_the_set) if in_order else None
        if keys:
            return Misplaced(column, keys)
    return None

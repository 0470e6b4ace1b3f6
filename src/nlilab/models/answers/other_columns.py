"""What the other columns of saved predictions tell of their rows. Their values decide, whatever they are called."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from nlilab.data.tables.columns import PANDAS_INDEX
from nlilab.data.tables.splits import same_text
from nlilab.records import Example

TEXTS = ("premise", "hypothesis")
OF_A_RESULT = re.compile(r"model|right|confidence|score|cut|title|caveats|pred.*|p[\s_-].+", re.IGNORECASE)
"""Columns that tell of a model's answer. A set may hold another model's."""
_NUMBER = re.compile(r"-?\d*\.?\d+(e[-+]?\d+)?")
_PROBES = 20
"""How many examples are looked for within a column of longer texts."""
Columns = Mapping[str, list[str]]


def plain_id(text: str) -> str:
    """A column of whole numbers turns to floats in pandas as soon as one is missing."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def cell(row: Example, column: str) -> str:
    return str(row.get("columns", {}).get(column, ""))


def _columns(rows: Sequence[Example]) -> Columns:
    return {column: [cell(row, column) for row in rows] for column in rows[0].get("columns", ())}


def _only_holder(values: Iterable[str], columns: Columns) -> str | None:
    """The column that has all of these values, unless columns that differ from each other do."""
    wanted = set(values)
    holders = {tuple(cells): column for column, cells in columns.items() if wanted <= set(cells)}
    return next(iter(holders.values())) if len(holders) == 1 else None


def _text_holders(columns: Columns, roles: frozenset[str], examples: Sequence[Example]) -> dict[str, str]:
    folded = {column: list(map(same_text, cells)) for column, cells in columns.items()}
    holders = {role: _only_holder((same_text(example[role]) for example in examples), folded) for role in TEXTS}
    # In a set that has every pair both ways round, values can't tell the premises from the hypotheses.
    if holders["premise"] == holders["hypothesis"]:
        return {}
    return {role: column for role, column in holders.items() if column and role not in roles}


def _are_names(values: Sequence[str]) -> bool:
    """Numbers can fit another table's by accident, and names that tell all rows apart can't."""
    return len(set(values)) == len(values) > 1 and not all(map(_NUMBER.fullmatch, values))


def with_keys_named(
    saved: Sequence[Example], roles: frozenset[str], examples: Sequence[Example]
) -> tuple[Sequence[Example], frozenset[str]]:
    """The saved rows and their roles, with each column that holds the set's texts or ids called as the set calls it."""
    if roles.issuperset(TEXTS):
        return saved, roles
    of_the_set, offered = _columns(examples), _columns(saved)
    unexplained = {column: cells for column, cells in offered.items() if column not in of_the_set}
    if not unexplained:
        return saved, roles
    by_role = _text_holders(unexplained, roles, examples)
    ids = [example["id"] for example in examples]
    if "id" not in roles and _are_names(ids) and (holder := _only_holder(ids, unexplained)):
        by_role["id"] = holder
    by_column = {
        column: holder
        for column, values in of_the_set.items()
        if column not in offered and _are_names(values) and (holder := _only_holder(values, unexplained))
    }

    def renamed(row: Example) -> Example:
        columns = row["columns"] | {column: cell(row, holder) for column, holder in by_column.items()}
        return row | {role: cell(row, holder) for role, holder in by_role.items()} | {"columns": columns}

    return list(map(renamed, saved)), roles.union(by_role)


def _are_shuffled_row_numbers(cells: Sequence[str]) -> bool:
    """They may start anywhere, and have gaps where rows without a label were left out."""
    if len(set(cells)) < len(cells) or not all(text.isdecimal() and len(text) < 20 for text in cells):
        return False
    numbers = list(map(int, cells))
    return numbers != sorted(numbers) and max(numbers) - min(numbers) < 2 * len(numbers)


def _are_rearranged_labels(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """In any spelling or numbering: as many of each kind, but in other rows."""
    counts = Counter(cells)
    is_same_tally = sorted(counts.values()) == sorted(Counter(labels).values())
    return is_same_tally and len(set(zip(cells, labels, strict=True))) > len(counts)


def _quote_other_examples(cells: Sequence[str], examples: Sequence[Example]) -> bool:
    """As a column of prompts does, or of both texts joined, if its rows are in another order."""
    if all(map(_NUMBER.fullmatch, cells)):
        return False
    folded = list(map(same_text, cells))
    everything = "\n".join(folded)
    probes = range(0, len(examples), max(1, len(examples) // _PROBES))
    misplaced = 0
    for row in probes:
        texts = [same_text(examples[row][role]) for role in TEXTS]
        # A text that all examples share is in every row, so the other must be too where the column has both.
        is_here = [text in folded[row] for text in texts]
        is_elsewhere = [text in everything for text in texts]
        has_both_elsewhere = not all(is_here) and any(texts[0] in text and texts[1] in text for text in folded)
        misplaced += has_both_elsewhere or (any(is_elsewhere) and not any(is_here))
    return 2 * misplaced > len(probes)


def out_of_line(answers: Sequence[Example], examples: Sequence[Example], in_order: bool) -> tuple[str, str] | None:
    """A column which shows that these predictions are not for these examples, row by row, and what it holds."""
    of_the_set = {f"column {column!r}": values for column, values in _columns(examples).items()}
    ids = [plain_id(example["id"]) for example in examples]
    labels = [example.get("label", "") for example in examples]
    entailed = [str(label == "entailment") for label in labels]
    for column, cells in _columns(answers).items():
        if cells == ids or cells in of_the_set.values() or len(set(cells)) == 1:
            continue
        if _quote_other_examples(cells, examples):
            return column, "texts"
        if OF_A_RESULT.fullmatch(column):
            continue
        if _are_rearranged_labels(cells, labels) or _are_rearranged_labels(cells, entailed):
            return column, "gold labels"
        if not in_order:
            continue
        tally = Counter(cells)
        if tally == Counter(ids):
            return column, "ids"
        if _are_shuffled_row_numbers(cells):
            return column, "row numbers"
        is_default_index = column == PANDAS_INDEX and cells == list(map(str, range(len(cells))))
        for name, values in of_the_set.items():
            if tally == Counter(values) and not is_default_index:
                return column, name
    return None

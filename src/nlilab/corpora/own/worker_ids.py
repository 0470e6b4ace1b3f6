"""Pseudonyms for the people named in a test set's other columns, which its results carry along."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from nlilab.corpora.own.annotations import pseudonyms
from nlilab.records import Example

_WORKERS = re.compile(
    r"(input|answer|mturk|amt|crowd)?(annotator|writer|worker|turker|rater|labell?er|validator)s?\d*(ids?|names?|emails?)?\d*"
    r"|anonid|prolificp?id|completedby"
)
"""A column's name, in lower case and with only its letters and digits."""


def worker_columns(examples: Sequence[Example]) -> list[str]:
    names = dict.fromkeys(name for example in examples for name in example.get("columns", ()))
    return [name for name in names if _WORKERS.fullmatch(re.sub(r"[\W_]", "", name.lower()))]


def _ids(examples: Sequence[Example]) -> Iterator[str]:
    columns = worker_columns(examples)
    for example in examples:
        for column in columns:
            cell = example["columns"].get(column, "")
            yield from filter(None, cell if isinstance(cell, list) else [cell])


def with_pseudonyms(examples: Sequence[Example]) -> list[Example]:
    """Copies of the examples, in which no column holds a worker's own id."""
    aliases = {"": "", **pseudonyms(_ids(examples))}
    columns = worker_columns(examples)
    if not columns:
        return list(examples)

    def hidden(cell: Any) -> Any:
        return [aliases[worker] for worker in cell] if isinstance(cell, list) else aliases[cell]

    copies = []
    for example in examples:
        cells = {name: hidden(cell) if name in columns else cell for name, cell in example["columns"].items()}
        copies.append(example | {"columns": cells})
    return copies


def pseudonym_key(examples: Sequence[Example]) -> pd.DataFrame:
    """Who is behind each pseudonym that `with_pseudonyms` gives."""
    aliases = pseudonyms(_ids(examples))
    return pd.DataFrame({"annotator": aliases.values(), "name": aliases.keys()}, dtype=str)

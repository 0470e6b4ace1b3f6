"""Pseudonyms for the people named in a test set's other columns, which its results carry along."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import TypeVar

import pandas as pd

from nlilab.data.tables.annotations import pseudonyms
from nlilab.examples import Category, EvaluationExample

E = TypeVar("E", bound=EvaluationExample)
_ROLES = "annotator|writer|worker|turker|rater|labell?er|validator|participant|reviewer|contributor|user"
_WORKERS = re.compile(
    rf"(input|answer|mturk|amt|crowd)?({_ROLES})s?\d*(ids?|names?|emails?)?\d*"
    r"|(anon|author|mturk|amt|prolificp?)ids?|(completed|created|updated|written|labell?ed|annotated)by|emails?"
)
"""A column's name, in lower case and with only its letters and digits."""
_NESTED_KEY = re.compile(r"""(["'])([\w .-]+)\1: """)
_LEFT_OUT = "(left out, since it names people)"


def _names_workers(name: str) -> bool:
    last_part = name.rpartition(".")[2]  # as of meta.WorkerId
    return bool(_WORKERS.fullmatch(re.sub(r"[\W_]", "", last_part.lower())))


def worker_columns(examples: Sequence[EvaluationExample]) -> list[str]:
    names = dict.fromkeys(name for example in examples for name in example.get("columns", ()))
    return list(filter(_names_workers, names))


def _without_nested_workers(text: str) -> str:
    """A nested record, such as one of a row's annotations, has become text by now."""
    if text.startswith(("{", "[")) and any(_names_workers(key) for _, key in _NESTED_KEY.findall(text)):
        return _LEFT_OUT
    return text


def _ids(examples: Sequence[EvaluationExample]) -> Iterator[str]:
    columns = worker_columns(examples)
    for example in examples:
        for column in columns:
            cell = example["columns"].get(column, "")
            yield from filter(None, cell if isinstance(cell, list) else [cell])


def with_pseudonyms(examples: Sequence[E]) -> list[E]:
    """Copies of the examples, in which no column holds a worker's own id."""
    aliases = {"": "", **pseudonyms(_ids(examples))}
    of_workers = worker_columns(examples)

    def hidden(column: str, cell: Category) -> Category:
        if column in of_workers:
            return [aliases[worker] for worker in cell] if isinstance(cell, list) else aliases[cell]
        if isinstance(cell, list):
            return list(dict.fromkeys(map(_without_nested_workers, cell)))
        return _without_nested_workers(cell)

    copies = []
    for example in examples:
        anonymous = copy(example)
        anonymous["columns"] = {column: hidden(column, cell) for column, cell in example["columns"].items()}
        copies.append(anonymous)
    return copies


def pseudonym_key(examples: Sequence[EvaluationExample]) -> pd.DataFrame:
    """Who is behind each pseudonym that `with_pseudonyms` gives."""
    aliases = pseudonyms(_ids(examples))
    return pd.DataFrame({"annotator": aliases.values(), "name": aliases.keys()}, dtype=str)

"""The file of encoded items that all the runs of one encoder on one data set share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from nlilab.models.encoding import Encoded, Input

T = TypeVar("T")


def _bounds(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Where each part starts once they are joined, and where the last ends."""
    return np.cumsum([0, *map(len, parts)])


def _split(joined: np.ndarray, bounds: np.ndarray) -> Iterator[np.ndarray]:
    return (joined[start:end] for start, end in pairwise(bounds.tolist()))


def _groups(values: Iterable[T], sizes: np.ndarray) -> Iterator[tuple[T, ...]]:
    """The values in consecutive groups of these sizes."""
    remaining = iter(values)
    return (tuple(islice(remaining, size)) for size in sizes.tolist())


def save_pieces(path: str | Path, sets: Mapping[str, Sequence[Encoded]]) -> None:
    """Each field is saved as one flat array, with the counts that it takes to group it again."""
    items = [item for part in sets.values() for item in part]
    inputs = [row for item in items for row in item.inputs]
    spans = [span for row in inputs for span in row.spans]
    np.savez_compressed(
        path,
        names=list(sets),
        items_a_set=[len(part) for part in sets.values()],
        labels=[item.label for item in items],
        inputs_an_item=[len(item.inputs) for item in items],
        ids=np.concatenate([row.ids for row in inputs]),
        types=np.concatenate([row.types for row in inputs]),
        bounds=_bounds(row.ids for row in inputs),
        cut=[row.cut for row in inputs],
        spans_an_input=[len(row.spans) for row in inputs],
        spans=np.concatenate([np.empty(0, int), *spans]),
        span_bounds=_bounds(spans),
    )


def load_pieces(path: str | Path) -> dict[str, list[Encoded]]:
    with np.load(path) as saved:
        ids = _split(saved["ids"], saved["bounds"])
        types = _split(saved["types"], saved["bounds"])
        spans = _split(saved["spans"], saved["span_bounds"])
        inputs = map(Input, ids, types, _groups(spans, saved["spans_an_input"]), saved["cut"].tolist())
        items = map(Encoded, _groups(inputs, saved["inputs_an_item"]), saved["labels"].tolist())
        sets = zip(saved["names"].tolist(), _groups(items, saved["items_a_set"]), strict=True)
        return {name: list(set_items) for name, set_items in sets}

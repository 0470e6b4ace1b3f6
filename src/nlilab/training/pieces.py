"""The file of encoded items that all the runs of one encoder on one data set share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from nlilab.models.encoding import Encoded, Input


def _bounds(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *map(len, parts)])


def _split(joined: np.ndarray, bounds: np.ndarray) -> Iterator[np.ndarray]:
    return (joined[start:end] for start, end in pairwise(bounds.tolist()))


def save_pieces(path: str | Path, sets: Mapping[str, Sequence[Encoded]]) -> None:
    items = [item for part in sets.values() for item in part]
    inputs = [one for item in items for one in item.inputs]
    spans = [span for one in inputs for span in one.spans]
    np.savez_compressed(
        path,
        names=list(sets),
        items_a_set=[len(part) for part in sets.values()],
        labels=[item.label for item in items],
        inputs_an_item=[len(item.inputs) for item in items],
        ids=np.concatenate([one.ids for one in inputs]),
        types=np.concatenate([one.types for one in inputs]),
        bounds=_bounds(one.ids for one in inputs),
        cut=[one.cut for one in inputs],
        spans_an_input=[len(one.spans) for one in inputs],
        spans=np.concatenate([np.empty(0, int), *spans]),
        span_bounds=_bounds(spans),
    )


def load_pieces(path: str | Path) -> dict[str, list[Encoded]]:
    with np.load(path) as saved:
        ids, types = (_split(saved[name], saved["bounds"]) for name in ("ids", "types"))
        spans = _split(saved["spans"], saved["span_bounds"])
        own_spans = (tuple(islice(spans, count)) for count in saved["spans_an_input"].tolist())
        inputs = map(Input, ids, types, own_spans, saved["cut"].tolist())
        own_inputs = (tuple(islice(inputs, count)) for count in saved["inputs_an_item"].tolist())
        items = map(Encoded, own_inputs, saved["labels"].tolist())
        sizes = zip(saved["names"].tolist(), saved["items_a_set"].tolist(), strict=True)
        return {name: list(islice(items, count)) for name, count in sizes}

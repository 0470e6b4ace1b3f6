"""z-filtering (Wu et al. 2022): take rows in a random order, and turn away those that would add to a shortcut."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import OVERLAP, Features, weighted
from nlilab.auditing.groups import FEWEST_GROUPS, copies, grouped
from nlilab.auditing.linear import out_of_fold
from nlilab.caveats import Kind
from nlilab.data.audited_rows import described
from nlilab.errors import InputError
from nlilab.records import DataRecord, SetKind
from nlilab.stats.association import cells_of

BATCHES = 200
LEAST_Z = 2
"""Wu et al. have no floor, and so turn rows away even when no feature is biased."""
_FEWEST_ROWS = 10
"""A rarer phrase is no feature."""
_FLATTERED = "the rows were chosen to show no shortcut, and a model can still learn a weaker one from them."
_NOISY = "a wrong label goes against the shortcuts, so filtering tends to keep it. Correct the labels first."
_FIFTHS = np.array([0.2, 0.4, 0.6, 0.8])


def _blocks(
    rows: pd.DataFrame, features: Features, kind: SetKind
) -> Iterator[tuple[list[str], sparse.csr_array | np.ndarray]]:
    """Each with the names of its features, and [rows, features]."""
    labels, names = pd.factorize(rows["label"], sort=True)
    if len(np.unique(groups := rows["group"].to_numpy())) < FEWEST_GROUPS:
        raise InputError(
            f"filtering needs {FEWEST_GROUPS} distinct {'texts' if kind == 'text' else 'premises'} or more"
        )
    yield ["its label's share of the set"], np.ones((len(rows), 1))
    texts = {"hypothesis": features.hypotheses, "premise": features.premises}
    for text, holds in ({"text": features.hypotheses} if kind == "text" else texts).items():
        common = np.flatnonzero(holds.sum(axis=0) >= _FEWEST_ROWS)
        yield [f'"{phrase}" in the {text}' for phrase in features.vocabulary[common]], holds[:, common]
        if kind != "text":  # there the model would have the whole input
            guesses = out_of_fold(weighted(holds), labels, groups).argmax(axis=1)
            yield [f"the {text} alone suggests {name}" for name in names], np.eye(len(names), dtype=bool)[guesses]
    for name, values in zip(OVERLAP, features.overlap.T, strict=True):
        above = values[:, None] > np.unique(np.quantile(values, _FIFTHS))
        above = above[:, above.any(axis=0)]
        yield [f"{side} {name}" for side in ("high", "low") for _ in above.T], np.hstack([above, ~above])


def turned_away(holds: sparse.csr_array, labels: np.ndarray, order: np.ndarray, top: int) -> np.ndarray:
    """[rows]: the feature for which each is turned away, or -1. `holds` is [rows, features], of weights.

    Before each batch, a label's biased features are the `top` ones by their z-statistic in the rows kept so far.
    """
    chance = np.bincount(labels) / len(labels)
    counts, causes = np.zeros((holds.shape[1], len(chance))), np.full(len(labels), -1)
    for batch in np.array_split(order, min(BATCHES, len(order))):
        totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        z = (counts - totals * chance) / np.sqrt(totals * chance * (1 - chance))
        for label in np.unique(labels[batch]):
            rows, biased = batch[labels[batch] == label], np.flatnonzero(z[:, label] > LEAST_Z)
            biased = biased[np.argsort(-z[biased, label], kind="stable")[:top]]
            held = np.column_stack([holds[rows][:, biased].toarray() > 0, np.ones(len(rows))])
            causes[rows] = np.append(biased, -1)[held.argmax(axis=1)]
            counts[:, label] += holds[rows[causes[rows] < 0]].sum(axis=0)
    return causes


def _weighted_by_family(holds: sparse.csr_array, rows: pd.DataFrame) -> sparse.csr_array:
    """Versions of one example under one label, such as translations, count as one row toward a feature."""
    has_one_label = rows.groupby("family")["label"].transform("nunique") == 1
    cells = cells_of(holds, np.where(has_one_label, len(rows) + rows["family"], np.arange(len(rows))))
    return sparse.csr_array(
        ((1 / np.bincount(cells))[cells].astype(np.float32), holds.indices, holds.indptr), holds.shape
    )


def _reasons(training: pd.DataFrame, kind: SetKind, top: int, rng: np.random.Generator) -> np.ndarray:
    """[rows]: the feature for which each is turned away, or None. Copies count once, and stay or go together."""
    features = Features.of(training)
    training = training.join(grouped(training, features))
    _, originals, copy_of = np.unique(copies(training), return_index=True, return_inverse=True)
    distinct = training.iloc[originals]
    names, blocks = zip(*_blocks(distinct, features.part(originals), kind), strict=True)
    holds = sparse.hstack([sparse.csr_array(block, dtype=np.float32) for block in blocks], format="csr")
    labels = pd.factorize(distinct["label"], sort=True)[0]
    causes = turned_away(_weighted_by_family(holds, distinct), labels, rng.permutation(len(distinct)), top)
    return np.array([*chain.from_iterable(names), None], object)[causes[copy_of]]


def choose(rows: pd.DataFrame, kind: SetKind, top: int, seed: int) -> tuple[pd.Series, dict[str, pd.Series]]:
    """The reason for each training row that is left out. Also which rows stay, by `filtered` and by `random`.

    The random sample has as many training rows of each label as the filtered set.
    """
    training, rng = rows[described(rows)], np.random.default_rng(seed)
    reasons = pd.Series(_reasons(training.reset_index(drop=True), kind, top, rng), training.index)
    kept = reasons.isna()
    sampled = kept.groupby(training["label"]).transform(lambda some: rng.permutation(some.to_numpy()))
    return reasons[~kept], {
        role: one.reindex(rows.index, fill_value=True) for role, one in [("filtered", kept), ("random", sampled)]
    }


def record_of(whole: DataRecord, source: str, role: str, title: str, rows: int, settings: dict[str, int]) -> DataRecord:
    """Of the filtered set or the random sample, from that of the `whole` set that is called `source`."""
    how = "what z-filtering left" if role == "filtered" else "a random sample, as large as the filtered set,"
    notes = [Kind.FILTERED.says(f"{title} is {how} of the training rows of {whole['title']}.")]
    notes += [Kind.FILTERED.says(_FLATTERED), Kind.FILTERED.says(_NOISY)] * (role == "filtered")
    if whole.get("kind") == "text":
        notes.append(
            Kind.FILTERED.says("with one text a row, filtering also removes words that rightly tell the label.")
        )
    made = {"source": source, "role": role, **settings}
    return whole | {"title": title, "rows": rows, "filtered": made, "caveats": [*whole["caveats"], *notes]}

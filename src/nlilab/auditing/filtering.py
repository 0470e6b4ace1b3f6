"""z-filtering (Wu et al. 2022): take rows in a random order, and turn away those that would add to a shortcut."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import OVERLAP, Features, weighted
from nlilab.auditing.groups import copies, grouped
from nlilab.auditing.linear import out_of_fold
from nlilab.caveats import Kind
from nlilab.data.tables.related_rows import FEWEST_GROUPS
from nlilab.errors import InputError
from nlilab.records import DataRecord, FilterRecord, SetKind
from nlilab.stats.association import cells_of

BATCHES = 200
LEAST_Z = 2
"""Wu et al. have no floor, and so turn rows away even when no feature is biased."""
KEPT = -1
"""In the place of the feature for which a row is turned away."""
_FEWEST_ROWS = 10
"""A rarer phrase is no feature."""
_FIFTHS = np.array([0.2, 0.4, 0.6, 0.8])
_FLATTERED = "the rows were chosen to show no shortcut, and a model can still learn a weaker one from them."
_NOISY = "a wrong label goes against the shortcuts, so filtering tends to keep it. Correct the labels first."
_TELLING_WORDS = "with one text a row, filtering also removes words that rightly tell the label."


@dataclass(frozen=True)
class Choice:
    """Of a set's training rows, by their index."""

    reasons: pd.Series
    """For each row that is turned away, the feature for which it is."""
    is_kept: pd.Series
    is_sampled: pd.Series
    """Whether it is in a random sample that has as many rows of each label as were kept."""


@dataclass(frozen=True)
class _Block:
    """Some of the features that are filtered on."""

    names: list[str]
    holds: sparse.csr_array | np.ndarray
    """[rows, features]"""


def _common_phrases(text: str, holds: sparse.csr_array, vocabulary: np.ndarray) -> _Block:
    common = np.flatnonzero(holds.sum(axis=0) >= _FEWEST_ROWS)
    return _Block([f'"{phrase}" in the {text}' for phrase in vocabulary[common]], holds[:, common])


def _guesses(text: str, holds: sparse.csr_array, rows: pd.DataFrame) -> _Block:
    """The label that a model guesses from this text alone."""
    labels, names = pd.factorize(rows["label"], sort=True)
    guesses = out_of_fold(weighted(holds), labels, rows["group"].to_numpy()).argmax(axis=1)
    return _Block([f"the {text} alone suggests {name}" for name in names], np.eye(len(names), dtype=bool)[guesses])


def _blocks(rows: pd.DataFrame, features: Features, kind: SetKind) -> Iterator[_Block]:
    yield _Block(["its label's share of the set"], np.ones((len(rows), 1)))
    if kind == "text":  # a model that guessed from the text would have the whole input
        yield _common_phrases("text", features.hypotheses, features.vocabulary)
    else:
        for text, holds in [("hypothesis", features.hypotheses), ("premise", features.premises)]:
            yield _common_phrases(text, holds, features.vocabulary)
            yield _guesses(text, holds, rows)
    for name, values in zip(OVERLAP, features.overlap.T, strict=True):
        is_above = values[:, None] > np.unique(np.quantile(values, _FIFTHS))  # [rows, borders]
        is_above = is_above[:, is_above.any(axis=0)]
        yield _Block([f"high {name}"] * len(is_above.T), is_above)
        yield _Block([f"low {name}"] * len(is_above.T), ~is_above)


def turned_away(holds: sparse.csr_array, labels: np.ndarray, order: np.ndarray, top: int) -> np.ndarray:
    """[rows]: the feature for which each is turned away, or KEPT. `holds` is [rows, features], of weights.

    Before each batch, a label's biased features are the `top` ones by their z-statistic in the rows kept so far.
    """
    chance = np.bincount(labels) / len(labels)
    counts = np.zeros((holds.shape[1], len(chance)))  # [features, labels], of the kept rows
    causes = np.full(len(labels), KEPT)
    for batch in np.array_split(order, min(BATCHES, len(order))):
        totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        z = (counts - totals * chance) / np.sqrt(totals * chance * (1 - chance))
        for label in np.unique(labels[batch]):
            rows = batch[labels[batch] == label]
            biased = np.flatnonzero(z[:, label] > LEAST_Z)
            biased = biased[np.argsort(-z[biased, label], kind="stable")[:top]]
            # A row's cause is the first of them that it holds. Every row holds a last one, which stands for none.
            is_held = np.column_stack([holds[rows][:, biased].toarray() > 0, np.ones(len(rows))])
            causes[rows] = np.append(biased, KEPT)[is_held.argmax(axis=1)]
            kept = rows[causes[rows] == KEPT]
            counts[:, label] += holds[kept].sum(axis=0)
    return causes


def _weighted_by_family(holds: sparse.csr_array, rows: pd.DataFrame) -> sparse.csr_array:
    """Versions of one example under one label, such as translations, count as one row toward a feature."""
    has_one_label = rows.groupby("family")["label"].transform("nunique") == 1
    is_version = (has_one_label & rows["family"].duplicated(keep=False)).to_numpy()
    cells = cells_of(holds[is_version], rows["family"].to_numpy()[is_version])
    weights = np.ones(holds.nnz, np.float32)
    weights[is_version.repeat(np.diff(holds.indptr))] = 1 / np.bincount(cells)[cells]
    return sparse.csr_array((weights, holds.indices, holds.indptr), holds.shape)


def _reasons(training: pd.DataFrame, kind: SetKind, top: int, rng: np.random.Generator) -> np.ndarray:
    """[rows]: the feature for which each is turned away, or None. Copies count once, and stay or go together."""
    features = Features.of(training)
    training = training.join(grouped(training, features))
    _, originals, copy_of = np.unique(copies(training), return_index=True, return_inverse=True)
    distinct = training.iloc[originals]
    if distinct["group"].nunique() < FEWEST_GROUPS:
        texts = "texts" if kind == "text" else "premises"
        raise InputError(f"filtering needs {FEWEST_GROUPS} distinct {texts} or more")

    blocks = list(_blocks(distinct, features.part(originals), kind))
    holds = sparse.hstack([sparse.csr_array(block.holds, dtype=np.float32) for block in blocks], format="csr")
    labels = pd.factorize(distinct["label"], sort=True)[0]
    causes = turned_away(_weighted_by_family(holds, distinct), labels, rng.permutation(len(distinct)), top)[copy_of]
    names = np.array([name for block in blocks for name in block.names], object)
    return np.where(causes == KEPT, np.array(None), names[causes])


def choose(training: pd.DataFrame, kind: SetKind, top: int, seed: int) -> Choice:
    """`training` has the `COLUMNS` and `LINKS` of a set's labelled training rows."""
    rng = np.random.default_rng(seed)
    reasons = pd.Series(_reasons(training.reset_index(drop=True), kind, top, rng), training.index)
    is_kept = reasons.isna()
    is_sampled = is_kept.groupby(training["label"]).transform(lambda of_label: rng.permutation(of_label.to_numpy()))
    return Choice(reasons[~is_kept], is_kept, is_sampled)


def record_of(
    whole: DataRecord, source: str, role: str, title: str, rows: int, settings: Mapping[str, int]
) -> DataRecord:
    """The record of the filtered set or of the random sample, from that of the `whole` set that is called `source`."""
    if role == "filtered":
        notes = [f"{title} is what z-filtering left of the training rows of {whole['title']}.", _FLATTERED, _NOISY]
    else:
        notes = [f"{title} is a random sample, as large as the filtered set, of the training rows of {whole['title']}."]
    if whole.get("kind") == "text":
        notes.append(_TELLING_WORDS)
    caveats = [*whole["caveats"], *map(Kind.FILTERED.says, notes)]
    made = FilterRecord(source=source, role=role, top=settings["top"], seed=settings["seed"])
    return whole | {"title": title, "rows": rows, "filtered": made, "caveats": caveats}

"""Whether a word goes with a label more often than chance allows (Gardner et al. 2021)."""

import numpy as np
import pandas as pd
from scipy.stats import binom, norm

ALPHA = 0.01
FEWEST = 20
"""A word is tested if this many hypotheses hold it."""


def z_tests(counts: pd.DataFrame, labels: pd.Series, fewest: int = FEWEST) -> pd.DataFrame:
    """A one-sided test of each word and label, with Bonferroni's correction; the largest z first.

    `counts` is [words, labels], of examples, and `labels` has the number of examples of each. Chance is a label's share
    of all examples, so that an unbalanced set is not full of artifacts.
    """
    counts = counts.reindex(columns=labels.index).fillna(0).astype(int)
    counts = counts[counts.sum(axis=1) >= fewest]
    count, total = counts.to_numpy().ravel(), counts.sum(axis=1).to_numpy().repeat(len(labels))
    chance = np.tile(labels.to_numpy(float) / labels.sum(), len(counts))
    z = (count / total - chance) / np.sqrt(chance * (1 - chance) / total)
    # So far out in the tail, the normal curve flatters a rare word or a rare label.
    p = np.maximum(norm.sf(z), binom.sf(count - 1, total, chance))
    table = pd.DataFrame(
        {"word": counts.index.repeat(len(labels)), "label": np.tile(labels.index, len(counts))}
    ).assign(
        count=count,
        total=total,
        share=count / total,
        chance=chance,
        z=z,
        critical_z=norm.isf(ALPHA / max(len(z), 1)),
        adjusted_p=np.minimum(p * len(z), 1),
        significant=p * len(z) < ALPHA,
    )
    return table.sort_values(["z", "word", "label"], ascending=[False, True, True], ignore_index=True)

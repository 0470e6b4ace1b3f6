"""Made-up sets whose labels have nothing to do with their texts, and whose rows depend on each other in known ways."""

import numpy as np
import pandas as pd

from crowds import LABELS

VOCABULARY = np.array([f"w{number}" for number in range(400)])
ZIPF = 1 / np.arange(5, 405) / (1 / np.arange(5, 405)).sum()


def texts(rng, count, length):
    return [" ".join(words) for words in rng.choice(VOCABULARY, (count, length), p=ZIPF)]


def independent(rng, rows=300, shares=None, length=8):
    table = pd.DataFrame({"premise": texts(rng, rows, 12), "hypothesis": texts(rng, rows, length)})
    return table.assign(label=rng.choice(LABELS, rows, p=shares), id=range(rows))


def repeated(table, times):
    return table.loc[table.index.repeat(times)].reset_index(drop=True)


def small(rng):
    return independent(rng, 30)


def unbalanced(rng):
    return independent(rng, shares=[0.9, 0.08, 0.02])


def copies(rng):
    return repeated(independent(rng, 200), 3).drop(columns="id")


def skewed_copies(rng):
    return repeated(independent(rng, 200), np.minimum(rng.zipf(2, 200), 80)).drop(columns="id")


def near_copies(rng):
    table = repeated(independent(rng, 100, length=20), 5).drop(columns="id")
    return table.assign(
        premise=table["premise"] + " " + texts(rng, 500, 1), hypothesis=table["hypothesis"] + " " + texts(rng, 500, 1)
    )


def single_near_copies(rng):
    table = near_copies(rng)
    return pd.DataFrame({"text": table["hypothesis"], "label": "like " + table["label"]})


def translations(rng):
    """Eight languages, which share the words that stand for names and numbers."""
    table = repeated(independent(rng, 80), 8)
    for column in ("premise", "hypothesis"):
        table[column] = [
            " ".join(word if int(word[1:]) % 2 else f"{word}x{number % 8}" for word in text.split())
            for number, text in enumerate(table[column])
        ]
    return table


def grouped_translations(rng):
    return translations(rng).rename(columns={"id": "group"})


def shared_premises(rng):
    """A premise's hypotheses take words from it, and mostly have one label."""
    table = repeated(independent(rng, 60), rng.integers(2, 16, 60)).drop(columns="id")
    topics = [" ".join(rng.choice(premise.split()[:5], 3, replace=False)) for premise in table["premise"]]
    labels = table["label"].where(rng.random(len(table)) < 0.8, rng.choice(LABELS, len(table)))
    return table.assign(hypothesis=pd.Series(topics) + " " + texts(rng, len(table), 4), label=labels)


def one_of_each_label(rng):
    table = repeated(independent(rng, 150), 3).drop(columns="id")
    return table.assign(hypothesis=texts(rng, 450, 8), label=LABELS * 150)


DESIGNS = [
    *[independent, small, unbalanced, copies, skewed_copies, near_copies, single_near_copies],
    *[translations, grouped_translations, shared_premises, one_of_each_label],
]

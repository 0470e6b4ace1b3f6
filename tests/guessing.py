"""A labelled set, and models that guess its labels with a known skill."""

import random

import numpy as np
import pandas as pd

import tiny
from nlilab.outputs import Scoring

LABELS = ["entailment", "neutral", "contradiction"]


def labelled_set():
    rng = random.Random(0)
    rows = [
        {
            "premise": f"the pilot {' '.join(rng.choices(tiny.WORDS, k=3))} {number // 2}",
            "hypothesis": f"the boat {number}",
            "label": rng.choice(LABELS),
            "kind": rng.choice(["007", "=1+1", "NA", "all", ""]),
            "family": f"f{number // 4}",
            "id": f"x{number}",
        }
        for number in range(240)
    ]
    return pd.DataFrame(rows)


def guesser(table, skill, seed):
    """Its probabilities by hypothesis, and a function that gives them."""
    rng = np.random.default_rng(seed)
    weights = np.exp(rng.normal(size=(len(table), 3)) + skill * (table["label"].to_numpy()[:, None] == LABELS))
    given = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), table["hypothesis"], LABELS)
    return (
        given,
        lambda premise, hypothesis: (
            given.loc[hypothesis].to_dict()
            if hypothesis in given.index
            else {
                "entailment": 0.1 if " not " in premise else 0.8,
                "neutral": 0.1,
                "contradiction": 0.8 if " not " in premise else 0.1,
            }
        ),
    )


def made_up_scorings(dataset, rights, confidences=None, kinds=None):
    """Of models that are right where `rights` [models, examples] says, without the cost of reading any table."""
    size = rights.shape[1]
    gold, columns = np.arange(size) % 3, [{"kind": str(kind)} for kind in ([0] * size if kinds is None else kinds)]
    examples = [
        {"id": str(row), "premise": str(row), "label": LABELS[gold[row]], "classes": 3, "columns": columns[row]}
        for row in range(size)
    ]
    record = {"caveats": [], "test_set": {"title": dataset, "caveats": []}}
    scorings = []
    for number, right in enumerate(rights):
        answers = np.where(right, gold, (gold + 1) % 3)
        table = {"row": np.arange(size), "predicted": np.array(LABELS)[answers], "cut": False}
        if confidences is not None:
            sure = confidences[number]
            table |= {
                f"p_{label}": np.where(answers == place, sure, (1 - sure) / 2) for place, label in enumerate(LABELS)
            }
        scorings.append(Scoring(f"model{number}", dataset, record, pd.DataFrame(table), examples))
    return scorings

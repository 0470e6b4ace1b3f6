"""Made-up sets whose faults are known."""

import numpy as np
import pandas as pd

from nlilab.auditing import given_data
from nlilab.auditing.options import DataSpec
from nlilab.options.problems import validated

LABELS = ["entailment", "neutral", "contradiction"]
WORDS = [
    first + last for first in ("ba", "do", "fi", "gu", "ke", "lo", "mi", "nu", "pa", "ro") for last in "bdfgklmprs"
]


def open_data(data, purpose="audit", **options):
    """As a verb opens it."""
    given = {name: value for name, value in options.items() if value is not None}
    return given_data.open_data(validated(DataSpec, {"data": data, **given}), purpose)


def sentence(rng, length):
    return " ".join(rng.choice(WORDS, length))


def crowd(rows, seed=0, votes=False):
    """Three hypotheses a premise. The careless writer puts "never" in every contradiction, and the others nowhere."""
    rng, made = np.random.default_rng(seed), []
    for number in range(rows // 3):
        premise, worker = sentence(rng, 12), ["w-careful", "w-careless", "w-steady"][number % 3]
        for label in LABELS:
            hypothesis = sentence(rng, 5) + (" never" if (worker, label) == ("w-careless", "contradiction") else " bab")
            row = {"id": f"{seed}-{number}{label[0]}", "premise": premise, "hypothesis": hypothesis, "label": label}
            cast = {
                "votes": [label] * 2 + list(map(str, rng.choice(LABELS, 3, p=0.1 + 0.7 * (np.array(LABELS) == label))))
            }
            made.append(row | {"worker": worker, "note": f'{number}, "as typed"'} | (cast if votes else {}))
    return pd.DataFrame(made)


def reviews(rows, seed=0):
    """Single texts, which two words tell apart."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(["good", "poor"], rows)
    texts = [f"{sentence(rng, 6)} {'really great' if label == 'good' else 'just awful'}" for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})

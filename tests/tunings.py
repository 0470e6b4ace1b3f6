"""Small models and sets for the tests of `train`. A row's label shows in one word, so a random encoder learns it."""

import itertools

import pandas as pd
import torch
import transformers as tf

import tiny
from nlilab.data.releases.demo import scenes

ORDER = ("CONTRADICTION", "Entailment", "neutral")
CUES = {"entailment": "did", "neutral": "probably", "contradiction": "never"}
QUICK = {"learning_rate": 3e-3, "batch_size": 16, "epochs": 3, "precision": "fp32", "seeds": 1, "keep": "none"}


def classifier(folder, family="bert", labels=ORDER, **settings):
    tiny.save(family, folder)
    torch.manual_seed(0)
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: index for index, label in enumerate(labels)}}
    tf.AutoModelForSequenceClassification.from_pretrained(folder, **names, **settings).save_pretrained(folder)
    return folder


def rows(count, start=0, cues=CUES, colour="red"):
    """Each has a premise of its own."""
    scenarios = itertools.product(scenes.PLACES, scenes.THINGS, scenes.PEOPLE)
    made = []
    for number, (place, thing, person) in enumerate(itertools.islice(scenarios, start, start + count), start):
        label = list(cues)[number % len(cues)]
        premise = f"The {person} has the {thing} at the {place}"
        made.append((f"r{number}", premise, f"{cues[label]} {colour} {thing}", label, colour))
    assert len(made) == count
    return pd.DataFrame(made, columns=["id", "premise", "hypothesis", "label", "colour"])


def texts(count, start=0):
    table = rows(count, start, {"Good": "did", "Bad": "never"})
    return pd.DataFrame({"text": table["hypothesis"] + " " + table["premise"], "label": table["label"]})


def weights(folder):
    return tf.AutoModelForSequenceClassification.from_pretrained(folder).state_dict()


def same_weights(first, second):
    ours, theirs = weights(first), weights(second)
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)

"""Records and outputs of runs that were never made, as the paper preset would leave them."""

import numpy as np
import pandas as pd

from nlilab.data.releases.descriptions import LABELS
from nlilab.papers.verdicts import model_measures
from nlilab.wiring.config import load_config
from running import ROOT

PAPER = load_config({"preset": "paper"}, ROOT / "config/presets")


def data(split, caveats=()):
    return {"split": split, "caveats": list(caveats)}


def record(task, dataset, seed=1, encoder="FacebookAI/roberta-large", **settings):
    training = PAPER.data_study.training_by_task[task] if task else PAPER.neuron_study.training
    return {
        "encoder": {"name": encoder, "local": False},
        **({"task": task, "dataset": dataset} if task else {"model": dataset}),
        "seed": seed,
        "settings": training.model_dump() | settings,
        "training_caveats": [],
        "data": {"train": data("train"), "self": data("validation")},
    }


def examples(count):
    return [{"id": str(row), "premise": f"Premise {row}.", "label": LABELS[row % 3]} for row in range(count)]


def predictions(count, accuracy):
    """Of a three-way model that gets the first examples right."""
    rows = np.arange(count)
    chosen = (rows + (rows >= round(count * accuracy / 100))) % 3
    logits = pd.DataFrame(np.eye(3)[chosen], columns=[f"logit_{label}" for label in LABELS])
    return logits.assign(evaluation="self", checkpoint="selected", row=rows, label=np.array(LABELS)[rows % 3])


def nli_measures(runs, count, accuracy):
    found = (
        model_measures.nli_measures(run, predictions(count, accuracy), {"validation": examples(count)}) for run in runs
    )
    return model_measures.over_restarts(item for items in found for item in items)

"""Score a ready checkpoint, and check whether its outputs have the right names. Published checkpoints often don't."""

import logging
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.corpora.caps import Portion
from nlilab.experiments.runs import logits_table
from nlilab.models.loading import Pretrained
from nlilab.records import RunRecord
from nlilab.tasks.nli import TASK
from nlilab.training.encoding import encode
from nlilab.training.heads import StockModel
from nlilab.training.loop import predict

log = logging.getLogger(__name__)

_MARGIN = 0.15
_FEWEST = 50


def as_known_to(labels: Sequence[str], gold: str) -> str | None:
    """A gold label as a model with these labels would name it, if it can."""
    if gold != "entailment" and "not_entailment" in labels:
        return "not_entailment"
    return gold if gold in labels else None


def label_order_caveats(model: str, logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> list[str]:
    """`logits` is [examples, labels]. Too few examples, or examples that lack one of its labels, can't tell."""
    names = [as_known_to(labels, label) for label in gold]
    known = [index for index, name in enumerate(names) if name]
    if len(known) < _FEWEST or not set(labels) <= set(names):
        return []
    chosen, truth = logits[known].argmax(axis=1), np.array(names)[known]
    scores = {order: np.mean(np.array(order)[chosen] == truth) for order in permutations(labels)}
    best, given = max(scores, key=scores.__getitem__), scores[tuple(labels)]
    if scores[best] < given + _MARGIN:
        return []
    wording = (
        f"{model} gets {given:.0%} of its validation examples right, and would get {scores[best]:.0%} if "
        f"its outputs were {', '.join(best)}. If they are, say so in the study's labels key."
    )
    return [Kind.LABEL_ORDER.says(wording)]


def score_checkpoint(
    pretrained: Pretrained, sets: Mapping[str, Portion], about: RunRecord
) -> tuple[RunRecord, pd.DataFrame]:
    """Its record, which `about` starts, and its logits. The order of its labels is checked on the first set."""
    model, limit = StockModel(pretrained), pretrained.tokenizer.model_max_length
    examples = {name: portion.examples for name, portion in sets.items()}
    logits: dict[str, np.ndarray] = {}
    for name, part in examples.items():
        items = encode((item for example in part for item in TASK.items(example)), pretrained, limit, "total")
        logits[name] = predict(model, pretrained, items)
    caveats = []
    for name in list(sets)[:1]:
        gold = [example["label"] for example in examples[name]]
        caveats = label_order_caveats(about["encoder"]["name"], logits[name], model.labels, gold)
    for caveat in caveats:
        log.warning("Warning: %s", caveat)
    record: RunRecord = {
        **about,
        "labels": list(model.labels),
        "settings": {"max_length": limit},
        "data": {name: portion.record for name, portion in sets.items()},
        "training_caveats": caveats,
    }
    return record, logits_table(TASK, model.labels, examples, {"selected": logits, "final": logits})

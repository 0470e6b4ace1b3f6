"""Score a ready checkpoint, and check it on the examples or the pairs that it runs on."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from nlilab.caveats import COLLAPSE_SHARE, Kind
from nlilab.data.caps import Portion
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.examples import both_inputs
from nlilab.models.label_order import check_label_order, order_caveats
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import are_nli
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.models.subjects import Subject
from nlilab.records import Example, RunRecord
from nlilab.run_notes import labels_were_checked
from nlilab.tasks.nli import TASK
from nlilab.training.run_records import logits_table

log = logging.getLogger(__name__)

_MOST_PAIRS = 300


def _logits(subject: Subject, examples: Sequence[Example]) -> np.ndarray:
    return score(subject.scorer, text_pairs(examples)).values


def _checked(
    subject: Subject, run: RunRecord, logits: np.ndarray, examples: Sequence[Example], *more: str
) -> RunRecord:
    """Only an NLI classifier has outputs whose order could be checked."""
    gold = [example["label"] for example in examples]
    caveats: list[str] | None = []
    has_order = are_nli(run["labels"]) and not subject.prompted
    if has_order and "labels_checked" in run:
        caveats = order_caveats(subject.scorer, logits, gold)
    elif has_order:  # a model that version 0.1 took in: its upgrade must not stop, so its results are marked
        caveats = check_label_order(run["encoder"]["name"], logits, run["labels"], gold)
    for caveat in (new := [*(caveats or ()), *more]):
        log.warning("Warning: %s", caveat)
    return {**run, "labels_checked": caveats is not None, "training_caveats": [*run["training_caveats"], *new]}


def subject_of(pretrained: Pretrained, run: RunRecord) -> Subject:
    return Subject(run.get("model") or run["encoder"]["name"], pretrained, run.get("explained"))


def score_checkpoint(
    pretrained: Pretrained, sets: Mapping[str, Portion], about: RunRecord
) -> tuple[RunRecord, pd.DataFrame]:
    """Its record, which `about` starts, and its logits."""
    subject = subject_of(pretrained, about)
    labels, examples = list(subject.scorer.labels), {name: portion.examples for name, portion in sets.items()}
    logits = {name: _logits(subject, part) for name, part in examples.items()}
    record: RunRecord = {
        **about,
        "labels": labels,
        "settings": {"max_length": subject.scorer.limit},
        "data": {name: portion.record for name, portion in sets.items()},
        "training_caveats": [],
        "labels_checked": False,
    }
    if subject.prompted:
        record["prompt"] = subject.scorer.described()["prompt"]
    if "label" in subject.options:
        record["explained"] = {**subject.options, "label": subject.label}
    if examples:
        record = _checked(subject, record, np.concatenate([*logits.values()]), [*chain(*examples.values())])
    return record, logits_table(TASK, labels, examples, {"selected": logits, "final": logits})


def checked_on_pairs(subject: Subject, run: RunRecord, pairs: Sequence[Example]) -> RunRecord:
    """A ready checkpoint that no other examples could check is checked on the pairs that it is about to run on."""
    if are_nli(subject.scorer.labels) and not pairs[0]["hypothesis"]:
        kind = "a language model, which is prompted for NLI" if subject.prompted else "an NLI model"
        raise InputError(f"{subject.name} is {kind}, and these pairs are single texts, with no hypothesis")
    if labels_were_checked(run):
        return run
    originals = sample(pairs, _MOST_PAIRS)
    logits = score(subject.scorer, [texts for pair in originals for texts in both_inputs(pair)]).values
    label, count = Counter(run["labels"][index] for index in logits.argmax(axis=1)).most_common(1)[0]
    wording = f"{run['model']} gives {count:,} of {len(logits):,} original and edited inputs one label, {label}."
    collapsed = [Kind.COLLAPSED.says(wording)] if count >= COLLAPSE_SHARE * len(logits) else []
    return _checked(subject, run, logits[::2], originals, *collapsed)

"""Score a ready checkpoint, and check it on the examples or the pairs that it runs on."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab import old_records
from nlilab.caveats import COLLAPSE_SHARE, Kind
from nlilab.data.caps import Portion, read_numbered, take
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.examples import Example, MinimalPair
from nlilab.models.label_fit import as_known_to
from nlilab.models.label_order import check_label_order, order_caveats
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import ENTAILMENT, are_nli
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.models.subjects import Subject
from nlilab.records import RunRecord
from nlilab.run_notes import labels_were_checked
from nlilab.runtime.resume import Resume
from nlilab.tasks.nli import TASK
from nlilab.training.run_records import logits_table

log = logging.getLogger(__name__)

_MOST_PAIRS_CHECKED = 300


def subject_of(pretrained: Pretrained, run: RunRecord) -> Subject:
    return Subject(run.get("model") or run["encoder"]["name"], pretrained, run.get("explained"))


def validation_sets(pretrained: Pretrained, about: RunRecord, path: Path, cap: int | None) -> dict[str, Portion]:
    """The NLI examples in that file, under "self". A model of another task has none."""
    labels = subject_of(pretrained, about).scorer.labels
    if not are_nli(labels):
        return {}
    # As for the study's own two models, examples that it has no label for are merged or else dropped.
    relabelled = [{**example, "label": as_known_to(labels, example["label"])} for example in read_numbered(path)]
    known = [example for example in relabelled if example["label"]]
    return {"self": take(known, path, cap, "scored")}


def relabelling_caveats(name: str, own_names: Sequence[str], new_names: Sequence[str]) -> list[str]:
    """There is one if the `labels` option has moved the model's own entailment to another output."""
    own_names = [label.strip().lower() for label in own_names]
    if ENTAILMENT not in own_names or new_names[own_names.index(ENTAILMENT)] == ENTAILMENT:
        return []
    wording = f"{name} calls its outputs {', '.join(own_names)}, but labels has them taken as {', '.join(new_names)}."
    return [Kind.LABEL_ORDER.says(wording)]


def _order_caveats(
    subject: Subject, run: RunRecord, logits: np.ndarray, examples: Sequence[Example]
) -> list[str] | None:
    """None if the examples can't tell whether the outputs are rightly named. `logits` is [examples, labels]."""
    if subject.prompted or not are_nli(run["labels"]):  # only an NLI classifier has outputs whose order could be wrong
        return []
    if run.get("named_in_training"):
        return []
    gold = [example["label"] for example in examples]
    if old_records.lacks_its_label_check(run):  # an upgrade must not stop, so its results are only marked
        return check_label_order(run["encoder"]["name"], logits, run["labels"], gold)
    return order_caveats(subject.scorer, logits, gold)


def _with_outcome(run: RunRecord, of_the_order: list[str] | None, others: Sequence[str] = ()) -> RunRecord:
    """The record, with the caveats that a check has given."""
    caveats = [*(of_the_order or ()), *others]
    for caveat in caveats:
        log.warning("Warning: %s", caveat)
    return {**run, "labels_checked": of_the_order is not None, "training_caveats": [*run["training_caveats"], *caveats]}


def score_checkpoint(
    pretrained: Pretrained, sets: Mapping[str, Portion], about: RunRecord, resume: Resume | None = None
) -> tuple[RunRecord, pd.DataFrame]:
    """Returns the record of the scoring, which `about` starts, and the logits."""
    subject = subject_of(pretrained, about)
    labels = list(subject.scorer.labels)
    record: RunRecord = {
        **about,
        "labels": labels,
        "settings": {"max_length": subject.scorer.limit},
        "data": {name: portion.record for name, portion in sets.items()},
        "training_caveats": list(about["encoder"].get("training_caveats", ())),
        "labels_checked": False,
    }
    if subject.prompted:
        record["prompt"] = subject.scorer.described()["prompt"]
    if "label" in subject.options:
        record["explained"] = {**about["explained"], "label": subject.label}

    examples = {name: portion.examples for name, portion in sets.items()}
    logits = {
        name: score(subject.scorer, text_pairs(part), resume and resume.part(name)).values
        for name, part in examples.items()
    }
    if sets:
        all_logits = np.concatenate(list(logits.values()))
        all_examples = list(chain.from_iterable(examples.values()))
        record = _with_outcome(record, _order_caveats(subject, record, all_logits, all_examples))
    return record, logits_table(TASK, labels, examples, {"selected": logits, "final": logits})


def _collapse_caveats(run: RunRecord, logits: np.ndarray) -> list[str]:
    predicted = [run["labels"][index] for index in logits.argmax(axis=-1).ravel()]
    label, count = Counter(predicted).most_common(1)[0]
    if count < COLLAPSE_SHARE * len(predicted):
        return []
    wording = f"{run['model']} gives {count:,} of {len(predicted):,} original and edited inputs one label, {label}."
    return [Kind.COLLAPSED.says(wording)]


def checked_on_pairs(
    subject: Subject,
    run: RunRecord,
    pairs: Sequence[MinimalPair],
    logits_of: Callable[[Sequence[MinimalPair]], np.ndarray],
) -> RunRecord:
    """A ready checkpoint that no other examples could check is checked on the pairs that it is about to run on.

    `logits_of` scores some pairs, and gives [pairs, 2, labels].
    """
    if are_nli(subject.scorer.labels) and not pairs[0]["hypothesis"]:
        kind = "a language model, which is prompted for NLI" if subject.prompted else "an NLI model"
        raise InputError(f"{subject.name} is {kind}, and these pairs are single texts, with no hypothesis")
    if labels_were_checked(run):
        return run
    tried = sample(pairs, _MOST_PAIRS_CHECKED)
    logits = logits_of(tried)
    of_originals = logits[:, 0]
    return _with_outcome(run, _order_caveats(subject, run, of_originals, tried), _collapse_caveats(run, logits))

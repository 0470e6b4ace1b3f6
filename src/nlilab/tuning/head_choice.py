"""Whether a model keeps its head, and what each label of the data asks of that head."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import combinations
from typing import TYPE_CHECKING

from nlilab.data.releases.descriptions import LABELS, NOT_ENTAILMENT
from nlilab.errors import InputError
from nlilab.examples import EvaluationExample
from nlilab.models.output_names import ENTAILMENT, are_nli
from nlilab.records import HeadRecord, SetKind, SetRecord
from nlilab.wording import counted, first_few

if TYPE_CHECKING:
    from nlilab.data.sets.evaluation_sets import EvaluationSet

MOST_LABELS = 1000
_KINDS = {"nli": "is an NLI set", "pair": "has pairs of texts with other labels than NLI's", "text": "has single texts"}
_NAMED = 6
_RARE = 0.05
_ALIKE = 0.85
"""By difflib's measure, as "postive" and "positive" are."""
_MOST_GRADES = 10


def kind_of_set(record: SetRecord) -> SetKind:
    return record.get("kind", "nli")


def plain_label(label: str) -> str:
    """The same for "Positive" and "POSITIVE", and for 2 and transformers' name for that output, LABEL_2."""
    return re.sub(r"^label_(?=\d+$)", "", label.casefold())


def taught_label(example: EvaluationExample) -> str:
    """Where neutral may stand for all that is not entailed, only that much is taught, which is true either way."""
    has_two_classes = example.get("classes") == 2 or "classes_in_doubt" in example
    return NOT_ENTAILMENT if has_two_classes and example["label"] != ENTAILMENT else example["label"]


def outputs_for(label: str, outputs: Sequence[str]) -> list[bool]:
    """Which of a head's outputs are right for an example with this label."""
    if label == NOT_ENTAILMENT and are_nli(outputs):
        return [output != ENTAILMENT for output in outputs]
    return [plain_label(output) == plain_label(label) for output in outputs]


def _some(labels: Collection[str]) -> str:
    return first_few(labels, _NAMED)


def _common_kind(sets: "Sequence[EvaluationSet]") -> SetKind:
    first, *others = (data.record for data in sets)
    for other in others:
        if kind_of_set(other) != kind_of_set(first):
            raise InputError(
                f"{first['title']} {_KINDS[kind_of_set(first)]}, and {other['title']} {_KINDS[kind_of_set(other)]}. "
                "One training takes sets of one task"
            )
    return kind_of_set(first)


def _taught_labels(sets: "Sequence[EvaluationSet]") -> list[str]:
    """Each once, as it is first spelled. Numbers come in their order, so that the label 10 is not the third output."""
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(taught_label(example) for data in sets for example in data.examples):
        spellings.setdefault(plain_label(label), label)
    in_order = sorted(spellings, key=lambda plain: (len(plain) if plain.isdecimal() else 0, plain))
    return [spellings[plain] for plain in in_order]


def _new_outputs(labels: list[str], kind: SetKind) -> list[str]:
    if len(labels) < 2:
        raise InputError(f"every training row has the label {labels[0]}, so a new head would have nothing to learn")
    if len(labels) > MOST_LABELS:
        problem = f"the training rows have {len(labels):,} different labels, and the limit is {MOST_LABELS:,}"
        raise InputError(f"{problem}. Is it the right column?")
    if kind != "nli":
        return labels
    return [ENTAILMENT, NOT_ENTAILMENT] if set(labels) == {ENTAILMENT, NOT_ENTAILMENT} else list(LABELS)


def _lacking(labels: Collection[str], outputs: Sequence[str]) -> list[str]:
    return [label for label in labels if not any(outputs_for(label, outputs))]


def _check_named(model: str, own_outputs: Sequence[str], new_outputs: Sequence[str], kind: SetKind) -> None:
    """A head whose outputs have no names may be for these very labels, in some order."""
    is_unnamed = all(plain_label(output).isdecimal() for output in own_outputs)
    could_fit = len(own_outputs) in (2, 3) if kind == "nli" else len(own_outputs) == len(new_outputs)
    if is_unnamed and could_fit:
        raise InputError(
            f"the outputs of {model} are called {_some(own_outputs)}, and the data has {_some(new_outputs)}. To keep "
            "its head, name its outputs in order, as in {model: ..., labels: [...]}. To replace it, set new_head"
        )


def _doubt_about_new_labels(sets: "Sequence[EvaluationSet]", own_outputs: Sequence[str]) -> str | None:
    """Why these labels may be a slip, which would cost the model its head or give it classes that mean nothing."""
    by_set = [Counter(plain_label(taught_label(example)) for example in data.examples) for data in sets]
    counts = sum(by_set, Counter[str]())
    lacking = _lacking(counts, own_outputs)
    lacking_rows = sum(counts[label] for label in lacking)
    if own_outputs and lacking_rows <= _RARE * counts.total():
        rows = counted(lacking_rows, "training row")
        return f"the model's head would be replaced for the sake of {rows} with the label {_some(lacking)}"
    if kind_of_set(sets[0].record) == "nli":
        return None
    for (first, labels), (second, others) in combinations(zip(sets, by_set, strict=True), 2):
        if min(len(labels), len(others)) > 1 and labels.keys().isdisjoint(others):
            return (
                f"{first.record['title']} has the labels {_some(labels)}, and {second.record['title']} {_some(others)}"
            )
    if len(counts) > _MOST_GRADES and any(re.fullmatch(r"-?\d+\.\d+", label) for label in counts):
        return f"the {len(counts):,} labels, such as {_some(counts)}, look like scores and not like classes"
    for label, count in counts.items():
        far_commoner = [other for other in counts if count <= _RARE * counts[other]]
        for usual in get_close_matches(unicodedata.normalize("NFKC", label), far_commoner, n=1, cutoff=_ALIKE):
            return f"the label {label}, in {counted(count, 'row')}, looks like a slip for {usual}"
    return None


def choose_head(
    model: str, own_outputs: Sequence[str] | None, sets: "Sequence[EvaluationSet]", *, wants_new: bool
) -> HeadRecord:
    """`own_outputs` is None for a bare encoder, and empty for a head that doesn't choose one label among several."""
    kind = _common_kind(sets)
    labels = _taught_labels(sets)
    before = list(own_outputs or ())
    is_for_the_task = bool(before) and are_nli(before) == (kind == "nli")
    if is_for_the_task and not wants_new and not _lacking(labels, before):
        return HeadRecord(kind=kind, labels=before, labels_before=before, is_new=False, why="")

    outputs = _new_outputs(labels, kind)
    doubt = None if wants_new else _doubt_about_new_labels(sets, before if is_for_the_task else ())
    if doubt:
        advice = "Map those to others with the labels option, or to null to drop their rows"
        raise InputError(f"{doubt}. {advice}. To have a new head with a class for each label, set new_head")
    if own_outputs is None:
        why = f"The model {model} is a bare encoder, so it gets a new head for {_some(outputs)}."
    elif wants_new:
        why = f"As asked, the trained head of {model} is replaced by a new one, for {_some(outputs)}."
    elif not before:
        why = f"The head of {model} doesn't choose one label, so it is replaced by a new one, for {_some(outputs)}."
    else:
        _check_named(model, before, outputs, kind)
        why = (
            f"The trained head of {model} is for {_some(before)}, so it is replaced by a new one, for {_some(outputs)}."
        )
    return HeadRecord(kind=kind, labels=outputs, labels_before=before, is_new=True, why=why)


def can_answer(outputs: Sequence[str], test: "EvaluationSet") -> bool:
    """An NLI model with two labels can answer a set with three, which is then scored with two."""
    if kind_of_set(test.record) == "nli":
        return are_nli(outputs)
    return not are_nli(outputs) and not _lacking({example["label"] for example in test.examples}, outputs)


def is_comparable(head: HeadRecord, test: "EvaluationSet") -> bool:
    """Whether the starting model can be scored as the trained one is: not with two classes, where that has three."""
    if not can_answer(head["labels_before"], test):
        return False
    gains_a_class = head["kind"] == "nli" and len(head["labels_before"]) < len(head["labels"])
    return not gains_a_class or all(example["classes"] == 2 for example in test.examples)


def check_test_set(head: HeadRecord, test: "EvaluationSet") -> None:
    title = test.record["title"]
    kind = kind_of_set(test.record)
    if kind != head["kind"]:
        raise InputError(f"test_on: {title} {_KINDS[kind]}, and the training data {_KINDS[head['kind']]}")
    if not can_answer(head["labels"], test):
        lacking = _lacking(sorted({example["label"] for example in test.examples}), head["labels"])
        raise InputError(
            f"test_on: {title} has the labels {_some(lacking)}, and the trained model will have "
            f"{_some(head['labels'])}. Map them to those with the labels option, or to null to drop their rows"
        )

"""Whether a model keeps its head, and what each label of the data asks of that head."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from nlilab.data.releases.descriptions import LABELS, NOT_ENTAILMENT
from nlilab.errors import InputError
from nlilab.examples import EvaluationExample
from nlilab.models.output_names import ENTAILMENT, are_nli
from nlilab.records import HeadRecord, SetKind, SetRecord
from nlilab.wording import listed

if TYPE_CHECKING:
    from nlilab.data.sets.evaluation_sets import EvaluationSet

MOST_LABELS = 1000
_KINDS = {"nli": "is an NLI set", "pair": "has pairs of texts with other labels than NLI's", "text": "has single texts"}
_NAMED = 6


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
    shown = list(labels)[:_NAMED]
    if len(labels) > _NAMED:
        shown.append(f"{len(labels) - _NAMED:,} more")
    return listed(shown)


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
    if own_outputs is None:
        why = f"{model} is a bare encoder, so it gets a new head for {_some(outputs)}."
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


def check_test_set(head: HeadRecord, test: "EvaluationSet") -> None:
    title = test.record["title"]
    kind = kind_of_set(test.record)
    if kind != head["kind"]:
        raise InputError(f"test_on: {title} {_KINDS[kind]}, and the training data {_KINDS[head['kind']]}")
    if not can_answer(head["labels"], test):
        lacking = _lacking(sorted({example["label"] for example in test.examples}), head["labels"])
        raise InputError(
            f"test_on: {title} has the labels {_some(lacking)}, and the trained model will have "
            f"{_some(head['labels'])}. Say what they stand for with the labels option"
        )

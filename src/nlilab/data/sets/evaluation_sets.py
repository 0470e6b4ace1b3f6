"""Test sets, registered or a user's, and the part of one that is scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from nlilab.caveats import Kind
from nlilab.data.releases import intake
from nlilab.data.releases.descriptions import Split
from nlilab.data.samples import shuffled
from nlilab.data.sets import challenge_readers
from nlilab.data.sets.challenges import STAND_INS, Challenge
from nlilab.data.tables.columns import PANDAS_INDEX
from nlilab.data.tables.splits import Opened, unedited
from nlilab.data.tables.worker_ids import with_pseudonyms
from nlilab.errors import InputError
from nlilab.records import Example, SetRecord, both_inputs

_IN_DOUBT = "classes_in_doubt"
"""Marks the examples of a set with only entailment and neutral, which may be its word for all that is not entailed."""


@dataclass(frozen=True)
class EvaluationSet:
    record: SetRecord
    examples: Sequence[Example]
    """Each also has the number of `classes` that it is scored with, its `columns`, and perhaps its `group`."""

    def chosen(self, cap: int | None) -> tuple[list[int], list[str]]:
        """The rows of a fixed sample of whole contrast groups, and its caveats."""
        groups: dict[object, list[int]] = {}
        for row, example in enumerate(self.examples):
            groups.setdefault(example.get("group") or row, []).append(row)
        drawn = shuffled(groups.values())
        fitting = sum(size <= (cap or size) for size in accumulate(map(len, drawn)))
        rows = sorted(row for group in drawn[: max(fitting, 1)] for row in group)
        wording = f"a set of over {cap or 0:,} examples was scored on a fixed sample."
        return rows, [Kind.CAPPED.says(wording)] * (len(rows) < len(self.examples))

    def check_meaning(self, rows: Sequence[int], answers: Iterable[str]) -> None:
        """Ask what its neutral means, if that decides whether one of these answers is right."""
        doubtful = sum(
            answer == "contradiction"
            and self.examples[row].get("label") == "neutral"
            and _IN_DOUBT in self.examples[row]
            for row, answer in zip(rows, answers, strict=False)
        )
        if doubtful:
            raise InputError(
                f"{self.record['title']} has only the labels entailment and neutral, and {doubtful:,} of its neutral "
                "examples got the answer contradiction. If its neutral means all that is not entailed, as in SciTail, "
                "set the option classes to 2. If that answer is wrong, set it to 3"
            )


def read_registered(
    challenge: Challenge, files: dict[str, Path], official: Sequence[Any], destination: Path, synthetic: bool
) -> SetRecord:
    """Write its examples to `destination`. `files` are its own or their stand-ins, and `official` is its own."""
    reader = getattr(challenge_readers, challenge.reader)
    sources = [intake.ReleasedFile(*file, reader, *known) for file, known in zip(files.items(), official, strict=True)]
    read: Any = intake.read_split(Split(challenge.title, {}), sources, destination, synthetic)
    for name in files.keys() & STAND_INS.values():
        wording = f"{name} stands in for {challenge.title}. Its scores can't be compared with published ones."
        read |= {"title": f"{challenge.title} stand-in", "caveats": [Kind.STAND_IN.says(wording)]}
    about = {"credit": challenge.credit, "terms": challenge.terms}
    return read | about | {"by": list(challenge.by), "metrics": list(challenge.metrics)}


def _own(name: str, opened: Opened, examples: list[Example], notes: Sequence[str]) -> EvaluationSet:
    caveats = list(dict.fromkeys([*opened.caveats, *notes]))
    return EvaluationSet(SetRecord(title=name, rows=len(examples), files=opened.files, caveats=caveats), examples)


def _without_row_numbers(examples: Sequence[Example]) -> Sequence[Example]:
    """pandas writes its index as a first column. One of names identifies the examples, but one of numbers may not."""
    cells = [example.get("columns", {}).get(PANDAS_INDEX) for example in examples]
    if None in cells or not all(str(cell).isdecimal() or not cell for cell in cells):
        return examples
    return [
        example | {"columns": {name: cell for name, cell in example["columns"].items() if name != PANDAS_INDEX}}
        for example in examples
    ]


def own_set(name: str, opened: Opened, classes: int | None = None) -> EvaluationSet:
    """Its labels are taken at their word, unless it is declared to have two `classes`."""
    examples = with_pseudonyms(_without_row_numbers(opened.contents.examples))
    labels = {example["label"] for example in examples}
    if classes == 3 and "not_entailment" in labels:
        raise InputError(f"{name} has the label not_entailment, so its classes can't be 3")
    notes = []
    if classes == 2 and labels & {"neutral", "contradiction"}:
        wording = f"{name} is declared to have two classes, so neutral and contradiction count as one."
        notes.append(Kind.TWO_CLASSES.says(wording))
    has_two = classes == 2 or labels == {"entailment", "not_entailment"}
    for number, example in enumerate(examples):
        examples[number] = example | {"classes": 2 if has_two or example["label"] == "not_entailment" else 3}
        if classes is None and labels == {"entailment", "neutral"} and len(examples) > 2:  # two must lack a label
            examples[number][_IN_DOUBT] = True
    return _own(name, opened, examples, notes)


def edit_set(name: str, opened: Opened) -> EvaluationSet:
    """Minimal pairs, each as a group of its original and then its edited example."""
    if "text" in opened.contents.taken["columns"]:
        raise InputError(f"{name} has single texts, and an NLI model needs a premise and a hypothesis")
    examples = [
        {"id": pair["id"], "premise": premise, "hypothesis": hypothesis, "group": str(number)}
        for number, pair in enumerate(opened.contents.examples)
        for premise, hypothesis in both_inputs(pair)
    ]
    return _own(name, opened, examples, unedited(opened.contents, name))

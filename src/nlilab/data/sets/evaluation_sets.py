"""Test sets, registered or a user's, and the part of one that is scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import NOT_ENTAILMENT
from nlilab.data.samples import shuffled
from nlilab.data.tables.column_names import PANDAS_INDEX
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.pair_edits import unedited
from nlilab.data.tables.worker_ids import with_pseudonyms
from nlilab.errors import InputError
from nlilab.examples import EvaluationExample, both_inputs
from nlilab.records import SetRecord
from nlilab.storage import read_examples, read_record, write_examples, write_record


@dataclass(frozen=True)
class EvaluationSet:
    record: SetRecord
    examples: Sequence[EvaluationExample]

    @classmethod
    def load(cls, examples: str | Path, record: str | Path) -> Self:
        return cls(read_record(record), list(read_examples(examples)))

    def save(self, examples: str | Path, record: str | Path) -> None:
        write_examples(examples, self.examples)
        write_record(record, self.record)

    def chosen(self, cap: int | None) -> tuple[list[int], list[str]]:
        """The rows of a fixed sample of whole contrast groups, and its caveats. The sample has at least one group."""
        if not cap or cap >= len(self.examples):
            return list(range(len(self.examples))), []
        groups: dict[str | int, list[int]] = {}
        for row, example in enumerate(self.examples):
            groups.setdefault(example.get("group") or row, []).append(row)
        rows: list[int] = []
        for group in shuffled(groups.values()):
            if rows and len(rows) + len(group) > cap:
                return sorted(rows), [Kind.CAPPED.says(f"a set of over {cap:,} examples was scored on a fixed sample.")]
            rows += group
        return sorted(rows), []

    def check_meaning(self, rows: Sequence[int], answers: Iterable[str]) -> None:
        """Ask what the set's neutral means, if that decides whether one of these answers is right."""
        contradicted = (
            self.examples[row] for row, answer in zip(rows, answers, strict=False) if answer == "contradiction"
        )
        doubtful = sum("classes_in_doubt" in example and example["label"] == "neutral" for example in contradicted)
        if doubtful:
            raise InputError(
                f"{self.record['title']} has only the labels entailment and neutral, and {doubtful:,} of its neutral "
                "examples got the answer contradiction. If its neutral means all that is not entailed, as in SciTail, "
                "set the option classes to 2. If that answer is wrong, set it to 3"
            )


def without_row_numbers(examples: Sequence[EvaluationExample]) -> Sequence[EvaluationExample]:
    """pandas writes its index as a first column. One of names identifies the examples, but one of numbers may not."""
    cells = [example.get("columns", {}).get(PANDAS_INDEX) for example in examples]
    if None in cells or not all(str(cell).isdecimal() or not cell for cell in cells):
        return examples
    copies: list[EvaluationExample] = []
    for example in examples:
        columns = {name: cell for name, cell in example["columns"].items() if name != PANDAS_INDEX}
        copies.append({**example, "columns": columns})
    return copies


def with_classes(
    name: str, examples: Sequence[EvaluationExample], classes: int | None
) -> tuple[list[EvaluationExample], list[str]]:
    """Copies that have the number of classes with which they are scored, and any caveat on that.

    The labels are taken at their word, unless the set is declared to have two `classes`.
    """
    labels = {example["label"] for example in examples}
    if classes == 3 and NOT_ENTAILMENT in labels:
        raise InputError(f"{name} has the label not_entailment, so its classes can't be 3")
    notes = []
    if classes == 2 and labels & {"neutral", "contradiction"}:
        wording = f"{name} is declared to have two classes, so neutral and contradiction count as one."
        notes.append(Kind.TWO_CLASSES.says(wording))
    has_two = classes == 2 or labels == {"entailment", NOT_ENTAILMENT}
    # Such a set's neutral may be its word for all that is not entailed. Two examples must lack a label anyway.
    is_in_doubt = classes is None and labels == {"entailment", "neutral"} and len(examples) > 2
    copies = []
    for example in examples:
        copy = example.copy()
        if "classes" not in copy:
            copy["classes"] = 2 if has_two or example["label"] == NOT_ENTAILMENT else 3
            if is_in_doubt:
                copy["classes_in_doubt"] = True
        copies.append(copy)
    return copies, notes


def _from_table(name: str, opened: Opened, examples: list[EvaluationExample], notes: Sequence[str]) -> EvaluationSet:
    caveats = list(dict.fromkeys([*opened.caveats, *notes]))
    return EvaluationSet(SetRecord(title=name, rows=len(examples), files=opened.files, caveats=caveats), examples)


def own_set(name: str, opened: Opened, classes: int | None = None) -> EvaluationSet:
    """A user's table of labelled examples."""
    anonymous = with_pseudonyms(without_row_numbers(opened.contents.examples))
    examples, notes = with_classes(name, anonymous, classes)
    return _from_table(name, opened, examples, notes)


def edit_set(name: str, opened: Opened) -> EvaluationSet:
    """Minimal pairs, each as a group of its original and then its edited example."""
    if "text" in opened.contents.taken["columns"]:
        raise InputError(f"{name} has single texts, and an NLI model needs a premise and a hypothesis")
    examples = []
    for number, pair in enumerate(opened.contents.pairs):
        for premise, hypothesis in both_inputs(pair):
            side = {"id": pair["id"], "premise": premise, "hypothesis": hypothesis, "group": str(number)}
            examples.append(cast("EvaluationExample", side))  # it has no label
    return _from_table(name, opened, examples, unedited(opened.contents, name))

"""The examples that a run uses, under a cap that is reported with its results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from nlilab.caveats import Kind
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.examples import TaskExample
from nlilab.records import DataRecord
from nlilab.storage import read_examples, record_beside

E = TypeVar("E", bound=TaskExample)


@dataclass(frozen=True)
class Portion(Generic[E]):
    examples: list[E]
    """Each with its `row` in the whole file, counted from 0. Ids are not unique in every release."""
    record: DataRecord


def read_numbered(path: str | Path) -> list[Any]:
    """The examples of any task, each with its `row`."""
    return [{**example, "row": row} for row, example in enumerate(read_examples(path))]


def take(examples: list[E], source: str | Path, cap: int | None, use: str) -> Portion[E]:
    """At most `cap` of the examples read from `source`. `use` is "trained" or "scored"."""
    record = record_beside(source)
    if not examples:
        raise InputError(f"{source} has no examples that the model can be {use} on")
    chosen = sample(examples, cap)
    caveats = list(record["caveats"])
    if len(chosen) < len(examples):
        caveats.append(Kind.CAPPED.says(f"{use} on {len(chosen):,} of {len(examples):,} {record['title']} examples."))
    used: DataRecord = {"split": Path(source).stem, "rows": len(chosen), "caveats": caveats, "files": record["files"]}
    if "labels" in record:
        used["labels"] = record["labels"]
    if "filtered" in record:
        used["filtered"] = record["filtered"]
    return Portion(chosen, used)

"""Try what an earlier release stored against the present code, and leave it as it is.

Simply running its job again could stop an upgrade, if the input is now refused, or start days of training.
"""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import TypedDict

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.examples import Example
from nlilab.records import FileRecord

RECHECK = ".recheck.json"
"""Ends the name of the file that holds an `Outcome`."""
TRAINED_STAGES = ("nli", "hypothesis_only", "transfer", "maps")
"""The folders of a results folder that hold trainings, each by encoder."""
Outputs = Mapping[str, str | list[str]]
"""A job's files by role, within the results folder."""
log = logging.getLogger(__name__)


class Outcome(TypedDict):
    refused: bool
    remake: bool
    """Whether the job that read the file is to run again."""
    caveat: str | None
    """For all that rests on the stored result, if that stays although it may be wrong."""
    files: dict[str, FileRecord]
    """The user's files that were read, as the stored records describe them."""
    folders: list[str]
    """Or else where the stored results lie, within the results folder."""
    to_force: str | None
    """An output of the job that read the files, by which a user can make it run."""


def read_outcomes(files: Iterable[str | Path]) -> list[Outcome]:
    """Of the checks that have been made."""
    return [json.loads(path.read_bytes()) for path in map(Path, files) if path.is_file()]


def write_outcome(path: str | Path, outcome: Outcome) -> None:
    Path(path).write_text(json.dumps(outcome, indent=1) + "\n", encoding="utf-8")


def outlasts_a_new_reading(job: str, rechecks: Iterable[str], changed_input: Path, results: Path) -> bool:
    """Saved predictions that are refused today stay, marked, though the upgrade has read their test set again."""
    if not (job.startswith("evaluations/") and changed_input.is_relative_to(results / "data/test")):
        return False
    return any(outcome["refused"] for outcome in read_outcomes(rechecks))


def _is_refused(attempt: Callable[[], object], subject: str) -> bool:
    try:
        attempt()
    except InputError as error:
        # The error can quote paths and rows, so it stays out of the caveat, which goes into the report.
        log.warning("Warning: the stored results of %s are kept, and marked as possibly wrong: %s", subject, error)
        return True
    return False


def _listed(outputs: Outputs) -> list[str]:
    listed: list[str] = []
    for names in outputs.values():
        listed += [names] if isinstance(names, str) else names
    return listed


def redirected(outputs: Outputs, folder: Path) -> SimpleNamespace:
    """The same roles, for files in this folder."""
    for name in _listed(outputs):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    files = SimpleNamespace()
    for role, names in outputs.items():
        if isinstance(names, str):
            setattr(files, role, str(folder / names))
        else:
            setattr(files, role, [str(folder / name) for name in names])
    return files


def _examples(path: Path) -> list[Example]:
    with path.open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def count_misread(stored: Path, present: Path) -> int:
    """How many examples one file has and the other lacks.

    Fields that were added since decide nothing. Nor do ids and a row's other columns, which no model sees.
    """
    stored_examples = _examples(stored)
    fields = sorted(set(chain.from_iterable(stored_examples)) - {"id", "columns"})

    def counted(examples: list[Example]) -> Counter[str]:
        return Counter(json.dumps(list(map(example.get, fields))) for example in examples)

    before = counted(stored_examples)
    after = counted(_examples(present))
    return max((before - after).total(), (after - before).total())


def _files_read(results: Path, outputs: Outputs) -> dict[str, FileRecord]:
    files: dict[str, FileRecord] = {}
    for name in _listed(outputs):
        if name.endswith(".json"):
            record = json.loads((results / name).read_bytes())
            files |= record.get("saved", record)["files"]
    return files


def recheck_reading(read_into: Callable[[Path], None], results: Path, outputs: Outputs, *, may_remake: bool) -> Outcome:
    """`read_into` does the job's work, with the folder that it is given in place of the results folder."""
    files = _files_read(results, outputs)
    names = " and ".join(PurePath(name).name for name in files)
    outcome = Outcome(refused=False, remake=False, caveat=None, files=files, folders=[], to_force=_listed(outputs)[0])
    with TemporaryDirectory() as scratch:
        if _is_refused(lambda: read_into(Path(scratch)), names):
            wording = f"this rests on an earlier version's reading of {names}, which nlilab now refuses."
            return outcome | {"refused": True, "caveat": Kind.MAY_BE_WRONG.says(wording)}
        if may_remake:  # what was made from it stays, if it comes out the same
            return outcome | {"remake": True}
        examples = [name for name in _listed(outputs) if name.endswith(".jsonl")]
        misread = sum(count_misread(results / name, Path(scratch, name)) for name in examples)
    if not misread:
        return outcome
    wording = (
        f"this rests on an earlier version's reading of {names}, and nlilab now reads {misread:,} of the examples "
        "differently. Making it again would take a training."
    )
    return outcome | {"caveat": Kind.MAY_BE_WRONG.says(wording)}


def recheck_patching(check: Callable[[], object], folder: str, subject: str) -> Outcome:
    """`check` is what a new run would start with. The numbers of a model that passes it would come out the same."""
    outcome = Outcome(refused=False, remake=False, caveat=None, files={}, folders=[folder], to_force=None)
    if not _is_refused(check, folder):
        return outcome
    wording = f"an earlier version of nlilab patched {subject}, and the present checks refuse that."
    return outcome | {"refused": True, "caveat": Kind.MAY_BE_WRONG.says(wording)}


def recheck_padding(encoder: str, *, reads_padding: bool) -> Outcome:
    """For the trainings of one encoder, by the name of its folders."""
    folders = [f"{stage}/{encoder}" for stage in TRAINED_STAGES]
    outcome = Outcome(refused=False, remake=False, caveat=None, files={}, folders=folders, to_force=None)
    if not reads_padding:
        return outcome
    wording = (
        "this encoder reads its padding, and an earlier version of nlilab scored it in padded batches. "
        "Making it again would take a training."
    )
    return outcome | {"caveat": Kind.MAY_BE_WRONG.says(wording)}

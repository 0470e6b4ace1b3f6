"""Put a caveat on each stored result that may be wrong and can't be made again, as its record is read for a table.

The stored record stays as it is, since all that was made from it would otherwise be out of date.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.reruns.job_requests import Json
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.faults import MENDED, is_from_before_the_checks
from nlilab.reruns.migrations.rechecks import Outcome
from nlilab.reruns.receipts import read_receipt
from nlilab.reruns.releases import CHANGES


def _add(part: dict[str, Json], key: str, marks: Iterable[str]) -> None:
    if key in part:
        part[key] = list(dict.fromkeys([*part[key], *marks]))


def unmended(ledger: Ledger) -> dict[Path, str]:
    """The outputs of the jobs that a release has mended, and that have not run again, each with its caveat."""
    caveats: dict[Path, str] = {}
    patterns = {change.jobs for change in (*MENDED, *CHANGES)}
    for path in ledger.folder.rglob("*.json"):
        job = path.relative_to(ledger.folder).as_posix().removesuffix(".json")
        if not any(fnmatchcase(job, pattern) for pattern in patterns):
            continue
        # A job that starts meanwhile withdraws its receipt, and a damaged one is reported when it is needed.
        with suppress(FileNotFoundError, InputError):
            receipt = read_receipt(path)
            if faults := ledger.faults(job, receipt):
                caveat = Kind.MAY_BE_WRONG.says(
                    f"an earlier version of nlilab computed this, and {' and '.join(faults)}. "
                    "It can't be made again without the model's weights, which are gone."
                )
                caveats |= {ledger.results / name: caveat for name in receipt["outputs"]}
    return caveats


class Marks:
    def __init__(self, ledger: Ledger, outcomes: Sequence[Outcome]) -> None:
        """`outcomes` are those of the checks of an earlier release's results."""
        self._ledger = ledger
        self._outcomes = outcomes

    @cached_property
    def _unmended(self) -> dict[Path, str]:
        return unmended(self._ledger)

    def put_on(self, record: dict[str, Json], path: Path) -> None:
        """`path` is the file that the record was read from."""
        if any(outcome["caveat"] for outcome in self._outcomes):
            self._mark_misread(record)
        marks = self._marks_of_the_job(record, path)
        # Of a run on pairs, the model itself is not in doubt.
        part = record.get("pairs", record)
        _add(part, "caveats", marks)
        _add(part, "training_caveats", marks)

    def _marks_of_the_job(self, record: dict[str, Json], path: Path) -> list[str]:
        marks = []
        for outcome in self._outcomes:
            is_there = any(path.is_relative_to(self._ledger.results / folder) for folder in outcome["folders"])
            # A folder can hold later results beside those that failed the check.
            if outcome["caveat"] and is_there and is_from_before_the_checks(record):
                marks.append(outcome["caveat"])
        if path in self._unmended:
            marks.append(self._unmended[path])
        return marks

    def _marks_of_files(self, files: dict[str, Json]) -> list[str]:
        marks = []
        for outcome in self._outcomes:
            if outcome["caveat"] and any(files.get(name) == file for name, file in outcome["files"].items()):
                marks.append(outcome["caveat"])
        return marks

    def _mark_misread(self, part: Json) -> list[str]:
        """Mark each part of a record that rests on a file that failed its check. Returns the marks of the whole."""
        marks: list[str] = []
        if isinstance(part, list):
            for inner in part:
                marks += self._mark_misread(inner)
        elif isinstance(part, dict):
            marks += self._mark_misread(list(part.values()))
            if isinstance(part.get("files"), dict):
                marks += self._marks_of_files(part["files"])
            _add(part, "caveats", marks)
            # A ready checkpoint was only scored on the set, and that part of its record says so.
            if part.get("seed") is not None:
                _add(part, "training_caveats", marks)
        return marks

"""Put a caveat on each stored result that may be wrong and can't be made again, as its record is read for a table.

The stored record stays as it is, since all that was made from it would otherwise be out of date.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.reruns.receipts import Ledger, read_receipt
from nlilab.reruns.rechecks import Outcome
from nlilab.reruns.releases import CHANGES

_VERSIONS_WITHOUT_THE_CHECKS = (None, "0.2.0")
"""A folder can hold later results beside theirs. The first version didn't record its number."""


def _add(part: dict[str, Any], key: str, marks: Iterable[str]) -> None:
    if key in part:
        part[key] = list(dict.fromkeys([*part[key], *marks]))


def unmended(ledger: Ledger) -> dict[Path, str]:
    """The outputs of the jobs that a release has mended, and that have not run again, each with its caveat."""
    caveats: dict[Path, str] = {}
    patterns = {change.jobs for change in CHANGES}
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
    """`outcomes` are those of the checks of an earlier release's results."""

    def __init__(self, ledger: Ledger, outcomes: Sequence[Outcome]) -> None:
        self._ledger = ledger
        self._failed = [(outcome, outcome["caveat"]) for outcome in outcomes if outcome["caveat"]]

    @cached_property
    def _unmended(self) -> dict[Path, str]:
        return unmended(self._ledger)

    def put_on(self, record: dict[str, Any], path: Path) -> None:
        """`path` is the file that the record was read from."""
        if self._failed:
            self._mark_misread(record)
        on_job = []
        for outcome, caveat in self._failed:
            is_there = any(path.is_relative_to(self._ledger.results / folder) for folder in outcome["folders"])
            if is_there and record["versions"].get("nlilab") in _VERSIONS_WITHOUT_THE_CHECKS:
                on_job.append(caveat)
        if path in self._unmended:
            on_job.append(self._unmended[path])
        # Of a run on pairs, the model itself is not in doubt.
        part = record.get("pairs", record)
        _add(part, "caveats", on_job)
        _add(part, "training_caveats", on_job)

    def _mark_misread(self, part: Any) -> list[str]:
        """Mark each part of a record that rests on a file that failed its check. Returns the marks of the whole."""
        if isinstance(part, list):
            return [mark for inner in part for mark in self._mark_misread(inner)]
        if not isinstance(part, dict):
            return []
        marks = [mark for inner in part.values() for mark in self._mark_misread(inner)]
        if isinstance(files := part.get("files"), dict):
            for outcome, caveat in self._failed:
                if any(files.get(name) == file for name, file in outcome["files"].items()):
                    marks.append(caveat)
        _add(part, "caveats", marks)
        # A ready checkpoint was only scored on the set, and that part of its record says so.
        if part.get("seed") is not None:
            _add(part, "training_caveats", marks)
        return marks

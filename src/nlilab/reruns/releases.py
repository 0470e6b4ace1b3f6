"""What tells an upgrade from a user's own edit, for the jobs whose results must outlast an upgrade.

Code that is as it was released is judged by the job's method number, whatever its text. Only a file that differs from
`released.json` is judged by its digest. `make release` writes that file, once the stored numbers have come out again.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.reruns.summaries import Summary

RELEASED = Path(__file__).with_name("released.json")
Stored = Mapping[str, Any]
"""A job's receipt or its record, as an earlier release wrote it."""


class Change(NamedTuple):
    step: str
    """The name of its function, such as train_task."""
    why: str
    """For the user whose job is about to run again."""
    jobs: str = "*"
    """Which of that step's jobs, by their receipts' names: transfer/*/wic."""
    affects: Callable[[Stored, Stored], bool] = lambda receipt, record: True
    """Which of those jobs, from a stored one's receipt and its record. The others would come out the same."""


CHANGES: list[Change] = []
"""Every change to a job's numbers since release 0.3, oldest first. Entries are only ever added."""


def changes_to(step: str, job: str, among: Iterable[Change] = CHANGES) -> list[Change]:
    return [change for change in among if change.step == step and fnmatchcase(job, change.jobs)]


def method_number(step: str, job: str) -> int:
    return 1 + len(changes_to(step, job))


class ReleasedFile(Summary):
    checksum: str
    """Of its name and bytes. While that holds, the summary stands for the file, which then needn't be parsed."""


@cache
def released_files() -> dict[str, ReleasedFile]:
    return json.loads(RELEASED.read_bytes())


@cache
def released() -> dict[str, str]:
    """The digest of each file, as it was released."""
    return {name: file["digest"] for name, file in released_files().items()}


@cache
def release() -> str:
    """Tells this release from any other."""
    return hashlib.sha256(json.dumps(released()).encode()).hexdigest()[:16]

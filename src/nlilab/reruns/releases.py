"""What tells an upgrade from a user's own edit, for the jobs whose results must outlast an upgrade.

Those are all but the ones that make and draw tables. Code that is as it was released is judged by the job's method
number, whatever its text. Only a file that differs from `released.json` is judged by its digest.

`python -m nlilab.reruns.releases` rewrites that file, which makes the present code count as released.
"""

import json
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nlilab.reruns.code import LOADED_BY_NAME, Code


class Change(NamedTuple):
    step: str
    """The function in workflow/scripts, such as train_task."""
    why: str
    """For the user whose job is about to run again."""
    jobs: str = "*"
    """Which of that step's jobs, by their receipts' names: transfer/*/wic."""


CHANGES: list[Change] = []
"""Every release that changed a job's numbers, oldest first. Entries are only ever added."""

_CHEAP = ("analyse.py", "render.py", "estimate.py", "audit.py")
"""Scripts whose jobs simply run again after any edit to their code, released or not."""
_RELEASED = Path(__file__).with_name("released.json")


def changes_to(step: str, job: str) -> list[Change]:
    """A job's method number is one more than the number of these."""
    return [change for change in CHANGES if change.step == step and fnmatchcase(job, change.jobs)]


def is_numbered(code: Code, step: str) -> bool:
    return code.scripts.get(step, _CHEAP[0]) not in _CHEAP


@cache
def released() -> dict[str, str]:
    return json.loads(_RELEASED.read_bytes())


def present(code: Code) -> dict[str, str | None]:
    """The digest of every file that a numbered job can run."""
    by_name = [name for name in code.paths if name.startswith(LOADED_BY_NAME)]
    names = {name for step in code.scripts if is_numbered(code, step) for name in code.behind(step, by_name)}
    return {name: code.digest(name) for name in sorted(names)}


if __name__ == "__main__":
    _RELEASED.write_text(json.dumps(present(Code()), indent=0) + "\n", encoding="utf-8")

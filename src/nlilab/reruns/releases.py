"""What tells an upgrade from a user's own edit, for the jobs whose results must outlast an upgrade.

Those are all but the ones that make and draw tables. Code that is as it was released is judged by the job's method
number, whatever its text. Only a file that differs from `released.json` is judged by its digest.

`python -m nlilab.reruns.releases` rewrites that file, which makes the present code count as released.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.reruns.code import LOADED_BY_NAME, Code

Stored = Mapping[str, Any]
"""A job's receipt or its record, as an earlier release wrote it."""


class Change(NamedTuple):
    step: str
    """The function in workflow/scripts, such as train_task."""
    why: str
    """For the user whose job is about to run again."""
    jobs: str = "*"
    """Which of that step's jobs, by their receipts' names: transfer/*/wic."""
    affects: Callable[[Stored, Stored], bool] = lambda receipt, record: True
    """Which of those jobs, from a stored one's receipt and its record. The others would come out the same."""


def _may_have_used_tf32(receipt: Stored, record: Stored) -> bool:
    return record["device"] == "cuda" and "precision" not in record


def _had_one_span_as_the_edit(receipt: Stored, record: Stored) -> bool:
    """The present alignment came with this module. The path is that in old receipts, so it never changes."""
    return "nlilab/models/subjects.py" not in receipt["code"]


def _was_prompted(receipt: Stored, record: Stored) -> bool:
    return "prompt" in record


_TF32 = "the GPU may have rounded products to TF32"
_ALIGNMENT = "words that a pair's two inputs share between two edits were counted as edited"
_REUSED_STATES = "a language model's reused states were checked only on short inputs"

CHANGES: list[Change] = [
    Change("trace_pairs", _TF32, "traces/*", _may_have_used_tf32),
    Change("sweep_pairs", _TF32, "sweeps/*", _may_have_used_tf32),
    # TF32 was switched off before the alignment was mended, so these cover it too.
    Change("screen_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_tokens", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("probe_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("evaluate_model", _REUSED_STATES, "evaluations/*", _was_prompted),
    Change("score_audited", _REUSED_STATES, "audit/scores/*", _was_prompted),
]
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


def release() -> str:
    """Tells this release from any other."""
    return hashlib.sha256(json.dumps(released()).encode()).hexdigest()[:16]


def present(code: Code) -> dict[str, str | None]:
    """The digest of every file that a numbered job can run."""
    by_name = [name for name in code.paths if name.startswith(LOADED_BY_NAME)]
    names = {name for step in code.scripts if is_numbered(code, step) for name in code.behind(step, by_name)}
    return {name: code.digest(name) for name in sorted(names)}


if __name__ == "__main__":
    _RELEASED.write_text(json.dumps(present(Code()), indent=0) + "\n", encoding="utf-8")

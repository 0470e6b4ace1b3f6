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

from nlilab.caveats import Kind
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


def _had_unsafe_shortcuts(receipt: Stored, record: Stored) -> bool:
    """A language model's states were reused, or padding passed the wide tolerance for half precision."""
    return "prompt" in record or record["precision"] != "fp32"


def _may_have_a_default_prompt(receipt: Stored, record: Stored) -> bool:
    """The file that tells was never fetched for a model from the hub."""
    encoder = record["encoder"]
    may_have = not encoder["local"] or "config_sentence_transformers.json" in encoder["checksums"]
    # One whose outputs are in the wrong order is refused today, and its stored results already say what is wrong.
    return may_have and record["kind"] == "classifier" and not Kind.LABEL_ORDER.among(record["caveats"])


_TF32 = "the GPU may have rounded products to TF32"
_ALIGNMENT = "words that a pair's two inputs share between two edits were counted as edited"
_SHORTCUTS = "padding and reused states were checked only roughly, on short inputs"
_DEFAULT_PROMPT = "a CrossEncoder's default prompt was left out"

CHANGES: list[Change] = [
    Change("trace_pairs", _TF32, "traces/*", _may_have_used_tf32),
    Change("sweep_pairs", _TF32, "sweeps/*", _may_have_used_tf32),
    # TF32 was switched off before the alignment was mended, so these cover it too.
    Change("screen_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_tokens", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("probe_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("evaluate_model", _SHORTCUTS, "evaluations/*", _had_unsafe_shortcuts),
    Change("evaluate_trained", _SHORTCUTS, "evaluations/*", _had_unsafe_shortcuts),
    Change("score_audited", _SHORTCUTS, "audit/scores/*", _had_unsafe_shortcuts),
    Change("evaluate_model", _DEFAULT_PROMPT, "evaluations/*", _may_have_a_default_prompt),
    Change("score_audited", _DEFAULT_PROMPT, "audit/scores/*", _may_have_a_default_prompt),
    Change("evaluate_function", "a function's arguments or answers could be taken in the wrong order", "evaluations/*"),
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

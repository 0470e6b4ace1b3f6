"""What release 0.3 mended in the results of 0.1 and 0.2. Steps and files have the names that they had then."""

from nlilab.caveats import Kind
from nlilab.reruns.releases import Change, Stored, changes_to


def _may_have_used_tf32(receipt: Stored, record: Stored) -> bool:
    return record["device"] == "cuda" and "precision" not in record


def _had_one_span_as_the_edit(receipt: Stored, record: Stored) -> bool:
    """The present alignment came with this module."""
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

MENDED = [
    # In results of 0.1.
    Change("trace_pairs", _TF32, "traces/*", _may_have_used_tf32),
    Change("sweep_pairs", _TF32, "sweeps/*", _may_have_used_tf32),
    # TF32 was switched off before the alignment was mended, so these cover it too.
    Change("screen_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_tokens", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("patch_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    Change("probe_neurons", _ALIGNMENT, "whole_model/*", _had_one_span_as_the_edit),
    # In results of 0.2.
    Change("evaluate_model", _SHORTCUTS, "evaluations/*", _had_unsafe_shortcuts),
    Change("evaluate_trained", _SHORTCUTS, "evaluations/*", _had_unsafe_shortcuts),
    Change("score_audited", _SHORTCUTS, "audit/scores/*", _had_unsafe_shortcuts),
    Change("evaluate_model", _DEFAULT_PROMPT, "evaluations/*", _may_have_a_default_prompt),
    Change("score_audited", _DEFAULT_PROMPT, "audit/scores/*", _may_have_a_default_prompt),
    Change("evaluate_function", "a function's arguments or answers could be taken in the wrong order", "evaluations/*"),
]
"""The method numbers of format 2 count these, so the list never changes."""


def mended_since(receipt: Stored, job: str) -> list[Change]:
    if "former" not in receipt:
        return []
    former = receipt["former"]
    return changes_to(former["step"], job, MENDED)[former["method"] - 1 :]


def is_from_before_the_checks(record: Stored) -> bool:
    """Whether 0.1 or 0.2 wrote it, which lacked today's checks of a model. The first didn't record its number."""
    return record["versions"].get("nlilab") in (None, "0.2.0")

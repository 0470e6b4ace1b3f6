"""Bowman et al.'s five ways to ask for hypotheses: what an annotator sees, and what they are asked."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Protocol:
    request: str
    boxes: dict[str, str]
    """From a label to the heading of its box."""
    unit: Literal["sentence", "paragraph"] = "sentence"
    seed: Literal["premise", "similar"] | None = None
    """What the boxes hold at the start."""
    contrasts: bool = False
    """Whether a similar sentence is shown as a second premise."""

    @property
    def needs_a_match(self) -> bool:
        return self.contrasts or self.seed == "similar"

    @property
    def shown(self) -> dict[str, str]:
        """From a field of a prompt to its heading."""
        return {"premise": "Main text", "contrast": "Other text"} if self.contrasts else {"premise": "Text"}


_BASE = Protocol(
    "Write three sentences about what the text describes.",
    {"entailment": "Certainly true", "neutral": "May be true or false", "contradiction": "Certainly false"},
)
_EDIT = "Edit each box until it fits its heading."
PROTOCOLS = {
    "base": _BASE,
    "paragraph": replace(_BASE, unit="paragraph"),
    "edit_premise": replace(_BASE, request=_EDIT, seed="premise"),
    "edit_other": replace(_BASE, request=_EDIT, seed="similar"),
    "contrast": Protocol(
        "Write two sentences that tell the texts apart.",
        {"entailment": "True of the main text only", "contradiction": "False of the main text only"},
        contrasts=True,
    ),
}

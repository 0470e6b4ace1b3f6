"""The texts that pass between the steps of a collection. Each is a plain dict, and is stored as a line of JSON."""

from typing import NotRequired, TypedDict


class Paragraph(TypedDict):
    text: str
    source: str
    """The file that it is from, and any row."""


class Premise(Paragraph):
    """A sentence or a paragraph that can be shown to annotators. Only a sentence has the last three fields."""

    unit: str
    """`sentence` or `paragraph`."""
    id: str
    subjects: NotRequired[list[str]]
    tokens: NotRequired[list[str]]
    entities: NotRequired[list[str]]


class WritingPrompt(TypedDict, total=False):
    """What one annotator is shown, and where it came from."""

    protocol: str
    batch: str
    """`pilot` or `main`."""
    prompt_id: str
    premise: str
    seed: str
    """What the boxes hold at the start, in a protocol that has them edited."""
    contrast: str
    """The second premise, in the protocol that has one."""
    source: str
    match_source: str
    """The source of the similar sentence, if one is used."""

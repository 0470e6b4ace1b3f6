"""The kinds of example that pass between nlilab's steps. Each is a plain dict, and is stored as a line of JSON.

An example of a SuperGLUE task has the fields that its file in `tasks` declares.
"""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

Category = str | list[str]
"""An example's value in a column by which results can be grouped. A list puts it in several categories."""


class Example(TypedDict):
    """An NLI example. Of another task, the first text is the premise, and the last or only one the hypothesis."""

    id: str
    premise: str
    hypothesis: str
    label: str
    """Empty if it has none."""
    genre: NotRequired[str]
    parse: NotRequired[str]
    """Of the premise, in brackets."""
    group: NotRequired[str | int]
    """Shared by examples that belong together: a contrast group, whose original comes first, or translations."""
    row: NotRequired[int]
    """Its place in the whole file, from 0. Ids are not unique in every release."""


class EvaluationExample(Example):
    """An example of a test set. The two sides of a minimal pair have none of these, and no label."""

    classes: NotRequired[int]
    """How many it is scored with. With 2, neutral and contradiction count as one."""
    columns: NotRequired[dict[str, Category]]
    classes_in_doubt: NotRequired[bool]
    """Its set has only entailment and neutral, which may be its word for all that is not entailed."""
    probabilities: NotRequired[list[float]]
    """Of a row that a training rehearses: those that the starting model gives its outputs."""


class MinimalPair(Example):
    """An example and its edit. A pair of single texts has those as its premises, and an empty hypothesis."""

    edited_premise: str
    edited_hypothesis: NotRequired[str]
    control_premise: NotRequired[str]
    """An edit that should change nothing."""
    control_hypothesis: NotRequired[str]


class TableExample(EvaluationExample, total=False):
    """A row of a user's table. Its `Reading` decides which of these it has."""

    edited_premise: str
    edited_hypothesis: str
    control_premise: str
    control_hypothesis: str
    predicted: str
    """In a table of saved predictions. Such a row may lack the premise and the hypothesis."""
    others: Mapping[str, object]
    """For an audit: its cells that may give its writer, its votes, its split or its group."""


TaskExample = Mapping[str, Any]
"""For code that handles the examples of any task, NLI among them."""


def same_text(text: str) -> str:
    """Equal for texts that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


def both_inputs(pair: MinimalPair | Mapping[str, str]) -> list[tuple[str, str]]:
    """The premise and the hypothesis of a minimal pair's original input, and of its edited one."""
    premise = pair["premise"]
    hypothesis = pair["hypothesis"]
    edited_premise = pair.get("edited_premise") or premise
    edited_hypothesis = pair.get("edited_hypothesis") or hypothesis
    return [(premise.strip(), hypothesis.strip()), (edited_premise.strip(), edited_hypothesis.strip())]

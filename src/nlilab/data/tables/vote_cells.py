"""The votes on a row's label: a list of labels, a map of counts, or several columns of either kind."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from nlilab.data.tables.cells import is_missing
from nlilab.errors import InputError

_COUNT_COLUMNS = "Counts need their labels: give a column for each, as in {votes: {entailment: n_e, neutral: n_n}}"
_NOT_A_LABEL = "a vote must be a label"
_SEPARATOR = re.compile("[,;|]")


class BadVotes(InputError):
    def __init__(self, cause: str, *advice: str) -> None:
        super().__init__(". ".join([cause, *advice]))
        self.cause = cause
        self.place = ""
        """Of the row, once a caller has filled it in."""


def _parsed(cell: object) -> object:
    """A text file holds a list or a map as JSON or Python writes it, or labels with separators between them."""
    if not isinstance(cell, str):
        return cell
    if not cell.lstrip().startswith(("[", "{")):
        return _SEPARATOR.split(cell)
    text = " ".join(cell.split())
    try:
        if '"' in text:
            return json.loads(text)
        with_commas = re.sub(r"(?<=['\d]) (?=['\d-])", ", ", text)  # NumPy writes none
        return ast.literal_eval(with_commas)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two for deep nesting
        return _SEPARATOR.split(text.strip("[]"))
    except TypeError:  # as for a map whose key is a list
        raise BadVotes(_NOT_A_LABEL) from None


def _count(cell: object) -> int:
    text = "" if is_missing(cell) else str(cell).strip()
    if not re.fullmatch(r"(\d{1,9}(\.0+)?)?", text):
        raise BadVotes(f"a count of votes must be a whole number, and not {text!r:.40}")
    return int(float(text or 0))


def _votes_in(column: str, cell: object) -> list[tuple[object, int]]:
    """Each with the number of those who cast it."""
    value = _parsed(cell)
    if isinstance(value, Mapping):
        return [(vote, _count(count)) for vote, count in value.items()]
    votes = value if isinstance(value, list) else [value]
    if "count" in column.lower() and all(isinstance(vote, int | float) for vote in votes):
        raise BadVotes(f"{column!r} seems to hold counts", _COUNT_COLUMNS)
    return [(vote, 1) for vote in votes]


def _unknown_vote(vote: object, columns: int) -> BadVotes:
    advice = ["Map it, or map it to null to leave it out, with the labels option"]
    if columns > 1 and str(vote).removesuffix(".0").isdigit():
        advice.append(_COUNT_COLUMNS)
    return BadVotes(f"the vote {str(vote).strip()!r:.40} is none of the set's labels", *advice)


def tally(
    cells: Mapping[str, object], counted: Sequence[str] | None, meaning: Callable[[object], str | None]
) -> dict[str, int]:
    """From a row's cells of votes, by column. If each holds a count, `counted` has their labels, in the same order.

    `meaning` is as `Labels.meaning`.
    """
    votes: list[tuple[object, int]] = []
    if counted:
        votes += zip(counted, map(_count, cells.values()), strict=True)
    else:
        for column, cell in cells.items():
            votes += _votes_in(column, cell)
    counts = Counter[str]()
    for vote, count in votes:
        if not count:
            continue
        try:
            label = meaning(vote)
        except TypeError:  # a cached `meaning` can't look up a list or a map
            raise BadVotes(_NOT_A_LABEL) from None
        if label is None:
            raise _unknown_vote(vote, len(cells))
        if label:
            counts[label] += count
    return dict(sorted(counts.items()))


def winner(votes: Mapping[str, int]) -> str:
    """The label with the most votes. It is empty if there is a tie."""
    most = max(votes.values(), default=0)
    leaders = [label for label, count in votes.items() if count == most]
    return leaders[0] if len(leaders) == 1 else ""

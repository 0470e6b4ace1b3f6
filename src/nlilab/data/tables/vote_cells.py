"""The votes on a row's label: a list of labels, a map of counts, or several columns of either kind."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from nlilab.errors import InputError

_COUNT_COLUMNS = "Counts need their labels: give a column for each, as in {votes: {entailment: n_e, neutral: n_n}}"


def _parsed(cell: Any) -> Any:
    """A text file holds a list or a map as JSON or Python writes it, or labels with separators between them."""
    if not isinstance(cell, str):
        return cell
    if not cell.lstrip().startswith(("[", "{")):
        return re.split("[,;|]", cell)
    cell = " ".join(cell.split())
    # NumPy writes no commas, and JSON has its own word for None.
    written = re.sub(r"(?<=['\d]) (?=['\d-])", ", ", cell)
    try:
        return json.loads(cell) if '"' in cell else ast.literal_eval(written)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two for deep nesting
        return re.split("[,;|]", cell.strip("[]"))


def _count(cell: Any) -> int:
    text = "" if cell is None or cell != cell else str(cell).strip()  # NaN is not itself
    if not re.fullmatch(r"(\d{1,9}(\.0+)?)?", text):
        raise InputError(f"a count of votes must be a whole number, and not {text!r:.40}")
    return int(float(text or 0))


def _cast(column: str, cell: Any) -> Iterator[tuple[Any, int]]:
    value = _parsed(cell)
    if isinstance(value, Mapping):
        yield from ((label, _count(count)) for label, count in value.items())
        return
    votes = value if isinstance(value, list) else [value]
    if "count" in column.lower() and all(isinstance(vote, int | float) for vote in votes):
        raise InputError(f"{column!r} seems to hold counts. {_COUNT_COLUMNS}")
    yield from ((vote, 1) for vote in votes)


def tally(
    cells: Mapping[str, Any], counted: Sequence[str] | None, label_of: Callable[[Any], tuple[str | None, ...]]
) -> dict[str, int]:
    """From a row's cells of votes, by column. If each holds a count, `counted` has their labels, in the same order."""
    if counted:
        cast = list(zip(counted, map(_count, cells.values()), strict=True))
    else:
        cast = [vote for column, cell in cells.items() for vote in _cast(column, cell)]
    votes = Counter[str]()
    for vote, count in cast:
        if count and not (known := label_of(vote)):
            advice = "Map it, or map it to null to leave it out, with the labels option"
            advice += f". {_COUNT_COLUMNS}" * (len(cells) > 1 and str(vote).removesuffix(".0").isdigit())
            raise InputError(f"the vote {str(vote).strip()!r:.40} is none of the set's labels. {advice}")
        if count and known[0]:
            votes[known[0]] += count
    return dict(sorted(votes.items()))


def winner(votes: Mapping[str, int]) -> str:
    """The label with the most votes. It is empty if there is a tie."""
    leaders = [label for label, count in votes.items() if count == max(votes.values())]
    return leaders[0] if len(leaders) == 1 else ""

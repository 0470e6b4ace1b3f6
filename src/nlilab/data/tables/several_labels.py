"""Tell a cell that holds several labels, as joy,relief does, from one class's name, such as "Arts, Culture"."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

_BRACKETED = re.compile(r"\([^()]*\)")
"""As in Cause-Effect(e1,e2), which is one class."""
_LIST_MARK = re.compile(r"[,;|\n\t\uff0c\uff1b\u3001]")
_BARE_COMMA = re.compile(r"[^\W\d],[^\W\d]")
_JOINS = (_LIST_MARK, re.compile(r"[/+&]| and "), re.compile(r"\s"))


def _parts(label: str, separator: re.Pattern[str]) -> tuple[str, ...]:
    masked = _BRACKETED.sub(lambda match: re.sub(r"\W", "_", match[0]), label.casefold())
    return tuple(part.strip() for part in separator.split(masked) if part.strip())


def _joined(labels: Collection[str], singles: set[str], separator: re.Pattern[str]) -> Iterator[str]:
    """The labels in which this separator seems to join several."""
    all_parts = {label: _parts(label, separator) for label in labels}
    compounds = {label: parts for label, parts in all_parts.items() if len(parts) > 1}
    standing_alone = singles | {label.casefold() for label in labels if label not in compounds}
    orderings = Counter(frozenset(parts) for parts in set(compounds.values()))
    positions = defaultdict(set)
    for parts in compounds.values():
        for position, part in enumerate(parts):
            positions[part].add(position)

    for label, parts in compounds.items():
        if standing_alone.issuperset(parts) or orderings[frozenset(parts)] > 1:
            yield label
        elif separator is _LIST_MARK:
            # A part that keeps its place, as in "yes, always" and "yes, sometimes", is a heading.
            has_moving_part = any(part in standing_alone or len(positions[part]) > 1 for part in parts)
            if has_moving_part or _BARE_COMMA.search(_BRACKETED.sub("", label)):
                yield label


def with_several_labels(labels: Collection[str], singles: Iterable[str]) -> list[str]:
    """Those of a column's distinct `labels` that join several, in their order. `singles` are known to be one each."""
    known = {single.casefold() for single in singles}
    joined = {label for separator in _JOINS for label in _joined(labels, known, separator)}
    return [label for label in labels if label in joined and label.casefold() not in known]

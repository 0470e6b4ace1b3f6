"""Which rows of a user's table to leave out or relabel, and how that table spells each new label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Named, Reading
from nlilab.data.tables.table_reader import Contents
from nlilab.errors import InputError

ANSWERS_STAY = (
    "the labels of a Label Studio export are its annotators' own answers. Correct them in Label Studio, "
    "or save the rows as a table first"
)


@dataclass(frozen=True)
class Changes:
    """What a format's writer does. Rows go by their places, such as "line 7"."""

    reading: Reading
    dropped: frozenset[str]
    cells: Mapping[str, Any]
    """The new value of each label that changes."""


def number_of(place: str) -> int:
    return int(place.rpartition(" ")[2])


@dataclass(frozen=True)
class Edits:
    """What was decided about one table."""

    contents: Contents
    checksum: str
    reading: Reading
    labels: Mapping[str, str]
    """From each place to our name for its label."""
    dropped: frozenset[str]
    relabelled: Mapping[str, str]
    """From a place to our name for its new label."""
    kindred_spellings: Sequence[str]
    """The labels as they are written by those of the set's tables that spell some label as this one does."""

    def changes(self, cells: Mapping[str, Any], declared: Sequence[Any] = ()) -> Changes:
        """`cells` are the table's labels, by place. `declared` are the values that their column's type lists."""
        if self.relabelled and "label" not in self.contents.taken["columns"]:
            raise InputError("it has no column of labels to correct. A review of it can only drop rows")
        spelled = {label: self._spelled(label, cells, declared) for label in set(self.relabelled.values())}
        new_cells = {place: spelled[label] for place, label in self.relabelled.items()}
        return Changes(self.reading, self.dropped, new_cells)

    def _spelled(self, label: str, cells: Mapping[str, Any], declared: Sequence[Any]) -> Any:
        in_use = [cells[place] for place, present in self.labels.items() if present == label]
        if in_use:
            return self._chosen(label, in_use)
        if listed := [value for value in declared if _means(value, label, self.reading)]:
            return self._chosen(label, listed)
        sample = cells[next(iter(self.relabelled))]
        for spellings in (self.kindred_spellings, self.reading.labels, [label]):
            values = (_typed_like(sample, text) for text in spellings if _means(text, label, self.reading))
            if fitting := [value for value in values if value is not None]:
                return self._chosen(label, fitting)
        raise InputError(
            f"no row shows how it writes the label {label}. Add that label to {self.reading.option('labels')}"
        )

    def _chosen(self, label: str, values: Sequence[Any]) -> Any:
        """The commonest, unless the user's map merges several classes of the table into this label."""
        distinct = {repr(value): value for value in values}
        ranked = [distinct[text] for text, _ in Counter(map(repr, values)).most_common()]
        unmapped = replace(self.reading, labels={})
        if named_so := [value for value in ranked if _means(value, label, unmapped)]:
            return named_so[0]
        classes = Labels(replace(unmapped, own_labels=True))
        if len({classes.known(value) for value in ranked}) > 1:
            raise InputError(
                f"{' and '.join(sorted(map(str, ranked)))} are each read as {label}, so a row that is corrected to "
                f"{label} could be either. Review the set without merging them in {self.reading.option('labels')}"
            )
        return ranked[0]


def _means(value: Any, label: str, reading: Reading) -> bool:
    labels = Labels(reading)
    return bool(labels.known(value)) and labels.known(value) in ((label,), labels.known(label))


def _typed_like(sample: Any, text: str) -> Any:
    """None where a column of such values can't hold it."""
    if isinstance(sample, str):
        return text
    if isinstance(sample, Named):
        return None
    if isinstance(sample, bool):
        return {"true": True, "false": False}.get(text.lower())
    try:
        return type(sample)(text)
    except (TypeError, ValueError):
        return None


def _spellings(contents: Contents) -> list[str]:
    return [text for counts in contents.taken["labels"].values() for text in counts]


def edits_of(data: AuditedSet, dropped: pd.Index, labels: pd.Series) -> list[Edits]:
    """For each of a set's tables, from its rows to leave out and the new labels of others."""
    spellings = [_spellings(opened.contents) for opened in data.opened]
    edits = []
    for number, (opened, reading) in enumerate(zip(data.opened, data.readings, strict=True)):
        rows = data.rows[(data.rows["source"] == number) & (data.rows["label"] != "")]
        places = rows["place"]
        kindred = [texts for texts in spellings if set(texts) & set(spellings[number])]
        edits.append(
            Edits(
                contents=opened.contents,
                checksum=opened.files[opened.contents.file]["sha256"],
                reading=reading,
                labels={place: label for place, label in zip(places, rows["label"], strict=True) if place},
                dropped=frozenset(places[places.index.isin(dropped)]),
                relabelled={places[row]: label for row, label in labels.items() if row in places.index},
                kindred_spellings=[text for texts in kindred for text in texts],
            )
        )
    return edits

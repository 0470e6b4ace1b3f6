"""Which rows of a user's table to leave out or relabel, and how that table spells each new label."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.cells import NamedClass
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.reading import Reading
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
    cells: Mapping[str, object]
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

    @property
    def has_label_column(self) -> bool:
        return "label" in self.contents.taken["columns"]

    def changes(self, cells: Mapping[str, object], declared: Sequence[object] = ()) -> Changes:
        """`cells` are the table's labels, by place. `declared` are the values that their column's type lists."""
        if self.relabelled and not self.has_label_column:
            raise InputError("it has no column of labels to correct. A review of it can only drop rows")
        spelled = {label: self._spelled(label, cells, declared) for label in set(self.relabelled.values())}
        new_cells = {place: spelled[label] for place, label in self.relabelled.items()}
        return Changes(self.reading, self.dropped, new_cells)

    def _spelled(self, label: str, cells: Mapping[str, object], declared: Sequence[object]) -> object:
        """As the table's other rows have it, or its column's type, or its kindred tables, or the user's map."""
        in_use = [cells[place] for place, present in self.labels.items() if present == label]
        if in_use:
            return self._chosen(label, in_use)
        in_type = [value for value in declared if _means(value, label, self.reading)]
        if in_type:
            return self._chosen(label, in_type)
        sample = cells[next(iter(self.relabelled))]
        for spellings in (self.kindred_spellings, self.reading.labels, [label]):
            values = [_typed_like(sample, text) for text in spellings if _means(text, label, self.reading)]
            fitting = [value for value in values if value is not None]
            if fitting:
                return self._chosen(label, fitting)
        raise InputError(
            f"no row shows how it writes the label {label}. Add that label to {self.reading.option('labels')}"
        )

    def _chosen(self, label: str, values: Sequence[object]) -> object:
        """The commonest, unless the user's map merges several classes of the table into this label."""
        by_repr = {repr(value): value for value in values}  # since 1, 1.0 and True are equal
        ranked = [by_repr[text] for text, _ in Counter(map(repr, values)).most_common()]
        without_map = replace(self.reading, labels={})
        for value in ranked:
            if _means(value, label, without_map):
                return value
        classes = Labels(replace(without_map, own_labels=True))
        if len({classes.meaning(value) for value in ranked}) > 1:
            raise InputError(
                f"{' and '.join(sorted(map(str, ranked)))} are each read as {label}, so a row that is corrected to "
                f"{label} could be either. Review the set without merging them in {self.reading.option('labels')}"
            )
        return ranked[0]


def _means(value: object, label: str, reading: Reading) -> bool:
    labels = Labels(reading)
    meaning = labels.meaning(value)
    return meaning is not None and meaning in (label, labels.meaning(label))


def _typed_like(sample: object, text: str) -> object:
    """None where a column of such values can't hold it."""
    if isinstance(sample, str):
        return text
    if isinstance(sample, NamedClass):
        return None
    if isinstance(sample, bool):
        return {"true": True, "false": False}.get(text.lower())
    convert: Callable[..., object] = type(sample)
    try:
        return convert(text)
    except (TypeError, ValueError):
        return None


def _spellings(contents: Contents) -> list[str]:
    return [text for counts in contents.taken["labels"].values() for text in counts]


def _kindred_spellings(contents: Contents, tables: Sequence[Opened]) -> list[str]:
    used_here = set(_spellings(contents))
    kindred = []
    for table in tables:
        spellings = _spellings(table.contents)
        if used_here.intersection(spellings):
            kindred += spellings
    return kindred


def edits_of(data: AuditedSet, dropped: pd.Index, labels: pd.Series) -> list[Edits]:
    """For each of a set's tables, from its rows to leave out and the new labels of others."""
    edits = []
    for number, (opened, reading) in enumerate(zip(data.opened, data.readings, strict=True)):
        rows = data.rows[(data.rows["source"] == number) & (data.rows["label"] != "")]
        places = rows["place"]
        edits.append(
            Edits(
                contents=opened.contents,
                checksum=opened.file_record["sha256"],
                reading=reading,
                labels={place: label for place, label in zip(places, rows["label"], strict=True) if place},
                dropped=frozenset(places[places.index.isin(dropped)]),
                relabelled={places[row]: label for row, label in labels.items() if row in places.index},
                kindred_spellings=_kindred_spellings(opened.contents, data.opened),
            )
        )
    return edits

"""One table of a set to audit, as rows with their writers, votes, splits and groups."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import PurePath

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.audited_rows import COLUMNS
from nlilab.data.tables import vote_cells
from nlilab.data.tables.cells import cell_text
from nlilab.data.tables.column_names import extra_columns
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.reading import EXTRAS, Reading
from nlilab.data.tables.vote_cells import BadVotes
from nlilab.errors import InputError
from nlilab.wording import counted

_WHOLE_FLOAT = re.compile(r"^(\d+)\.0$")
Tally = dict[str, int]
"""One row's votes, by label."""


def _text(cell: object) -> str:
    return _WHOLE_FLOAT.sub(r"\1", cell_text(cell))


class TableUnderAudit:
    """It takes the `others` out of the table's examples, and adds to its caveats and to the columns in its record."""

    def __init__(self, opened: Opened, reading: Reading) -> None:
        self._opened = opened
        self._contents = opened.contents
        self._reading = reading
        self._named = reading.extras or {}
        self._examples = [*opened.contents.examples, *opened.contents.unlabelled]
        self._others = [example.pop("others") for example in self._examples]
        self._names = list(dict.fromkeys(name for cells in self._others for name in cells))
        self._found = {role: extra_columns(role, self._names, reading) for role in EXTRAS}

    def _column(self, name: str) -> list[str]:
        return [_text(cells.get(name)) for cells in self._others]

    def unread(self) -> pd.DataFrame:
        """The cells that were kept of the columns with no role."""
        with_role = {name for names in self._found.values() for name in names}
        columns = {name: self._column(name) for name in self._names if name not in with_role}
        return pd.DataFrame(columns, range(len(self._others)), dtype=object)

    def rows(self, name: str, labels: Labels, possible_votes: Collection[str]) -> pd.DataFrame:
        """The `COLUMNS`, a `place` and a `group`, with the unlabelled rows last.

        `possible_votes` are the only labels that a vote can be for, unless they are empty.
        """
        rows = pd.DataFrame(self._examples, columns=COLUMNS, dtype=object).fillna("")
        rows["place"] = [*self._contents.places, *("" for _ in self._contents.unlabelled)]
        rows["group"] = ""
        taken = {role: names[0] for role, names in self._found.items() if names and role != "votes"}
        for role, column in taken.items():
            rows[role] = self._column(column)

        tallies = self._usable_tallies(labels, possible_votes)
        has_labels = bool(self._contents.taken["labels"])
        if tallies is not None:
            taken["votes"] = self._vote_columns_in_words()
            self._note_lone_votes(tallies, rows["label"])
            rows["votes"] = [json.dumps(tally, ensure_ascii=False) if tally else "" for tally in tallies]
            if not has_labels:
                rows["label"] = [vote_cells.winner(tally) for tally in tallies]
        if not has_labels:
            self._note_no_labels(name, rows)
        self._contents.taken["columns"] |= {role: taken[role] for role in EXTRAS if role in taken}
        return rows

    def _vote_columns_in_words(self) -> str:
        columns = self._found["votes"]
        if isinstance(self._named.get("votes"), list):  # each may bear its voter's id
            return counted(len(columns), "column")
        return ", ".join(columns)

    def _usable_tallies(self, labels: Labels, possible_votes: Collection[str]) -> list[Tally] | None:
        """Bad votes stop the audit only if the user named their columns."""
        columns = self._found["votes"]
        if not columns:
            return None
        named = self._named.get("votes")
        if isinstance(named, list | Mapping) and len(columns) != len(named):
            raise InputError(f"{self._contents.file} has only some of the columns of votes: {', '.join(columns)}")
        try:
            return self._tallies(labels, possible_votes)
        except BadVotes as error:
            if "votes" in self._named:
                raise InputError(f"{self._contents.file}, {error.place}: {error}") from None
            self._opened.caveats.append(Kind.VOTES.says(f"{', '.join(columns)} gave no votes, since {error.cause}."))
            return None

    def _tallies(self, labels: Labels, possible_votes: Collection[str]) -> list[Tally]:
        @cache
        def meaning(vote: object) -> str | None:
            label = labels.meaning(vote)
            return None if label and possible_votes and label not in possible_votes else label

        named = self._named.get("votes")
        counted_labels = list(named) if isinstance(named, Mapping) else None
        tallies = []
        for number, others in enumerate(self._others):
            cells = {column: others.get(column) for column in self._found["votes"]}
            try:
                tallies.append(vote_cells.tally(cells, counted_labels, meaning))
            except BadVotes as error:
                error.place = self._place(number)
                raise
        return tallies

    def _place(self, number: int) -> str:
        if number < len(self._contents.places):
            return self._contents.places[number]
        return f"the row with id {self._examples[number]['id']}"

    def _note_lone_votes(self, tallies: Sequence[Tally], labels: pd.Series) -> None:
        count = sum(
            bool(label) and sum(tally.values()) == 1 and label not in tally
            for tally, label in zip(tallies, labels, strict=True)
        )
        if count:
            subject = f"{PurePath(self._contents.file).name} has {counted(count, 'row')}"
            wording = f"{subject} whose only vote is for another label. Votes count only where a row has two or more."
            self._opened.caveats.append(Kind.VOTES.says(wording))

    def _note_no_labels(self, name: str, rows: pd.DataFrame) -> None:
        if rows["votes"].any():
            tied = (rows["label"] == "").sum()
            consequence = f"each row takes the label with the most votes. Rows with a tie, which have none: {tied:,}"
        else:
            consequence = "its rows count only for leakage"
        self._opened.caveats.append(Kind.DROPPED.says(f"{PurePath(name).name} has no labels, so {consequence}."))

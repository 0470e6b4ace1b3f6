"""A table of saved predictions: which of its rows are for a set, and the labels and probabilities in them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.examples import TableExample
from nlilab.models.answers.label_maps import declared_labels
from nlilab.models.answers.matching import Matcher, Matches
from nlilab.models.answers.other_columns import with_keys_named
from nlilab.models.answers.returned import check_labels, checked_probabilities, plain_answers
from nlilab.models.backend import SetRole
from nlilab.storage import PROBABILITY

_ROUNDING = 1e-6
_NO_MATCHES = Matches({}, in_order=False)


def as_table(given: object) -> object:
    """A list of labels, or of a pipeline's answers, as a DataFrame. A table stays as it is."""
    if not isinstance(given, list | np.ndarray | pd.Series):
        return given
    answers = plain_answers(list(given))
    if answers and all(isinstance(answer, dict) for answer in answers):
        scores = pd.DataFrame(answers)
        table = scores.add_prefix(PROBABILITY).assign(predicted=scores.idxmax(axis=1))
    else:
        table = pd.DataFrame({"predicted": answers})
    return table.set_axis(given.index) if isinstance(given, pd.Series) else table


def _rows_of_model(name: str, opened: Opened) -> list[TableExample]:
    """nlilab's own table of predictions can hold those of several models."""
    contents = opened.contents
    if contents.dropped:
        first = contents.dropped[0]
        raise InputError(f"{contents.file}, {first.place}: {first.finding} label. Every row needs one")
    models = list(dict.fromkeys(row["columns"].get("model") for row in contents.examples))
    if len(models) == 1:
        return contents.examples
    if name not in models:
        names = ", ".join(map(str, models))
        raise InputError(f"{contents.file} holds the predictions of {names}. Name it as one of them")
    return [row for row in contents.examples if row["columns"].get("model") == name]


class SavedTable:
    def __init__(self, name: str, opened: Opened, reading: Reading) -> None:
        self._name = name
        self._reading = reading
        self._rows = _rows_of_model(name, opened)
        self._roles = frozenset(opened.contents.taken["columns"])
        self._has_texts = {"premise", "hypothesis"} <= self._roles

    def _label_of(self, column: str) -> str | None:
        """The label whose probability a column holds, if it is named like p_neutral or "P Neutral"."""
        match = re.fullmatch(r"p[\s_-]+(.+)", column.strip(), re.IGNORECASE)
        return Labels(self._reading).meaning(match[1]) if match else None

    def _probability_columns(self, rows: Sequence[TableExample]) -> dict[str, str]:
        """From each that is not empty in these rows to its label."""
        columns = {}
        for column in rows[0]["columns"]:
            label = self._label_of(column)
            if label and any(row["columns"].get(column) for row in rows):
                columns[column] = label
        return columns

    def labels(self) -> list[str]:
        """All that its model has, if that is known. Two columns of probabilities tell, even if they go unused."""
        with_probability = sorted(self._probability_columns(self._rows).values())
        return declared_labels(self._reading) or (with_probability if len(with_probability) == 2 else [])

    def matches(self, role: SetRole, test: EvaluationSet, rows: Sequence[int]) -> Matches:
        """`rows` are those of the set that must have a prediction, if any has."""
        if role.name is None:
            return self._matches_for_pairs(test, rows)
        saved = [row for row in self._rows if row["columns"].get("dataset") == role.name]
        if not saved and not self._has_texts:
            is_the_sets_column = role.is_only_set and "dataset" in test.examples[0].get("columns", ())
            if "dataset" in self._rows[0]["columns"] and not is_the_sets_column:
                return _NO_MATCHES
            if not role.is_only_set:
                raise InputError(
                    f"with several sets, {self._name} needs a column called dataset, or the premise and the hypothesis"
                )
        saved_with_keys, roles = with_keys_named(saved or self._rows, self._roles, test.examples)
        return Matcher(self._name, saved_with_keys, roles, test).matches(rows)

    def _matches_for_pairs(self, pairs: EvaluationSet, rows: Sequence[int]) -> Matches:
        """The pairs are an extra, so it is no mistake to lack them."""
        if not self._has_texts:
            return _NO_MATCHES
        try:
            return Matcher(self._name, self._rows, self._roles, pairs).matches(rows)
        except InputError:
            return _NO_MATCHES

    def for_other_sets(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"{self._name} has no prediction for any example of {', '.join(names)}. "
            "Check its texts, or its dataset column"
        )

    def check_covers_any(self, sets: Mapping[str, EvaluationSet]) -> None:
        """Of several sets, it may lack some."""
        try:
            covers = any(self.matches(SetRole(name, False), test, []).by_row for name, test in sets.items())
        except InputError:  # it is for one of them, and scoring that one says what is wrong
            return
        if not covers:
            raise self.for_other_sets(list(sets))

    def predictions(self, rows: Sequence[TableExample]) -> tuple[pd.DataFrame, list[str]]:
        """The table of these saved rows, and caveats. Probabilities that contradict the predictions are left out."""
        predicted = [row["predicted"] for row in rows]
        table = pd.DataFrame({"predicted": predicted, "cut": [row["columns"].get("cut") == "True" for row in rows]})
        columns = self._probability_columns(rows)
        if not columns:
            return table, []
        labels = list(columns.values())
        check_labels(self._name, labels)
        probabilities = checked_probabilities(self._name, pd.DataFrame([row["columns"] for row in rows])[list(columns)])
        unscored = sorted(set(predicted) - set(labels))
        if unscored:
            raise InputError(f"{self._name} predicts {unscored[0]}, and has no column {PROBABILITY}{unscored[0]}")
        confidence = probabilities[np.arange(len(rows)), list(map(labels.index, predicted))]
        contradicted = (confidence < probabilities.max(axis=1) - _ROUNDING).sum()
        if contradicted:
            wording = (
                f"the probabilities of {self._name} contradict its predictions: in {contradicted:,} of {len(rows):,} "
                "rows another label has the highest. Only its predictions are scored, so it has no calibration. "
                "Check the names of its probability columns."
            )
            return table, [Kind.CONTRADICTED.says(wording)]
        table[[PROBABILITY + label for label in labels]] = probabilities
        return table, []

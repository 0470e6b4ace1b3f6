"""Predictions that a user has saved, in place of a model."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.splits import Opened
from nlilab.errors import InputError
from nlilab.models.backends.answers import check_labels, checked_probabilities
from nlilab.models.backends.label_maps import declared_labels, label_map_caveats
from nlilab.models.backends.matching import Matcher, Matches, check_gold_numbers
from nlilab.models.backends.other_columns import with_keys_named
from nlilab.models.backends.predictor import Predictor, no_predictions
from nlilab.records import DataRecord, Example, ScoringRecord
from nlilab.storage import PROBABILITY

_ROUNDING = 1e-6
_NO_MATCHES = Matches({}, in_order=False)


def _of_one_model(name: str, opened: Opened) -> list[Example]:
    """nlilab's own table of predictions can hold several."""
    saved, file, dropped = opened.contents.examples, opened.contents.file, opened.contents.dropped
    if dropped:
        raise InputError(f"{file}, {dropped[0].place}: {dropped[0].finding} label. Every row needs one")
    models = list(dict.fromkeys(row["columns"].get("model") for row in saved))
    if len(models) == 1:
        return saved
    if name not in models:
        raise InputError(f"{file} holds the predictions of {', '.join(map(str, models))}. Name it as one of them")
    return [row for row in saved if row["columns"].get("model") == name]


def _label_of(column: str, reading: Reading) -> str | None:
    """The label whose probability a column holds, if it is named like p_neutral or "P Neutral"."""
    match = re.fullmatch(r"p[\s_-]+(.+)", column.strip(), re.IGNORECASE)
    return next(iter(Labels(reading).known(match[1])), None) if match else None


def _probability_columns(saved: Sequence[Example], reading: Reading) -> dict[str, str]:
    """From each that is not empty to its label."""
    labels = {column: label for column in saved[0]["columns"] if (label := _label_of(column, reading))}
    return {column: label for column, label in labels.items() if any(row["columns"].get(column) for row in saved)}


def _table(name: str, lines: Sequence[Example], reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """Without the probabilities, and with a caveat, if those are not what the predictions were made from."""
    predicted = [line["predicted"] for line in lines]
    table = pd.DataFrame({"predicted": predicted, "cut": [line["columns"].get("cut") == "True" for line in lines]})
    columns = _probability_columns(lines, reading)
    if not columns:
        return table, []
    labels = list(columns.values())
    check_labels(name, labels)
    probabilities = checked_probabilities(name, pd.DataFrame([line["columns"] for line in lines])[list(columns)])
    if unscored := sorted(set(predicted) - set(labels)):
        raise InputError(f"{name} predicts {unscored[0]}, and has no column {PROBABILITY}{unscored[0]}")
    confidence = probabilities[np.arange(len(lines)), list(map(labels.index, predicted))]
    if count := (confidence < probabilities.max(axis=1) - _ROUNDING).sum():
        wording = (
            f"the probabilities of {name} contradict its predictions: in {count:,} of {len(lines):,} rows another "
            "label has the highest. Only its predictions are scored, so it has no calibration. Check the names of "
            "its probability columns."
        )
        return table, [Kind.CONTRADICTED.says(wording)]
    table[[PROBABILITY + label for label in labels]] = probabilities
    return table, []


class SavedPredictions:
    def __init__(self, name: str, opened: Opened, reading: Reading, alone: bool) -> None:
        """`alone` says that there is only one set."""
        self._name, self._opened, self._reading, self._alone = name, opened, reading, alone
        self._saved = _of_one_model(name, opened)
        self._roles = frozenset(opened.contents.taken["columns"])

    def _matches(self, dataset: str | None, test: EvaluationSet, rows: Sequence[int]) -> Matches:
        """For the set called `dataset`, or if that is None for minimal pairs."""
        saved, has_texts = self._saved, {"premise", "hypothesis"} <= self._roles
        if dataset is None:  # the pairs are an extra, which saved predictions needn't cover
            try:
                return Matcher(self._name, saved, self._roles, test).matches(rows) if has_texts else _NO_MATCHES
            except InputError:
                return _NO_MATCHES
        named = [row for row in saved if row["columns"].get("dataset") == dataset]
        is_the_sets_own_column = self._alone and "dataset" in test.examples[0].get("columns", ())
        if named:
            saved = named
        elif not has_texts and "dataset" in saved[0]["columns"] and not is_the_sets_own_column:
            return _NO_MATCHES
        elif not (has_texts or self._alone):
            raise InputError(
                f"with several sets, {self._name} needs a column called dataset, or the premise and the hypothesis"
            )
        return Matcher(self._name, *with_keys_named(saved, self._roles, test.examples), test).matches(rows)

    def _for_other_sets(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"{self._name} has no prediction for any example of {', '.join(names)}. "
            "Check its texts, or its dataset column"
        )

    def check_covers_any(self, names: Sequence[str], sets: Iterable[EvaluationSet]) -> None:
        """Of several sets, it may lack some."""
        try:
            covers = any(self._matches(name, test, []).by_row for name, test in zip(names, sets, strict=True))
        except InputError:  # it is for one of them, and scoring that one says what is wrong
            return
        if not covers:
            raise self._for_other_sets(names)

    def predictor(self, dataset: str | None) -> Predictor:
        """For the set called `dataset`, or if that is None for minimal pairs."""
        name, reading = self._name, self._reading

        def predict(test: EvaluationSet, rows: list[int]) -> tuple[pd.DataFrame, list[str]]:
            by_row, in_order = self._matches(dataset, test, rows)
            if not by_row and dataset and self._alone:
                raise self._for_other_sets([dataset])
            if not by_row:
                return no_predictions(), []
            if reading.labels:
                check_gold_numbers(name, by_row, test)
            table, caveats = _table(name, [by_row[row] for row in rows], reading)
            caveats += label_map_caveats(name, reading, table["predicted"], [test.examples[row] for row in rows])
            if in_order:
                wording = f"{name} has no ids or texts, so it is taken to be in the order of {test.record['title']}."
                caveats.append(Kind.BY_ORDER.says(wording))
            return table, caveats

        read = DataRecord(rows=len(self._opened.contents.examples), files=self._opened.files, caveats=[])
        # Two columns of probabilities show a model with two labels, even where their values go unused.
        scored = sorted(_probability_columns(self._saved, reading).values())
        labels = declared_labels(reading) or (scored if len(scored) == 2 else [])
        return Predictor(ScoringRecord(kind="saved", saved=read, labels=labels), predict)

"""Anything that gives labels to pairs, and its predictions on a test set."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.records import DataRecord, ScoringRecord, SetRecord
from nlilab.storage import PROBABILITY


@dataclass(frozen=True)
class Predictor:
    record: ScoringRecord
    predict: Callable[[EvaluationSet, list[int]], tuple[pd.DataFrame, list[str]]]
    """From a set and some of its rows to a line for each, and any caveats. No lines say that it has none for that set.

    A line has the `predicted` label, whether the input was `cut`, and any probabilities.
    """

    def on(self, test: EvaluationSet, cap: int | None) -> tuple[ScoringRecord, pd.DataFrame]:
        rows, sampled = test.chosen(cap)
        table, caveats = self.predict(test, rows)
        kinds = (test.examples[row].get("classes") for row in rows)
        given = Counter(label for label, kind in zip(table["predicted"], kinds, strict=False) if kind == 3)
        if given["not_entailment"] and given["neutral"] + given["contradiction"]:
            counts = ", ".join(f"{label} ({count:,})" for label, count in given.most_common())
            raise InputError(
                f"the answers for {test.record['title']} mix two classes with three: {counts}. "
                "Give not_entailment for all that is not entailed, or for none"
            )
        test.check_meaning(rows, table["predicted"])
        table.insert(0, "row", rows[: len(table)])
        scored = test.record.copy()
        scored["caveats"] = [*scored["caveats"], *sampled]
        return {**self.record, "test_set": scored, "caveats": [*self.record.get("caveats", ()), *caveats]}, table

    def on_audited(self, name: str, record: DataRecord, rows: pd.DataFrame) -> tuple[dict[str, Any], pd.DataFrame]:
        """Its probabilities for the labelled rows of an audited set. `name` is the model's."""
        examples = rows.loc[rows["label"] != "", ["id", "premise", "hypothesis", "label"]].to_dict("records")
        unlabelled = rows.loc[rows["label"] == "", "id"].tolist()
        test = EvaluationSet(_with_dropped_ids(record, unlabelled), examples)
        table, caveats = self.predict(test, list(range(len(examples))))
        if contradicted := Kind.CONTRADICTED.among(caveats):
            raise InputError(f"suspect labels are ranked by probabilities, and these can't be used ({contradicted[0]})")
        if len(table) < len(examples) or table.filter(regex=f"^{PROBABILITY}").empty:
            raise InputError(f"{name} must give each row a probability for each label, to rank the suspect ones")
        notes = [*self.record.get("caveats", ()), *caveats]
        return {**self.record, "name": name, "test_set": record, "caveats": notes}, table.assign(
            hypothesis=[one["hypothesis"] for one in examples]
        )


def _with_dropped_ids(record: DataRecord, ids: list[str]) -> SetRecord:
    """An audited set keeps its unlabelled rows, where a test set's record lists them."""
    copy = SetRecord(**deepcopy(record))
    for file in copy["files"].values():
        if "taken" in file:
            file["taken"]["dropped_ids"] = ids
    return copy


def no_predictions() -> pd.DataFrame:
    return pd.DataFrame(columns=["predicted", "cut"])


def with_probabilities(
    labels: Sequence[str], probabilities: np.ndarray, cut: np.ndarray | bool = False
) -> pd.DataFrame:
    """`probabilities` are [examples, labels]."""
    table = pd.DataFrame({"predicted": np.array(labels)[probabilities.argmax(axis=1)], "cut": cut})
    return table.assign(**{PROBABILITY + label: column for label, column in zip(labels, probabilities.T, strict=True)})

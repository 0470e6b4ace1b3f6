"""What an audit's steps make. They lie apart from `outputs`, so that an edit to its statistics reruns no audit."""

from dataclasses import dataclass

import pandas as pd

from nlilab import caveats
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.records import ScoringRecord, SetKind, SurveyRecord


def _with_dataset_first(table: pd.DataFrame, dataset: str) -> pd.DataFrame:
    return table.assign(dataset=dataset)[["dataset", *table.columns]]


@dataclass(frozen=True)
class Survey:
    """What `auditing.word_counts.survey` counts in a training set for NLI."""

    record: SurveyRecord
    statistics: pd.DataFrame
    words: pd.DataFrame

    def described(self, table: pd.DataFrame, dataset: str | None = None) -> pd.DataFrame:
        """The table between the data set's name and its caveats."""
        named = _with_dataset_first(table, dataset or self.record["dataset"])
        return named.assign(caveats=caveats.join(self.record["data"]["caveats"]))


@dataclass(frozen=True)
class Audit:
    """What `auditing.study` works out for a data set."""

    record: SurveyRecord
    rows: pd.DataFrame
    phrases: pd.DataFrame
    habits: pd.DataFrame

    @property
    def kind(self) -> SetKind:
        return self.record["data"].get("kind", "nli")

    @property
    def labelled(self) -> pd.DataFrame:
        return self.rows[self.rows["label"] != ""]

    @property
    def measured(self) -> pd.DataFrame:
        """The rows on which shortcuts are measured."""
        return self.rows[are_tested_for_shortcuts(self.rows)]

    def described(self, table: pd.DataFrame, *more: str) -> pd.DataFrame:
        """The table between the data set's name, and its kind and caveats."""
        named = _with_dataset_first(table, self.record["dataset"])
        return named.assign(kind=self.kind, caveats=caveats.join(self.record["data"]["caveats"], more))


@dataclass(frozen=True)
class LabelScores:
    """A model's probabilities for the labelled rows of an audited set."""

    dataset: str
    record: ScoringRecord
    rows: pd.DataFrame

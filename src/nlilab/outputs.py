"""What analyses take: examples, and the per-example outputs of models, each with the record of how it was made.

The API makes them in memory, and the workflow reads them from a results folder.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.audited_rows import described
from nlilab.data.sets.registry import with_description
from nlilab.data.tables.annotations import Turn
from nlilab.data.tables.reading import Line
from nlilab.measurements import Measurements as Measurements  # the whole-model experiments give these
from nlilab.records import (
    DataRecord,
    Example,
    PairRunRecord,
    RunRecord,
    ScoringRecord,
    SetKind,
    SubsetsRecord,
    SurveyRecord,
    TidyRow,
)
from nlilab.run_notes import model_caveats, target_columns
from nlilab.stats.accuracy import beats, nli_rows, with_intervals
from nlilab.stats.logits import majority_is_right, predicted_labels, run_has_collapsed, select
from nlilab.stats.run_rows import identity
from nlilab.storage import PROBABILITY


@dataclass(frozen=True)
class Examples:
    name: str
    record: DataRecord
    examples: Iterable[Example]


@dataclass(frozen=True)
class Survey:
    """What `scoring.text.survey` counts in a training set."""

    record: SurveyRecord
    statistics: pd.DataFrame
    words: pd.DataFrame

    def described(self, table: pd.DataFrame, dataset: str | None = None) -> pd.DataFrame:
        """The table between the data set's name and its caveats."""
        named = table.assign(dataset=dataset or self.record["dataset"])[["dataset", *table.columns]]
        kind = self.record["data"].get("kind", "nli")
        return named.assign(
            **{"kind": kind} if kind != "nli" else {}, caveats=caveats.join(self.record["data"]["caveats"])
        )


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
        return self.rows[described(self.rows)]

    def described(self, table: pd.DataFrame, *more: str) -> pd.DataFrame:
        """The table between the data set's name, and its kind and caveats."""
        named = table.assign(dataset=self.record["dataset"])[["dataset", *table.columns]]
        return named.assign(kind=self.kind, caveats=caveats.join(self.record["data"]["caveats"], more))


@dataclass(frozen=True)
class LabelScores:
    """A model's probabilities for the labelled rows of an audited set, or after each epoch of a training on it."""

    dataset: str
    record: Any
    rows: pd.DataFrame


@dataclass(frozen=True)
class Scoring:
    """One model's predictions on one test set."""

    model: str
    dataset: str
    record: ScoringRecord
    predictions: pd.DataFrame
    """For each `row` of the set that was scored: the `predicted` label, whether it was `cut`, and any probabilities."""
    validation: Sequence[Example]
    """The whole set."""

    def __post_init__(self) -> None:
        if "test_set" in self.record:
            record = {**self.record, "test_set": with_description(self.dataset, self.record["test_set"])}
            object.__setattr__(self, "record", record)  # the class is frozen

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """[examples, labels]. It has no columns if the model gave only labels."""
        columns = self.predictions.filter(regex=f"^{PROBABILITY}")
        return columns.rename(columns=lambda name: name.removeprefix(PROBABILITY))

    @cached_property
    def two_class(self) -> bool:
        """Whether the model has two labels: by its probabilities, by the labels it declares, or by its answers."""
        if self.probabilities.shape[1] == 2:
            return True
        answers = self.predictions["predicted"]
        if len(self.record.get("labels", ())) == 2 and not answers.eq("neutral").any():
            return True
        has_three_classes = [self.validation[row].get("classes") != 2 for row in self.predictions["row"]]
        return bool(answers[has_three_classes].eq("not_entailment").any())

    def cut_caveats(self) -> list[str]:
        count = int(self.predictions["cut"].sum())
        if not count:
            return []
        title = self.record["test_set"]["title"]
        inputs = f"{count:,} inputs of {title} were" if count > 1 else f"one input of {title} was"
        limit = f" to {self.record['max_length']:,} tokens" if "max_length" in self.record else ""
        return [Kind.CUT.says(f"for {self.model}, {inputs} cut{limit}.")]


@dataclass(frozen=True)
class Run:
    """A training, or the scoring of a ready checkpoint."""

    record: RunRecord
    logits: pd.DataFrame
    validation: Sequence[Example] = ()
    """The whole of its own validation set, where the need says so."""


def accuracy_table(runs: Iterable[Run], sets: Iterable[Examples]) -> pd.DataFrame:
    """`sets` are those that the runs were scored on."""
    examples = {one.name.removeprefix("own/"): list(one.examples) for one in sets}
    scored = (one for run in runs for one in nli_rows(run.record, run.logits, examples))
    return with_intervals(scored, ["encoder", "dataset", "evaluation", "metric"]).astype({"epochs": "Int64"})


def collapsed_runs(runs: Iterable[Run]) -> list[TidyRow]:
    """The `identity` of each."""
    return [identity(run.record) for run in runs if run_has_collapsed(run.logits)]


def has_bad_start(run: RunRecord, collapsed: list[TidyRow]) -> bool:
    return "intermediate" in run and identity(run["intermediate"]) in collapsed


@dataclass(frozen=True)
class Subsets:
    """The validation examples that a hypothesis-only model gets right, and those that it gets wrong."""

    record: SubsetsRecord
    easy: pd.DataFrame
    hard: pd.DataFrame


@dataclass(frozen=True)
class Annotations:
    """The Label Studio exports among a user's data sets."""

    record: dict[str, Any]
    turns: Iterable[dict[str, Any]]
    """Each a `dataset`'s name and its `turns`, with pseudonyms for the annotators."""

    def by_dataset(self) -> dict[str, list[Turn]]:
        return {
            one["dataset"]: [Turn(**turn | {"lines": [Line(*line) for line in turn["lines"]]}) for turn in one["turns"]]
            for one in self.turns
        }


@dataclass(frozen=True)
class PairRun:
    """One model's run on one pair set."""

    record: PairRunRecord
    logits: pd.DataFrame
    """The model's predictions on MNLI dev matched. A ready checkpoint may have none."""

    @property
    def identity(self) -> TidyRow:
        run, pairs = self.record["model"], self.record["pairs"]
        return {"model": run["model"], "pairs": pairs["name"], "phenomenon": pairs["phenomenon"], **target_columns(run)}

    @cached_property
    def _failings(self) -> list[str]:
        scored, model = select(self.logits, "self", "selected"), f"the {self.identity['model']} model"
        if scored.empty:
            return []
        if run_has_collapsed(self.logits):
            return [Kind.COLLAPSED.says(f"{model} gives nearly every dev matched example the same label.")]
        right = (scored["label"] == predicted_labels(scored)).to_numpy()
        weak = not beats(right, majority_is_right(list(scored["label"]), 3), np.arange(len(right)))
        return [
            Kind.WEAK.says(f"on dev matched, {model} is not shown to beat always giving the commonest label.")
        ] * weak

    def caveats(self, *more: str) -> list[str]:
        run, pairs = self.record["model"], self.record["pairs"]
        notes = [*model_caveats(run), *pairs["caveats"], *more, *self._failings]
        if count := self.record["identical_inputs"]:
            wording = (
                f"{count:,} of the {pairs['name']} pairs give the model the same input twice, "
                f"as when they have no edit, or it lies beyond its {run['settings']['max_length']} word pieces."
            )
            notes.append(Kind.IDENTICAL.says(wording))
        return notes

    def accuracy_caveats(self) -> list[str]:
        """The model's accuracy has caveats that its effects don't."""
        run = self.record["model"]
        scored = run["data"]["self"]["caveats"] if "self" in run["data"] else []
        return [*model_caveats(run), *scored, *self._failings]

    def context(self, *more: str) -> TidyRow:
        """The last columns of its rows."""
        encoder, count = self.record["model"]["encoder"]["name"], self.record["pairs"]["rows"]
        return {"encoder": encoder, "pair_count": count, "caveats": caveats.join(self.caveats(*more))}


@dataclass(frozen=True)
class Trace(PairRun):
    probabilities: pd.DataFrame
    """For each pair, of entailment: `original`, `edited`, and whether each is the likeliest label."""
    pairs: pd.DataFrame

    @property
    def entailed(self) -> np.ndarray:
        """[pairs, 2], the original input first."""
        return self.probabilities[["original_entailed", "edited_entailed"]].to_numpy(bool)


@dataclass(frozen=True)
class Layers(PairRun):
    """Activations or effects."""

    arrays: dict[str, np.ndarray]

    def by_layer(self) -> dict[int, np.ndarray]:
        """Each [pairs, 2, neurons]."""
        return {int(name.removeprefix("layer")): values for name, values in self.arrays.items()}


@dataclass(frozen=True)
class PairTexts:
    record: dict[str, Any]
    pairs: pd.DataFrame

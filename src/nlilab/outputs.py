"""What analyses take: examples, and the per-example outputs of models, each with the record of how it was made.

The API makes them in memory, and the workflow reads them from a results folder.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.audit_outputs import Audit as Audit
from nlilab.audit_outputs import LabelScores as LabelScores
from nlilab.audit_outputs import Survey as Survey
from nlilab.caveats import COLLAPSE_SHARE, Kind, renamed
from nlilab.data.sets.known_sets import with_description
from nlilab.data.tables.annotations import Turn
from nlilab.data.tables.reading import Line
from nlilab.examples import EvaluationExample, Example, TaskExample
from nlilab.measurements import Measurements as Measurements  # the whole-model experiments give these
from nlilab.models.lineage import row_keys
from nlilab.models.stored_rows import trained_rows
from nlilab.records import (
    DataRecord,
    PairRunRecord,
    PairsRecord,
    RunRecord,
    ScoringRecord,
    SubsetsRecord,
    TidyRow,
    TuningRecord,
)
from nlilab.run_notes import model_caveats, target_columns
from nlilab.stats.accuracy import beats, nli_rows, with_intervals
from nlilab.stats.logits import majority_is_right, predicted_labels, run_has_collapsed, select
from nlilab.stats.run_rows import identity
from nlilab.storage import NO_ANSWER, NO_LABEL, PROBABILITY, SCORE, TRAINED_ON

_REASONS_NAMED = 3


@dataclass(frozen=True)
class Examples:
    """One split of a data set."""

    name: str
    record: DataRecord
    examples: Iterable[Example]


@dataclass(frozen=True)
class EpochScores:
    """A model's probabilities for the rows of an audited set, after each epoch of its training on them."""

    dataset: str
    record: RunRecord
    rows: pd.DataFrame


@dataclass(frozen=True)
class Scoring:
    """One model's predictions on one test set."""

    model: str
    dataset: str
    record: ScoringRecord
    predictions: pd.DataFrame
    """For each `row` of the set that was scored: the `predicted` label, whether it was `cut`, and any probabilities.
    A row with `NO_LABEL` has the reason for `NO_ANSWER`, or else only a `SCORE`."""
    test_examples: Sequence[EvaluationExample]
    """The whole set."""
    pool: str = ""
    """If the model is one of several seeds of a training, what the results call them together."""
    training_file: Path | None = None
    """For a training that a workflow has stored, the examples that it took its rows from."""

    def __post_init__(self) -> None:
        if "test_set" in self.record:
            record = self.record.copy()
            record["test_set"] = with_description(self.dataset, record["test_set"])
            if "name" in record:
                record["caveats"] = [renamed(caveat, record["name"], self.model) for caveat in record["caveats"]]
            if self.has_only_scores:
                title = record["test_set"]["title"]
                record["not_available"] = [f"the accuracy of {self.model} on {title}, since it gives only scores"]
            object.__setattr__(self, "record", record)  # the class is frozen

    @cached_property
    def is_answered(self) -> np.ndarray:
        """[examples]: where the model gave a label."""
        return self.predictions["predicted"].ne(NO_LABEL).to_numpy()

    @cached_property
    def _stored_training_rows(self) -> np.ndarray | None:
        return trained_rows(self.record["trained"], self.training_file) if "trained" in self.record else None

    def _is_among(self, keys: np.ndarray | None) -> np.ndarray:
        if keys is None or not len(keys):
            return np.zeros(len(self.predictions), bool)
        return np.isin(row_keys(self.test_examples[row] for row in self.predictions["row"]), keys)

    @cached_property
    def in_prompt(self) -> np.ndarray:
        """[examples]: where the example's texts are those of one of the prompt's examples."""
        return self._is_among(row_keys(self.record.get("prompt", {}).get("examples", ())))

    @cached_property
    def trained_on(self) -> np.ndarray:
        """[examples]: where the model is known to have had the example's texts in its training data or its prompt.

        A folder's own note is read as it is scored. The other sources are read here, so they hold for stored scorings.
        """
        is_trained_on = self.in_prompt | self._is_among(self._stored_training_rows)
        if TRAINED_ON in self.predictions:
            is_trained_on |= self.predictions[TRAINED_ON].to_numpy(bool)
        return is_trained_on

    def unknown_training_caveats(self) -> list[str]:
        if "trained" not in self.record or self._stored_training_rows is not None:
            return []
        wording = (
            f"the examples that {self.pool or self.model} was trained on are no longer in its results folder, "
            "so test rows that are among them are not counted."
        )
        return [Kind.UNKNOWN_TRAINING.says(wording)]

    @property
    def seed(self) -> int | None:
        """That of its training, if it is on record."""
        if "lineage" in self.record:
            return self.record["lineage"]["seed"]
        return self.record["trained"]["seed"] if "trained" in self.record else None

    def answers_nearly_all(self, rows: np.ndarray | slice = slice(None)) -> bool:
        """Only then can it be said to give nearly all of these examples the same answer."""
        return bool(self.is_answered[rows].mean() >= COLLAPSE_SHARE)

    @property
    def has_only_scores(self) -> bool:
        return SCORE in self.predictions and not self.is_answered.any()

    @property
    def is_comparable(self) -> bool:
        """Whether it has an accuracy. Scores alone have none, since that would take a threshold."""
        return not (self.predictions.empty or self.has_only_scores)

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
        has_three_classes = [self.test_examples[row].get("classes") != 2 for row in self.predictions["row"]]
        return bool(answers[has_three_classes].eq("not_entailment").any())

    def no_answer_caveats(self) -> list[str]:
        has_answer = self.predictions[SCORE].notna() if self.has_only_scores else self.is_answered
        unanswered = self.predictions[~has_answer]
        if unanswered.empty:
            return []
        reasons = Counter(reason or "only a score" for reason in unanswered.get(NO_ANSWER, [""] * len(unanswered)))
        commonest = [f"{reason}: {count:,}" for reason, count in reasons.most_common(_REASONS_NAMED)]
        if len(reasons) > _REASONS_NAMED:
            commonest.append("and others")
        inputs = f"{len(unanswered):,} of the {len(self.predictions):,} inputs of {self.record['test_set']['title']}"
        inputs += f" ({'; '.join(commonest)})"
        if self.has_only_scores:
            return [Kind.NO_ANSWER.says(f"{self.model} gave no score for {inputs}.")]
        wording = f"{self.model} gave no label for {inputs}. Such an input is never counted as right."
        return [Kind.NO_ANSWER.says(wording)]

    def cut_caveats(self) -> list[str]:
        count = int(self.predictions["cut"].sum())
        if not count:
            return []
        title = self.record["test_set"]["title"]
        inputs = f"{count:,} inputs of {title} were" if count > 1 else f"one input of {title} was"
        limit = f" to {self.record['max_length']:,} tokens" if "max_length" in self.record else ""
        return [Kind.CUT.says(f"for {self.model}, {inputs} cut{limit}.")]


@dataclass(frozen=True)
class Tuning:
    """One seed of `train`."""

    record: TuningRecord


@dataclass(frozen=True)
class Run:
    """A training, or the scoring of a ready checkpoint."""

    record: RunRecord
    logits: pd.DataFrame
    validation: Sequence[TaskExample] = ()
    """The whole of its own validation set, where the need says so."""
    training_file: Path | None = None
    """The examples that it took its training rows from, where the need says so."""


def accuracy_table(runs: Iterable[Run], sets: Iterable[Examples]) -> pd.DataFrame:
    """The scores of NLI or hypothesis-only runs. `sets` are those that they were scored on."""
    examples = {split.name.removeprefix("own/"): list(split.examples) for split in sets}
    rows = chain.from_iterable(
        nli_rows(run.record, run.logits, examples, trained_rows(run.record, run.training_file)) for run in runs
    )
    table = with_intervals(rows, ["encoder", "dataset", "evaluation", "metric"]).astype({"epochs": "Int64"})
    if "overlap" in table:
        table["overlap"] = table["overlap"].fillna(0).astype(int)
        table["unseen_value"] = table["unseen_value"].where(table["overlap"] > 0, table["value"])
    return table


def collapsed_runs(runs: Iterable[Run]) -> list[TidyRow]:
    """The `identity` of each run that gives nearly one label only."""
    return [identity(run.record) for run in runs if run_has_collapsed(run.logits)]


def has_bad_start(run: RunRecord, collapsed: list[TidyRow]) -> bool:
    """Whether a transfer run starts from one of the `collapsed_runs`."""
    return "intermediate" in run and identity(run["intermediate"]) in collapsed


@dataclass(frozen=True)
class Subsets:
    """The validation examples that a hypothesis-only model gets right, and those that it gets wrong."""

    record: SubsetsRecord
    easy: pd.DataFrame
    hard: pd.DataFrame


class ExportsRecord(TypedDict):
    made_from: list[DataRecord]
    not_available: list[str]


class StoredExport(TypedDict):
    dataset: str
    turns: list[dict[str, Any]]
    """Each is a `Turn` as JSON, with a pseudonym for its annotator."""


@dataclass(frozen=True)
class Annotations:
    """The Label Studio exports among a user's data sets."""

    record: ExportsRecord
    turns: Iterable[StoredExport]


def turns_by_dataset(annotations: Iterable[Annotations]) -> dict[str, list[Turn]]:
    by_dataset = {}
    for export in chain.from_iterable(stored.turns for stored in annotations):
        turns = []
        for fields in export["turns"]:
            turn = Turn(**fields)
            turns.append(replace(turn, lines=[Line(*line) for line in fields["lines"]]))
        by_dataset[export["dataset"]] = turns
    return by_dataset


@dataclass(frozen=True)
class PairRun:
    """One model's run on one pair set."""

    record: PairRunRecord
    logits: pd.DataFrame
    """The model's predictions on MNLI dev matched. A ready checkpoint may have none."""

    @property
    def identity(self) -> TidyRow:
        """The first columns of its rows."""
        return pair_run_columns(self.record)

    @cached_property
    def _failings(self) -> list[str]:
        """A caveat, if the model's own predictions show that it doesn't do the task."""
        scored = select(self.logits, "self", "selected")
        if scored.empty:
            return []
        model = f"the {self.identity['model']} model"
        if run_has_collapsed(self.logits):
            return [Kind.COLLAPSED.says(f"{model} gives nearly every dev matched example the same label.")]
        right = (scored["label"] == predicted_labels(scored)).to_numpy()
        baseline = majority_is_right(list(scored["label"]), 3)
        if not beats(right, baseline, np.arange(len(right))):
            return [Kind.WEAK.says(f"on dev matched, {model} is not shown to beat always giving the commonest label.")]
        return []

    def caveats(self, *more: str) -> list[str]:
        """The caveats of its numbers on the pairs."""
        run = self.record["model"]
        pairs = self.record["pairs"]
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
        data_caveats = run["data"]["self"]["caveats"] if "self" in run["data"] else []
        return [*model_caveats(run), *data_caveats, *self._failings]

    def context(self, *more: str) -> TidyRow:
        """The last columns of its rows."""
        return {
            "encoder": self.record["model"]["encoder"]["name"],
            "pair_count": self.record["pairs"]["rows"],
            "caveats": caveats.join(self.caveats(*more)),
        }


def pair_run_columns(record: PairRunRecord) -> TidyRow:
    """The columns that say which model and pair set a row is about."""
    run = record["model"]
    pairs = record["pairs"]
    return {"model": run["model"], "pairs": pairs["name"], "phenomenon": pairs["phenomenon"], **target_columns(run)}


@dataclass(frozen=True)
class Trace(PairRun):
    """The model's predictions for both inputs of each pair, with nothing patched."""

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
    """The pairs that a whole-model experiment ran on."""

    record: PairsRecord
    pairs: pd.DataFrame

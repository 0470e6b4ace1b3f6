"""Several models' predictions on one test set, side by side: what each gets right, and in which category."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import LABELS
from nlilab.errors import InputError, NothingToShow
from nlilab.evaluation import failings
from nlilab.evaluation.score_notes import unseen_columns
from nlilab.examples import EvaluationExample
from nlilab.outputs import Scoring
from nlilab.records import TidyRow
from nlilab.stats import resampled_metrics, seeds
from nlilab.stats.intervals import FEWEST, Interval
from nlilab.stats.logits import has_collapsed
from nlilab.storage import NO_LABEL

ALL = "all"
"""The column and the category of a row that is about a whole set."""
EMPTY = "(empty)"
"""The category of the examples that have no value in a column."""
MOST_CATEGORIES = 500
TOO_FEW = Kind.TOO_FEW.says(
    f"an interval needs {FEWEST} distinct premises, or contrast groups that start from as many."
)


class CategoryRows(NamedTuple):
    """The examples that have one value in one column."""

    by: str
    name: str
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """One model of the results: the seeds of one training, or else a single scoring."""

    name: str
    seeds: list[Scoring]

    @cached_property
    def trained_on(self) -> np.ndarray:
        """[examples]: where any of its seeds was trained on the example."""
        return np.any([seed.trained_on for seed in self.seeds], axis=0)


def _pooled(scorings: Iterable[Scoring]) -> list[Model]:
    by_name = defaultdict(list)
    for scoring in scorings:
        by_name[scoring.pool or scoring.model].append(scoring)
    return [Model(name, members) for name, members in by_name.items()]


class _Labels(NamedTuple):
    """Each is [examples]."""

    gold: np.ndarray
    predicted: np.ndarray


def merged(labels: Iterable[str], where: np.ndarray | bool) -> np.ndarray:
    """The labels, with neutral and contradiction turned into not_entailment `where` that is true. No label stays so."""
    names = np.array(list(labels), "U14")
    return np.where(where & (names != "entailment") & (names != NO_LABEL), "not_entailment", names)


def column_values(example: EvaluationExample, column: str) -> list[str]:
    """The categories that the example is in, when the set is grouped by this column."""
    default = example["label"] if column == "label" else ""
    value = example["columns"].get(column, default)
    if isinstance(value, list):
        return value
    return [value or EMPTY]


def columns_of(examples: Iterable[EvaluationExample]) -> list[str]:
    return list(dict.fromkeys(column for example in examples for column in example["columns"]))


def _count_categories(examples: Iterable[EvaluationExample], column: str) -> int:
    return len({value for example in examples for value in column_values(example, column)})


def check_by(by: Iterable[str], sets: Sequence[Sequence[EvaluationExample]]) -> None:
    """Refuse a column that no set has, or that has too many values for a table."""
    known = ["label"]
    for examples in sets:
        known += [column for column in columns_of(examples) if column not in known]
    for column in by:
        if column not in known or column == ALL:
            raise InputError(f"by: no set has a column {column!r} to group by. They have {', '.join(known)}")
        count = max(_count_categories(examples, column) for examples in sets)
        if count > MOST_CATEGORIES:
            raise InputError(f"by: {column!r} has {count:,} values, and a table takes {MOST_CATEGORIES}")


def _group_starts(examples: Sequence[EvaluationExample]) -> np.ndarray:
    """[examples]: the first row of each example's contrast group, or its own row if it is in none."""
    first_rows: dict[object, int] = {}
    starts = []
    for row, example in enumerate(examples):
        group = example.get("group")
        starts.append(first_rows.setdefault(group, row) if group else row)
    return np.array(starts)


def _in_natural_order(category: str) -> tuple[bool, float, str]:
    """A key that sorts numbers by size, then words, and the empty category last."""
    number = pd.to_numeric(category, errors="coerce")
    size = np.inf if np.isnan(number) else number
    return category == EMPTY, size, category


class Board:
    """The scorings of one test set, which are all of the same examples. `rows` are places among those examples.

    Scorings with the same `pool` are one of its `models`, and `right_by_seed(model)` is [seeds, examples], as
    `stats.seeds` takes it. Any other scoring is a model with one seed. `right(scoring)` is one seed's [examples].
    """

    def __init__(self, scorings: list[Scoring]) -> None:
        first = scorings[0]
        self.scorings = scorings
        self.models = _pooled(scorings)
        self.name = first.dataset
        self.record = first.record["test_set"]
        self.title = self.record["title"]
        self.is_registered = "credit" in self.record
        self.examples = [first.test_examples[row] for row in first.predictions["row"]]
        self.all_rows = np.arange(len(self.examples))
        self.group_starts = _group_starts(self.examples)
        self.clusters = resampled_metrics.clusters_of([self.examples[row] for row in self.group_starts])
        """What counts as independent: a contrast group, with all others that start from the same premise."""
        self.flags: defaultdict[str, list[str]] = defaultdict(list)
        """By scoring, the caveats that it or its model is at chance here or gives one answer. `boards` adds these."""
        self.above_baseline: set[str] = set()
        """The models that are shown to beat always giving the commonest label. `boards` fills these in."""

    @cached_property
    def labels(self) -> set[str]:
        """The labels of the whole set, whichever part of it was scored."""
        return {example["label"] for example in self.scorings[0].test_examples}

    @cached_property
    def gold(self) -> list[str]:
        return [example["label"] for example in self.examples]

    @cached_property
    def _two_class_examples(self) -> np.ndarray:
        """[examples]: whether each one's own label only tells entailment from all else."""
        return np.array([example["classes"] == 2 for example in self.examples])

    def has_two_labels(self, scoring: Scoring) -> bool:
        """Whether it is for this model's sake that neutral and contradiction count as one."""
        if not scoring.two_class or self._two_class_examples.all():
            return False
        its_labels = {*scoring.probabilities, *scoring.record.get("labels", ()), *scoring.predictions["predicted"]}
        its_labels.discard(NO_LABEL)
        has_the_sets_labels = self.labels <= its_labels <= set(LABELS)
        return not has_the_sets_labels

    def is_merged(self, *scorings: Scoring) -> np.ndarray:
        """[examples]: whether each is scored with two classes. All are, if one of these models has only two."""
        return self._two_class_examples | any(map(self.has_two_labels, scorings))

    def right(self, scoring: Scoring, *others: Scoring) -> np.ndarray:
        """[examples]: where the model is right. With `others`, it is scored as it must be to be compared with them."""
        where = self.is_merged(scoring, *others)
        return merged(scoring.predictions["predicted"], where) == merged(self.gold, where)

    def right_by_seed(self, model: Model, *others: Model) -> np.ndarray:
        """[seeds, examples]: as `right`."""
        compared = [seed for member in (model, *others) for seed in member.seeds]
        return np.array([self.right(seed, *compared) for seed in model.seeds])

    def unseen(self, *models: Model) -> np.ndarray:
        """The rows that none of these models was trained on. Only those can show that one is better."""
        return np.flatnonzero(~np.any([model.trained_on for model in models], axis=0))

    def can_judge(self, model: Model) -> bool:
        """False if the rows that it was not trained on are too few for a verdict, or have only one label."""
        if not model.trained_on.any():
            return True
        rows = self.unseen(model)
        return self.count_clusters(rows) >= FEWEST and not self.baseline(model.seeds[0], rows).all()

    def probability(self, scoring: Scoring, labels: Iterable[str]) -> np.ndarray:
        """[examples]: the probability that the model gives to each of these labels. NaN if it gave no probabilities."""
        names = merged(labels, self.is_merged(scoring))
        if scoring.probabilities.empty:
            return np.full(len(names), np.nan)
        by_label = scoring.probabilities.assign(not_entailment=1 - scoring.probabilities["entailment"])
        return by_label.to_numpy()[self.all_rows, by_label.columns.get_indexer(names)]  # NaN where it gave no answer

    def constants(self, scoring: Scoring) -> np.ndarray:
        """[labels, examples]: where always giving each label is right, scored as this model is."""
        where = self.is_merged(scoring)
        gold = merged(self.gold, where)
        return np.array([merged([label] * len(gold), where) == gold for label in LABELS])

    def baseline(self, scoring: Scoring, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[rows]: where always giving their commonest label is right, scored as this model is."""
        return max(self.constants(scoring)[:, rows], key=np.sum)

    def accuracy(self, right: np.ndarray, rows: np.ndarray) -> Interval:
        """The percentage of these rows that are `right`, which is [examples] or [seeds, examples]."""
        return seeds.percent(right[..., rows], self.clusters[rows])

    def accuracy_columns(self, model: Model, right: np.ndarray, rows: np.ndarray) -> TidyRow:
        """That accuracy, and beside it the accuracy without the rows that the model was trained on."""
        whole = self.accuracy(right, rows)
        return whole._asdict() | unseen_columns(whole, rows, model.trained_on, partial(self.accuracy, right))

    def two_class_accuracy(self, model: Model) -> float:
        """In percent. It is NaN unless models with two labels and with three are compared here."""
        has_two_labels = [self.has_two_labels(scoring) for scoring in self.scorings]
        if all(has_two_labels) or not any(has_two_labels):
            return np.nan
        return 100 * self.right_by_seed(model, *self.models).mean()

    def count_clusters(self, rows: np.ndarray) -> int:
        return len(set(self.clusters[rows]))

    @cached_property
    def _as_scored(self) -> dict[str, _Labels]:
        """By model. The labels have two classes if every example is scored so."""
        by_model = {}
        for scoring in self.scorings:
            all_merged = bool(self.is_merged(scoring).all())
            gold = merged(self.gold, all_merged)
            predicted = merged(scoring.predictions["predicted"], all_merged)
            by_model[scoring.model] = _Labels(gold, predicted)
        return by_model

    def gives_one_answer(self, scoring: Scoring, rows: np.ndarray) -> bool:
        """Whether the model gives one answer to nearly all of these examples, although their labels differ."""
        gold, predicted = self._as_scored[scoring.model]
        if not scoring.answers_nearly_all(rows):
            return False
        return has_collapsed([predicted[rows].tolist()]) and not has_collapsed([gold[rows].tolist()])

    def leans_to_label(self, scoring: Scoring, rows: np.ndarray) -> bool:
        """Whether these examples have one label, which the model also gives to most examples that have another."""
        gold, predicted = self._as_scored[scoring.model]
        label = gold[rows[0]]
        if (gold[rows] != label).any():
            return False
        elsewhere = predicted[gold != label]
        return bool((elsewhere == label).sum() > len(elsewhere) / 2)

    def has_collapsed(self, scoring: Scoring) -> bool:
        return self.gives_one_answer(scoring, self.all_rows)

    def label_counts(self, scoring: Scoring) -> tuple[Counter[str], Counter[str]]:
        """How often each label is the right one, and how often this model gives it."""
        gold, predicted = self._as_scored[scoring.model]
        return Counter(gold.tolist()), Counter(predicted.tolist())

    def categories(self, by: Sequence[str]) -> Iterator[CategoryRows]:
        """The whole set, then its authors' categories, then those of the columns `by`."""
        yield CategoryRows(ALL, ALL, self.all_rows)
        present = ["label", *columns_of(self.examples)]
        for column in dict.fromkeys([*self.record.get("by", ()), *by]):
            if column in present:
                yield from self._categories_by(column)

    def _categories_by(self, column: str) -> Iterator[CategoryRows]:
        rows_by_value = defaultdict(list)
        for row, example in enumerate(self.examples):
            for value in column_values(example, column):
                rows_by_value[value].append(row)
        for value in sorted(rows_by_value, key=_in_natural_order):
            yield CategoryRows(column, value, np.array(rows_by_value[value]))

    def _lacking_label_caveats(self, scoring: Scoring) -> list[str]:
        count = int(scoring.predictions["predicted"].eq("neutral").sum())
        if not count or self.labels != {"entailment", "contradiction"} or self.is_merged(scoring).any():
            return []
        wording = (
            f"{self.title} has no neutral example, so that answer is wrong, and {scoring.model} gives it to {count:,} "
            f"of {len(self.examples):,}. If the set only tells entailment from all else, set classes to 2."
        )
        return [Kind.UNUSED_LABEL.says(wording)]

    def _trained_on_caveats(self, model: Model) -> list[str]:
        count = int(model.trained_on.sum())
        if not count:
            return []
        is_all_in_prompt = count == model.seeds[0].in_prompt.sum()
        source = "prompt's examples" if is_all_in_prompt else "training rows"
        wording = (
            f"{model.name} has {count:,} of the {len(self.examples):,} scored rows of {self.title} among its {source}. "
            "Its unseen score is without them, and no lead is called clear on the strength of them."
        )
        return [Kind.TRAINED_ON.says(wording)]

    @cached_property
    def training_caveats(self) -> dict[str, list[str]]:
        """By scoring, on the rows that its model was trained on."""
        by_scoring = {}
        for model in self.models:
            for seed in model.seeds:
                by_scoring[seed.model] = [*self._trained_on_caveats(model), *seed.unknown_training_caveats()]
        return by_scoring

    @cached_property
    def _model_caveats(self) -> dict[str, list[str]]:
        by_model = {}
        for scoring in self.scorings:
            notes = [*scoring.record["caveats"], *scoring.cut_caveats(), *scoring.no_answer_caveats()]
            notes += self._lacking_label_caveats(scoring)
            if self.has_two_labels(scoring):
                name = scoring.pool or scoring.model
                wording = f"{name} has two labels, so its scores take neutral and contradiction as one."
                notes.append(Kind.TWO_CLASSES.says(wording))
            by_model[scoring.model] = notes + self.training_caveats[scoring.model]
        return by_model

    def caveats(self, *scorings: Scoring, rows: np.ndarray | None = None) -> str:
        """The `caveats` cell of a number on these models. With `rows`, it says if they are too few for an interval."""
        notes = list(self.record["caveats"])
        for scoring in scorings:
            notes += self._model_caveats[scoring.model]
            notes += self.flags[scoring.model]
        if rows is not None and self.count_clusters(rows) < FEWEST:
            notes.append(TOO_FEW)
        return caveats.join(notes)

    def caveats_of_seed(self, scoring: Scoring, rows: np.ndarray) -> str:
        """The same for a number on one seed alone, which may well beat the baseline although its model doesn't."""
        notes = caveats.split([self.caveats(scoring, rows=rows)])
        return caveats.join(note for note in notes if caveats.kind_of(note) is not Kind.WEAK)

    def about(self, model: Model | Scoring) -> TidyRow:
        """The first columns of this model's rows in a table."""
        if isinstance(model, Scoring):
            return {"model": model.model, "dataset": self.name, "title": self.title}
        return {"model": model.name, "dataset": self.name, "title": self.title, "seeds": len(model.seeds)}


def boards(scorings: Iterable[Scoring], by: Sequence[str] = ()) -> list[Board]:
    """A board for each set. `scorings` come set by set, and saved predictions may lack some of the sets."""
    scorings = [scoring for scoring in scorings if len(scoring.predictions)]
    if not scorings:
        raise InputError("every model failed, so there is nothing to compare")
    present = [scoring for scoring in scorings if scoring.is_comparable]
    if not present:
        raise NothingToShow("no model gives labels")
    by_set = groupby(present, lambda scoring: scoring.dataset)
    every_board = [Board(list(on_set)) for _, on_set in by_set]
    check_by(by, [board.scorings[0].test_examples for board in every_board])
    failings.mark_above_baseline(every_board)
    failings.flag(every_board)
    return every_board

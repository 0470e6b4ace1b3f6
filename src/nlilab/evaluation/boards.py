"""Several models' predictions on one test set, side by side: what each gets right, in which category, and its flags."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import LABELS
from nlilab.errors import InputError
from nlilab.records import Example, ScoringRecord, TidyRow
from nlilab.stats import proportions, resampled_metrics
from nlilab.stats.intervals import FEWEST, Interval
from nlilab.stats.logits import has_collapsed
from nlilab.storage import PROBABILITY

ALL, EMPTY = "all", "(empty)"
MOST_CATEGORIES = 500
_MISSED = 30
"""Examples of a label, for it to be telling that a model never gives it."""
TOO_FEW = Kind.TOO_FEW.says(
    f"an interval needs {FEWEST} distinct premises, or contrast groups that start from as many."
)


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

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """By label. It has no columns if only labels were given."""
        return self.predictions.filter(regex=f"^{PROBABILITY}").rename(columns=lambda name: name[len(PROBABILITY) :])

    @cached_property
    def two_class(self) -> bool:
        """By its probabilities, by the labels that it is said to have, or by its answers where three are possible."""
        answers = self.predictions["predicted"]
        possible = [self.validation[row].get("classes") != 2 for row in self.predictions["row"]]
        declared = len(self.record.get("labels", ())) == 2 and not answers.eq("neutral").any()
        return self.probabilities.shape[1] == 2 or declared or bool(answers[possible].eq("not_entailment").any())

    def cut_caveats(self) -> list[str]:
        count, title = int(self.predictions["cut"].sum()), self.record["test_set"]["title"]
        limit = f" to {self.record['max_length']:,} tokens" if "max_length" in self.record else ""
        inputs = f"{count:,} inputs of {title} were" if count > 1 else f"one input of {title} was"
        return [Kind.CUT.says(f"for {self.model}, {inputs} cut{limit}.")] * bool(count)


def merged(labels: Iterable[str], where: np.ndarray | bool) -> np.ndarray:
    """With neutral and contradiction as not_entailment, `where` that is true."""
    names = np.array(list(labels), "U14")
    return np.where(where & (names != "entailment"), "not_entailment", names)


def column_values(example: Example, column: str) -> list[str]:
    """The categories that it is in."""
    value = example["columns"].get(column, example["label"] if column == "label" else "")
    return value if isinstance(value, list) else [value or EMPTY]


def columns_of(examples: Iterable[Example]) -> list[str]:
    return list(dict.fromkeys(column for example in examples for column in example["columns"]))


def check_by(by: Iterable[str], sets: Sequence[Sequence[Example]]) -> None:
    known = list(dict.fromkeys(["label", *(column for examples in sets for column in columns_of(examples))]))
    for column in by:
        if column not in known or column == ALL:
            raise InputError(f"by: no set has a column {column!r} to group by. They have {', '.join(known)}")
        count = max(len({value for one in examples for value in column_values(one, column)}) for examples in sets)
        if count > MOST_CATEGORIES:
            raise InputError(f"by: {column!r} has {count:,} values, and a table takes {MOST_CATEGORIES}")


@dataclass
class Board:
    scorings: list[Scoring]
    flags: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By model: that it is at chance here, or gives one answer."""
    above_baseline: set[str] = field(default_factory=set)
    """The models that are shown to beat always giving the commonest label."""

    def __post_init__(self) -> None:
        first = self.scorings[0]
        self.name, self.record = first.dataset, first.record["test_set"]
        self.examples = [first.validation[row] for row in first.predictions["row"]]
        self.title = self.record["title"]
        self.everything = np.arange(len(self.examples))
        starts: dict[object, int] = {}
        self.firsts = np.array(
            [starts.setdefault(one.get("group") or row, row) for row, one in enumerate(self.examples)]
        )
        """[examples]: the first row of each one's contrast group, or else its own."""
        self.clusters = resampled_metrics.clusters_of([self.examples[row] for row in self.firsts])
        """What counts as independent: a contrast group, with all others that start from the same premise."""
        self.is_registered = "credit" in self.record

    @cached_property
    def labels(self) -> set[str]:
        """Of the whole set, whichever part of it was scored."""
        return {example["label"] for example in self.scorings[0].validation}

    def has_two_labels(self, scoring: Scoring) -> bool:
        """Whether it is for this model's sake that neutral and contradiction count as one."""
        if not scoring.two_class or self._two_class.all():
            return False
        its_labels = {*scoring.probabilities, *scoring.record.get("labels", ()), *scoring.predictions["predicted"]}
        return not self.labels <= its_labels <= set(LABELS)

    def is_merged(self, *scorings: Scoring) -> np.ndarray:
        """[examples]: whether each is scored with two classes. All are, if one of these models has only two."""
        return self._two_class | any(map(self.has_two_labels, scorings))

    @cached_property
    def _two_class(self) -> np.ndarray:
        return np.array([example["classes"] == 2 for example in self.examples])

    @cached_property
    def gold(self) -> list[str]:
        return [example["label"] for example in self.examples]

    def right(self, scoring: Scoring, *others: Scoring) -> np.ndarray:
        """[examples]. With `others`, it is scored as it must be to be compared with them."""
        where = self.is_merged(scoring, *others)
        return merged(scoring.predictions["predicted"], where) == merged(self.gold, where)

    def probability(self, scoring: Scoring, labels: Iterable[str]) -> np.ndarray:
        """[examples]: the one that the model gives to each one's label among these. NaN if it gave only labels."""
        given, names = scoring.probabilities, merged(labels, self.is_merged(scoring))
        if given.empty:
            return np.full(len(names), np.nan)
        given = given.assign(not_entailment=1 - given["entailment"])
        return given.to_numpy()[self.everything, given.columns.get_indexer(names)]

    def constants(self, scoring: Scoring) -> np.ndarray:
        """[labels, examples]: where always giving each label is right, scored as this model is."""
        where = self.is_merged(scoring)
        return np.array([merged([label] * len(where), where) == merged(self.gold, where) for label in LABELS])

    def accuracy(self, right: np.ndarray, rows: np.ndarray) -> Interval:
        return proportions.percent(right[rows], self.clusters[rows])

    def lead(self, right: np.ndarray, other: np.ndarray) -> Interval:
        """In points of accuracy, on the same examples."""
        return proportions.difference(right, other, self.clusters)

    def baseline(self, scoring: Scoring) -> np.ndarray:
        """[examples]: where always giving the commonest label is right, scored as this model is."""
        return max(self.constants(scoring), key=np.sum)

    def gives_one_answer(self, scoring: Scoring, rows: np.ndarray) -> bool:
        """To nearly all of these examples, although their labels differ."""
        gold, answers = self._as_scored[scoring.model]
        return has_collapsed([answers[rows].tolist()]) and not has_collapsed([gold[rows].tolist()])

    def leans_to_label(self, scoring: Scoring, rows: np.ndarray) -> bool:
        """Whether these examples have one label, which the model also gives to most examples that have another."""
        gold, answers = self._as_scored[scoring.model]
        label = gold[rows[0]]
        others = answers[gold != label]
        return bool((gold[rows] == label).all() and 2 * (others == label).sum() > len(others))

    def has_collapsed(self, scoring: Scoring) -> bool:
        return self.gives_one_answer(scoring, self.everything)

    @cached_property
    def _as_scored(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By model: the labels and its answers, with two classes if every example is scored so."""
        found = {}
        for scoring in self.scorings:
            two = bool(self.is_merged(scoring).all())
            found[scoring.model] = merged(self.gold, two), merged(scoring.predictions["predicted"], two)
        return found

    def label_counts(self, scoring: Scoring) -> tuple[Counter[str], Counter[str]]:
        """Of the examples' labels, and of this model's answers."""
        gold, answers = self._as_scored[scoring.model]
        return Counter(gold.tolist()), Counter(answers.tolist())

    def _lacking_label_caveats(self, scoring: Scoring) -> list[str]:
        count = int(scoring.predictions["predicted"].eq("neutral").sum())
        if not count or self.labels != {"entailment", "contradiction"} or self.is_merged(scoring).any():
            return []
        wording = (
            f"{self.title} has no neutral example, so that answer is wrong, and {scoring.model} gives it to {count:,} "
            f"of {len(self.examples):,}. If the set only tells entailment from all else, set classes to 2."
        )
        return [Kind.UNUSED_LABEL.says(wording)]

    @cached_property
    def _model_caveats(self) -> dict[str, list[str]]:
        found = {}
        for scoring in self.scorings:
            notes = [*scoring.record["caveats"], *scoring.cut_caveats(), *self._lacking_label_caveats(scoring)]
            if self.has_two_labels(scoring):
                wording = f"{scoring.model} has two labels, so its scores take neutral and contradiction as one."
                notes.append(Kind.TWO_CLASSES.says(wording))
            found[scoring.model] = notes
        return found

    def categories(self, by: Sequence[str]) -> Iterator[tuple[str, str, np.ndarray]]:
        """Each column and value with its rows: the whole set, then its authors' categories, then those of `by`."""
        yield ALL, ALL, self.everything
        present = ["label", *columns_of(self.examples)]
        for column in (column for column in dict.fromkeys([*self.record.get("by", ()), *by]) if column in present):
            rows = defaultdict(list)
            for row, example in enumerate(self.examples):
                for value in column_values(example, column):
                    rows[value].append(row)
            yield from ((column, value, np.array(rows[value])) for value in sorted(rows, key=_in_natural_order))

    def caveats(self, *scorings: Scoring, rows: np.ndarray | None = None) -> str:
        notes = list(self.record["caveats"])
        for scoring in scorings:
            notes += [*self._model_caveats[scoring.model], *self.flags[scoring.model]]
        return caveats.join(notes, [TOO_FEW] * (rows is not None and len(set(self.clusters[rows])) < FEWEST))

    def about(self, scoring: Scoring) -> TidyRow:
        """The first columns of its rows."""
        return {"model": scoring.model, "dataset": self.name, "title": self.title}


def _in_natural_order(value: str) -> tuple[bool, float, str]:
    number = pd.to_numeric(value, errors="coerce")
    return value == EMPTY, np.inf if np.isnan(number) else number, value


def listed(names: Iterable[str], word: str = "and") -> str:
    *others, last = names
    return f"{', '.join(others)} {word} {last}" if others else last


def _test_baselines(boards: Sequence[Board]) -> None:
    """Every model on every set is one family of tests, so that more of either let no guessing model pass by luck."""
    p_values = {
        (place, scoring.model): proportions.p_of_lead(board.right(scoring), board.baseline(scoring), board.clusters)
        for place, board in enumerate(boards)
        for scoring in board.scorings
    }
    for place, model in proportions.holm(p_values, proportions.FALSE_ALARMS):
        boards[place].above_baseline.add(model)


def _is_weak(board: Board, scoring: Scoring) -> bool:
    """With too few premises for a test, only a score that is no higher than the baseline's tells."""
    if len(set(board.clusters)) < FEWEST:
        return board.right(scoring).sum() <= board.baseline(scoring).sum()
    return scoring.model not in board.above_baseline


def _failings(board: Board, scoring: Scoring) -> Iterator[tuple[Kind, str]]:
    gold, predicted = board.label_counts(scoring)
    if has_collapsed([list(gold.elements())]):  # then one answer is the right way to do it
        return
    if board.has_collapsed(scoring):
        yield Kind.COLLAPSED, "gives nearly every example the same answer"
        return
    if _is_weak(board, scoring):
        yield Kind.WEAK, "is not shown to beat always giving the commonest label"
    unused = (label for label in LABELS if gold[label] >= _MISSED and not predicted[label])
    yield from ((Kind.UNUSED_LABEL, f"never answers {label}") for label in unused)


def _flag(boards: Sequence[Board]) -> None:
    """With one caveat for each failing of a model, which names all the sets that show it."""
    failing = defaultdict(list)
    for board in boards:
        for one in board.scorings:
            for kind, wording in _failings(board, one):
                failing[one.model, kind, wording].append(board)
    for (model, kind, wording), some in failing.items():
        for board in some:
            board.flags[model].append(kind.says(f"{model} {wording} on {listed(one.title for one in some)}."))


def boards(scorings: Iterable[Scoring], by: Sequence[str] = ()) -> list[Board]:
    """`scorings` come set by set. Saved predictions may lack some of the sets."""
    scorings = list(scorings)
    present = [one for one in scorings if len(one.predictions)]
    if not present:
        raise InputError("every model failed, so there is nothing to compare")
    made = [Board(list(some)) for _, some in groupby(present, lambda one: one.dataset)]
    check_by(by, [board.scorings[0].validation for board in made])
    _test_baselines(made)
    _flag(made)
    return made

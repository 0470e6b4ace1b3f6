"""The negated examples of a run's negation sets, as a board of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.data.sets.known_sets import find_set
from nlilab.evaluation import failings
from nlilab.evaluation.boards import TOO_FEW, Board, column_values
from nlilab.examples import EvaluationExample
from nlilab.outputs import Scoring
from nlilab.records import ScoringRecord, SetRecord
from nlilab.stats.intervals import FEWEST
from nlilab.storage import TRAINED_ON

POOLED = "negated (pooled)"
"""Its name among the sets, which no registered set can have."""


@dataclass(frozen=True)
class NegatedPart:
    board: Board
    rows: np.ndarray


def _is_in_any(example: EvaluationExample, column: str, categories: Sequence[str]) -> bool:
    return any(category in categories for category in column_values(example, column))


def negated_parts(boards: Sequence[Board]) -> list[NegatedPart]:
    """One for each registered set that says which of its examples are negated."""
    parts = []
    for board in boards:
        declared = find_set(board.name) if board.is_registered else None
        if not declared or not declared.negated:
            continue
        is_negated = np.ones(len(board.examples), bool)
        if declared.negated is not True:
            for column, categories in declared.negated.items():
                is_negated &= [_is_in_any(example, column, categories) for example in board.examples]
        if is_negated.any():
            parts.append(NegatedPart(board, np.flatnonzero(is_negated)))
    return parts


def _without_repeats(parts: Sequence[NegatedPart]) -> list[NegatedPart]:
    """An example that two sets share stays in the larger, with its contrast group. ScoNe has all of MoNLI's."""
    seen: set[tuple[str, str]] = set()
    distinct = []
    for part in sorted(parts, key=lambda part: -len(part.rows)):
        texts = [(example["premise"].strip(), example["hypothesis"].strip()) for example in part.board.examples]
        distinct.append(NegatedPart(part.board, part.rows[[texts[row] not in seen for row in part.rows]]))
        seen.update(texts[row] for row in part.rows)
    return distinct


def _scoring_of(board: Board, name: str) -> Scoring | None:
    return next((scoring for scoring in board.scorings if scoring.model == name), None)


def _scored_on_all(parts: Sequence[NegatedPart]) -> list[str]:
    names = [scoring.model for scoring in parts[0].board.scorings]
    return [name for name in names if all(_scoring_of(part.board, name) for part in parts)]


class NegatedBoard(Board):
    """Each example is scored as in its own set. It has only the models that were scored on all the sets."""

    def __init__(self, parts: Sequence[NegatedPart]) -> None:
        self._parts = parts
        self._pooled_examples = [
            {**part.board.examples[row], "group": f"{part.board.name}/{part.board.clusters[row]}"}
            for part in parts
            for row in part.rows
        ]
        super().__init__([self._joined(name) for name in _scored_on_all(parts)])
        # The examples of one cluster of a set stay together, whatever premise the first of them has.
        self.clusters = pd.factorize(np.array([example["group"] for example in self._pooled_examples]))[0]

    def _joined(self, name: str) -> Scoring:
        scorings = [scoring for part in self._parts if (scoring := _scoring_of(part.board, name))]
        tables = [
            scoring.predictions.assign(**{TRAINED_ON: scoring.trained_on}).iloc[part.rows]
            for scoring, part in zip(scorings, self._parts, strict=True)
        ]
        table = pd.concat(tables, ignore_index=True)
        is_pooled = len(self._parts) > 1
        sets = "all the negation sets" if is_pooled else self._parts[0].board.title
        test_set = SetRecord(title=f"the negated examples of {sets}", rows=len(table), files={}, caveats=[])
        record = ScoringRecord(test_set=test_set, labels=scorings[0].record.get("labels", []), caveats=[])
        return replace(
            scorings[0],
            dataset=POOLED if is_pooled else scorings[0].dataset,
            record=record,
            predictions=table.assign(row=table.index),
            test_examples=self._pooled_examples,  # type: ignore[arg-type]
        )

    def caveats(self, *scorings: Scoring, rows: np.ndarray | None = None) -> str:
        """Those of its sets. But whether a model is weak is judged on these examples alone."""
        of_sets = []
        for part in self._parts:
            own = filter(None, (_scoring_of(part.board, scoring.model) for scoring in scorings))
            of_sets += caveats.split([part.board.caveats(*own)])
        flags = [flag for scoring in scorings for flag in self.flags[scoring.model]]
        notes = [note for note in of_sets if caveats.kind_of(note) is not caveats.Kind.WEAK]
        notes += [flag for flag in flags if caveats.kind_of(flag) is caveats.Kind.WEAK]
        if rows is not None and self.count_clusters(rows) < FEWEST:
            notes.append(TOO_FEW)
        return caveats.join(notes)


def _judged(boards: list[NegatedBoard]) -> list[NegatedBoard]:
    failings.mark_above_baseline(boards)
    failings.flag(boards)
    return boards


def negated_boards(parts: Sequence[NegatedPart]) -> list[NegatedBoard]:
    """One for each part."""
    return _judged([NegatedBoard([part]) for part in parts])


def pooled_board(parts: Sequence[NegatedPart]) -> NegatedBoard | None:
    """None unless some model was scored on several negation sets."""
    if len(parts) < 2 or not _scored_on_all(parts):
        return None
    return _judged([NegatedBoard(_without_repeats(parts))])[0]

"""Which models are at chance on a set, give one answer, or never give a label. It is noted on their boards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import LABELS
from nlilab.outputs import Scoring
from nlilab.stats import proportions, seeds
from nlilab.stats.intervals import FEWEST
from nlilab.stats.logits import has_collapsed
from nlilab.wording import listed

if TYPE_CHECKING:
    from nlilab.evaluation.boards import Board, Model

_MISSED = 30
"""Examples of a label, for it to be telling that a model never gives it."""


def _p_above_baseline(board: "Board", model: "Model") -> float:
    if not board.can_judge(model):
        return 1.0
    rows = board.unseen(model)
    right = board.right_by_seed(model)[:, rows]
    baseline = board.baseline(model.seeds[0], rows)
    return seeds.p_of_own_lead(right, baseline, board.clusters[rows])


def mark_above_baseline(boards: Sequence["Board"]) -> None:
    """Every model on every set is one family of tests, so that more of either let no guessing model pass by luck."""
    p_values = {(board, model.name): _p_above_baseline(board, model) for board in boards for model in board.models}
    for board, name in proportions.holm(p_values, proportions.FALSE_ALARMS):
        board.above_baseline.add(name)


def _is_weak(board: "Board", model: "Model") -> bool:
    """With too few premises for a test, only a score that is no higher than the baseline's tells."""
    if not board.can_judge(model):
        return False
    if board.count_clusters(board.all_rows) < FEWEST:
        return board.right_by_seed(model).sum(axis=1).mean() <= board.baseline(model.seeds[0]).sum()
    return model.name not in board.above_baseline


class _Failing(NamedTuple):
    kind: Kind
    wording: str
    """It follows the name of the model or the seed."""


_COLLAPSE = _Failing(Kind.COLLAPSED, "gives nearly every example the same answer")


def _failings_of_seed(board: "Board", scoring: Scoring) -> list[_Failing]:
    if board.has_collapsed(scoring):
        return [_COLLAPSE]
    gold, predicted = board.label_counts(scoring)
    unused = [label for label in LABELS if gold[label] >= _MISSED and not predicted[label]]
    return [_Failing(Kind.UNUSED_LABEL, f"never answers {label}") for label in unused]


def _failings(board: "Board", model: "Model") -> Iterator[tuple[_Failing, str | None]]:
    """What is wrong with the model on this set as a whole. Each comes with the scoring, if it is not of every seed."""
    gold, _ = board.label_counts(model.seeds[0])
    if has_collapsed([list(gold.elements())]):  # then one answer is the right way to do it
        return
    by_seed = {seed.model: _failings_of_seed(board, seed) for seed in model.seeds}
    counts = Counter(failing for failings in by_seed.values() for failing in failings)
    shared = [failing for failing, count in counts.items() if count == len(by_seed)]
    if _COLLAPSE not in shared and _is_weak(board, model):
        unseen = ", without the rows that it was trained on," if model.trained_on.any() else ""
        yield _Failing(Kind.WEAK, f"is not shown{unseen} to beat always giving the commonest label"), None
    for failing in shared:
        yield failing, None
    for seed, failings in by_seed.items():
        yield from ((failing, seed) for failing in failings if failing not in shared)


def flag(boards: Sequence["Board"]) -> None:
    """Give each failing of a model or of one of its seeds one caveat, which names all the sets that show it."""
    places = defaultdict(list)
    for board in boards:
        for model in board.models:
            for failing, seed in _failings(board, model):
                places[model.name, failing, seed].append((board, model))
    for (name, failing, seed), showing in places.items():
        wording = f"{seed or name} {failing.wording} on {listed(board.title for board, _ in showing)}."
        for board, model in showing:
            if seed:
                board.flags[seed].append(failing.kind.says(f"{wording} It counts in the mean of {name}."))
                continue
            for scoring in model.seeds:
                board.flags[scoring.model].append(failing.kind.says(wording))

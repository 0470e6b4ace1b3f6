"""From what a function or a back end returns for each pair to a table of predictions."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.models.answers.tables import no_predictions, with_probabilities
from nlilab.models.output_names import LABEL_SETS, are_nli
from nlilab.models.prediction import Prediction
from nlilab.privacy import safe_reason
from nlilab.storage import NO_ANSWER, NO_LABEL, SCORE

_MOST_LABELS = 3
_ROUNDED_SUM = 0.02
"""How far from 1 the sum of probabilities may be, since they may have been rounded."""


def check_count(name: str, answers: Sequence[object], pairs: int) -> None:
    if len(answers) != pairs:
        raise InputError(f"{name} returned {len(answers):,} answers for {pairs:,} pairs")


def checked_probabilities(name: str, table: pd.DataFrame) -> np.ndarray:
    """[examples, labels], each row of which adds up to 1."""
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    is_valid = (values >= 0).all(axis=1) & np.isclose(values.sum(axis=1), 1, atol=_ROUNDED_SUM)
    if not is_valid.all():
        first = table.iloc[is_valid.argmin()].to_dict()
        raise InputError(f"{name} gives {first}, which are not probabilities that add up to 1")
    return values / values.sum(axis=1, keepdims=True)


def check_labels(name: str, labels: Sequence[str]) -> None:
    if not are_nli(labels):
        choices = "; or ".join(map(", ".join, LABEL_SETS))
        raise InputError(f"{name} gives probabilities for {', '.join(labels)}. It must give them for {choices}")


def is_shuffled_count(numbers: Iterable[Hashable]) -> bool:
    """Whether they count from 0 or from 1 in another order, as the index of a table that has been sorted does."""
    numbers = list(numbers)
    counts = [list(range(start, start + len(numbers))) for start in (0, 1)]
    return any(numbers != count and set(numbers) == set(count) for count in counts)


def _scores_by_label(answer: object) -> dict[Hashable, float] | None:
    """None unless the answer has one of the forms that transformers' pipelines give."""
    if isinstance(answer, list) and len(answer) == 1:  # a batch of one
        answer = answer[0]
    if isinstance(answer, Mapping) and {"labels", "scores"} <= answer.keys():
        return dict(zip(answer["labels"], answer["scores"], strict=True))
    entries: list[Any] = answer if isinstance(answer, list) else [answer]
    if not entries or not all(isinstance(entry, Mapping) and "label" in entry for entry in entries):
        return None
    if len(entries) == 1:
        return {entries[0]["label"]: 1}
    if all("score" in entry for entry in entries):
        return {entry["label"]: entry["score"] for entry in entries}
    return None


def is_from_a_pipeline(answer: object) -> bool:
    return _scores_by_label(answer) is not None


def plain_answers(answers: Sequence[object]) -> Sequence[object]:
    """A pipeline's answers become a probability for each label, or the best label alone if `top_k` left some out."""
    scores = [by_label for by_label in map(_scores_by_label, answers) if by_label]
    if len(scores) < len(answers):
        return answers
    labels = set().union(*scores)
    has_all_labels = len(labels) > 1 and all(len(by_label) == len(labels) for by_label in scores)
    # With fewer than three labels, only the sum tells a whole answer from the top of a longer one.
    add_up = len(labels) >= _MOST_LABELS or all(abs(sum(by_label.values()) - 1) < 1e-5 for by_label in scores)
    if has_all_labels and add_up:
        return scores
    return [max(by_label, key=by_label.__getitem__) for by_label in scores]


def _our_labels(name: str, written: Sequence[object], reading: Reading) -> list[str]:
    unusable = [label for label in written if not isinstance(label, Hashable) or isinstance(label, tuple)]
    if unusable:
        forms = "a label, such as 'entailment', or a dict with a probability for each label"
        raise InputError(f"{name} gives {unusable[0]!r:.60} for a pair. Give {forms}")
    labels = Labels(reading)
    values = (label.item() if hasattr(label, "item") else label for label in written)
    named = [labels.name(value, f"{name}'s answers") for value in values]
    labels.check()
    if None in named:
        raise InputError(f"{name} gives {written[named.index(None)]!r} for a pair, which is no label")
    return [label for label in named if label]


def _from_plain_answers(name: str, answers: Sequence[object], reading: Reading) -> pd.DataFrame:
    answers = plain_answers(answers)
    if not all(isinstance(answer, Mapping) for answer in answers):
        return pd.DataFrame({"predicted": _our_labels(name, answers, reading), "cut": False})
    given = pd.DataFrame(answers)
    labels = _our_labels(name, list(given.columns), reading)
    by_label = pd.DataFrame(checked_probabilities(name, given).T, index=labels)  # [labels, examples]
    merged = by_label.groupby(level=0, sort=False).sum().T  # two of its labels can stand for one of ours
    check_labels(name, list(merged.columns))
    return with_probabilities(list(merged.columns), merged.to_numpy())


def from_answers(name: str, answers: Sequence[object], reading: Reading) -> pd.DataFrame:
    """Each answer is a `Prediction`, a label, a probability for each label, or a pipeline's answer."""
    predictions = {row: answer for row, answer in enumerate(answers) if isinstance(answer, Prediction)}
    if not predictions:
        return _from_plain_answers(name, answers, reading)

    decided = dict(enumerate(answers))
    for row, prediction in predictions.items():
        if prediction.label is not None:
            decided[row] = prediction.label
        elif prediction.probabilities is not None:
            decided[row] = prediction.probabilities
        else:
            del decided[row]
    if len({isinstance(answer, Mapping) for answer in decided.values()}) > 1:
        raise InputError(f"{name} gives probabilities for some pairs, and only a label for others. Give one of the two")
    table = _from_plain_answers(name, list(decided.values()), reading) if decided else no_predictions()
    table = table.set_axis(list(decided)).reindex(range(len(answers)))
    table["predicted"] = table["predicted"].fillna(NO_LABEL).astype(str)
    table["cut"] = table.index.isin([row for row, prediction in predictions.items() if prediction.cut])

    scores = {row: float(prediction.score) for row, prediction in predictions.items() if prediction.score is not None}
    if scores:
        table[SCORE] = pd.Series(scores)
    reasons = {row: safe_reason(str(prediction.reason)) for row, prediction in predictions.items() if prediction.reason}
    if reasons:
        table[NO_ANSWER] = pd.Series(reasons).reindex(table.index, fill_value="")
    return table

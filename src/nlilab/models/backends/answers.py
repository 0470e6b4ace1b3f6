"""From what a function returns for each pair to a table of labels and probabilities."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.models.backends.predictor import with_probabilities
from nlilab.models.output_names import LABEL_SETS, are_nli

_MOST_LABELS = 3


def checked_probabilities(name: str, table: pd.DataFrame) -> np.ndarray:
    """[examples, labels]. They may have been rounded."""
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    valid = (values >= 0).all(axis=1) & np.isclose(values.sum(axis=1), 1, atol=0.02)
    if not valid.all():
        first = table.iloc[valid.argmin()].to_dict()
        raise InputError(f"{name} gives {first}, which are not probabilities that add up to 1")
    return values / values.sum(axis=1, keepdims=True)


def check_labels(name: str, labels: Sequence[Any]) -> None:
    if not are_nli(labels):
        choices = "; or ".join(map(", ".join, LABEL_SETS))
        raise InputError(f"{name} gives probabilities for {', '.join(labels)}. It must give them for {choices}")


def is_shuffled_count(numbers: Iterable[Any]) -> bool:
    """Whether they count from 0 or from 1 in another order, as the index of a table that has been sorted does."""
    numbers = list(numbers)
    counts = (list(range(start, start + len(numbers))) for start in (0, 1))
    return any(numbers != count and set(numbers) == set(count) for count in counts)


def _scores_by_label(answer: Any) -> dict[Any, float] | None:
    """Of an answer in one of the forms that transformers' pipelines give."""
    if isinstance(answer, list) and len(answer) == 1:  # a batch of one
        answer = answer[0]
    if isinstance(answer, Mapping) and {"labels", "scores"} <= answer.keys():
        return dict(zip(answer["labels"], answer["scores"], strict=True))
    entries = answer if isinstance(answer, list) else [answer]
    if entries and all(isinstance(entry, Mapping) and "label" in entry for entry in entries):
        if len(entries) == 1:
            return {entries[0]["label"]: 1}
        if all("score" in entry for entry in entries):
            return {entry["label"]: entry["score"] for entry in entries}
    return None


def is_a_pipelines(answer: Any) -> bool:
    return _scores_by_label(answer) is not None


def plain_answers(answers: Sequence[Any]) -> list[Any]:
    """A pipeline's become a probability for each label, or the best label alone if `top_k` has left some out."""
    scores = [by_label for by_label in map(_scores_by_label, answers) if by_label]
    if len(scores) < len(answers):
        return list(answers)
    labels = {label for by_label in scores for label in by_label}
    has_all_labels = len(labels) > 1 and all(len(by_label) == len(labels) for by_label in scores)
    # With fewer than three labels, only the sum tells a whole answer from the top of a longer one.
    add_up = len(labels) >= _MOST_LABELS or all(abs(sum(by_label.values()) - 1) < 1e-5 for by_label in scores)
    if has_all_labels and add_up:
        return scores
    return [max(by_label, key=by_label.__getitem__) for by_label in scores]


def _label(answer: Any) -> Any:
    return answer.item() if hasattr(answer, "item") else answer


def from_answers(name: str, answers: Sequence[Any], reading: Reading) -> pd.DataFrame:
    """Each is a label, a probability for each label, or a pipeline's answer."""
    answers, labels = plain_answers(answers), Labels(reading)
    probabilities = pd.DataFrame(answers) if all(isinstance(answer, Mapping) for answer in answers) else None
    written = answers if probabilities is None else list(probabilities.columns)
    unusable = [answer for answer in written if not isinstance(answer, Hashable) or isinstance(answer, tuple)]
    if unusable:
        forms = "a label, such as 'entailment', or a dict with a probability for each label"
        raise InputError(f"{name} gives {unusable[0]!r:.60} for a pair. Give {forms}")
    named = [labels.name(_label(answer), f"{name}'s answers") for answer in written]
    labels.check()
    if None in named:
        raise InputError(f"{name} gives {written[named.index(None)]!r} for a pair, which is no label")
    if probabilities is None:
        return pd.DataFrame({"predicted": named, "cut": False})
    merged = (
        pd.DataFrame(checked_probabilities(name, probabilities).T, index=named).groupby(level=0, sort=False).sum().T
    )
    check_labels(name, list(merged.columns))
    return with_probabilities(list(merged.columns), merged.to_numpy())

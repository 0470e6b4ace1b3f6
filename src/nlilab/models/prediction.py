"""What a model says of one premise and one hypothesis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from nlilab.errors import InputError


@dataclass(frozen=True)
class Prediction:
    """Give a label or probabilities, or a score, or one of the first two with a score. Otherwise give the reason."""

    label: str | None = None
    """entailment, neutral, contradiction or not_entailment."""
    probabilities: Mapping[str, float] | None = None
    """By label. The label with the highest is the prediction."""
    score: float | None = None
    """How strongly the premise supports the hypothesis, on any scale on which more is stronger. It is kept in the
    table of predictions. nlilab chooses no threshold, so a score never becomes a label."""
    reason: str | None = None
    """Why there is no answer, such as "refused". The example counts as wrong."""
    cut: bool = False
    """Whether the input was cut for length."""

    def __post_init__(self) -> None:
        has_answer = any(value is not None for value in (self.label, self.probabilities, self.score))
        if has_answer == bool(self.reason):
            raise InputError("a Prediction has a label, probabilities or a score, or else the reason why it has none")
        if self.label is not None and self.probabilities is not None:
            raise InputError("a Prediction has a label or probabilities, not both: the probabilities decide the label")
        if self.score is not None and not (isinstance(self.score, Real) and math.isfinite(self.score)):
            raise InputError(f"a Prediction's score must be a finite number, and not {self.score!r:.60}")
        if self.probabilities is not None:
            if not isinstance(self.probabilities, Mapping):
                raise InputError(f"a Prediction's probabilities are a dict by label, not {self.probabilities!r:.60}")
            # A model may fill the same dict again for the next pair.
            object.__setattr__(self, "probabilities", dict(self.probabilities))

"""What a user says that the class numbers of a function or of saved predictions stand for, and whether that fits."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.examples import Example
from nlilab.models.label_fit import fit_of
from nlilab.models.output_names import are_nli
from nlilab.storage import NO_LABEL


def declared_labels(reading: Reading) -> list[str]:
    """The labels that the user has named, if they are all that a model could have."""
    labels = sorted({label for label in reading.labels.values() if label})
    return labels if are_nli(labels) else []


def label_map_caveats(name: str, reading: Reading, predicted: pd.Series, examples: Sequence[Example]) -> list[str]:
    """A caveat if another map of class numbers fits the gold labels better. An evidently wrong one is refused."""
    numbered = {number: label for number, label in reading.labels.items() if label and number[-1:].isdigit()}
    numbers = sorted(numbered)
    labels = [numbered[number] for number in numbers]
    is_answered = predicted.ne(NO_LABEL).to_numpy()
    predicted = predicted[is_answered]
    if not are_nli(labels) or predicted.empty or not predicted.isin(labels).all():
        return []
    chosen = predicted.to_numpy()[:, None] == np.array(labels)  # [examples, labels]
    fit = fit_of(chosen, labels, [example.get("label", "") for example in compress(examples, is_answered)])
    if not (fit and fit.beaten):
        return []
    if fit.is_evidently_wrong:
        better = ", ".join(f"{number}: {label}" for number, label in zip(numbers, fit.best, strict=True))
        raise InputError(
            f"{fit.wording(name, 'labelled')}. So its labels option is in the wrong order. Set it to {{{better}}}, "
            "or if the model really answers in this way, give its answers by their names"
        )
    return [fit.caveat(name, "labelled")]

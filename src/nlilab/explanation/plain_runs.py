"""Tabulate a model's plain runs on a pair set."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nlilab.examples import both_inputs
from nlilab.explanation.artifacts import PlainRuns
from nlilab.explanation.mediation.traces import predictions
from nlilab.explanation.study import Study
from nlilab.runtime.resume import Resume


def tabulated(study: Study, arrays: Mapping[str, np.ndarray], identical_inputs: int) -> PlainRuns:
    """`arrays` has `entailment` and `entailed` [pairs, 2], and any activations."""
    activations = dict(arrays)
    table = pd.DataFrame({"id": [row["id"] for row in study.rows]})
    table[["original", "edited"]] = np.array(activations.pop("entailment"))
    table[["original_entailed", "edited_entailed"]] = np.array(activations.pop("entailed"), bool)
    return PlainRuns(table, activations, {**study.record, "identical_inputs": identical_inputs})


def predictions_alone(study: Study, resume: Resume | None) -> PlainRuns:
    """Plain runs that keep no activations, which any model can make."""
    logits = study.logits(study.rows, resume, "plain runs")
    inputs = study.subject.scorer.encode([texts for row in study.rows for texts in both_inputs(row)])
    identical = sum(
        original.features == edited.features for original, edited in zip(inputs[::2], inputs[1::2], strict=True)
    )
    return tabulated(study, predictions(logits, study.subject), identical)

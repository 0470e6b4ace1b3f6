"""Tune the model that judges a set's labels on that set, in folds. It then knows the set's own kind of examples."""

import logging

import numpy as np
import pandas as pd

from nlilab.auditing.study import with_groups
from nlilab.auditing.suspects import is_weak, label_probabilities
from nlilab.data.releases.descriptions import NOT_ENTAILMENT
from nlilab.data.samples import sample
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.evaluation.scoring import predict
from nlilab.models.answers.tables import Predictions
from nlilab.models.backend import Backend
from nlilab.models.label_fit import fit_of
from nlilab.pipeline.declarations import Context
from nlilab.records import HeadRecord
from nlilab.tuning.head_choice import kind_of_set, outputs_for, taught_label

log = logging.getLogger(__name__)
FOLDS = 3
FEWEST_ROWS = 500
"""For tuning. So many also show how well the model does as it is."""


def _as_taught(data: EvaluationSet) -> EvaluationSet:
    """To a judge, an NLI set with entailment and one other label has two classes."""
    labels = {example["label"] for example in data.examples}
    if kind_of_set(data.record) == "nli" and len(labels) == 2 and "entailment" in labels:
        return EvaluationSet(data.record, [{**example, "classes": 2} for example in data.examples])
    return data


def _labels_fit(data: EvaluationSet, rows: list[int], table: pd.DataFrame, outputs: list[str]) -> bool:
    """Whether the model's answers confirm that its labels are the set's. Tuning would hide a mix-up of them."""
    if not all(any(outputs_for(label, outputs)) for label in set(map(taught_label, data.examples))):
        return False
    labels = [taught_label(data.examples[row]) for row in rows]
    if kind_of_set(data.record) == "nli" and NOT_ENTAILMENT not in labels:
        fit = fit_of(label_probabilities(table)[outputs].to_numpy(), outputs, labels)
        return bool(fit and fit.confirmed)
    answers = map(outputs.index, table["predicted"])
    agrees = [outputs_for(label, outputs)[answer] for label, answer in zip(labels, answers, strict=True)]
    return not is_weak(pd.Series(agrees), pd.Series(labels))


def tuned_predictions(context: Context, model: Backend, data: EvaluationSet, rows: pd.DataFrame) -> Predictions | None:
    """None if the model or the set doesn't lend itself to it. `rows` are the examples, as the audit has them."""
    if len(rows) < FEWEST_ROWS or not model.can_be_trained():
        return None
    data = _as_taught(data)
    kind = kind_of_set(data.record)
    tried = sample(range(len(rows)), FEWEST_ROWS)
    table, record = predict(context, model, data, tried, is_nli=kind == "nli")
    outputs = record["labels"]
    if not _labels_fit(data, tried, table, outputs):
        return None
    grouped, _ = with_groups(rows)
    groups, distinct = pd.factorize(grouped["group"])
    folds = np.random.default_rng(0).permutation(len(distinct))[groups] % FOLDS  # a file's labels can take turns
    if np.bincount(folds, minlength=FOLDS).min() < len(folds) / (3 * FOLDS):  # nearly all rows are of one group
        return None

    from nlilab.tuning.folds import out_of_fold  # which imports torch

    log.warning(
        "Tuning %s on %d folds of the set, to judge its labels. The option tune_model turns that off.",
        model.name,
        FOLDS,
    )
    model.close()
    head = HeadRecord(kind=kind, labels=outputs, labels_before=outputs, is_new=False, why="")
    return Predictions(out_of_fold(context, model, head, data, folds), {**record, "folds": FOLDS})

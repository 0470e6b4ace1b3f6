"""The rows on which a model rehearses its own answers while it learns new ones, so that it keeps what it could do."""

from collections.abc import Sequence

import numpy as np

from nlilab.data.samples import sample
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.evaluation.scoring import predict
from nlilab.examples import EvaluationExample
from nlilab.models.backend import Backend
from nlilab.models.lineage import row_keys
from nlilab.pipeline.declarations import Context
from nlilab.records import HeadRecord, SetRecord
from nlilab.storage import PROBABILITY
from nlilab.tuning.head_choice import kind_of_set

MOST_ROWS = 50_000
"""A longer training goes through them more than once."""
NO_REHEARSAL = EvaluationSet(SetRecord(title="", rows=0, files={}, caveats=[]), [])


def rehearses_by_default(head: HeadRecord) -> bool:
    return head["kind"] == "nli" and not head["is_new"]


def check_kept_set(head: HeadRecord, kept: EvaluationSet) -> None:
    if head["is_new"]:
        raise InputError(f"keep: a new head has no answers to rehearse. {head['why']} Leave keep out")
    has_single_texts = kind_of_set(kept.record) == "text"
    if has_single_texts != (head["kind"] == "text"):
        raise InputError(f"keep: {kept.record['title']} must have as many texts in a row as the training data has")


def rehearsed_rows(
    context: Context, start: Backend, head: HeadRecord, kept: EvaluationSet, taught: Sequence[EvaluationSet], count: int
) -> EvaluationSet:
    """A fixed sample of up to `count` rows, each with the `probabilities` that the starting model gives its outputs.

    No row that is taught is among them, since the old answer would pull against the new one.
    """
    taught_keys = np.concatenate([row_keys(data.examples) for data in taught])
    untaught = np.flatnonzero(~np.isin(row_keys(kept.examples), taught_keys)).tolist()
    rows = sample(untaught, min(count, MOST_ROWS))
    if not rows:
        return NO_REHEARSAL
    table, _ = predict(context, start, kept, rows, is_nli=head["kind"] == "nli")
    answers = table[[PROBABILITY + label for label in head["labels"]]].to_numpy().tolist()
    examples: list[EvaluationExample] = []
    for row, probabilities in zip(rows, answers, strict=True):
        examples.append({**kept.examples[row], "label": "", "probabilities": probabilities})
    record = kept.record.copy()
    record["rows"] = len(rows)
    return EvaluationSet(record, examples)

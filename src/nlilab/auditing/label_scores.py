"""Ask a user's model for its probabilities on an audited set, by which the suspect labels are ranked."""

from copy import deepcopy

import pandas as pd

from nlilab.audit_outputs import LabelScores
from nlilab.auditing.set_rows import FILE_ORDER, SetRows
from nlilab.auditing.tuned_judge import tuned_predictions
from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.evaluation.scoring import predict
from nlilab.models.backend import Backend, SetRole
from nlilab.pipeline.declarations import Context
from nlilab.records import SetRecord
from nlilab.storage import NO_LABEL, PROBABILITY


def _as_test_set(data: SetRows, labelled: pd.DataFrame) -> EvaluationSet:
    """An audited set keeps its rows that have no label, where a test set lists them as dropped."""
    record = SetRecord(**deepcopy(data.record))
    for file in record["files"].values():
        if "taken" in file:
            file["taken"]["dropped_ids"] = data.rows.loc[data.rows["label"] == "", "id"].tolist()
    return EvaluationSet(record, labelled[["id", "premise", "hypothesis", "label"]].to_dict("records"))


def score_labels(
    context: Context, model: Backend, name: str, data: SetRows, role: SetRole | None, *, tunes: bool
) -> LabelScores:
    """The model's probabilities for each labelled row. `name` is what the results call the model."""
    title = data.record["title"]
    is_nli = data.record.get("kind", "nli") == "nli"
    if not (is_nli or model.takes_any_task):
        raise InputError("an audit takes one model, and for a set that is not NLI a classifier")
    labelled = data.rows[data.rows["label"] != ""].reset_index(drop=True)
    # An audit sorts the rows by split, but predictions that have no ids and no texts follow the user's files.
    asked = labelled.sort_values(FILE_ORDER) if FILE_ORDER in labelled else labelled
    test = _as_test_set(data, asked)
    tuned = tuned_predictions(context, model, test, asked) if tunes else None
    table, record = tuned or predict(context, model, test, range(len(asked)), role, is_nli, needs_probabilities=True)

    contradicted = Kind.CONTRADICTED.among(record["caveats"])
    if contradicted:
        raise InputError(f"suspect labels are ranked by probabilities, and these can't be used ({contradicted[0]})")
    probabilities = table.filter(regex=f"^{PROBABILITY}")
    is_answered = table["predicted"] != NO_LABEL
    if len(table) < len(asked) or probabilities.empty or probabilities[is_answered].isna().any(axis=None):
        raise InputError(f"{name} must give each row a probability for each label, to rank the suspect ones of {title}")
    table = table.set_axis(asked.index).sort_index().assign(hypothesis=labelled["hypothesis"])
    return LabelScores(title, {**record, "name": name, "test_set": SetRecord(**data.record)}, table)

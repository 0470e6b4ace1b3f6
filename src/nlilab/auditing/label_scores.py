"""A model's probabilities for the labelled rows of an audited set."""

from copy import deepcopy
from typing import Any

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.models.backend import Backend, OnDevice, Query, SetRole
from nlilab.records import DataRecord, SetRecord
from nlilab.storage import PROBABILITY, stamped


def _with_dropped_ids(record: DataRecord, ids: list[str]) -> SetRecord:
    """An audited set keeps its unlabelled rows, where a test set's record lists them."""
    copy = SetRecord(**deepcopy(record))
    for file in copy["files"].values():
        if "taken" in file:
            file["taken"]["dropped_ids"] = ids
    return copy


def label_scores(
    model: Backend, record: DataRecord, rows: pd.DataFrame, on_device: OnDevice
) -> tuple[dict[str, Any], pd.DataFrame]:
    examples = rows.loc[rows["label"] != "", ["id", "premise", "hypothesis", "label"]].to_dict("records")
    test = EvaluationSet(_with_dropped_ids(record, rows.loc[rows["label"] == "", "id"].tolist()), examples)
    role = SetRole(record["title"], is_only_set=True)
    model.load_once()
    query = Query(test, range(len(examples)), on_device, role, record.get("kind", "nli") == "nli")
    table, about = model.predict_set(query)
    if contradicted := Kind.CONTRADICTED.among(about["caveats"]):
        raise InputError(f"suspect labels are ranked by probabilities, and these can't be used ({contradicted[0]})")
    probabilities = table.filter(regex=f"^{PROBABILITY}")
    if len(table) < len(examples) or probabilities.empty or probabilities.isna().any(axis=None):
        raise InputError(f"{model.name} must give each row a probability for each label, to rank the suspect ones")
    table["hypothesis"] = [example["hypothesis"] for example in examples]
    return stamped({**about, "name": model.name, "test_set": record}, model.packages), table

"""The rows of a data set as an audit's steps take them, and the files in which the workflow holds them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from nlilab.data.audited_rows import COLUMNS, LINKS
from nlilab.data.split_names import TRAIN, VALIDATION
from nlilab.records import DataRecord
from nlilab.storage import read_examples, read_record, read_table, write_record, write_table

if TYPE_CHECKING:
    from nlilab.data.tables.audited_set import AuditedSet

TEXTS_AND_LABEL = ["premise", "hypothesis", "label"]
FILE_ORDER = "file_order"
"""A column whose numbers rise as the rows follow each other in the user's files."""
_STORED = [*COLUMNS, *LINKS, FILE_ORDER]


@dataclass(frozen=True)
class SetRows:
    record: DataRecord
    rows: pd.DataFrame
    """The `COLUMNS` and `LINKS` of `data.audited_rows` and any `FILE_ORDER`, or those that the step needs."""

    @staticmethod
    def of(data: "AuditedSet") -> "SetRows":
        """Several files follow each other in the order of their splits."""
        file_ranks = pd.factorize(data.rows["source"])[0]
        order = file_ranks * (data.rows["number"].max() + 1) + data.rows["number"]
        return SetRows(data.record, data.rows.assign(**{FILE_ORDER: order}))

    def fingerprint(self) -> str:
        """It is taken from the rows as they were read, so it covers the files and every option that bears on them."""
        digest = hashlib.sha256(json.dumps(self.record, sort_keys=True, default=str).encode())
        for column in self.rows.columns.intersection(_STORED):
            digest.update(json.dumps([column, self.rows[column].tolist()]).encode())
        return digest.hexdigest()

    def save(self, table: str | Path, record: str | Path) -> None:
        write_table(table, self.rows[self.rows.columns.intersection(_STORED)])
        write_record(record, self.record)


@dataclass(frozen=True)
class TrainingSet(SetRows):
    examples: Sequence[Mapping[str, object]]
    """What stands for each row in the file of a set that is drawn from this one."""


def joint_record(records: Sequence[DataRecord], rows: pd.DataFrame) -> DataRecord:
    """The record of a whole set, from those of its parts."""
    files = {}
    caveats = []
    for record in records:
        files.update(record["files"])
        caveats.extend(record["caveats"])
    on_votes = records[-1].get("on_votes", [])
    return records[0] | {"rows": len(rows), "on_votes": on_votes, "files": files, "caveats": [*dict.fromkeys(caveats)]}


def of_examples(train: Path, train_record: Path, validation: Path, validation_record: Path) -> SetRows:
    """A set as it is stored for training, which is without writers and votes."""
    from nlilab.data.tables.audited_set import plain_rows

    rows = plain_rows({TRAIN: read_examples(train), VALIDATION: read_examples(validation)})
    return SetRows(joint_record([read_record(train_record), read_record(validation_record)], rows), rows)


def read_set(*files: Path) -> SetRows:
    """A user's set is in the two files that `SetRows.save` wrote. One of the papers' has only its examples."""
    if len(files) > 2:
        return of_examples(*files)
    table, record = files
    return SetRows(read_record(record), read_table(table).astype(dict.fromkeys(COLUMNS, object)))


def read_texts(examples: Path, record: Path) -> SetRows:
    cells = ([example[column] for column in TEXTS_AND_LABEL] for example in read_examples(examples))
    return SetRows(read_record(record), pd.DataFrame(cells, columns=TEXTS_AND_LABEL, dtype=object))


def read_training_set(file: Path, record: Path) -> TrainingSet:
    from nlilab.data.tables.audited_set import plain_rows

    examples = list(read_examples(file))
    labels = sorted({example["label"] for example in examples})
    return TrainingSet(read_record(record) | {"labels": labels}, plain_rows({TRAIN: examples}), examples)

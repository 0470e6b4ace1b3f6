"""What a checkpoint's own folders tell of its training, and which of the examples that it is asked about were in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nlilab.caveats import Kind
from nlilab.examples import Example
from nlilab.models.answers.tables import Predictions
from nlilab.models.folders import RUN_RECORD, ModelFiles, read_json
from nlilab.models.lineage import has_note, read_lineage, row_keys
from nlilab.models.stored_rows import trained_rows, training_file
from nlilab.records import LineageRecord
from nlilab.storage import TRAINED_ON


@dataclass
class History:
    """It is empty for a model that nlilab didn't train."""

    rows: list[np.ndarray] = field(default_factory=list)
    """The `row_keys` of each training that is known."""
    lineage: LineageRecord | None = None
    caveats: list[str] = field(default_factory=list)

    def marked(self, predictions: Predictions, examples: Sequence[Example]) -> Predictions:
        table, record = predictions
        record = record.copy()
        record["caveats"] = [*record["caveats"], *self.caveats]
        if self.lineage:
            record["lineage"] = self.lineage
        if self.rows:
            table = table.assign(**{TRAINED_ON: np.isin(row_keys(examples), np.concatenate(self.rows))})
        return Predictions(table, record)


def history_of(name: str, files: ModelFiles) -> History:
    """An adapter has also seen what its base model was trained on."""
    history = History()
    folders = [files] if isinstance(files, Path) else [files.base, files.adapter]
    for folder in folders:
        if lineage := read_lineage(folder):
            history.rows.append(lineage.rows)
            history.caveats += lineage.caveats
            history.lineage = LineageRecord(seed=lineage.seed, trained_on=lineage.trained_on)
        elif has_note(folder):
            wording = (
                f"the weights of {name} have changed since nlilab trained it. So it counts as no seed of that "
                "training, and test rows that it was trained on are not counted."
            )
            history.caveats.append(Kind.UNKNOWN_TRAINING.says(wording))
        elif file := training_file(folder):  # a model of the neuron study
            rows = trained_rows(read_json(folder / RUN_RECORD), file)  # type: ignore[arg-type]
            if rows is not None:
                history.rows.append(rows)
    return history

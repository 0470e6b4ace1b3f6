"""What experiments on minimal pairs give, in memory and as files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlilab.records import PairRunRecord
from nlilab.storage import MODEL_PACKAGES, write_arrays, write_record, write_table


@dataclass(frozen=True)
class Measurements:
    """Of one whole-model experiment: a table of what was measured, and the values on each pair."""

    rows: pd.DataFrame
    arrays: dict[str, np.ndarray]
    """[pairs], or [pairs, rows]."""
    record: PairRunRecord

    def among(self, pairs: np.ndarray) -> "Measurements":
        return Measurements(self.rows, {name: values[pairs] for name, values in self.arrays.items()}, self.record)

    def where(self, chosen: Any) -> "Measurements":
        """Only the rows for which `chosen` is true."""
        chosen = np.asarray(chosen)
        arrays = {name: values[:, chosen] if values.ndim == 2 else values for name, values in self.arrays.items()}
        return Measurements(self.rows[chosen].reset_index(drop=True), arrays, self.record)

    @property
    def halves(self) -> tuple["Measurements", "Measurements"]:
        """On the pairs that choose, and on those that are held out."""
        return self.among(~self.arrays["held_out"]), self.among(self.arrays["held_out"])

    def save(self, path: str | Path, *packages: str) -> None:
        """Writes `path` with the endings .tsv, .npz and .json."""
        write_table(Path(path).with_suffix(".tsv"), self.rows.convert_dtypes())
        write_arrays(Path(path).with_suffix(".npz"), self.arrays)
        write_record(Path(path).with_suffix(".json"), self.record, [*MODEL_PACKAGES, *packages])


def plain_table(ids: Sequence[str], plain: Mapping[str, np.ndarray]) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """From the plain runs of some pairs to the table of their predictions, and their activations by layer."""
    table, activations = pd.DataFrame({"id": ids}), dict(plain)
    table[["original", "edited"]] = np.array(activations.pop("entailment"))
    table[["original_entailed", "edited_entailed"]] = np.array(activations.pop("entailed"), bool)
    return table, activations

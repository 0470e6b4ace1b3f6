"""The files of one whole-model job: a table of what was measured, arrays of the values on each pair, and a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlilab.storage import Record, read_record, read_table, write_record, write_table

PACKAGES = ("torch", "transformers", "tokenizers", "numpy")


@dataclass(frozen=True)
class Measurements:
    rows: pd.DataFrame
    arrays: dict[str, np.ndarray]
    """[pairs], or [pairs, rows]."""
    record: Record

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


def write_measurements(
    path: str | Path,
    rows: Sequence[Mapping[str, Any]] | pd.DataFrame,
    arrays: Mapping[str, Any],
    record: Record,
    *packages: str,
) -> None:
    """Writes `path` with the endings .tsv, .npz and .json."""
    write_table(Path(path).with_suffix(".tsv"), pd.DataFrame(rows).convert_dtypes())
    np.savez(Path(path).with_suffix(".npz"), **arrays)
    write_record(Path(path).with_suffix(".json"), record, [*PACKAGES, *packages])


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    with np.load(Path(path).with_suffix(".npz")) as arrays:
        return dict(arrays)


def read_measurements(path: Path) -> Measurements:
    return Measurements(read_table(path.with_suffix(".tsv")), read_arrays(path), read_record(path.with_suffix(".json")))

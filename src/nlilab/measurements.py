"""What a whole-model experiment on minimal pairs gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nlilab.records import PairRunRecord


@dataclass(frozen=True)
class Measurements:
    """A table of what one experiment measured, and the values on each pair."""

    rows: pd.DataFrame
    arrays: dict[str, np.ndarray]
    """[pairs], or [pairs, rows]."""
    record: PairRunRecord

    def among(self, pairs: np.ndarray) -> "Measurements":
        """The measurements on only some of the pairs, which are given as indices or as a mask."""
        return Measurements(self.rows, {name: values[pairs] for name, values in self.arrays.items()}, self.record)

    def where(self, chosen: ArrayLike) -> "Measurements":
        """Only the rows for which `chosen` is true."""
        chosen = np.asarray(chosen)
        arrays = {name: values[:, chosen] if values.ndim == 2 else values for name, values in self.arrays.items()}
        return Measurements(self.rows[chosen].reset_index(drop=True), arrays, self.record)

    @property
    def halves(self) -> tuple["Measurements", "Measurements"]:
        """The measurements on the pairs that choose neurons, and on those that are held out to test them."""
        return self.among(~self.arrays["held_out"]), self.among(self.arrays["held_out"])

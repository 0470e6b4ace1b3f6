"""The file of a set of minimal pairs."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from nlilab.storage import Record, read_table, sha256, write_table

COLUMNS = ["id", "premise", "edited_premise", "hypothesis", "label"]


def write_pairs(path: str | Path, pairs: Iterable[Record]) -> Record:
    """Save the pairs, and return their number and checksum."""
    table = pd.DataFrame(list(pairs), columns=COLUMNS)
    write_table(path, table)
    return {"rows": len(table), "sha256": sha256(path)}


def read_pairs(path: str | Path) -> list[Record]:
    return read_table(path).to_dict("records")

"""A set of minimal pairs: its file, and the part of it that is studied."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.samples import sample
from nlilab.files import sha256
from nlilab.records import Example, PairsRecord
from nlilab.storage import read_table, write_table

COLUMNS = ["id", "premise", "edited_premise", "hypothesis", "label"]
"""Pairs of single texts have those as their premises, and empty hypotheses."""
_OPTIONAL = ["edited_hypothesis", "control_premise", "control_hypothesis"]


def pairs_table(pairs: Iterable[Example]) -> pd.DataFrame:
    table = pd.DataFrame(list(pairs), columns=[*COLUMNS, *_OPTIONAL])
    return table.drop(columns=[name for name in _OPTIONAL if table[name].isna().all()]).fillna("")


def write_pairs(path: str | Path, pairs: Iterable[Example]) -> dict[str, Any]:
    """Save the pairs, and return their number and checksum."""
    table = pairs_table(pairs)
    write_table(path, table)
    return {"rows": len(table), "sha256": sha256(path)}


def read_pairs(path: str | Path) -> list[Example]:
    return read_table(path).to_dict("records")


def choose(
    name: str, pairs: Sequence[Example], source: dict[str, Any], cap: int | None
) -> tuple[list[Example], PairsRecord]:
    """At most `cap` of the pairs. `source` is the record of them all."""
    chosen, caveats = sample(pairs, cap), list(source["data"]["caveats"])
    if len(chosen) < len(pairs):
        caveats.append(Kind.CAPPED.says(f"{len(chosen):,} of the {len(pairs):,} {name} pairs."))
    return chosen, PairsRecord(
        name=name, phenomenon=source["phenomenon"], rows=len(chosen), caveats=caveats, chosen_from=source
    )

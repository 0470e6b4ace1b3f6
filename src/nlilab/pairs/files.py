"""A set of minimal pairs: its file, and the part of it that is studied."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.samples import sample
from nlilab.examples import MinimalPair
from nlilab.files import sha256
from nlilab.records import AllPairsRecord, PairsRecord
from nlilab.storage import read_table, write_table

COLUMNS = ["id", "premise", "edited_premise", "hypothesis", "label"]
"""Pairs of single texts have those as their premises, and empty hypotheses."""
_OPTIONAL = ["edited_hypothesis", "control_premise", "control_hypothesis"]


def pairs_table(pairs: Iterable[MinimalPair]) -> pd.DataFrame:
    table = pd.DataFrame(list(pairs), columns=[*COLUMNS, *_OPTIONAL])
    unused = [name for name in _OPTIONAL if table[name].isna().all()]
    return table.drop(columns=unused).fillna("")


def write_pairs(path: str | Path, pairs: Iterable[MinimalPair]) -> dict[str, int | str]:
    """Save the pairs, and return their number and checksum."""
    table = pairs_table(pairs)
    write_table(path, table)
    return {"rows": len(table), "sha256": sha256(path)}


def read_pairs(path: str | Path) -> list[MinimalPair]:
    return read_table(path).to_dict("records")


def choose(
    name: str, pairs: Sequence[MinimalPair], source: AllPairsRecord, cap: int | None
) -> tuple[list[MinimalPair], PairsRecord]:
    """At most `cap` of the pairs. `source` is the record of them all."""
    chosen = sample(pairs, cap)
    caveats = list(source["data"]["caveats"])
    if len(chosen) < len(pairs):
        caveats.append(Kind.CAPPED.says(f"{len(chosen):,} of the {len(pairs):,} {name} pairs."))
    record = PairsRecord(
        name=name, phenomenon=source["phenomenon"], rows=len(chosen), caveats=caveats, chosen_from=source
    )
    return chosen, record

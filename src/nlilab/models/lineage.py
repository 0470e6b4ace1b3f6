"""A note in a model's folder that says which training made the model, and on which rows.

The rows are kept as hashes, so the note holds no text of the training data and can be published with the model.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nlilab.errors import InputError
from nlilab.examples import same_text
from nlilab.files import replacing, sha256
from nlilab.models.folders import LINEAGE, TRAINED_ROWS, needed_weights

_KEY = np.dtype("<u8")


@dataclass(frozen=True, eq=False)
class Lineage:
    training: str
    """An id that the seeds of one training share, and no other model has."""
    name: str
    """What to call those seeds together."""
    seed: int
    trained_on: list[str]
    """The titles of the sets."""
    rows: np.ndarray
    """The `row_keys` of the rows that it was trained on. They are stored sorted, each once."""
    caveats: list[str] = field(default_factory=list)
    """On the training, such as that its data was synthetic. They go with every number from the model."""


def row_keys(examples: Iterable[Mapping[str, Any]]) -> np.ndarray:
    """[examples]: a 64-bit hash of each one's premise and hypothesis, whatever its label, letter case and spacing."""
    digests = bytearray()
    for example in examples:
        texts = f"{same_text(example['premise'])}\n{same_text(example['hypothesis'])}"
        digests += hashlib.blake2b(texts.encode(errors="surrogatepass"), digest_size=_KEY.itemsize).digest()
    return np.frombuffer(digests, _KEY)


def _weights_checksums(folder: Path) -> dict[str, str]:
    return {file.name: sha256(file) for file in needed_weights(folder) if file.is_file()}


def write_lineage(folder: Path, lineage: Lineage) -> None:
    """Save the weights first: the note holds their checksums, and is believed only while they match."""
    weights = _weights_checksums(folder)
    if not weights:
        raise ValueError(f"{folder} has no weights yet, so a note can't be tied to them")
    with replacing(folder / TRAINED_ROWS) as file:
        np.save(file, np.unique(np.asarray(lineage.rows, _KEY)))
    note = {
        "training": lineage.training,
        "name": lineage.name,
        "seed": int(lineage.seed),
        "trained_on": list(lineage.trained_on),
        "caveats": list(lineage.caveats),
        "rows": sha256(folder / TRAINED_ROWS),
        "weights": weights,
    }
    with replacing(folder / LINEAGE) as file:
        file.write(json.dumps(note, indent=2).encode() + b"\n")


def has_note(folder: Path) -> bool:
    """Whether or not it is about the weights that are there now."""
    return (folder / LINEAGE).is_file()


def read_lineage(folder: Path) -> Lineage | None:
    """None if the folder has no note, or if its weights are no longer those that the note is about."""
    if not has_note(folder):
        return None
    try:
        note = json.loads((folder / LINEAGE).read_bytes())
        if note["weights"] != _weights_checksums(folder):
            return None
        if note["rows"] != sha256(folder / TRAINED_ROWS):
            raise ValueError(f"{TRAINED_ROWS} is not the file that it was written with")
        rows = np.load(folder / TRAINED_ROWS, allow_pickle=False)
        return Lineage(
            training=str(note["training"]),
            name=str(note["name"]),
            seed=int(note["seed"]),
            trained_on=list(note["trained_on"]),
            rows=rows,
            caveats=list(note["caveats"]),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{folder / LINEAGE}, which says what the model was trained on, can't be used ({cause}). "
            f"Copy it and {TRAINED_ROWS} again from the original folder, or delete both"
        ) from error

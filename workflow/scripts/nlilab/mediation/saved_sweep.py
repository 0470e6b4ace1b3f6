"""Open a saved model and a file of pairs, and describe them for the record."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nlilab.encoders.loading import Pretrained, load_classifier
from nlilab.mediation.traces import encode_pairs
from nlilab.pairs.files import read_pairs
from nlilab.storage import Record, read_record, record_beside
from nlilab.training.encoding import Encoded

PACKAGES = ("torch", "transformers", "tokenizers", "numpy")


@dataclass(frozen=True)
class Sweep:
    pretrained: Pretrained
    ids: list[str]
    pairs: list[Encoded]
    record: Record


def open_sweep(model: Path, pairs: Path) -> Sweep:
    pretrained, rows = load_classifier(model), read_pairs(pairs)
    encoded = encode_pairs(rows, pretrained)
    record = {
        "model": read_record(model / "run.json"),
        "pairs": record_beside(pairs),
        "identical_inputs": sum(np.array_equal(pair.inputs[0].ids, pair.inputs[1].ids) for pair in encoded),
    }
    return Sweep(pretrained, [row["id"] for row in rows], encoded, record)

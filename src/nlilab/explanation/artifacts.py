"""The values that pass between the steps of `explain`, and the files that hold them in a results folder.

The Snakefile imports this module, so it imports nothing large until a file is read or written.
"""

import hashlib
import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nlilab.examples import MinimalPair
from nlilab.pipeline.declarations import Artifact
from nlilab.records import ModelRecord, PairRunRecord, PairsRecord, RunRecord

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from nlilab.explanation.study import Study
    from nlilab.measurements import Measurements
    from nlilab.models.loading import Pretrained


class Checkpoint(NamedTuple):
    """A trained model as it comes, with its own names for its labels."""

    pretrained: "Pretrained"
    record: ModelRecord
    name: str
    """What the results call it."""


@dataclass(frozen=True, eq=False)
class Pairs:
    rows: list[MinimalPair]
    record: PairsRecord

    @property
    def table(self) -> "pd.DataFrame":
        from nlilab.pairs.files import pairs_table

        return pairs_table(self.rows)


@dataclass(frozen=True, eq=False)
class StudiedModel:
    """A model that the neuron study has trained, or a checkpoint that it has adopted."""

    pretrained: "Pretrained"
    run: RunRecord
    logits: "pd.DataFrame"
    """On MNLI's matched validation set. A checkpoint that was not scored there has no rows."""
    studies: dict[Pairs, "Study"] = field(default_factory=dict, init=False)
    """Its study on each pair set so far, which the steps that run in one process share."""


class PlainRuns(NamedTuple):
    """What a model does on each pair's two inputs, with nothing patched."""

    probabilities: "pd.DataFrame"
    activations: dict[str, "np.ndarray"]
    """Under `layer1` and `layer2`, [pairs, 2, neurons]. It is empty if only the predictions were made."""
    record: PairRunRecord


class LayerEffects(NamedTuple):
    arrays: dict[str, "np.ndarray"]
    """Under `layer1` and so on, [pairs, 2, neurons]. It is empty for a model that lacks the top layers."""
    record: PairRunRecord


def _read_checkpoint(path: Path) -> Checkpoint:
    from nlilab.models.snapshots import folder_of
    from nlilab.models.stored_training import load_ready
    from nlilab.storage import read_record

    record = read_record(path)
    return Checkpoint(load_ready(folder_of(record)), record, record["name"])


def _read_model(folder: Path) -> StudiedModel:
    from nlilab.models.loading import load_for_patching
    from nlilab.storage import read_record, read_table

    return StudiedModel(load_for_patching(folder), read_record(folder / "run.json"), read_table(folder / "logits.tsv"))


def _write_model(model: StudiedModel, folder: Path) -> None:
    from nlilab.models.loading import save
    from nlilab.storage import MODEL_PACKAGES, write_record, write_table

    save(model.pretrained, folder)
    write_table(folder / "logits.tsv", model.logits)
    write_record(folder / "run.json", model.run, MODEL_PACKAGES)


def _model_fingerprint(model: StudiedModel) -> str:
    """Its record has the checksum of its weights, its labels, its prompt and its sites."""
    from nlilab.explanation.model_setup import setup_of

    return _digest([model.run, setup_of(model.pretrained, model.run)])


def _read_pairs(table: Path, record: Path) -> Pairs:
    from nlilab.pairs.files import read_pairs
    from nlilab.storage import read_record

    return Pairs(read_pairs(table), read_record(record))


def _pairs_fingerprint(pairs: Pairs) -> str:
    return _digest([pairs.rows, pairs.record])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()


def _read_plain_runs(probabilities: Path, activations: Path, record: Path) -> PlainRuns:
    from nlilab.storage import read_arrays, read_record, read_table

    table = read_table(probabilities).astype({"original": "float32", "edited": "float32"})  # as they were computed
    return PlainRuns(table, read_arrays(activations), read_record(record))


def _write_plain_runs(runs: PlainRuns, probabilities: Path, activations: Path, record: Path) -> None:
    from nlilab.storage import MODEL_PACKAGES, write_arrays, write_record, write_table

    write_table(probabilities, runs.probabilities)
    write_arrays(activations, runs.activations)
    write_record(record, runs.record, MODEL_PACKAGES)


def _read_effects(arrays: Path, record: Path) -> LayerEffects:
    from nlilab.storage import read_arrays, read_record

    return LayerEffects(read_arrays(arrays), read_record(record))


def _write_effects(effects: LayerEffects, arrays: Path, record: Path) -> None:
    from nlilab.storage import MODEL_PACKAGES, write_arrays, write_record

    write_arrays(arrays, effects.arrays)
    write_record(record, effects.record, MODEL_PACKAGES)


def _read_measurements(rows: Path, arrays: Path, record: Path) -> "Measurements":
    from nlilab.measurements import Measurements
    from nlilab.storage import read_arrays, read_record, read_table

    return Measurements(read_table(rows), read_arrays(arrays), read_record(record))


def _write_measurements(
    measured: "Measurements", rows: Path, arrays: Path, record: Path, *, packages: tuple[str, ...]
) -> None:
    from nlilab.storage import MODEL_PACKAGES, write_arrays, write_record, write_table

    write_table(rows, measured.rows.convert_dtypes())
    write_arrays(arrays, measured.arrays)
    write_record(record, measured.record, [*MODEL_PACKAGES, *packages])


def _measurements(name: str, *packages: str) -> Artifact["Measurements"]:
    """The record gives the versions of those `packages`, beside the ones that every model job uses."""
    files = tuple(f"whole_model/{{model}}/{{pairs}}/{name}.{ending}" for ending in ("tsv", "npz", "json"))
    return Artifact(files, _read_measurements, partial(_write_measurements, packages=packages))


def _in_sweeps(*names: str) -> tuple[str, ...]:
    return tuple(f"sweeps/{{model}}/{{pairs}}/{name}" for name in names)


CHECKPOINT = Artifact(("encoders/neuron_study/{model}.json",), _read_checkpoint)
VALIDATION_FILE = Artifact(("data/mnli_matched.validation.jsonl",), Path)
MODEL = Artifact(("models/{model}",), _read_model, _write_model, _model_fingerprint)
PAIRS = Artifact(("pairs/{pairs}.tsv", "pairs/{pairs}.json"), _read_pairs, fingerprint=_pairs_fingerprint)
CONTROL_PAIRS = Artifact(
    ("pairs/{pairs}.control.tsv", "pairs/{pairs}.control.json"), _read_pairs, fingerprint=_pairs_fingerprint
)

TRACES = Artifact(
    _in_sweeps("probabilities.tsv", "activations.npz", "traces.json"), _read_plain_runs, _write_plain_runs
)
PREDICTIONS = Artifact(
    _in_sweeps("predictions.tsv", "predictions.npz", "predictions.json"), _read_plain_runs, _write_plain_runs
)
EFFECTS = Artifact(_in_sweeps("effects.npz", "effects.json"), _read_effects, _write_effects)

SCREEN = _measurements("screen")
TOKEN_PATCHES = _measurements("tokens")
TOKEN_KIND_PATCHES = _measurements("token_kinds")
SINGLES = _measurements("singles")
GROUPS = _measurements("groups")
PROBES = _measurements("probes", "scikit-learn", "scipy")
DIRECTIONS = _measurements("directions")
CONTROLS = _measurements("controls")
SUBSPACES = _measurements("subspaces")
LIT_TOKENS = _measurements("lit_tokens")

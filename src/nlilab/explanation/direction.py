"""A learned direction, to measure on other pairs, to take out of a model, or to add to it."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from nlilab.data.tables.given_table import Data
from nlilab.errors import InputError
from nlilab.explanation.effect_tables import described
from nlilab.explanation.given_model import device_for, model_and_tokenizer, origin_of, take_in_model
from nlilab.explanation.given_pairs import given_pairs
from nlilab.explanation.in_process import runner_for
from nlilab.explanation.mediation.aligned_set import align_set
from nlilab.explanation.mediation.fingerprints import Fingerprint, fingerprint, other_weights
from nlilab.explanation.mediation.hooks import on_input
from nlilab.explanation.options import ExplainSpec
from nlilab.explanation.subspace_patches import measure_subspace
from nlilab.explanation.subspaces import measured_shares
from nlilab.options.table_options import checked
from nlilab.reruns.migrations.directions import RecordedModel, recorded_model
from nlilab.result import Result
from nlilab.runtime.devices import true_fp32
from nlilab.storage import read_table
from nlilab.wording import suggest

VECTORS = "mediation_directions.vectors"
_OPTIONS_OF_CARRIES = (
    *("tokenizer", "label", "labels", "prompt", "sites", "device"),
    *("columns", "pair_labels", "sheet", "encoding", "quoted"),
)


@dataclass(frozen=True)
class Direction:
    """One or more directions at the input of one block. docs/directions.md has an example."""

    module: str
    """The block's name within its model."""
    basis: np.ndarray
    """[width, size], with orthonormal columns."""
    centre: np.ndarray
    """[size]: how far along each the tokens of original inputs lie, on average."""
    shift: np.ndarray
    """[size]: how much further the edit moves the tokens that both inputs share, on average."""
    learned_on: str = ""
    """The model's name."""
    weights: Fingerprint | RecordedModel | None = field(default=None, repr=False)
    """What that model is recognised by. A direction that was made by hand has nothing."""

    @classmethod
    def load(
        cls,
        source: Result | str | os.PathLike[str],
        block: int,
        size: int = 1,
        *,
        model: str | None = None,
        pairs: str | None = None,
    ) -> Self:
        """From a result of `explain`, or a folder of results. If that has several, name the `model` and the `pairs`."""
        of_model = _rows_with(_vectors_in(source), "model", model)
        of_run = _rows_with(of_model, "pairs", pairs)
        of_block = _rows_with(of_run, "block", block)
        if not 1 <= size <= len(of_block):
            raise InputError(f"size must be from 1 to {len(of_block)}, not {size}")
        rows = of_block.head(size)
        return cls(
            module=rows["module"].iloc[0],
            basis=np.array([vector.split() for vector in rows["vector"]], np.float32).T,
            centre=rows["centre"].to_numpy(np.float32),
            shift=rows["shift"].to_numpy(np.float32),
            learned_on=rows["model"].iloc[0],
            weights=_weights(of_run, source),
        )

    def removed(self, model: torch.nn.Module) -> AbstractContextManager[None]:
        """For a `with`, inside which every token of that loaded model lies at the `centre`."""
        return self._moved(model, self.centre, from_zero=True)

    def added(self, model: torch.nn.Module, times: float = 1) -> AbstractContextManager[None]:
        """For a `with`, inside which every token of that loaded model is moved by so many `times` the `shift`."""
        return self._moved(model, times * self.shift, from_zero=False)

    def carries(self, model: object, pairs: Data = None, **options: object) -> pd.DataFrame:
        """A table of this direction's share of the effect in other pairs, and of the whole state's share.

        The options are those of `explain` that say how to run the model and how to read the pairs.
        """
        unknown = [name for name in options if name not in _OPTIONS_OF_CARRIES]
        if unknown:
            raise InputError(f"carries has no option {unknown[0]}; {suggest(unknown[0], _OPTIONS_OF_CARRIES)}")
        spec = checked(ExplainSpec, model=model, pairs=pairs, **options)
        device = device_for(spec.model, spec.device)
        chosen, _ = given_pairs(spec, "the edit", cap=None)
        given_model, _ = model_and_tokenizer(spec)
        with runner_for(spec, device) as runner, true_fp32(device):
            study = take_in_model(runner, spec, chosen, device)
            block = self._block_in(study.subject.model, origin_of(given_model))
            aligned = align_set(study.subject, study.rows, study.record, cap=None)
            measured = measure_subspace(aligned, block, torch.tensor(self.basis))
        return described(measured_shares(measured), measured)

    def _block_in(self, model: torch.nn.Module, origin: str | None = None) -> torch.nn.Module:
        """Refuses any model but its own. `origin` is the folder or the hub id that the model was loaded from."""
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"a direction can be moved only in a loaded model, not in a {type(model).__name__}")
        unwrapped = model.get_base_model() if hasattr(model, "get_base_model") else model
        try:
            block = unwrapped.get_submodule(self.module)
        except AttributeError:
            raise InputError(f"this direction is of {self.module}, which a {type(unwrapped).__name__} lacks") from None
        width = unwrapped.config.get_text_config().hidden_size
        if width != len(self.basis):
            raise InputError(f"this direction has {len(self.basis):,} dimensions, and the model {width:,}")

        expected = self.weights
        if isinstance(expected, RecordedModel):
            expected = fingerprint(expected.find(model, origin or unwrapped.name_or_path))
        if expected and (differing := other_weights(unwrapped, expected)):
            raise InputError(
                f"this direction was learned on {self.learned_on}, and the given model has other weights: "
                f"{len(differing)} of its {len(expected)} parameters differ, such as {differing[0]}. A direction means "
                "nothing in another model. Run `nlilab explain` on this one to learn its own"
            )
        return block

    @contextmanager
    def _moved(self, model: torch.nn.Module, distance: np.ndarray, *, from_zero: bool) -> Iterator[None]:
        """Move each token by a `distance` [size] along the directions, from zero or else from where it lies."""

        def edit(states: torch.Tensor) -> torch.Tensor:
            basis = torch.tensor(self.basis).to(states)
            movement = torch.tensor(distance).to(states)
            if from_zero:
                movement = movement - states @ basis
            return states + movement @ basis.T

        with on_input(self._block_in(model), edit):
            yield


def _vectors_in(source: Result | str | os.PathLike[str]) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser() / f"tables/{VECTORS}.tsv"
        if not path.is_file():
            raise InputError(f"there is no {path}. Give a folder of results that has mediation_directions")
        return read_table(path)
    if VECTORS not in source.tables:
        raise InputError("those results have no mediation_directions")
    return source.tables[VECTORS]


def _rows_with(table: pd.DataFrame, column: str, value: object) -> pd.DataFrame:
    """A `value` of None stands for the only one in that column."""
    known = table[column].unique().tolist()
    if value is None and len(known) == 1:
        return table
    if value not in known:
        raise InputError(f"{column} must be one of {', '.join(map(str, known))}")
    return table[table[column] == value]


def _weights(of_run: pd.DataFrame, source: Result | str | os.PathLike[str]) -> Fingerprint | RecordedModel:
    """`of_run` has the directions of one model on one pair set."""
    stored = [text for text in of_run.get("fingerprint", ()) if isinstance(text, str) and text]
    if stored:
        return json.loads(stored[0])
    model = of_run["model"].iloc[0]
    if isinstance(source, str | os.PathLike) and (recorded := recorded_model(Path(source).expanduser(), model)):
        return recorded
    raise InputError(
        f"nothing says which weights these directions of {model} were learned on. "
        "Put tables/mediation_directions.json back beside them, or run `nlilab explain` again"
    )

"""A learned direction, to measure on other pairs, to take out of a model, or to add to it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from nlilab.data.tables.given_table import Data
from nlilab.errors import InputError
from nlilab.explanation.direction_search import measure_subspace
from nlilab.explanation.effect_tables import described
from nlilab.explanation.explain import config_for
from nlilab.explanation.given_model import Given, device_for, open_subject, unpacked
from nlilab.explanation.given_pairs import chosen_pairs, open_pairs, pairs_name
from nlilab.explanation.mediation.aligned_set import align_set
from nlilab.explanation.mediation.fingerprints import Fingerprint, other_weights
from nlilab.explanation.mediation.hooks import on_input
from nlilab.explanation.stored_directions import Recorded
from nlilab.explanation.subspaces import measured_shares
from nlilab.models.output_names import OutputNames
from nlilab.runtime.devices import true_fp32
from nlilab.storage import read_record, read_table

VECTORS = "mediation_directions.vectors"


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
    weights: Fingerprint | Recorded | None = field(default=None, repr=False)
    """What that model is recognised by. A direction that was made by hand has nothing."""

    @classmethod
    def load(
        cls, source: Any, block: int, size: int = 1, *, model: str | None = None, pairs: str | None = None
    ) -> Self:
        """From a result of `explain`, or a folder of results. If that has several, name the `model` and the `pairs`."""
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser() / f"tables/{VECTORS}.tsv"
            if not path.is_file():
                raise InputError(f"there is no {path}. Give a folder of results that has mediation_directions")
            table = read_table(path)
        else:
            table = source.tables.get(VECTORS)
        if table is None:
            raise InputError("those results have no mediation_directions")
        of_run = _only(table, {"model": model, "pairs": pairs})
        rows = _only(of_run, {"block": block})
        if not 1 <= size <= len(rows):
            raise InputError(f"size must be from 1 to {len(rows)}, not {size}")
        rows = rows.head(size)
        basis = np.array([vector.split() for vector in rows["vector"]], np.float32).T
        centre, shift = rows[["centre", "shift"]].to_numpy(np.float32).T
        return cls(rows["module"].iloc[0], basis, centre, shift, rows["model"].iloc[0], _weights(of_run, source))

    def _block(self, model: Any, origin: str | None = None) -> torch.nn.Module:
        """Refuses any model but its own. `origin` is the folder or the hub id that the model was loaded from."""
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"a direction can be moved only in a loaded model, not in a {type(model).__name__}")
        inner = getattr(model, "get_base_model", lambda: model)()
        try:
            block = inner.get_submodule(self.module)
        except AttributeError:
            raise InputError(f"this direction is of {self.module}, which a {type(inner).__name__} lacks") from None
        if (width := inner.config.get_text_config().hidden_size) != len(self.basis):
            raise InputError(f"this direction has {len(self.basis):,} dimensions, and the model {width:,}")
        expected = self.weights
        if isinstance(expected, Recorded):
            expected = expected.fingerprint(model, origin or inner.name_or_path)
        if expected and (differing := other_weights(inner, expected)):
            raise InputError(
                f"this direction was learned on {self.learned_on}, and the given model has other weights: "
                f"{len(differing)} of its {len(expected)} parameters differ, such as {differing[0]}. A direction means "
                "nothing in another model. Run `nlilab explain` on this one to learn its own"
            )
        return block

    @contextmanager
    def _moved(self, model: Any, kept: float, place: np.ndarray) -> Iterator[None]:
        def edit(states: torch.Tensor) -> torch.Tensor:
            basis, goal = (torch.tensor(values).to(states) for values in (self.basis, place))
            return states + (goal - (1 - kept) * states @ basis) @ basis.T

        with on_input(self._block(model), edit):
            yield

    def removed(self, model: Any) -> Any:
        """For a `with`, inside which every token of that loaded model lies at the `centre`."""
        return self._moved(model, 0, self.centre)

    def added(self, model: Any, times: float = 1) -> Any:
        """For a `with`, inside which every token of that loaded model is moved by so many `times` the `shift`."""
        return self._moved(model, 1, times * self.shift)

    def carries(
        self,
        model: Any,
        pairs: Data = None,
        *,
        tokenizer: Any = None,
        label: str | None = None,
        labels: OutputNames = None,
        prompt: Mapping[str, Any] | str | None = None,
        sites: Any = None,
        device: str = "auto",
        **reading: Any,
    ) -> pd.DataFrame:
        """Its share of the effect in other pairs, above that of the whole state. The arguments are `explain`'s."""
        given = Given(*unpacked(model, tokenizer), labels)
        name, runs_on = pairs_name(pairs), device_for(given.model, device)
        opened = open_pairs(pairs, name, {"labels": reading.pop("pair_labels", None), **reading})
        rows, of_pairs = chosen_pairs(name, opened, "the edit", None)
        options = config_for(label, prompt, sites).neuron_study.options_of("model")
        with true_fp32(runs_on):
            subject, record, _ = open_subject(given, options, runs_on, rows, of_pairs)
            block = self._block(subject.model, given.origin)
            measured = measure_subspace(align_set(subject, rows, record, None), block, torch.tensor(self.basis))
        return described(measured_shares(measured), measured)


def _weights(of_run: pd.DataFrame, source: Any) -> Fingerprint | Recorded:
    """`of_run` has the directions of one model on one pair set."""
    stored = [text for text in of_run.get("fingerprint", ()) if isinstance(text, str) and text]
    if stored:
        return json.loads(stored[0])
    model = of_run["model"].iloc[0]
    if isinstance(source, str | os.PathLike):
        results = Path(source).expanduser()
        path = results / "tables/mediation_directions.json"
        records = read_record(path)["made_from"] if path.is_file() else []
        runs = [record["model"] for record in records if record["model"]["model"] == model]
        if runs:
            return Recorded(runs[0], results)
    raise InputError(
        f"nothing says which weights these directions of {model} were learned on. "
        "Put tables/mediation_directions.json back beside them, or run `nlilab explain` again"
    )


def _only(table: pd.DataFrame, wanted: Mapping[str, Any]) -> pd.DataFrame:
    for column, value in wanted.items():
        known = table[column].unique().tolist()
        if value not in known and (value is not None or len(known) > 1):
            raise InputError(f"{column} must be one of {', '.join(map(str, known))}")
        table = table if value is None else table[table[column] == value]
    return table

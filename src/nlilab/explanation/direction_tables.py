"""Describe learned directions: their vectors, and the tokens that lie furthest along them."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from nlilab.explanation.mediation.directions import TrainingBatch
from nlilab.explanation.mediation.fingerprints import fingerprint
from nlilab.explanation.mediation.hooks import Hooked, RecordedRun
from nlilab.explanation.mediation.sites import RESIDUAL, TOKENS, Site

_WORDS_LISTED = 12


def _projections(run: RecordedRun, site: Site, basis: torch.Tensor) -> torch.Tensor:
    """[tokens, size]: how far along each direction each of the run's tokens lies."""
    return run.states[site][run.real(site)] @ basis


def _movements(batch: TrainingBatch, site: Site, basis: torch.Tensor) -> torch.Tensor:
    """[shared tokens, size]: how far along each direction the edit moves each of them."""
    changes = batch.run.taken_from(batch.donor, site) - batch.run.states[site]
    return changes[batch.run.shared(site)] @ basis


def _as_text(vector: Sequence[float]) -> str:
    return " ".join(f"{value:.9g}" for value in vector)


def _vectors_of_block(
    hooked: Hooked, batches: Sequence[TrainingBatch], site: Site, basis: torch.Tensor
) -> pd.DataFrame:
    """Each direction is turned to point the way in which the edit moves the shared tokens, by `shift` on average."""
    shift = torch.cat([_movements(batch, site, basis) for batch in batches]).mean(dim=0)
    basis = basis * torch.where(shift < 0, -1, 1)
    centre = torch.cat([_projections(batch.run, site, basis) for batch in batches]).mean(dim=0)
    module_name = next(name for name, module in hooked.model.named_modules() if module is hooked.modules[site])
    columns = {
        "block": site.block,
        "component": range(1, basis.shape[1] + 1),
        "module": module_name,
        "centre": centre.tolist(),
        "shift": shift.abs().tolist(),
        "vector": [_as_text(vector) for vector in basis.T.tolist()],
    }
    return pd.DataFrame(columns)


def vector_table(hooked: Hooked, batches: Sequence[TrainingBatch], bases: Mapping[int, torch.Tensor]) -> pd.DataFrame:
    """A row for each direction of the `bases`, which are by block. The first row has the model's `fingerprint` too."""
    parts = [_vectors_of_block(hooked, batches, Site(RESIDUAL, block), basis) for block, basis in bases.items()]
    table = pd.concat(parts, ignore_index=True).assign(fingerprint="")
    table.loc[0, "fingerprint"] = json.dumps(fingerprint(hooked.model), separators=(",", ":"))
    return table


def _token_ids(hooked: Hooked, run: RecordedRun, site: Site) -> torch.Tensor:
    """[pairs, positions]. A classifier's decoder reads the input again, one place later."""
    ids = run.inputs["input_ids"]
    if hooked.is_in_decoder(site):
        return run.inputs.get("decoder_input_ids", ids.roll(1, dims=1))
    return ids


def _token_values(
    hooked: Hooked, batches: Sequence[TrainingBatch], site: Site, direction: torch.Tensor, centre: float
) -> pd.DataFrame:
    """A row for each token of each input, with how far past the `centre` it lies along the `direction` [width, 1]."""
    parts = []
    for batch in batches:
        for side, run in {"original": batch.run, "edited": batch.donor}.items():
            is_real = run.real(site)
            columns = {
                "tokens": run.kinds[site.block][is_real].tolist(),
                "word": _token_ids(hooked, run, site)[is_real].tolist(),
                "value": (_projections(run, site, direction)[:, 0] - centre).tolist(),
                "side": side,
            }
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts)
    words = {number: hooked.subject.tokenizer.decode([number]).strip() for number in table["word"].unique()}
    return table.assign(tokens=np.array(TOKENS)[table["tokens"]], word=table["word"].map(words))


def _mean_values(tokens: pd.DataFrame) -> pd.DataFrame:
    """For each kind of token and word: its mean value in the original inputs and the edited, and its count in those."""
    by_side = tokens.pivot_table("value", index=["tokens", "word"], columns="side")
    counts = tokens[tokens["side"] == "edited"].groupby(["tokens", "word"]).size()
    return by_side.reindex(columns=["original", "edited"]).assign(count=counts).reset_index()


def token_table(hooked: Hooked, batches: Sequence[TrainingBatch], vectors: pd.DataFrame) -> pd.DataFrame:
    """For each block of a `vector_table`, how far along its first direction each kind of token lies.

    Those rows have no `word`. After them come the words that lie furthest.
    """
    parts = []
    for first in vectors[vectors["component"] == 1].to_dict("records"):
        components = [float(value) for value in first["vector"].split()]
        direction = torch.tensor([components], device=hooked.model.device).T
        tokens = _token_values(hooked, batches, Site(RESIDUAL, first["block"]), direction, first["centre"])
        by_kind = _mean_values(tokens.assign(word=""))
        by_word = _mean_values(tokens[tokens["word"] != ""])
        furthest = by_word.query("count > 1").nlargest(_WORDS_LISTED, "edited")
        parts.append(pd.concat([by_kind, furthest]).assign(block=first["block"]))
    table = pd.concat(parts, ignore_index=True)
    # A word that only the original inputs have has no count, which has made the column one of floats.
    return table.assign(count=pd.to_numeric(table["count"], downcast="integer"))

"""One model on one pair set, checked and ready for any of the experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch

from nlilab.examples import MinimalPair, both_inputs
from nlilab.explanation.artifacts import Pairs, StudiedModel
from nlilab.explanation.checkpoints import checked_on_pairs, subject_of
from nlilab.models.predicting import score
from nlilab.models.scorer import Pair
from nlilab.pipeline.declarations import Context
from nlilab.records import PairRunRecord
from nlilab.run_notes import labels_were_checked
from nlilab.runtime.resume import Resume

if TYPE_CHECKING:
    from nlilab.explanation.mediation.aligned_set import AlignedSet


class Study:
    """Making one moves the model to the device, and checks it on the pairs."""

    def __init__(self, model: StudiedModel, pairs: Pairs, device: torch.device) -> None:
        model.pretrained.model.to(device)
        self.subject = subject_of(model.pretrained, model.run)
        self.rows = pairs.rows
        self.aligned: dict[int | None, AlignedSet] = {}
        """The pairs as the whole-model study has aligned them, by the cap on their number."""
        self._logits: dict[tuple[Pair, ...], np.ndarray] = {}

        run = checked_on_pairs(self.subject, model.run, self.rows, self.logits)
        if not labels_were_checked(run):
            run["training_caveats"] = [*run["training_caveats"], *run.get("caveats_unless_checked", ())]
        self.record = PairRunRecord(model=run, pairs=pairs.record, device=device.type, precision="fp32")

    def logits(
        self, rows: Sequence[MinimalPair], resume: Resume | None = None, description: str = "scoring"
    ) -> np.ndarray:
        """[rows, 2, labels], the original input first. Rows that the check has scored are not scored again."""
        texts = tuple(texts for row in rows for texts in both_inputs(row))
        if texts not in self._logits:
            values = score(self.subject.scorer, texts, resume, description).values
            self._logits[texts] = values.reshape(len(rows), 2, -1)
        return self._logits[texts]


def study_of(model: StudiedModel, pairs: Pairs, device: torch.device) -> Study:
    if pairs not in model.studies:
        model.studies[pairs] = Study(model, pairs, device)
    return model.studies[pairs]


@contextmanager
def on_pairs(context: Context, model: StudiedModel, pairs: Pairs) -> Iterator[tuple[Study, Resume | None]]:
    """For a step: the study on the step's device, and where to save its state."""
    with context.on_device() as (device, resume):
        yield study_of(model, pairs, device), resume

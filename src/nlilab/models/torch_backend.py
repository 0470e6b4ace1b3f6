"""What the back ends share that run a torch model in this process: its device, its precision, and resuming."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nlilab.examples import Example
from nlilab.models.backend import BulkBackend, Options, Query
from nlilab.records import ScoringRecord

if TYPE_CHECKING:
    import numpy as np
    import torch

    from nlilab.models.answers.tables import Predictions
    from nlilab.models.loading import Pretrained
    from nlilab.models.scorer import Scorer
    from nlilab.runtime.resume import Resume

log = logging.getLogger(__name__)


def check_device(device: str) -> None:
    if device != "auto":
        from nlilab.runtime.devices import named_device

        named_device(device)


@contextmanager
def on_any_device() -> Iterator[tuple["torch.device", None]]:
    """What a query's `on_device` is by default."""
    from nlilab.runtime.devices import named_device, true_fp32

    device = named_device("auto")
    with true_fp32(device):
        yield device, None


class TorchBackend(BulkBackend):
    shared_option_names = ("precision",)
    runs_users_code = False
    packages = ("torch", "transformers", "tokenizers", "numpy")

    scorer: "Scorer"
    """Set by the time that it is loaded."""
    origin: ScoringRecord
    """Likewise: which model this is, for the record."""
    was_loaded_onto_devices = False

    def prepare(self, device: str, given_sets: Sequence[object]) -> None:
        check_device(device)

    def unload(self) -> None:
        del self.scorer

    def local_scorer(self, device: "torch.device") -> "Scorer":
        self.load_once()
        if not self.was_loaded_onto_devices:
            self.scorer.model.to(device)
        return self.scorer

    def model_caveats(self) -> list[str]:
        """Those that go with all its predictions. It is called with the model on its device."""
        return list(self.origin.get("caveats", ()))

    def caveats_on(self, scores: "np.ndarray", title: str) -> list[str]:
        """Those that these [examples, labels] of one set give cause for."""
        return []

    def check_logits(self, logits: "np.ndarray", examples: Sequence[Example]) -> None:
        """Raise an InputError if these [examples, labels] show that the model is being misread."""

    @contextmanager
    def _on_device(self, query: Query) -> Iterator["Resume | None"]:
        from nlilab.runtime.devices import true_fp32

        if self.held is not None:  # a user's own model is scored where it is
            with true_fp32(self.scorer.device):
                yield None
            return
        with (query.on_device or on_any_device)() as (device, resume):
            self.local_scorer(device)
            yield resume

    @contextmanager
    def _in_precision(self) -> Iterator[str]:
        """Yields the name of the precision in which the model then computes."""
        import torch

        from nlilab.models.loading import PRECISIONS
        from nlilab.models.placement import quantizer_of
        from nlilab.runtime.devices import describe, uses_bf16

        model = self.scorer.model
        device = self.scorer.device
        wants_bf16 = self.options.get("precision") == "bf16"
        if wants_bf16 and not self.scorer.rounded_on_request and not uses_bf16("auto", device):
            log.warning("Warning: %s may lack bf16, and then it is slower than fp32.", describe(device))
        self.scorer.rounded_on_request = wants_bf16
        of_weights = next(name for name, dtype in PRECISIONS.items() if dtype == model.dtype)
        autocasts = wants_bf16 and of_weights == "fp32"
        with torch.autocast(device.type, torch.bfloat16, enabled=autocasts):
            precision = "bf16" if autocasts else of_weights
            quantizer = quantizer_of(model)
            yield f"{precision}, quantized by {quantizer}" if quantizer else precision

    def predict_set(self, query: Query) -> "Predictions":
        from scipy.special import softmax

        from nlilab.models.answers.tables import Predictions, with_probabilities
        from nlilab.models.placement import describe_places
        from nlilab.models.predicting import score

        title = query.test.record["title"]
        self.scorer.may_pack = True
        self.scorer.forget_states()  # so that no set's numbers depend on which was scored before it
        with self._on_device(query) as resume, self._in_precision() as precision:
            caveats = self.model_caveats()
            if resume and query.wording:
                resume = resume.part(query.wording)
            scores = score(self.scorer, query.stripped_pairs, resume, f"{self.name} on {title}")
        self.check_logits(scores.values, query.examples)
        record: ScoringRecord = {
            "kind": self.kind,
            **self.origin,
            **self.scorer.described(),  # type: ignore[typeddict-item]
            "device": describe_places(self.scorer.model),
            "precision": precision,
            "caveats": [*caveats, *self.caveats_on(scores.values, title)],
        }
        if scores.rescored is not None:
            record["rescored"] = scores.rescored
        probabilities = softmax(scores.values.astype(float), axis=1)
        return Predictions(with_probabilities(self.scorer.labels, probabilities, scores.cut), record)


class CheckpointKind(TorchBackend):
    """One of the kinds that a checkpoint can turn out to be. It claims nothing, and is handed the loaded model."""

    wording: str | None = None
    """As a query's."""
    was_named_by_nlilab = False
    """Whether nlilab trained it with these names for its outputs. Then a poor fit is damage, and no wrong order."""

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return False

    @abstractmethod
    def make_scorer(self, pretrained: "Pretrained", is_nli: bool) -> "Scorer": ...

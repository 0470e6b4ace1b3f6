"""A sequence classifier. The order of its labels is checked, since a wrong one gives wrong scores in silence."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.examples import Example
from nlilab.models.held_models import held_model
from nlilab.models.output_names import UnnamedOutputs, any_outputs, are_nli
from nlilab.models.torch_backend import CheckpointKind

if TYPE_CHECKING:
    import numpy as np

    from nlilab.models.label_fit import Fit
    from nlilab.models.loading import Pretrained
    from nlilab.models.scorer import Scorer


class ClassifierBackend(CheckpointKind):
    kind = "classifier"

    def make_scorer(self, pretrained: "Pretrained", is_nli: bool) -> "Scorer":
        if not is_nli:
            scorer = self._classifier(pretrained, named=True)
            scorer.labels = tuple(any_outputs(self.name, pretrained.model.config, self.options.get("labels")))
            return scorer
        if "prompt" in self.entry_options:
            raise InputError(f"{self.name} is a classifier, and takes no prompt")
        try:
            return self._classifier(pretrained, named=False)
        except UnnamedOutputs as error:
            raise InputError(f"{error}. That option goes in the model's entry: {{model: ..., labels: [...]}}") from None

    def _classifier(self, pretrained: "Pretrained", *, named: bool) -> "Scorer":
        from nlilab.models.classifier import Classifier
        from nlilab.models.cross_encoder import OwnPredict

        labels = self.options.get("labels")
        max_length = self.options.get("max_length")
        held = held_model(self.held)
        if held is None or held.cross_encoder is None:
            return Classifier(self.name, pretrained, labels, max_length, named=named)
        if max_length:
            advice = "Set its max_seq_length instead"
            raise InputError(f"{self.name} is a loaded CrossEncoder, which cuts its own inputs. {advice}")
        return OwnPredict(self.name, held.cross_encoder, pretrained, labels, named)

    @cached_property
    def _fit_on_easy_examples(self) -> "Fit | None":
        """Easy examples come first, since on a set that is made to break models a wrong order can fit better."""
        from nlilab.models.label_order import fit_on_easy_examples

        if self.was_named_by_nlilab or not are_nli(self.scorer.labels):
            return None
        return fit_on_easy_examples(self.scorer)

    def model_caveats(self) -> list[str]:
        fit = self._fit_on_easy_examples
        of_the_order = [fit.caveat(self.name, "easy")] if fit and fit.beaten else []
        return [*super().model_caveats(), *of_the_order]

    def check_logits(self, logits: "np.ndarray", examples: Sequence[Example]) -> None:
        from nlilab.models.label_fit import fit_of

        if self._fit_on_easy_examples is None or self._fit_on_easy_examples.confirmed:
            return
        fit = fit_of(logits, self.scorer.labels, [example.get("label", "") for example in examples])
        if fit and fit.is_evidently_wrong:
            raise fit.refusal(self.name, "labelled")


BACKEND = ClassifierBackend

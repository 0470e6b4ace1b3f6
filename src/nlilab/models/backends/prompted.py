"""A language model that is asked a question. Each label's score is the log-likelihood of its word as the answer."""

from typing import TYPE_CHECKING

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.models.torch_backend import CheckpointKind

if TYPE_CHECKING:
    import numpy as np

    from nlilab.models.loading import Pretrained
    from nlilab.models.scorer import Scorer

_ALMOST_NONE = 0.05
"""A probability, of all the answer words together."""


class PromptedBackend(CheckpointKind):
    kind = "prompted"

    def make_scorer(self, pretrained: "Pretrained", is_nli: bool) -> "Scorer":
        from nlilab.models.prompted import Causal, EncoderDecoder

        if not is_nli:
            raise InputError(f"{self.name} is a language model, which nlilab prompts only for NLI. Give a classifier")
        if self.options.get("labels"):
            raise InputError(f"{self.name} is a language model, which takes no labels. Give its prompt a word for each")
        scorer_class = EncoderDecoder if pretrained.model.config.is_encoder_decoder else Causal
        return scorer_class(self.name, pretrained, self.prompt.reworded(self.wording), self.options.get("max_length"))

    def caveats_on(self, scores: "np.ndarray", title: str) -> list[str]:
        import numpy as np

        typical = np.median(np.exp(scores).sum(axis=1))
        if typical >= _ALMOST_NONE:
            return []
        share = f"{typical:.1%}" if typical >= 0.001 else "under 0.1%"
        wording = (
            f"{self.name} gives {share} of its probability to the prompt's answer words together, on a typical input "
            f"of {title}. Its scores rank answers that it would not give, so try other words, or add examples."
        )
        return [Kind.UNLIKELY_ANSWERS.says(wording)]


BACKEND = PromptedBackend

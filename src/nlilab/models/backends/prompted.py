"""A language model that is asked a question. Each label's score is the log-likelihood of its word as the answer."""

from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.models.torch_backend import CheckpointKind

if TYPE_CHECKING:
    from nlilab.models.loading import Pretrained
    from nlilab.models.scorer import Scorer


class PromptedBackend(CheckpointKind):
    kind = "prompted"

    def make_scorer(self, pretrained: "Pretrained", is_nli: bool) -> "Scorer":
        from nlilab.models.prompted import Causal, EncoderDecoder

        if not is_nli:
            raise InputError(f"{self.name} is a language model, which nlilab prompts only for NLI. Give a classifier")
        if self.options.get("labels"):
            raise InputError(f"{self.name} is a language model, which takes no labels. Give its prompt a word for each")
        scorer_class = EncoderDecoder if pretrained.model.config.is_encoder_decoder else Causal
        return scorer_class(self.name, pretrained, self.prompt, self.options.get("max_length"))


BACKEND = PromptedBackend

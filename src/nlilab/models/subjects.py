"""A model as it is explained: the part that each token plays, and the label whose probability is traced."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import torch

from nlilab.errors import InputError
from nlilab.models.classifier import Classifier, with_a_padding_id
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import ENTAILMENT, place_of
from nlilab.models.prompted import Causal, EncoderDecoder, Prompted, common_start
from nlilab.models.prompts import prompt_of
from nlilab.models.scorer import PROBES, Pair, Scorer

_HOLES = ("\ue000", "\ue001")
"""Private characters, which stand for the premise and the hypothesis in a prompt."""
_LETTERS = re.compile(r"[^\W\u2e80-\uffff]{2}")
"""Two of one word. In Chinese and Japanese, each character is taken as a word."""


class Piece(NamedTuple):
    id: int
    type: int
    segment: int
    """0 in the premise, 1 in the hypothesis, and -1 in a special token or a prompt's own text."""
    text: str
    opens: bool
    """Whether a word starts with it."""


def _piece(number: int, kind: int, segment: int, text: str, span: tuple[int, int]) -> Piece:
    start, end = span
    return Piece(number, kind, segment, text[start:end].strip(), not (start and _LETTERS.match(text, start - 1)))


class Subject:
    def __init__(self, name: str, pretrained: Pretrained, options: Mapping[str, Any] | None = None) -> None:
        """`options` may have a `label`, a `prompt` and `sites`. A classifier's outputs must have their final names."""
        self.name, self.options = name, options or {}
        self.model, self.tokenizer = pretrained.model.eval(), pretrained.tokenizer
        self.scorer: Scorer
        if self.model.can_generate():
            kind = EncoderDecoder if self.model.config.is_encoder_decoder else Causal
            self.scorer = kind(name, pretrained, prompt_of(self.options.get("prompt")))
        elif self.options.get("prompt"):
            raise InputError(f"{name} is a classifier, and takes no prompt")
        else:
            self.scorer = Classifier(name, pretrained, named=True)
        self.target = place_of(name, self.options.get("label") or ENTAILMENT, self.scorer.labels)
        self.label = self.scorer.labels[self.target]
        self.pretrained = replace(pretrained, traced=self.label)
        self.prompted = isinstance(self.scorer, Prompted)
        self.causal = pretrained.family.summary == "last" and not self.model.config.is_encoder_decoder
        self.takes_types = not self.prompted and "token_type_ids" in self.scorer.encode(PROBES)[0].features
        self._answers = self.scorer.parts(PROBES[0])[1] if isinstance(self.scorer, Prompted) else []
        self._agreed = common_start(self._answers)

    @property
    def decoder_start(self) -> list[int]:
        """What a prompted encoder-decoder's decoder is given. Any other model has none."""
        is_given = isinstance(self.scorer, EncoderDecoder)
        return [self.model.config.decoder_start_token_id, *self._agreed] if is_given else []

    def pieces(self, pair: Pair) -> list[Piece]:
        """However many there are."""
        if not isinstance(self.scorer, Prompted):
            found = self.tokenizer(*filter(None, pair), verbose=False).encodings[0]
            rows = zip(found.ids, found.type_ids, found.sequence_ids, found.offsets, strict=True)
            return [
                Piece(number, kind, -1, "", True) if part is None else _piece(number, kind, part, pair[part], span)
                for number, kind, part, span in rows
            ]
        if not pair[1]:
            raise InputError(f"{self.name} is a language model, whose prompt needs a premise and a hypothesis")
        parts = re.split(f"([{''.join(_HOLES)}])", self.scorer.asked(_HOLES))
        texts = [pair[_HOLES.index(part)] if part in _HOLES else part for part in parts]
        spans = zip(parts, pairwise(accumulate(map(len, texts), initial=0)), strict=True)
        holes = [(_HOLES.index(part), span) for part, span in spans if part in _HOLES]
        found = self.scorer.tokenized(text := "".join(texts)).encodings[0]
        question, answers = self.scorer.parts(pair)
        if answers != self._answers or found.ids[: len(question)] != question:
            raise InputError(
                f"for {self.name}, the tokens of the prompt or of its answers change with the sentences, as in "
                f"{pair[0][:60]!r}. End the template with fixed text, such as 'Answer:'"
            )
        return [
            _piece(number, 0, next((n for n, (a, b) in holes if span[0] < b and span[1] > a), -1), text, span)
            for number, span in zip(question, found.offsets, strict=False)
        ]

    def scores(self, inputs: Mapping[str, Any], padding: int) -> torch.Tensor:
        """[inputs, labels]. A language model's are those of each answer's first token, at its last position."""
        with with_a_padding_id(self.model.config.get_text_config(), padding):
            logits = self.model(**inputs, return_dict=True).logits
        if not self.prompted:
            return logits
        if len(set(first := [answer[len(self._agreed)] for answer in self._answers])) < len(first):
            raise InputError(f"for {self.name}, two of the prompt's words start with one token. Choose other words")
        return logits[:, -1, first]

    def log_odds(self, scores: torch.Tensor) -> torch.Tensor:
        """Of its label."""
        others = [index for index in range(scores.shape[-1]) if index != self.target]
        return scores[..., self.target] - scores[..., others].logsumexp(dim=-1)

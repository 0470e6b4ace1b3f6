"""A model as it is explained: the part that each token plays, and the label whose probability is traced."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from nlilab.errors import InputError
from nlilab.models.classifier import Classifier, with_a_padding_id
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import ENTAILMENT, place_of
from nlilab.models.prompted import Causal, EncoderDecoder, Prompted, common_start
from nlilab.models.prompts import prompt_of
from nlilab.models.scorer import PROBES, Pair, Scorer

_STAND_INS = ("\ue000", "\ue001")
"""Private characters, which stand for the premise and the hypothesis in a prompt."""
_TWO_LETTERS = re.compile(r"[^\W\u2e80-\uffff]{2}")
"""Two letters of one word. In Chinese and Japanese, each character is taken as a word."""


class Piece(NamedTuple):
    """One token of an input."""

    id: int
    type: int
    """Its token type id."""
    segment: int
    """0 in the premise, 1 in the hypothesis, and -1 in a special token or a prompt's own text."""
    text: str
    opens: bool
    """Whether a word starts with it."""


class _Sentence(NamedTuple):
    """Where the premise or the hypothesis is in the text of a prompt, in characters."""

    segment: int
    start: int
    end: int


def _piece(token_id: int, type_id: int, segment: int, text: str, span: tuple[int, int]) -> Piece:
    start, end = span
    continues_a_word = start > 0 and _TWO_LETTERS.match(text, start - 1)
    return Piece(token_id, type_id, segment, text[start:end].strip(), opens=not continues_a_word)


def _filled_prompt(scorer: Prompted, pair: Pair) -> tuple[str, list[_Sentence]]:
    """The text that is asked for a pair, and where the pair's sentences are in it."""
    text = ""
    sentences = []
    for part in re.split(f"([{''.join(_STAND_INS)}])", scorer.asked(_STAND_INS)):
        if part in _STAND_INS:
            segment = _STAND_INS.index(part)
            sentences.append(_Sentence(segment, len(text), len(text) + len(pair[segment])))
            text += pair[segment]
        else:
            text += part
    return text, sentences


def _segment_at(span: tuple[int, int], sentences: list[_Sentence]) -> int:
    start, end = span
    for sentence in sentences:
        if start < sentence.end and end > sentence.start:
            return sentence.segment
    return -1


def _scorer_for(name: str, pretrained: Pretrained, prompt_options: Mapping[str, object] | None) -> Scorer:
    if pretrained.model.can_generate():
        scorer_class = EncoderDecoder if pretrained.model.config.is_encoder_decoder else Causal
        return scorer_class(name, pretrained, prompt_of(prompt_options))
    if prompt_options:
        raise InputError(f"{name} is a classifier, and takes no prompt")
    return Classifier(name, pretrained, named=True)


class Subject:
    def __init__(self, name: str, pretrained: Pretrained, options: Mapping[str, Any] | None = None) -> None:
        """`options` may have a `label`, a `prompt` and `sites`. A classifier's outputs must have their final names."""
        self.name = name
        self.options = options or {}
        self.model = pretrained.model.eval()
        self.tokenizer = pretrained.tokenizer
        self.scorer = _scorer_for(name, pretrained, self.options.get("prompt"))
        self.target = place_of(name, self.options.get("label") or ENTAILMENT, self.scorer.labels)
        """The index of the traced label."""
        self.label = self.scorer.labels[self.target]
        self.pretrained = replace(pretrained, traced=self.label)
        self.prompted = isinstance(self.scorer, Prompted)
        self.causal = pretrained.family.summary == "last" and not self.model.config.is_encoder_decoder
        self.takes_types = False
        """Whether the model is given token type ids."""
        self._answers: list[list[int]] = []
        if isinstance(self.scorer, Prompted):
            _, self._answers = self.scorer.parts(PROBES[0])
        else:
            self.takes_types = "token_type_ids" in self.scorer.encode(PROBES)[0].features
        self._start_of_all_answers = common_start(self._answers)

    @property
    def decoder_start(self) -> list[int]:
        """What a prompted encoder-decoder's decoder is given. Any other model has none."""
        if not isinstance(self.scorer, EncoderDecoder):
            return []
        return [self.model.config.decoder_start_token_id, *self._start_of_all_answers]

    def pieces(self, pair: Pair) -> list[Piece]:
        """The tokens of the model's input for a pair, with none cut for length."""
        if isinstance(self.scorer, Prompted):
            return self._prompt_pieces(self.scorer, pair)
        return self._classifier_pieces(pair)

    def _classifier_pieces(self, pair: Pair) -> list[Piece]:
        texts = [text for text in pair if text]
        encoding = self.tokenizer(*texts, verbose=False).encodings[0]
        tokens = zip(encoding.ids, encoding.type_ids, encoding.sequence_ids, encoding.offsets, strict=True)
        pieces = []
        for token_id, type_id, segment, span in tokens:
            if segment is None:  # a special token
                pieces.append(Piece(token_id, type_id, segment=-1, text="", opens=True))
            else:
                pieces.append(_piece(token_id, type_id, segment, pair[segment], span))
        return pieces

    def _prompt_pieces(self, scorer: Prompted, pair: Pair) -> list[Piece]:
        premise, hypothesis = pair
        if not hypothesis:
            raise InputError(f"{self.name} is a language model, whose prompt needs a premise and a hypothesis")
        text, sentences = _filled_prompt(scorer, pair)
        encoding = scorer.tokenized(text).encodings[0]
        question, answers = scorer.parts(pair)
        if answers != self._answers or encoding.ids[: len(question)] != question:
            raise InputError(
                f"for {self.name}, the tokens of the prompt or of its answers change with the sentences, as in "
                f"{premise[:60]!r}. End the template with fixed text, such as 'Answer:'"
            )
        return [
            _piece(token_id, 0, _segment_at(span, sentences), text, span)
            for token_id, span in zip(question, encoding.offsets, strict=False)
        ]

    def scores(self, inputs: Mapping[str, object], padding: int) -> torch.Tensor:
        """[inputs, labels]. A language model's are those of each answer's first token, at its last position."""
        with with_a_padding_id(self.model.config.get_text_config(), padding):
            logits = self.model(**inputs, return_dict=True).logits
        if not self.prompted:
            return logits
        first_tokens = [answer[len(self._start_of_all_answers)] for answer in self._answers]
        if len(set(first_tokens)) < len(first_tokens):
            raise InputError(f"for {self.name}, two of the prompt's words start with one token. Choose other words")
        return logits[:, -1, first_tokens]

    def log_odds(self, scores: torch.Tensor) -> torch.Tensor:
        """From scores [..., labels] to the log-odds [...] of the traced label."""
        others = [index for index in range(scores.shape[-1]) if index != self.target]
        return scores[..., self.target] - scores[..., others].logsumexp(dim=-1)

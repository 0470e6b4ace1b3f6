"""Score with a language model. A label's score is the log-likelihood of its word, as the answer to a prompt."""

from abc import abstractmethod
from collections.abc import Container, Hashable, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from inspect import signature
from itertools import permutations
from typing import Any, NamedTuple, cast

import torch
from transformers import BatchEncoding, Cache, PreTrainedModel

from nlilab.errors import InputError
from nlilab.models.loading import Pretrained
from nlilab.models.prompts import Prompt
from nlilab.models.scorer import PROBES, Pair, Scorer, Tokens

Ids = list[int]
_TELLING_START = 8
"""Tokens whose stored states can show a fault. The first alone can't, since rotary positions leave it as it is."""


def common_start(rows: Sequence[Ids]) -> Ids:
    """The tokens that all the rows start with."""
    start = []
    for column in zip(*rows, strict=False):
        if len(set(column)) > 1:
            break
        start.append(column[0])
    return start


def _forward_arguments(model: PreTrainedModel) -> Container[str]:
    if hasattr(model, "get_base_model"):  # peft's wrapper takes any argument, and passes it on
        model = model.get_base_model()
    return signature(model.forward).parameters


def cache_argument(model: PreTrainedModel) -> str:
    """What this version of transformers calls a model's stored keys and values."""
    return "cache" if "cache" in _forward_arguments(model) else "past_key_values"


def _log_likelihood(logits: torch.Tensor, answer: Sequence[int]) -> torch.Tensor:
    """From the logits [inputs, len(answer), vocabulary] for each of an answer's tokens, to [inputs]."""
    log_probabilities = logits.float().log_softmax(dim=-1)
    return log_probabilities[:, range(len(answer)), list(answer)].sum(dim=-1)


class Prompted(Scorer):
    tolerance = 1e-3

    def __init__(self, name: str, pretrained: Pretrained, prompt: Prompt, max_length: int | None = None) -> None:
        super().__init__(name, pretrained, max_length)
        self.prompt = prompt
        self.labels = tuple(prompt.words)
        self._words = [word.strip() for word in prompt.words.values()]
        if prompt.chat and not self.tokenizer.chat_template:
            raise InputError(f"the prompt asks for a chat template, and the tokenizer of {name} has none")
        self._uses_chat = bool(self.tokenizer.chat_template) and prompt.chat is not False
        self._check_answers()

    def _check_answers(self) -> None:
        _, answers = self.parts(PROBES[0])
        ids_of = dict(zip(self._words, answers, strict=True))
        for word, ids in ids_of.items():
            if self.tokenizer.unk_token_id in ids:
                raise InputError(f"the tokenizer of {self.name} can't spell the answer {word!r}; choose another word")
        for word, other in permutations(ids_of, 2):
            if ids_of[other][: len(ids_of[word])] == ids_of[word]:
                raise InputError(
                    f"for {self.name}, the answer {other!r} starts with the tokens of {word!r}, "
                    "and so could never be the likelier. Choose other words"
                )

    @abstractmethod
    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        """The tokens of the question, and of each label's answer."""

    @abstractmethod
    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens: ...

    def tokenized(self, text: str) -> BatchEncoding:
        # A chat template writes its own special tokens.
        return self.tokenizer(text, add_special_tokens=not self._uses_chat, verbose=False)

    def _ids(self, text: str) -> Ids:
        return self.tokenized(text)["input_ids"]

    def _text(self, pair: Pair, answer: str) -> str:
        return self.prompt.text(*pair, answer, self.tokenizer if self._uses_chat else None)

    def asked(self, pair: Pair) -> str:
        """A text whose first tokens are the question's."""
        return self._text(pair, "" if self.model.config.is_encoder_decoder else self._words[0])

    def _fitted(self, pair: Pair) -> Tokens:
        """A pair that is too long loses the end of its longer sentence. The rest of the prompt is never cut."""
        kept = pair
        while True:
            question, answers = self.parts(kept)
            length = len(question)
            if not self.model.config.is_encoder_decoder:
                length += max(map(len, answers))
            if length <= self.limit:
                return self._tokens(question, answers, cut=kept != pair)
            kept = self._shortened(kept, excess=length - self.limit)

    def _shortened(self, pair: Pair, excess: int) -> Pair:
        """Cut about half of the excess tokens from the longer text. Only half, since tokens differ in their length."""
        texts = list(pair)
        sizes = [len(ids) for ids in self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]]
        size = max(sizes)
        if size <= 1:
            raise InputError(f"the prompt leaves no room in the {self.limit:,} tokens of {self.name}; shorten it")
        longer = sizes.index(size)
        kept_tokens = max(size - (excess + 1) // 2, size // 2)
        kept_characters = len(texts[longer]) * kept_tokens // size
        texts[longer] = texts[longer][:kept_characters].rstrip()
        return texts[0], texts[1]

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        return [self._fitted(pair) for pair in pairs]

    def described(self) -> dict[str, Any]:
        # Not the template's own opening of a turn, which can start some reasoning that the scored text lacks.
        shown = self.asked(("{premise}", "{hypothesis}"))
        if not self.model.config.is_encoder_decoder:
            shown = shown.rpartition(self._words[0])[0].removesuffix(" ")
        prompt = asdict(self.prompt) | {"chat": self._uses_chat, "shown": shown}
        return super().described() | {"prompt": prompt}


class EncoderDecoder(Prompted):
    """The encoder runs once for all the words. It reads both ways, so the examples' states can't be shared."""

    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        return self._ids(self.asked(pair)), self._answers

    @cached_property
    def _answers(self) -> list[Ids]:
        """The words as the model's targets were in training, with the mark that ends them."""
        return self.tokenizer(text_target=self._words)["input_ids"]

    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens:
        features = {"input_ids": question, "attention_mask": [1] * len(question)}
        return Tokens(features, cut, None if self.shortcuts else len(question))

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        inputs = self.stacked(batch, self.tokenizer.pad_token_id)
        encoded = self.model.get_encoder()(**inputs)
        scores = []
        for answer in self._answers:
            targets = torch.tensor([answer] * len(batch), device=self.device)
            logits = self.model(
                encoder_outputs=encoded, attention_mask=inputs["attention_mask"], labels=targets, use_cache=False
            ).logits
            scores.append(_log_likelihood(logits, answer))
        return torch.stack(scores, dim=1)


class _CausalKey(NamedTuple):
    """What the inputs of one batch of a causal model have in common."""

    shared: int
    """How many of the question's first tokens are left out, because their states are stored."""
    question_length: int
    answers: tuple[tuple[int, ...], ...]


def _key_of(tokens: Tokens) -> _CausalKey:
    return cast(_CausalKey, tokens.batch_key)


class Causal(Prompted):
    """A batch has inputs of one length. What all prompts start with is run once, and so is each question."""

    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        # Each answer is tokenized with its question, since a word's tokens can depend on what comes before it.
        answered = [self._ids(self._text(pair, word)) for word in self._words]
        if not self._uses_chat and answered[0][-1] == self.tokenizer.eos_token_id:  # added for training
            answered = [ids[:-1] for ids in answered]
        question = common_start(answered)
        return question, [ids[len(question) :] for ids in answered]

    @cached_property
    def _opening(self) -> Ids:
        """What all questions start with, less its last token, which could merge with a premise's first."""
        questions = [self.parts(pair)[0] for pair in PROBES]
        return common_start(questions)[:-1]

    @cached_property
    def _states_after_opening(self) -> Cache:
        _, states = self._run([self._opening])
        return states

    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens:
        shared = 0
        if self.shortcuts and question[: len(self._opening)] == self._opening:
            shared = len(self._opening)
        key = _CausalKey(shared, len(question), tuple(map(tuple, answers)))
        return Tokens({"input_ids": question[shared:]}, cut, key)

    def size(self, tokens: Tokens) -> int:
        # The opening costs memory in every row of a batch, but little time.
        return len(tokens) + len(self._opening) // 4

    def route(self, tokens: Tokens) -> Hashable:
        key = _key_of(tokens)
        return key.shared, key.answers

    def resumes_faithfully(self, pair: Pair) -> bool:
        """With little or no opening to share, states still pass from each question to its answer."""
        (tokens,) = self.encode([pair])
        key = _key_of(tokens)
        if key.shared >= _TELLING_START or max(map(len, key.answers)) == 1:
            return True
        ids = self._opening[: key.shared] + tokens.features["input_ids"]
        split = min(_TELLING_START, len(ids) - 1)
        _, states = self._run([ids[:split]])
        resumed, _ = self._run([ids[split:]], states)
        whole, _ = self._run([ids])
        return torch.allclose(resumed.log_softmax(dim=-1), whole.log_softmax(dim=-1), rtol=0, atol=self.tolerance)

    def forget_states(self) -> None:
        vars(self).pop("_states_after_opening", None)

    def _run(self, rows: Sequence[Ids], states: Cache | None = None, last: int = 1) -> tuple[torch.Tensor, Cache]:
        """The logits [rows, last, vocabulary] at the `last` positions, and with shortcuts the states after them.

        The `states` that it is given are changed.
        """
        states_name = cache_argument(self.model)
        options: dict[str, object] = {}
        if "logits_to_keep" in _forward_arguments(self.model):
            options["logits_to_keep"] = last
        if states is not None:
            options[states_name] = states
        output = self.model(input_ids=torch.tensor(rows, device=self.device), use_cache=self.shortcuts, **options)
        return output.logits[:, -last:], output[states_name] if self.shortcuts else None

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        key = _key_of(batch[0])
        questions = [tokens.features["input_ids"] for tokens in batch]
        states = None
        if key.shared:
            states = deepcopy(self._states_after_opening)
            # This gives each row of the batch a copy of the opening's one row.
            states.reorder_cache(torch.zeros(len(questions), dtype=torch.long, device=self.device))
        first_logits, states = self._run(questions, states)

        scores = []
        for answer in key.answers:
            stem = list(answer[:-1])  # no token is predicted from an answer's last
            if not stem:
                logits = first_logits
            elif self.shortcuts:
                later_logits = self._run([stem] * len(questions), deepcopy(states), last=len(stem))[0]
                logits = torch.cat([first_logits, later_logits], dim=1)
            else:
                logits, _ = self._run([question + stem for question in questions], last=len(answer))
            scores.append(_log_likelihood(logits, answer))
        return torch.stack(scores, dim=1)

"""Score with a language model. A label's score is the log-likelihood of its word, as the answer to a prompt."""

from abc import abstractmethod
from collections.abc import Container, Hashable, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from inspect import signature
from itertools import permutations, takewhile
from typing import Any

import torch

from nlilab.errors import InputError
from nlilab.models.loading import Pretrained
from nlilab.models.prompts import Prompt
from nlilab.models.scorer import PROBES, Pair, Scorer, Tokens

Ids = list[int]
_TELLING_START = 8
"""Tokens whose stored states can show a fault. The first alone can't, since rotary positions leave it as it is."""


def common_start(rows: Sequence[Ids]) -> Ids:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))]


def _arguments(model: Any) -> Container[str]:
    return signature(getattr(model, "get_base_model", lambda: model)().forward).parameters


def cache_argument(model: Any) -> str:
    """What this version of transformers calls a model's stored keys and values."""
    return "cache" if "cache" in _arguments(model) else "past_key_values"


def _likelihood(logits: torch.Tensor, answer: Sequence[int]) -> torch.Tensor:
    """From the logits [inputs, len(answer), vocabulary] for each of an answer's tokens, to [inputs]."""
    return logits.float().log_softmax(dim=-1)[:, range(len(answer)), list(answer)].sum(dim=-1)


class Prompted(Scorer):
    tolerance = 1e-3

    def __init__(self, name: str, pretrained: Pretrained, prompt: Prompt, max_length: int | None = None) -> None:
        super().__init__(name, pretrained, max_length)
        self.prompt, self.labels = prompt, tuple(prompt.words)
        self._words = [word.strip() for word in prompt.words.values()]
        if prompt.chat and not self.tokenizer.chat_template:
            raise InputError(f"the prompt asks for a chat template, and the tokenizer of {name} has none")
        self._chat = self.tokenizer if self.tokenizer.chat_template and prompt.chat is not False else None
        answers = dict(zip(self._words, self.parts(PROBES[0])[1], strict=True))
        for word in (word for word in answers if self.tokenizer.unk_token_id in answers[word]):
            raise InputError(f"the tokenizer of {name} can't spell the answer {word!r}; choose another word")
        for word, other in permutations(answers, 2):
            if answers[other][: len(answers[word])] == answers[word]:
                raise InputError(
                    f"for {name}, the answer {other!r} starts with the tokens of {word!r}, "
                    "and so could never be the likelier. Choose other words"
                )

    @abstractmethod
    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        """The tokens of the question, and of each label's answer."""

    @abstractmethod
    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens: ...

    def tokenized(self, text: str) -> Any:
        """A chat template writes its own special tokens."""
        return self.tokenizer(text, add_special_tokens=not self._chat, verbose=False)

    def _ids(self, text: str) -> Ids:
        return self.tokenized(text)["input_ids"]

    def asked(self, pair: Pair) -> str:
        """A text whose first tokens are the question's."""
        return self.prompt.text(*pair, "" if self.model.config.is_encoder_decoder else self._words[0], self._chat)

    def _fitted(self, pair: Pair) -> Tokens:
        """A pair that is too long loses the end of its longer sentence. The rest of the prompt is never cut."""
        texts = list(pair)
        while True:
            question, answers = self.parts((texts[0], texts[1]))
            length = len(question) + max(map(len, answers)) * (not self.model.config.is_encoder_decoder)
            if length <= self.limit:
                return self._tokens(question, answers, cut=texts != list(pair))
            sizes = list(map(len, self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]))
            if (size := max(sizes)) <= 1:
                raise InputError(f"the prompt leaves no room in the {self.limit:,} tokens of {self.name}; shorten it")
            # In steps, since tokens differ in their number of characters.
            longer, kept = sizes.index(size), max(size - (length - self.limit + 1) // 2, size // 2)
            texts[longer] = texts[longer][: len(texts[longer]) * kept // size].rstrip()

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        return list(map(self._fitted, pairs))

    def described(self) -> dict[str, Any]:
        # Not the template's own opening of a turn, which can start some reasoning that the scored text lacks.
        shown = self.asked(("{premise}", "{hypothesis}"))
        if not self.model.config.is_encoder_decoder:
            shown = shown.rpartition(self._words[0])[0].removesuffix(" ")
        return super().described() | {"prompt": asdict(self.prompt) | {"chat": bool(self._chat), "shown": shown}}


class EncoderDecoder(Prompted):
    """Its encoder runs once for all the words. It reads both ways, so the examples' states can't be shared."""

    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        return self._ids(self.asked(pair)), self._answers

    @cached_property
    def _answers(self) -> list[Ids]:
        """As its targets were in training, with the mark that ends them."""
        return self.tokenizer(text_target=self._words)["input_ids"]

    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens:
        features = {"input_ids": question, "attention_mask": [1] * len(question)}
        return Tokens(features, cut, None if self.shortcuts else len(question))

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        inputs, scores = self.stacked(batch, self.tokenizer.pad_token_id), []
        read = {"encoder_outputs": self.model.get_encoder()(**inputs), "attention_mask": inputs["attention_mask"]}
        for answer in self._answers:
            targets = torch.tensor([answer] * len(batch), device=self.model.device)
            scores.append(_likelihood(self.model(**read, labels=targets, use_cache=False).logits, answer))
        return torch.stack(scores, dim=1)


class Causal(Prompted):
    """Its batches have inputs of one length. What all prompts start with is run once, and each question once."""

    def parts(self, pair: Pair) -> tuple[Ids, list[Ids]]:
        # Each answer is tokenized with its question, since a word's tokens can depend on what comes before it.
        wholes = [self._ids(self.prompt.text(*pair, word, self._chat)) for word in self._words]
        if not self._chat and wholes[0][-1] == self.tokenizer.eos_token_id:  # added for training
            wholes = [whole[:-1] for whole in wholes]
        question = common_start(wholes)
        return question, [whole[len(question) :] for whole in wholes]

    @cached_property
    def _opening(self) -> Ids:
        """Less its last token, which could merge with a premise's first."""
        return common_start([self.parts(pair)[0] for pair in PROBES])[:-1]

    @cached_property
    def _after_opening(self) -> Any:
        return self._run([self._opening], None, 1)[1]

    def _tokens(self, question: Ids, answers: list[Ids], cut: bool) -> Tokens:
        shared = len(self._opening) * (self.shortcuts and question[: len(self._opening)] == self._opening)
        return Tokens({"input_ids": question[shared:]}, cut, (shared, len(question), tuple(map(tuple, answers))))

    def size(self, tokens: Tokens) -> int:
        """The opening costs memory in every row of a batch, but little time."""
        return len(tokens) + len(self._opening) // 4

    def route(self, tokens: Tokens) -> Hashable:
        kind: Any = tokens.kind
        shared, _, answers = kind
        return shared, answers

    def resumes_faithfully(self, pair: Pair) -> bool:
        """With little or no opening to share, states still pass from each question to its answer."""
        (tokens,) = self.encode([pair])
        kind: Any = tokens.kind
        shared, _, answers = kind
        if shared >= _TELLING_START or max(map(len, answers)) == 1:
            return True
        ids = self._opening[:shared] + tokens.features["input_ids"]
        start = min(_TELLING_START, len(ids) - 1)
        resumed = self._run([ids[start:]], self._run([ids[:start]], None, 1)[1], 1)[0]
        whole = self._run([ids], None, 1)[0]
        return torch.allclose(resumed.log_softmax(dim=-1), whole.log_softmax(dim=-1), rtol=0, atol=self.tolerance)

    def forget_states(self) -> None:
        vars(self).pop("_after_opening", None)

    def _run(self, rows: Sequence[Ids], states: Any, last: int) -> tuple[torch.Tensor, Any]:
        """The logits at the `last` positions, and the states after them. `states` are changed."""
        name = cache_argument(self.model)
        options = {"logits_to_keep": last} if "logits_to_keep" in _arguments(self.model) else {}
        options |= {} if states is None else {name: states}
        output = self.model(input_ids=torch.tensor(rows, device=self.model.device), use_cache=self.shortcuts, **options)
        return output.logits[:, -last:], output[name] if self.shortcuts else None

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        kind: Any = batch[0].kind
        (shared, _, answers), rows, states = kind, [one.features["input_ids"] for one in batch], None
        if shared:
            states = deepcopy(self._after_opening)
            states.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=self.model.device))
        first, states = self._run(rows, states, 1)

        def of(answer: Sequence[int]) -> torch.Tensor:
            logits, stem = first, list(answer[:-1])
            if stem and self.shortcuts:
                logits = torch.cat([first, self._run([stem] * len(rows), deepcopy(states), len(stem))[0]], dim=1)
            elif stem:
                logits = self._run([row + stem for row in rows], None, len(answer))[0]
            return _likelihood(logits, answer)

        return torch.stack(list(map(of, answers)), dim=1)

"""What a language model is asked, and the word that stands for each label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from nlilab.errors import InputError
from nlilab.models.output_names import ENTAILMENT, LABEL_SETS, are_nli

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

TEMPLATE = """{premise}
Does it follow that "{hypothesis}"? Answer Yes, No or Maybe.
Answer:"""
WORDS = {"entailment": "Yes", "neutral": "Maybe", "contradiction": "No"}
_PLACEHOLDER = re.compile(r"\{(premise|hypothesis)\}")


class _Turn(NamedTuple):
    question: str
    answer: str


@dataclass(frozen=True)
class Prompt:
    template: str = TEMPLATE
    words: Mapping[str, str] = field(default_factory=lambda: dict(WORDS))
    examples: Sequence[Mapping[str, str]] = ()
    """Each with a `premise`, a `hypothesis` and a `label`. They come before the question, with their answers."""
    chat: bool | None = None
    """Whether to use the tokenizer's chat template. By default it is used if there is one."""

    def __post_init__(self) -> None:
        if set(_PLACEHOLDER.findall(self.template)) != {"premise", "hypothesis"}:
            raise InputError("a prompt's template must hold {premise} and {hypothesis}")
        if not are_nli(self.words):
            choices = "; or ".join(", ".join(labels) for labels in LABEL_SETS)
            raise InputError(f"a prompt needs words for {choices}. It has them for {', '.join(self.words)}")
        distinct_words = {word.strip() for word in self.words.values()} - {""}
        if len(distinct_words) < len(self.words):
            raise InputError("a prompt needs a different word for each label")
        for example in self.examples:
            self._word(example["label"])  # refuses a label that has none

    def _word(self, label: str) -> str:
        word = self.words.get(label)
        if not word and label != ENTAILMENT:
            word = self.words.get("not_entailment")
        if not word:
            raise InputError(f"one of the prompt's examples has the label {label}, for which it has no word")
        return word.strip()

    def _question(self, texts: Mapping[str, str]) -> str:
        """The template, filled in. `str.format` would trip over any other braces in it."""
        return _PLACEHOLDER.sub(lambda placeholder: texts[placeholder[1]], self.template)

    def text(self, premise: str, hypothesis: str, answer: str, chat: "PreTrainedTokenizerBase | None" = None) -> str:
        """The examples and the question, up to the end of `answer`. `chat` is a tokenizer with a chat template."""
        turns = [_Turn(self._question(example), self._word(example["label"])) for example in self.examples]
        turns.append(_Turn(self._question({"premise": premise, "hypothesis": hypothesis}), answer))
        if chat is None:
            return "\n\n".join(map(self._as_plain_text, turns))
        messages = []
        for turn in turns:
            messages.append({"role": "user", "content": turn.question})
            messages.append({"role": "assistant", "content": turn.answer})
        if not answer:
            return chat.apply_chat_template(messages[:-1], tokenize=False, add_generation_prompt=True)
        return chat.apply_chat_template(messages, tokenize=False, continue_final_message=True)

    def _as_plain_text(self, turn: _Turn) -> str:
        if not turn.answer or self.template[-1].isspace():
            return turn.question + turn.answer
        return f"{turn.question} {turn.answer}"


def _texts_and_label(example: Mapping[str, str]) -> dict[str, str]:
    return {key: example[key] for key in ("premise", "hypothesis", "label")}


def prompt_of(options: Mapping[str, Any] | None, examples: Sequence[Mapping[str, str]] | None = None) -> Prompt:
    """The prompt for a config's `options`. If they name a file of examples, `examples` are its rows."""
    fields = dict(options or {})
    if isinstance(fields.get("examples"), str):
        fields["examples"] = [_texts_and_label(example) for example in examples or ()]
    return Prompt(**fields)

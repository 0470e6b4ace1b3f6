"""What a language model is asked, and the word that stands for each label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nlilab.errors import InputError
from nlilab.models.output_names import LABEL_SETS

TEMPLATE = """{premise}
Does it follow that "{hypothesis}"? Answer Yes, No or Maybe.
Answer:"""
WORDS = {"entailment": "Yes", "neutral": "Maybe", "contradiction": "No"}
_PLACES = re.compile(r"\{(premise|hypothesis)\}")


@dataclass(frozen=True)
class Prompt:
    template: str = TEMPLATE
    words: Mapping[str, str] = field(default_factory=lambda: dict(WORDS))
    examples: Sequence[Mapping[str, str]] = ()
    """Each with a `premise`, a `hypothesis` and a `label`. They come before the question, with their answers."""
    chat: bool | None = None
    """Whether to use the tokenizer's chat template. By default it is used if there is one."""

    def __post_init__(self) -> None:
        if set(_PLACES.findall(self.template)) != {"premise", "hypothesis"}:
            raise InputError("a prompt's template must hold {premise} and {hypothesis}")
        if sorted(self.words) not in map(sorted, LABEL_SETS):
            choices = "; or ".join(map(", ".join, LABEL_SETS))
            raise InputError(f"a prompt needs words for {choices}. It has them for {', '.join(self.words)}")
        if len({word.strip() for word in self.words.values()} - {""}) < len(self.words):
            raise InputError("a prompt needs a different word for each label")
        for example in self.examples:
            self._word(example["label"])

    def _word(self, label: str) -> str:
        if not (word := self.words.get(label) or (label != "entailment" and self.words.get("not_entailment"))):
            raise InputError(f"one of the prompt's examples has the label {label}, for which it has no word")
        return word.strip()

    def _turns(self, premise: str, hypothesis: str, answer: str) -> list[tuple[str, str]]:
        """Questions and their answers."""
        asked = [*self.examples, {"premise": premise, "hypothesis": hypothesis}]
        questions = [_PLACES.sub(lambda place, one=one: one[place[1]], self.template) for one in asked]  # type: ignore[misc]
        return list(zip(questions, [*(self._word(one["label"]) for one in self.examples), answer], strict=True))

    def text(self, premise: str, hypothesis: str, answer: str, chat: Any = None) -> str:
        """The examples and the question, up to the end of `answer`. `chat` is a tokenizer with a chat template."""
        turns = self._turns(premise, hypothesis, answer)
        if not chat:
            gap = "" if self.template[-1].isspace() else " "
            return "\n\n".join(question + (word and gap + word) for question, word in turns)
        roles = ("user", "assistant")
        messages = [{"role": role, "content": text} for turn in turns for role, text in zip(roles, turn, strict=True)]
        if not answer:
            return chat.apply_chat_template(messages[:-1], tokenize=False, add_generation_prompt=True)
        return chat.apply_chat_template(messages, tokenize=False, continue_final_message=True)


def prompt_of(options: Mapping[str, Any] | None, examples: Sequence[Mapping[str, str]] | None = None) -> Prompt:
    """`options` are as in the config. If they name a file of examples, `examples` are its rows."""
    given = {**(options or {})}
    if isinstance(given.get("examples"), str):
        given["examples"] = [{key: one[key] for key in ("premise", "hypothesis", "label")} for one in examples or ()]
    return Prompt(**given)

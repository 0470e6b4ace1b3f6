"""What a language model is asked, and the word that stands for each label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from nlilab.errors import InputError
from nlilab.models.output_names import ENTAILMENT, LABEL_SETS, are_nli
from nlilab.wording import listed

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_TODAY = datetime(2024, 7, 26)
"""For the chat templates that insert the date, which would give other scores each day."""
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")
_PLACEHOLDER = re.compile(r"\{(premise|hypothesis)\}")


class Wording(NamedTuple):
    template: str
    """{choices} stands for the answer words."""
    words: tuple[str, str, str]
    """For entailment, contradiction and neutral. With two classes, the second stands for all that is not entailed."""

    def as_prompt(self, classes: int = 3) -> dict[str, Any]:
        """The fields of a `Prompt`."""
        entailed, contradicted, neutral = self.words
        if classes == 2:
            words = {ENTAILMENT: entailed, "not_entailment": contradicted}
        else:
            words = {ENTAILMENT: entailed, "neutral": neutral, "contradiction": contradicted}
        return {"template": self.template.replace("{choices}", listed(self.words[:classes], "or")), "words": words}


WORDINGS = {
    "follows": Wording(
        '{premise}\nDoes it follow that "{hypothesis}"? Answer {choices}.\nAnswer:', ("Yes", "No", "Maybe")
    ),
    "statement": Wording(
        "Text: {premise}\nStatement: {hypothesis}\n"
        "Going by the text alone, is the statement true? Answer {choices}.\nAnswer:",
        ("True", "False", "Unknown"),
    ),
    "suppose": Wording(
        "Suppose that this is true: {premise}\nIs this then true as well: {hypothesis}\nReply with {choices}.\nAnswer:",
        ("Yes", "No", "Maybe"),
    ),
    "claim_first": Wording(
        "Claim: {hypothesis}\nEvidence: {premise}\nWhat does the evidence make the claim? Answer {choices}.\nAnswer:",
        ("True", "False", "Unknown"),
    ),
}
"""Ways to ask the same question. The first is the default."""
TEMPLATE = WORDINGS["follows"].as_prompt()["template"]
WORDS = WORDINGS["follows"].as_prompt()["words"]


@cache
def _with_fixed_date(chat_template: str) -> str:
    return _ASKS_THE_DATE.sub(lambda call: repr(_TODAY.strftime(call["format"])), chat_template)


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

    def reworded(self, wording: str | None) -> "Prompt":
        """With one of `WORDINGS`, and its own examples and number of classes. With None, it stays as it is."""
        return replace(self, **WORDINGS[wording].as_prompt(len(self.words))) if wording else self

    def _turns(self, premise: str, hypothesis: str, answer: str) -> list[_Turn]:
        turns = [_Turn(self._question(example), self._word(example["label"])) for example in self.examples]
        return [*turns, _Turn(self._question({"premise": premise, "hypothesis": hypothesis}), answer)]

    def messages(self, premise: str, hypothesis: str, answer: str = "") -> list[dict[str, str]]:
        """The examples and the question as a chat, which ends with any `answer`."""
        messages = []
        for turn in self._turns(premise, hypothesis, answer):
            messages.append({"role": "user", "content": turn.question})
            if turn.answer:
                messages.append({"role": "assistant", "content": turn.answer})
        return messages

    def text(self, premise: str, hypothesis: str, answer: str, chat: "PreTrainedTokenizerBase | None" = None) -> str:
        """The examples and the question, up to the end of `answer`. `chat` is a tokenizer with a chat template."""
        if chat is None:
            return "\n\n".join(map(self._as_plain_text, self._turns(premise, hypothesis, answer)))
        return chat.apply_chat_template(
            self.messages(premise, hypothesis, answer),
            tokenize=False,
            add_generation_prompt=not answer,
            continue_final_message=bool(answer),
            chat_template=_with_fixed_date(chat.get_chat_template()),
        )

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

"""Read a label from a served model's reply: from the probabilities of its answer's first token, or from its text."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from nlilab.models.prediction import Prediction
from nlilab.models.serving.replies import Reply

REFUSED = "refused"
UNREADABLE = "unreadable"
CUT_OFF = "cut off before its answer"

_MOST = 0.5
_THINKING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]")
_THINKING_STARTS = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]")
_MARKUP = r"""[\s*_`"'#>:=({\[\N{LEFT DOUBLE QUOTATION MARK}\N{FULLWIDTH COLON}-]*"""
_DECLARATION = rf"\b(?:answer|label|verdict){_MARKUP}(?:is|would be|:)|\\boxed\{{(?:\\text)?|<answer>"
_STANDS_ALONE = r"(?=[ \t]*(?:$|[\r\n_]|[^\w\s/?-]|-+\s)|\s+(?:it|because|since)\b)"
"""What must follow a word for it to be an answer. The first words of "No idea" and "Maybe not" are none."""
_WHOLE_LINE = r"[^\w?]*\Z"


class _Answer(NamedTuple):
    label: str
    start: int
    """Of its word, in the text."""


def thinks(reply: Reply) -> bool:
    return reply["thought"] or bool(_THINKING_STARTS.search(reply["text"]) or _THINKING_ENDS.search(reply["text"]))


def _after_thinking(text: str) -> int:
    """Where the text's own words start. A thought that never ends leaves none."""
    start = max((found.end() for found in _THINKING_ENDS.finditer(text)), default=0)
    return len(text) if _THINKING_STARTS.search(text, start) else start


def final_text(reply: Reply) -> str:
    return reply["text"][_after_thinking(reply["text"]) :].strip()


class ReplyReader:
    def __init__(self, words: Mapping[str, str]) -> None:
        """`words` are the prompt's, by label."""
        self._words = {label: word.strip().casefold() for label, word in words.items()}
        longest_first = sorted(words, key=lambda label: -len(words[label]))
        named = "|".join(f"(?P<{label}>{re.escape(words[label].strip())})" for label in longest_first)
        any_word = "|".join(re.escape(word.strip()) for word in words.values())
        listed = rf"""[*_`"']*(?:\s*,\s*|,?\s+or\s+)[*_`"']*(?:{any_word})(?:{_STANDS_ALONE}|\s+or\b|[/?])"""
        answer = rf"(?:{named})(?!{listed}){_STANDS_ALONE}"
        self._opening = re.compile(rf"{_MARKUP}{answer}", re.IGNORECASE)
        self._declared = re.compile(rf"(?:{_DECLARATION}){_MARKUP}{answer}", re.IGNORECASE)
        self._last_line = re.compile(rf"\n{_MARKUP}{answer}{_WHOLE_LINE}", re.IGNORECASE)

    def _answer_in(self, text: str, *, is_whole: bool) -> _Answer | None:
        """A last line that is only an answer wins, then the last that is declared as one, then one that opens it."""
        if not is_whole:
            text += "x"  # so that the last word is not taken to stand alone
        start = _after_thinking(text)
        declared = list(self._declared.finditer(text, start))
        found = self._last_line.search(text, start) or (declared[-1] if declared else self._opening.match(text, start))
        if not found or not found.lastgroup:
            return None
        return _Answer(found.lastgroup, found.start(found.lastgroup))

    def _label_starting_with(self, start: str) -> str | None:
        """None unless it is the start of exactly one answer word."""
        labels = [label for label, word in self._words.items() if start and word.startswith(start)]
        return labels[0] if len(labels) == 1 else None

    def _by_label(self, likeliest: Mapping[str, float]) -> dict[str, float]:
        """A word counts in any case and spacing. One that is not listed whole has its longest listed start count."""
        by_start: dict[str, float] = {}
        for token, probability in likeliest.items():
            start = token.strip().casefold()
            by_start[start] = by_start.get(start, 0) + probability
        by_label = dict.fromkeys(self._words, 0.0)
        for start in sorted(by_start, key=len):
            if label := self._label_starting_with(start):
                by_label[label] = by_start[start]
        return by_label

    def _at_first_token(self, reply: Reply) -> dict[str, float] | None:
        """None unless the first token that is more than markup is an answer, or was most likely to be one."""
        for place, (token, likeliest) in enumerate(reply["positions"]):
            by_label = self._by_label(likeliest)
            written = "".join(token for token, _ in reply["positions"][place:]).strip().casefold()
            label = self._label_starting_with(token.strip().casefold())
            if label:  # "May I ask" and "Nothing" start with the token of an answer too
                is_the_word = re.match(rf"{re.escape(self._words[label])}(?![^\W_])", written)
                return by_label if is_the_word and by_label[label] else None
            if sum(by_label.values()) > _MOST:
                return by_label
            if not re.fullmatch(_MARKUP, token):
                break
        return None

    def opens_with_probabilities(self, reply: Reply) -> bool:
        """A server that lists only the token that it chose tells nothing of the others."""
        lists_others = any(len(likeliest) > 1 for _, likeliest in reply["positions"])
        return lists_others and not thinks(reply) and self._at_first_token(reply) is not None

    def _at_answer(self, reply: Reply, answer: _Answer) -> dict[str, float] | None:
        """At the token with which the answer starts, as in "The answer is No"."""
        tokens = [token for token, _ in reply["positions"]]
        if not "".join(tokens).startswith(reply["text"][: answer.start + 1]):
            return None
        place = sum(end <= answer.start for end in accumulate(map(len, tokens)))
        _, likeliest = reply["positions"][place]
        by_label = self._by_label(likeliest)
        return by_label if by_label[answer.label] == max(by_label.values()) > 0 else None

    def prediction(self, reply: Reply, *, with_probabilities: bool) -> Prediction:
        if reply["refused"]:
            return Prediction(reason=REFUSED)
        answer = self._answer_in(reply["text"], is_whole=not reply["cut_at"])
        by_label = None
        if with_probabilities and not thinks(reply):
            by_label = self._at_first_token(reply) or (answer and self._at_answer(reply, answer))
        if by_label:
            total = sum(by_label.values())
            return Prediction(probabilities={label: share / total for label, share in by_label.items()})
        if answer:
            return Prediction(label=answer.label)
        return Prediction(reason=CUT_OFF if reply["cut_at"] else UNREADABLE)

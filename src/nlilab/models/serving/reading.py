"""Read a label from a served model's reply: its text gives the answer, and that word's token the probabilities."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from nlilab.models.prediction import Prediction
from nlilab.models.serving.replies import Reply

REFUSED = "refused"
UNREADABLE = "unreadable"
CUT_OFF = "cut off before its answer"

_THINKING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]")
_THINKING_STARTS = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]")
_MARKUP = r"""[\s*_`"'#>:=({\[\N{LEFT DOUBLE QUOTATION MARK}\N{FULLWIDTH COLON}-]*"""
_FINAL = rf"\bfinal answer{_MARKUP}(?:is|:)|\\boxed\{{(?:\\text)?|<answer>"
_DECLARATION = rf"\b(?:answer|label|verdict){_MARKUP}(?:is|would be|:)|\bI(?: would|.d) say"
_STANDS_ALONE = r"(?=[ \t]*(?:$|[\r\n_]|[^\w\s/?-]|-+\s)|\s+(?:it|because|since)\b)"
"""What must follow a word for it to be an answer. The first words of "No idea" and "Maybe not" are none."""
_DECLINES = r"\W+(?:sorry\W+)?I (?:can.?t|cannot|won.t|will not) (?:help|assist|comply|answer|do)\b"
_NOTHING_MORE = r"[^\w?]*\Z"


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
        answer = rf"{_MARKUP}(?:{named})(?!{listed}|{_DECLINES}){_STANDS_ALONE}"
        self._opening = re.compile(answer, re.IGNORECASE)
        self._declared = re.compile(rf"(?:{_DECLARATION}){answer}", re.IGNORECASE)
        self._final = re.compile(rf"(?:{_FINAL}){answer}", re.IGNORECASE)
        self._closing = re.compile(rf"(?:\n|[.!] ){answer}{_NOTHING_MORE}", re.IGNORECASE)

    def _answer_in(self, reply: Reply) -> _Answer | None:
        """The last that is called final. Otherwise, all that open or close the text or are declared must agree."""
        text = reply["text"]
        if reply["cut_at"] and len(text.split()) > 1:
            text += "x"  # so that the last word is not taken to stand alone
        start = _after_thinking(text)
        finals = list(self._final.finditer(text, start))
        opening = self._opening.match(text, start)
        closing = self._closing.search(text, start)
        matches = finals[-1:] or filter(None, [opening, *self._declared.finditer(text, start), closing])
        answers = [_Answer(found.lastgroup, found.start(found.lastgroup)) for found in matches if found.lastgroup]
        return answers[0] if len({answer.label for answer in answers}) == 1 else None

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

    def _probabilities(self, reply: Reply, answer: _Answer) -> dict[str, float] | None:
        """At the token with which the answer starts. None if the server's tokens don't tell the answer words apart."""
        tokens = [token for token, _ in reply["positions"]]
        text_start = "".join(tokens).find(reply["text"][: answer.start + 1])  # a server can strip the text's spaces
        if text_start < 0 or thinks(reply):
            return None
        place = sum(end <= text_start + answer.start for end in accumulate(map(len, tokens)))
        token, likeliest = reply["positions"][place]
        by_label = self._by_label(likeliest)
        lists_others = len(likeliest) > 1
        if not (lists_others and by_label[answer.label] and self._label_starting_with(token.strip().casefold())):
            return None
        total = sum(by_label.values())
        return {label: share / total for label, share in by_label.items()}

    def opens_with_probabilities(self, reply: Reply) -> bool:
        answer = self._answer_in(reply)
        if not answer or not re.fullmatch(_MARKUP, reply["text"][: answer.start]):
            return False
        return self._probabilities(reply, answer) is not None

    def prediction(self, reply: Reply, *, with_probabilities: bool) -> Prediction:
        if reply["refused"]:
            return Prediction(reason=REFUSED)
        answer = self._answer_in(reply)
        if not answer:
            return Prediction(reason=CUT_OFF if reply["cut_at"] else UNREADABLE)
        probabilities = self._probabilities(reply, answer) if with_probabilities else None
        return Prediction(probabilities=probabilities) if probabilities else Prediction(label=answer.label)

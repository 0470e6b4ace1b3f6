"""Put one prompt's questions to a served model: find out how it can be read, then ask side by side for what is new."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any, NamedTuple

from nlilab.models.prediction import Prediction
from nlilab.models.prompts import Prompt
from nlilab.models.serving.asking import Asking
from nlilab.models.serving.kept_replies import KeptReplies, key_of
from nlilab.models.serving.reading import CUT_OFF, ReplyReader, thinks
from nlilab.models.serving.replies import Reply, RequestFailed
from nlilab.progress import progress
from nlilab.wording import counted

if TYPE_CHECKING:
    from nlilab.models.serving.server import Server

Pair = tuple[str, str]

PROBES: list[Pair] = [
    ("A woman is slicing a tomato in the kitchen.", "Someone is cutting a vegetable."),
    ("The shop closed at noon and stayed shut all day.", "The shop was open in the evening."),
    ("A boy is waiting at the bus stop.", "The boy is on his way to school."),
]
_SHORT = 16
"""Tokens, for a model that opens with its answer. They leave room for some markup, and show what a refusal said."""
_FAILURES_IN_A_ROW = 4
"""After so many requests have used up their retries, the server is taken to be down."""
_RETRIES_AT_FIRST = 2
"""For a server that has not yet answered at all, since its address may be mistyped."""


class Form(NamedTuple):
    """The parameters of a request. Servers differ in those that they take."""

    top_logprobs: int
    is_for_reasoning_model: bool = False
    """OpenAI's take no temperature, and have another name for the limit."""

    def parameters(self, max_tokens: int) -> dict[str, Any]:
        if self.is_for_reasoning_model:
            return {"max_completion_tokens": max_tokens}
        parameters = {"temperature": 0, "max_tokens": max_tokens}
        if self.top_logprobs:
            parameters |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        return parameters


_FORMS = (Form(20), Form(5), Form(0), Form(0, is_for_reasoning_model=True))
MOST_PROBES = len(PROBES) + len(_FORMS) - 1


@dataclass
class Spending:
    """What the requests of this run have used."""

    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, reply: Reply) -> None:
        self.replies += 1
        self.input_tokens += reply["input_tokens"] or 0
        self.output_tokens += reply["output_tokens"] or 0

    def __str__(self) -> str:
        replies = counted(self.replies, "reply", "replies")
        if not self.input_tokens:
            return f"{replies}, whose tokens the server did not count"
        return f"{replies}, which used {self.input_tokens:,} input and {self.output_tokens:,} output tokens"


class Interview:
    def __init__(self, prompt: Prompt, asking: Asking, kept: KeptReplies) -> None:
        self._prompt = prompt
        self._asking = asking
        self._kept = kept
        self._reader = ReplyReader(prompt.words)
        self._prompt_key = key_of(prompt.messages("{premise}", "{hypothesis}"))
        self._form_key = key_of(self._prompt_key, prompt.words, asking.read)
        self.spending = Spending()

    def key(self, pair: Pair) -> str:
        return key_of(self._prompt_key, pair)

    def _kept_as(self, pair: Pair, *, with_probabilities: bool) -> str:
        return f"{self.key(pair)} {'probabilities' if with_probabilities else 'text'}"

    @property
    def is_probed(self) -> bool:
        return bool(self._kept.all(self._form_key))

    @property
    def _form(self) -> Form:
        return Form(*self._kept.all(self._form_key)[0])

    @property
    def reads_probabilities(self) -> bool:
        return self._form.top_logprobs > 0

    @property
    def parameters(self) -> dict[str, Any]:
        return self._form.parameters(self._max_tokens(self._form))

    def _max_tokens(self, form: Form) -> int:
        return min(_SHORT, self._asking.max_tokens) if form.top_logprobs else self._asking.max_tokens

    def _ask(self, server: "Server", pair: Pair, form: Form, retries: int) -> Reply:
        limit = self._max_tokens(form)
        return server.ask(self._prompt.messages(*pair), form.parameters(limit), limit, retries)

    # The probe.

    def _first_reply(self, server: "Server", form: Form) -> Reply:
        retries = self._asking.retries
        try:
            return self._ask(server, PROBES[0], form, min(retries, _RETRIES_AT_FIRST))
        except RequestFailed as failure:
            if failure.status is None or not failure.may_pass or retries <= _RETRIES_AT_FIRST:
                raise
        return self._ask(server, PROBES[0], form, retries - _RETRIES_AT_FIRST - 1)  # it is there, but busy

    def _accepted_form(self, server: "Server") -> tuple[Form, Reply]:
        rejections = []
        for form in _FORMS:
            if form.top_logprobs and self._asking.read == "text":
                continue
            try:
                return form, self._first_reply(server, form)
            except RequestFailed as failure:
                if not failure.is_rejection:
                    raise
                rejections.append(failure)
        raise rejections[-2]  # that of the plainest request

    def probe(self, server: "Server") -> None:
        """Find the parameters that the server takes, and whether the model's first token is its answer."""
        if self.is_probed:
            return
        form, first = self._accepted_form(server)
        replies = [first]
        if form.top_logprobs and first["positions"]:
            with ThreadPool(min(len(PROBES) - 1, self._asking.concurrency)) as pool:
                replies += pool.map(lambda pair: self._ask(server, pair, form, self._asking.retries), PROBES[1:])
        for reply in replies:
            self.spending.add(reply)
        answers = [reply for reply in replies if not reply["refused"]]
        opens_with_answer = sum(map(self._reader.opens_with_probabilities, answers)) > len(answers) / 2
        if not opens_with_answer or any(map(thinks, replies)):
            form = form._replace(top_logprobs=0)
        self._kept.add(self._form_key, form)

    # The questions.

    def _fitting_reply(self, pair: Pair) -> Reply | None:
        """The kept one that had the most room. It doesn't count if it was cut off, and there is more room now."""
        limit = self._max_tokens(self._form) if self.is_probed else self._asking.max_tokens
        replies = self._kept.all(self._kept_as(pair, with_probabilities=True))
        if not (self.is_probed and self.reads_probabilities):
            replies = [*replies, *self._kept.all(self._kept_as(pair, with_probabilities=False))]
        reply = max(replies, key=lambda reply: reply["cut_at"] or math.inf, default=None)
        if reply is None or not reply["cut_at"] or reply["cut_at"] >= limit:
            return reply
        return None if self._reader.prediction(reply, with_probabilities=False).reason == CUT_OFF else reply

    def replies(self, pairs: Iterable[Pair]) -> dict[Pair, Reply]:
        return {pair: reply for pair in dict.fromkeys(pairs) if (reply := self._fitting_reply(pair))}

    def unasked(self, pairs: Iterable[Pair]) -> list[Pair]:
        return [pair for pair in dict.fromkeys(pairs) if self._fitting_reply(pair) is None]

    def prediction(self, reply: Reply) -> Prediction:
        return self._reader.prediction(reply, with_probabilities=self.reads_probabilities)

    def ask_all(self, server: "Server", pairs: Sequence[Pair], description: str) -> dict[Pair, RequestFailed]:
        """Keep a reply to each pair. Returns the requests that failed, and stops early if the server seems down."""
        form = self._form

        def ask(pair: Pair) -> tuple[Pair, Reply | RequestFailed]:
            try:
                reply = self._ask(server, pair, form, self._asking.retries)
            except RequestFailed as failure:
                return pair, failure
            self._kept.add(self._kept_as(pair, with_probabilities=form.top_logprobs > 0), reply)
            return pair, reply

        failures = {}
        in_a_row = 0
        # Unlike an executor's, this pool's threads don't hold up Ctrl-C until their requests have ended.
        with ThreadPool(self._asking.concurrency) as pool:
            for pair, outcome in progress(pool.imap_unordered(ask, pairs), len(pairs), description):
                if not isinstance(outcome, RequestFailed):
                    self.spending.add(outcome)
                    in_a_row = 0
                    continue
                failures[pair] = outcome
                if not outcome.is_rejection:
                    in_a_row += 1
                if in_a_row == _FAILURES_IN_A_ROW:
                    break
        return failures

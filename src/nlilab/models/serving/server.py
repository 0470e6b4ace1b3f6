"""Send one chat request through the `openai` client, and try again while its failure may pass."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import openai
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, stop_when_event_set
from tenacity.wait import wait_exponential, wait_random

from nlilab.models.serving.replies import Reply, RequestFailed, filtered_reply, reply_in
from nlilab.privacy import safe_reason

Messages = Sequence[Mapping[str, str]]
_FILTERS = ("content_filter", "content_policy_violation", "invalid_prompt")
"""The codes of the errors with which a server refuses a text."""
_BACK_OFF = wait_exponential(multiplier=0.5, max=15) + wait_random(0, 0.5)
_LONGEST_WAIT = 120
"""Seconds, whatever the server asks for."""
_NO_KEY = "none"
"""The client must have one, and a server that takes none ignores it."""


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, RequestFailed) and error.may_pass


def _seconds_to_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACK_OFF(state), min(getattr(error, "retry_after", 0), _LONGEST_WAIT))


def _retry_after(error: openai.APIStatusError) -> float:
    with suppress(ValueError):  # it can also be a date
        return float(error.response.headers.get("retry-after", 0))
    return 0


class Server:
    """Several threads can use it at once."""

    def __init__(self, url: str, model: str, key: str, timeout: float, extra: Mapping[str, Any]) -> None:
        """`extra` goes into the body of each request."""
        self._model = model
        self._key = key
        self._timeout = timeout
        self._extra = extra
        self.closed = threading.Event()
        # A redirect would send the texts to an address that the user never gave.
        connections = openai.DefaultHttpxClient(follow_redirects=False)
        self._client = openai.OpenAI(
            base_url=url, api_key=key or _NO_KEY, timeout=timeout, max_retries=0, http_client=connections
        )

    def close(self) -> None:
        """Requests that are under way end without another try."""
        self.closed.set()
        self._client.close()

    def _without_key(self, text: str) -> str:
        """A server can quote it. A placeholder such as "x" or "EMPTY" is no secret, and occurs in ordinary text."""
        return text.replace(self._key, "...") if len(self._key) >= 8 else text

    def _cause(self, said: object) -> str:
        message = said.get("message", said) if isinstance(said, dict) else said
        return safe_reason(self._without_key(str(message)))[:300]

    def _body_of_answer(self, messages: Messages, parameters: Mapping[str, Any]) -> str:
        request = {"model": self._model, "messages": messages, "extra_body": {**parameters, **self._extra}}
        deadline = time.monotonic() + self._timeout
        parts = []
        with self._client.chat.completions.with_streaming_response.create(**request) as response:
            # The client's limit is on each wait, and some servers send spaces for as long as their model hangs.
            for part in response.iter_text():
                parts.append(part)
                if time.monotonic() > deadline:
                    raise TimeoutError
        return self._without_key("".join(parts))

    def _try_once(self, messages: Messages, parameters: Mapping[str, Any], max_tokens: int) -> Reply:
        try:
            body = self._body_of_answer(messages, parameters)
        except openai.APIStatusError as error:
            if error.code in _FILTERS:
                return filtered_reply()
            cause = f"status {error.status_code}: {self._cause(error.body or error.response.reason_phrase)}"
            raise RequestFailed(cause, error.status_code, _retry_after(error)) from None
        except (openai.APITimeoutError, TimeoutError):
            raise RequestFailed(f"no reply within the timeout of {self._timeout:g} s") from None
        except Exception as error:  # while a body is read, those of whichever HTTP library the client uses
            raise RequestFailed(f"the connection failed: {self._cause(error.__cause__ or error)}") from None
        try:
            return reply_in(json.loads(body), max_tokens)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RequestFailed(f"the reply is not a chat completion: {self._cause(body)}") from None

    def ask(self, messages: Messages, parameters: Mapping[str, Any], max_tokens: int, retries: int) -> Reply:
        """`max_tokens` is the limit that the `parameters` set. Raises `RequestFailed`."""
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(retries + 1) | stop_when_event_set(self.closed),
            wait=_seconds_to_wait,
            sleep=self.closed.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        return retrying(self._try_once, messages, parameters, max_tokens)

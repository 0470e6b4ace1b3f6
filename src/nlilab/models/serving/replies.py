"""What a server sends back for one request, in the form in which it is kept."""

import math
from typing import Any, NamedTuple, TypedDict

_WORTH_RETRYING = (408, 409, 429, 500, 502, 503, 504, 520, 522, 524, 529)
_REJECTED = (400, 413, 422, 501)
_NO_PROBABILITY = -1000
"""Servers write -9999 or the like for a token that they have not scored."""


class RequestFailed(Exception):
    """The server gave no reply that the model had written. It says nothing of the model."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        """That of HTTP, if it is an error's."""
        self.retry_after = retry_after
        """Seconds that the server asks to be left alone."""

    @property
    def may_pass(self) -> bool:
        return self.status in (None, *_WORTH_RETRYING)

    @property
    def is_rejection(self) -> bool:
        """Whether the server has turned down this one request, for its parameters or its text."""
        return self.status in _REJECTED


class Position(NamedTuple):
    """One token of a reply. It is stored as a list, so unpack it and don't use the names."""

    token: str
    likeliest: dict[str, float]
    """The probability of each token that the server lists for this place."""


class Reply(TypedDict):
    text: str
    positions: list[Position]
    """Empty if the server gave no log-probabilities."""
    thought: bool
    """Whether the server says that the model reasoned apart from its text."""
    refused: bool
    cut_at: int | None
    """The limit on its tokens, if that ended it."""
    model: str
    """What the server calls the model that answered."""
    input_tokens: int | None
    output_tokens: int | None


def filtered_reply() -> Reply:
    """For a server whose content filter answers with an error."""
    return Reply(
        text="", positions=[], thought=False, refused=True, cut_at=None, model="", input_tokens=0, output_tokens=0
    )


def _position(entry: dict[str, Any]) -> Position:
    likeliest: dict[str, float] = {}
    for other in entry.get("top_logprobs") or ():
        if other["logprob"] is not None and other["logprob"] > _NO_PROBABILITY:
            likeliest[other["token"]] = likeliest.get(other["token"], 0) + math.exp(other["logprob"])
    return Position(entry["token"], likeliest)


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return (content or "").encode(errors="replace").decode()  # a limit can cut a character in two


def reply_in(completion: dict[str, Any], max_tokens: int) -> Reply:
    """`completion` is the body of a chat completion. Any other body raises whatever reading it does."""
    choice = completion["choices"][0]
    message = choice["message"]
    ending = choice.get("finish_reason")
    if ending in ("error", "abort") or choice.get("error"):
        raise RequestFailed(f"the server broke off its reply ({choice.get('error') or ending})")
    usage = completion.get("usage") or {}
    reasoning_tokens = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return Reply(
        text=_text(message.get("content") or message.get("refusal")),
        positions=list(map(_position, (choice.get("logprobs") or {}).get("content") or ())),
        thought=bool(reasoning_tokens or message.get("reasoning_content") or message.get("reasoning")),
        refused=bool(message.get("refusal")) or ending == "content_filter",
        cut_at=max_tokens if ending == "length" else None,
        model=str(completion.get("model") or ""),
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=usage.get("completion_tokens"),
    )

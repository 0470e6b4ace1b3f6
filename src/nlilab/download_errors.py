"""Say why a download failed. The libraries bury that under "check your connection", and print passwords."""

import errno
import logging
from collections.abc import Iterator
from http.client import responses

from huggingface_hub import errors as hub_errors

from nlilab.privacy import without_passwords

_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
_HUB_ERRORS: dict[type[Exception], str] = {
    hub_errors.OfflineModeIsEnabled: "it is not in the cache, and HF_HUB_OFFLINE is set",
    hub_errors.GatedRepoError: f"it is gated. Ask for access on its page, and {_LOG_IN}",
    hub_errors.RevisionNotFoundError: "the hub has no such revision of it",
    hub_errors.RepositoryNotFoundError: f"the hub has nothing of that name. If it is private, {_LOG_IN}",
}
_STATUSES = {
    401: "the server wants a login, or rejects the one that it was given",
    403: "the server refuses access",
    404: "the server has no such file",
    429: "the server's rate limit was reached. Wait, and try again",
}
_HUB_ADVICE = {
    401: f". To give another, {_LOG_IN}",
    403: f". If your account has access, {_LOG_IN}",
    429: f". The limit is higher if you {_LOG_IN}",
}
_FAILED_CONNECTIONS = {
    "Timeout": "the server did not answer in time",
    "SSL": "the server's certificate could not be verified",
    "Proxy": "the proxy could not be reached, or refused",
    "Connect": "the server could not be reached. Check this machine's connection",
    "IncompleteRead|RemoteProtocol|ReadError": "the connection broke off. Try again",
}
"""By a part of an error's class name, since requests, httpx and httpx2 each have classes of their own."""
_LOGGERS_OF_ADDRESSES = ("huggingface_hub.utils._http", "huggingface_hub.file_download")


def _hide_passwords(record: logging.LogRecord) -> bool:
    record.msg = without_passwords(record.getMessage())
    record.args = ()
    return True


for _name in _LOGGERS_OF_ADDRESSES:
    logging.getLogger(_name).addFilter(_hide_passwords)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def status_of(error: BaseException) -> int | None:
    """With which the server answered, if it did."""
    answers = (getattr(link, "response", None) for link in _chain(error))
    return next((answer.status_code for answer in answers if answer is not None), None)


def _refusal(error: BaseException) -> str | None:
    if (status := status_of(error)) is None:
        return None
    cause = _STATUSES.get(status, "the server has a fault. Try again later" if status >= 500 else "the server refused")
    if any(isinstance(link, hub_errors.HfHubHTTPError) for link in _chain(error)):
        cause += _HUB_ADVICE.get(status, "")
    return f"{status} {responses.get(status, 'Error')}: {cause}"


def is_full_disk(error: BaseException) -> bool:
    """The hub's downloader is written in Rust, and passes on only the system's words."""
    return any(
        getattr(link, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or any(words in str(link) for words in ("No space left on device", "Not enough disk space"))
        for link in _chain(error)
    )


def cause_of(error: BaseException) -> str:
    """To follow a colon. It holds no password."""
    if is_full_disk(error):
        return "the disk is full. Free some space, or move the cache with cache_dir or HF_HOME"
    links = list(_chain(error))
    for kind, cause in _HUB_ERRORS.items():
        for link in links:
            if isinstance(link, kind):
                said = getattr(link, "server_message", None)
                return without_passwords(f'{cause}. The hub says: "{said}"' if said else cause)
    if refusal := _refusal(error):
        return refusal
    for names, cause in _FAILED_CONNECTIONS.items():
        if any(name in type(link).__name__ for name in names.split("|") for link in links):
            return cause
    return without_passwords(" ".join(str(error).split())).removesuffix(".") or type(error).__name__

"""A served model's address, and which key may be sent there. The Snakefile plans with this, so it needs no library."""

import os
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from nlilab.errors import InputError

USUAL_VARIABLE = "OPENAI_API_KEY"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_OPENAI = "https://api.openai.com"
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]{0,63}")
_FOR_A_SECRET = re.compile(r".*(api.?key|authorization|headers|password|secret)|(access_|auth_)?(key|token)", re.I)
_SAY_WHERE = "Put the key in an environment variable, and give that variable's name as key_variable"


def check_holds_no_key(name: str, url: str, key_variable: str | None, request: Iterable[str]) -> None:
    """`request` are the names of the extra parameters. No message quotes a value, since it may be a key."""
    try:
        parts = urlsplit(url)
        is_an_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_an_address = False
    if not is_an_address:
        raise InputError(f"{name}: url must be an address such as http://127.0.0.1:8080/v1")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise InputError(f"{name}: its url has a user, a password or a query, which would be stored. {_SAY_WHERE}")
    if key_variable is not None and not _VARIABLE_NAME.fullmatch(key_variable):
        raise InputError(f"{name}: key_variable must be a name in capitals, such as MY_KEY. {_SAY_WHERE}")
    secrets = list(filter(_FOR_A_SECRET.fullmatch, request))
    if secrets:
        raise InputError(f"{name}: its request has {secrets[0]}, which would be stored. {_SAY_WHERE}")


def base_url(url: str) -> str:
    """The client adds the path of the chat endpoint itself."""
    return url.rstrip("/").removesuffix("/chat/completions")


def _may_have_usual_key(url: str) -> bool:
    parts = urlsplit(url)
    trusted = map(urlsplit, (_OPENAI, os.environ.get("OPENAI_BASE_URL", "")))
    return parts.hostname in _THIS_MACHINE or any(parts[:2] == address[:2] for address in trusted)


def key_for(name: str, url: str, key_variable: str | None) -> str:
    """It is empty if there is none. OpenAI's key goes to no other company's server unless it is named."""
    if key_variable is None and not _may_have_usual_key(url):
        return ""
    variable = key_variable or USUAL_VARIABLE
    key = os.environ.get(variable, "").strip()
    if key_variable and not key:
        raise InputError(f"{name}: the environment variable that key_variable names is not set")
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{name}: the key in {variable} has a space or a character that no key has")
    return key

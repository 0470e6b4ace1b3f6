"""Say what is wrong with the options of a function or a command, in a user's words."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nlilab.errors import InputError

M = TypeVar("M", bound=BaseModel)
_FORMS = ". The forms are columns={'premise': 'my column'} and labels={'my label': 'neutral'}"


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    try:
        return model(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        option = problem["loc"][0]
        cause = problem["msg"].removeprefix("Value error, ")
        advice = _FORMS if option in ("columns", "labels") else ""
        raise InputError(f"{option}: {cause} (got {problem['input']!r}){advice}") from None

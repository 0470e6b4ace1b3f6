"""Say what is wrong with the options of a function or a command, in a user's words."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from nlilab.errors import InputError
from nlilab.options.fields import Section
from nlilab.wording import suggest

M = TypeVar("M", bound=BaseModel)
_FORMS = ". The forms are columns={'premise': 'my column'} and labels={'my label': 'neutral'}"


def section_in(annotation: object) -> type[BaseModel] | None:
    """The section that an option's type has, though it may be in a list or a union."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    sections = (section_in(argument) for argument in get_args(annotation))
    return next((section for section in sections if section), None)


def keys_under(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """The keys of the innermost section on that path, whose other steps are names, places in lists and tags."""
    for key in path:
        if key in model.model_fields:
            model = section_in(model.model_fields[str(key)].annotation) or model
    return model.known_keys() if issubclass(model, Section) else list(model.model_fields)


def advice_on(unknown: str | int, known: list[str]) -> str:
    """People write what an `openai` client takes in a served model's entry."""
    if "key_variable" in known and unknown in ("api_key", "key", "token", "headers"):
        return "put the key in an environment variable, and give that variable's name as key_variable"
    if "request" in known and unknown in ("temperature", "top_p", "seed", "stop", "reasoning_effort", "extra_body"):
        return "a served model's parameters go in request, as in request: {reasoning_effort: low}"
    return suggest(unknown, known)


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    try:
        return model(**values)
    except ValidationError as error:
        problem = error.errors()[0]
    path = problem["loc"]
    cause = problem["msg"].removeprefix("Value error, ")
    if not path:  # options that don't go together
        raise InputError(cause)
    option = path[0]
    if problem["type"] == "extra_forbidden":
        unknown = f"unknown key {path[-1]}; {advice_on(path[-1], keys_under(model, path[:-1]))}"
        raise InputError(f"{option}: {unknown}" if len(path) > 1 else unknown)
    if problem["type"] == "missing":
        raise InputError(f"{option}: {path[-1]} is missing")
    is_a_section = option in model.model_fields and section_in(model.model_fields[str(option)].annotation)
    if is_a_section and len(path) > 1 and path[-1] in keys_under(model, path[:-1]):
        option = f"{option}.{path[-1]}"
    advice = _FORMS if option in ("columns", "labels") else ""
    raise InputError(f"{option}: {cause} (got {problem['input']!r}){advice}")

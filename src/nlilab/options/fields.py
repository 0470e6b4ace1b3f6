"""The kinds of value that config keys and options take, with their limits."""

import re
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)

T = TypeVar("T", bound=Hashable)
Validated = TypeVar("Validated")

if TYPE_CHECKING:
    Converted: TypeAlias = Validated | Any
    """An option that can be given in other forms, as a section can be by a dict. Type checkers must let those by."""
else:
    Converted = Annotated[Validated, "converted"]


def _distinct(values: list[T]) -> list[T]:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _no_braces(path: str) -> str:
    if set(path) & set("{}"):
        raise ValueError("Snakemake reads braces in a path as wildcards")
    return path


def _fit_for_a_path(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ValueError("a name is part of file names: use up to 80 letters, digits, and _ . or - after the first")
    return name


def in_quotes(word: object) -> object:
    if isinstance(word, bool):
        raise ValueError("YAML reads a bare yes, no, true or false as a truth value; put the word in quotes")
    return word


def _text_keys(value: object) -> object:
    return {str(key): inner for key, inner in value.items()} if isinstance(value, Mapping) else value


Distinct = Annotated[list[T], AfterValidator(_distinct)]
Filled = Annotated[Distinct[T], Field(min_length=1)]
ByText = Annotated[dict[str, T], BeforeValidator(_text_keys)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Inches = Annotated[Real, Field(ge=1, le=50)]
Folder = Annotated[str, Field(min_length=1), AfterValidator(_no_braces)]
Name = Annotated[str, AfterValidator(_fit_for_a_path)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

"""A verb's spec holds each of its options once: the type, the default, and as a docstring the help.

The verb's function, its command and its section of the config all follow from that.
"""

import os
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, cleandoc
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar, cast

from pydantic import AfterValidator, BeforeValidator, ConfigDict
from pydantic.fields import FieldInfo

from nlilab.errors import InputError
from nlilab.options.fields import Section
from nlilab.options.problems import validated
from nlilab.plugins import load_plugins
from nlilab.wording import suggest

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Spec")


@dataclass(frozen=True)
class OnCommandLine:
    """How the command takes an option, where that doesn't follow from its name and its type."""

    is_argument: bool = False
    flag: str | None = None
    repeats: bool = False
    """Whether it can be given more than once. A list or a sequence always can."""
    takes_several: bool = False
    """Whether one flag takes all the words after it, as in --on hans monli."""
    parse: Callable[[str], Any] | None = None
    """From one word to its value. By default a map is written as YAML, and all else as itself."""
    combine: Callable[[list[Any]], Any] | None = None
    """From the values of several words to that of the option."""
    help: str | None = None
    """In place of the docstring, if that speaks of Python objects."""


class PythonOnly:
    """Marks an option that the command lacks, since its value is an object."""


def as_list(value: object) -> Any:
    """For an option that takes one value or several."""
    return [value] if isinstance(value, str | os.PathLike) else value


def files_among(given: object) -> list[Path]:
    """Each text and path within an option's value, as the file that it may name."""
    if isinstance(given, str | os.PathLike):
        return [Path(os.path.expanduser(given))]  # noqa: PTH111 (which leaves an unknown user's ~ as it is)
    if isinstance(given, dict):
        given = list(given.values())
    if isinstance(given, list | tuple):
        return [file for inner in given for file in files_among(inner)]
    return []


def _expanded(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser()


PathLike = str | os.PathLike[str]


class Spec(Section):
    """The options that every verb has. Mark one that can be given by position with `Field(kw_only=False)`."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    out: Annotated[PathLike, AfterValidator(_expanded)] | None = None
    """The folder for the results. Costly outputs are kept there as they finish, so a run that was stopped resumes."""
    plugins: Annotated[list[PathLike] | PathLike, BeforeValidator(as_list), OnCommandLine(flag="--plugin")] = []
    """Python files of your own that add results, test sets or back ends."""

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else Path(self.out)


def _parameter(name: str, field: FieldInfo) -> Parameter:
    kind = Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else Parameter.KEYWORD_ONLY
    default = Parameter.empty if field.is_required() else field.get_default()
    return Parameter(name, kind, default=default, annotation=field.annotation)


def in_order(spec: type[Spec]) -> dict[str, FieldInfo]:
    """The options that can be given by position, then the verb's others, and last those that every verb has."""

    def rank(name: str) -> tuple[bool, bool]:
        return spec.model_fields[name].kw_only is not False, name in Spec.model_fields

    return {name: spec.model_fields[name] for name in sorted(spec.model_fields, key=rank)}


def _docstring(spec: type[Spec]) -> str:
    lines = [cleandoc(spec.__doc__ or ""), "", "Args:"]
    for name, field in in_order(spec).items():
        lines += textwrap.wrap(f"{name}: {field.description}", 116, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join(lines)


def _without_defaults(spec: type[Spec], values: Mapping[str, Any]) -> dict[str, Any]:
    """None stands for the default."""
    return {name: value for name, value in values.items() if value is not None or spec.model_fields[name].is_required()}


def verb(spec: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Turn a function of a spec into one that takes the spec's options, with their signature and their help."""
    spec_class = cast(type[S], spec)
    signature = Signature([_parameter(name, field) for name, field in in_order(spec_class).items()])

    def decorate(run: Callable[[S], R]) -> Callable[P, R]:
        @wraps(run)
        def function(*arguments: P.args, **options: P.kwargs) -> R:
            unknown = [name for name in options if name not in signature.parameters]
            if unknown:
                advice = suggest(unknown[0], signature.parameters)
                raise InputError(f"{run.__name__} has no option {unknown[0]}; {advice}")
            values = _without_defaults(spec_class, signature.bind(*arguments, **options).arguments)
            load_plugins(as_list(values.get("plugins", [])))
            return run(validated(spec_class, values))

        function.__doc__ = _docstring(spec_class)
        vars(function)["__signature__"] = signature.replace(return_annotation=run.__annotations__["return"])
        return function

    return decorate

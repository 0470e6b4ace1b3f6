"""Make a verb's command from its spec."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import Parameter, Signature, cleandoc
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.models import ParameterInfo

from nlilab.options.specs import OnCommandLine, PythonOnly, Spec, in_order
from nlilab.options.words import map_or_list


def _alternatives(annotation: object) -> Iterator[object]:
    """The types in a union, without their constraints."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    else:
        yield annotation


class CommandOption:
    """One of a spec's options, as the command takes it."""

    def __init__(self, name: str, field: FieldInfo) -> None:
        self._name = name
        self._field = field
        self._types = list(_alternatives(field.annotation))
        self.form = next((mark for mark in field.metadata if isinstance(mark, OnCommandLine)), OnCommandLine())
        self.flag = self.form.flag or "--" + name.replace("_", "-")

    def _can_be(self, *kinds: type) -> bool:
        return any((get_origin(alternative) or alternative) in kinds for alternative in self._types)

    @property
    def _repeats(self) -> bool:
        is_list = self._can_be(list, Sequence) and not self._can_be(dict, Mapping)
        return self.form.repeats or self.form.takes_several or is_list

    @property
    def _is_required(self) -> bool:
        return self._field.is_required() or self._name == "out"

    @property
    def _word_type(self) -> type:
        """What typer makes of the option's words."""
        if self._repeats:
            return list[str]
        if self.form.parse:
            return str
        return next((kind for kind in (bool, int, float) if self._can_be(kind)), str)

    @property
    def _metavar(self) -> str | None:
        literals = [alternative for alternative in self._types if get_origin(alternative) is Literal]
        choices = [str(choice) for literal in literals for choice in get_args(literal)]
        return "|".join(choices) or ("<str>" if self._repeats else None)

    def _described(self) -> ParameterInfo:
        text = " ".join((self.form.help or self._field.description or "").split())
        if self.form.is_argument:
            return typer.Argument(help=text, show_default=False)
        default = None if self._is_required else self._field.get_default()
        if default and not isinstance(default, BaseModel):
            text += f" [default: {default}]"
        if self._repeats and not self.form.takes_several:
            text += " Can be repeated."
        flag = self.flag
        if self._word_type is bool and default is not False:
            flag += f"/--no-{self.flag.removeprefix('--')}"
        return typer.Option(flag, help=text, metavar=self._metavar, show_default=False)

    def parameter(self) -> Parameter:
        """For typer. The spec supplies the default and checks the value, so an option that is not given is None."""
        annotation = Annotated[self._word_type, self._described()]  # type: ignore[name-defined]
        default = Parameter.empty if self._is_required else None
        return Parameter(self._name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def _parsed(self, word: str) -> object:
        if self.form.parse:
            return self.form.parse(word)
        return map_or_list(word) if self._can_be(dict, Mapping) else word

    def value(self, given: Any) -> object:
        if not self._repeats:
            return self._parsed(given)
        values = [self._parsed(word) for word in given]
        return self.form.combine(values) if self.form.combine else values


def command_options(spec: type[Spec]) -> dict[str, CommandOption]:
    fields = in_order(spec)
    return {name: CommandOption(name, field) for name, field in fields.items() if PythonOnly not in field.metadata}


def add_command(app: typer.Typer, name: str, spec: type[Spec], run: Callable[..., None]) -> None:
    """`run` takes the options that were given, by their names in the spec."""
    options = command_options(spec)

    def command(**words: object) -> None:
        run(**{key: options[key].value(given) for key, given in words.items() if given is not None})

    vars(command)["__signature__"] = Signature([option.parameter() for option in options.values()])
    app.command(name, help=cleandoc(spec.__doc__ or ""))(command)

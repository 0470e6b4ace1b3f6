"""Make a verb's command from its spec."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import Parameter, Signature, cleandoc
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nlilab.options.specs import OnCommandLine, PythonOnly, Spec, in_order
from nlilab.options.words import map_or_list


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types in a union, without their constraints."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from _alternatives(member)
    else:
        yield annotation


class _Option:
    def __init__(self, name: str, field: FieldInfo) -> None:
        self._name = name
        self._field = field
        self._form = next((mark for mark in field.metadata if isinstance(mark, OnCommandLine)), OnCommandLine())
        self._types = list(_alternatives(field.annotation))
        self.flag = self._form.flag or "--" + name.replace("_", "-")
        self.takes_several = self._form.takes_several

    def _can_be(self, *kinds: type) -> bool:
        return any((get_origin(alternative) or alternative) in kinds for alternative in self._types)

    @property
    def _parse(self) -> Callable[[Any], Any]:
        if self._form.parse:
            return self._form.parse
        return map_or_list if self._can_be(dict, Mapping) else lambda word: word

    @property
    def _repeats(self) -> bool:
        is_list = self._can_be(list, Sequence) and not self._can_be(dict, Mapping)
        return self._form.repeats or self._form.takes_several or is_list

    @property
    def _word_type(self) -> Any:
        if self._repeats:
            return list[str]
        return next((kind for kind in (bool, int, float) if self._can_be(kind) and not self._form.parse), str)

    @property
    def _choices(self) -> str | None:
        literals = [alternative for alternative in self._types if get_origin(alternative) is Literal]
        return "|".join(str(choice) for literal in literals for choice in get_args(literal)) or None

    def parameter(self) -> Parameter:
        """For typer. The spec supplies the default and checks the value, so an option that is not given is None."""
        is_required = self._field.is_required() or self._name == "out"
        text = " ".join((self._form.help or self._field.description or "").split())
        default = None if is_required else self._field.get_default()
        if self._form.is_argument:
            described = typer.Argument(help=text, show_default=False)
        else:
            is_switch = self._word_type is bool and default is None
            flag = f"{self.flag}/--no-{self.flag.removeprefix('--')}" if is_switch else self.flag
            shown = f" [default: {default}]" if default and not isinstance(default, BaseModel) else ""
            described = typer.Option(flag, help=text + shown, metavar=self._choices, show_default=False)
        annotation = Annotated[self._word_type, described]  # type: ignore[name-defined]
        return Parameter(
            self._name, Parameter.KEYWORD_ONLY, default=Parameter.empty if is_required else None, annotation=annotation
        )

    def value(self, given: Any) -> Any:
        if not self._repeats:
            return self._parse(given)
        values = [self._parse(word) for word in given]
        return self._form.combine(values) if self._form.combine else values


def _options(spec: type[Spec]) -> dict[str, _Option]:
    fields = in_order(spec)
    return {name: _Option(name, field) for name, field in fields.items() if PythonOnly not in field.metadata}


def flags_with_several_words(spec: type[Spec]) -> list[str]:
    return [option.flag for option in _options(spec).values() if option.takes_several]


def add_command(app: typer.Typer, name: str, spec: type[Spec], run: Callable[..., None]) -> None:
    """`run` takes the options that were given, by their names in the spec."""
    options = _options(spec)

    def command(**words: Any) -> None:
        run(**{key: options[key].value(given) for key, given in words.items() if given is not None})

    vars(command)["__signature__"] = Signature([option.parameter() for option in options.values()])
    app.command(name, help=cleandoc(spec.__doc__ or ""))(command)

"""The reference of each verb's options, in Markdown, from its spec and its section of the config."""

import json
from collections.abc import Iterable, Iterator
from inspect import cleandoc
from typing import Annotated

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nlilab.cli.from_spec import command_options
from nlilab.cli.verb_commands import VERBS, Verb
from nlilab.errors import InputError
from nlilab.options.problems import section_in
from nlilab.options.specs import in_order
from nlilab.wording import suggest


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default()
    if default in (None, [], {}) or isinstance(default, BaseModel):
        return ""
    return f"`{default}`"


def _meaning(field: FieldInfo) -> str:
    return " ".join((field.description or "").split()).replace("|", r"\|")


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---" for _ in headings], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _options(verb: Verb) -> str:
    on_command_line = command_options(verb.command_spec or verb.spec)
    rows = []
    for name, field in in_order(verb.command_spec or verb.spec).items():
        in_python = f"`{name}`" if name in verb.spec.model_fields else ""
        option = on_command_line.get(name)
        if option is None:
            in_the_shell = ""
        elif option.form.is_argument:
            in_the_shell = name.upper()
        else:
            in_the_shell = f"`{option.flag}`"
        rows.append([in_python, in_the_shell, _default(field), _meaning(field)])
    return _table(["In Python", "In the shell", "Default", "Meaning"], rows)


def _keys(section: type[BaseModel], prefix: str) -> Iterator[list[str]]:
    """A row for each key that has a description, also within the maps that it takes."""
    for name, field in section.model_fields.items():
        if not field.description:
            continue
        yield [f"`{prefix}.{name}`", _default(field), _meaning(field)]
        inner_section = section_in(field.annotation)
        if inner_section:
            yield from _keys(inner_section, f"{prefix}.{name}")


def reference_of(verb: Verb) -> str:
    from nlilab.wiring.schema import Config

    parts = [f"## {verb.command}", cleandoc(verb.spec.__doc__ or ""), _options(verb)]
    section = verb.config_section and section_in(Config.model_fields[verb.config_section].annotation)
    if section:
        parts.append(f"In the workflow's config, the section `{verb.config_section}` has these keys.")
        parts.append(_table(["Key", "Default", "Meaning"], _keys(section, verb.config_section)))
    return "\n\n".join(parts)


def reference(
    verb: Annotated[str | None, typer.Argument(help="By default, all.", show_default=False)] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Show the whole config's JSON Schema instead.")] = False,
) -> None:
    """Show a verb's options, as its function, its command and the config take them."""
    from nlilab.wiring.schema import Config

    verbs = {known.command: known for known in VERBS}
    if schema:
        print(json.dumps(Config.model_json_schema(), indent=1))
    elif verb is None:
        print("\n\n".join(map(reference_of, VERBS)))
    elif verb in verbs:
        print(reference_of(verbs[verb]))
    else:
        raise InputError(f"there is no verb {verb!r}; {suggest(verb, verbs)}")

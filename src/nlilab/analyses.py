"""Find the results: nlilab's own, which are one module each, and those that users have registered."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from nlilab import plugins
from nlilab.declaration import GROUPS, Analysis, built_in_files
from nlilab.errors import InputError

_ASSIGNMENT = "\nANALYSIS = "
_FUNCTIONS = ("compute", "findings", "finding", "text_columns", "layout", "draw")
_NOT_FOR_PLANNING = ("lacks",)


def _not_loaded(*arguments: object) -> None:
    raise RuntimeError("this declaration was only read; `load` gives one whose functions can be called")


def _written_values(source: str) -> dict[str, Any]:
    """The arguments of the call that is assigned to ANALYSIS. Only the end of the file is parsed, which is quicker."""
    _, _, ending = source.partition(_ASSIGNMENT)
    match ast.parse(ending).body:
        case [ast.Expr(value=ast.Call(keywords=keywords)), *_]:
            arguments = {str(keyword.arg): keyword.value for keyword in keywords}
        case _:
            raise ValueError("it assigns no call to ANALYSIS")
    return {
        field: _not_loaded if field in _FUNCTIONS else ast.literal_eval(value)
        for field, value in arguments.items()
        if field not in _NOT_FOR_PLANNING
    }


def _read(path: Path) -> Analysis:
    try:
        return Analysis(**_written_values(path.read_text(encoding="utf-8")))
    except (InputError, SyntaxError, TypeError, ValueError) as error:
        advice = "It must assign ANALYSIS = Analysis(...) once, with every value but the functions written out"
        raise InputError(f"{path} declares no analysis ({error}). {advice}") from error


@cache
def _built_in() -> dict[str, Analysis]:
    """No module is imported, since the workflow is planned without pandas."""
    return {name: _read(path) for name, path in built_in_files().items()}


def registered() -> dict[str, Analysis]:
    """Users' results. One that was registered again replaces its earlier self."""
    return {analysis.name: analysis for analysis in plugins.registered_instances(Analysis)}


def declared() -> dict[str, Analysis]:
    """All results, in the order of the report. To call the functions of one, `load` it."""
    groups = list(GROUPS)
    analyses = _built_in() | registered()
    names = sorted(analyses, key=lambda name: (groups.index(analyses[name].group), analyses[name].place))
    return {name: analyses[name] for name in names}


def load(name: str) -> Analysis:
    if name not in built_in_files():
        return registered()[name]
    package = built_in_files()[name].parents[1].name
    return import_module(f"nlilab.{package}.results.{name}").ANALYSIS


def plugin_files(analysis: Analysis) -> list[Path]:
    """The code of a user's result. It is an input of the result's jobs, so that an edit makes them run again."""
    return plugins.files_behind(analysis)

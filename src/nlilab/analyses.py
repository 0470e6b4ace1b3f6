"""One module for each table or figure. docs/extending.md shows how to add one."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from nlilab.bundle import PACKAGE
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError

_FUNCTIONS = ("compute", "findings", "finding", "overview", "checks", "text_columns", "layout", "draw")


def _not_loaded(*arguments: object) -> None:
    raise RuntimeError("this declaration was only read; `load` gives one whose functions can be called")


def _read(path: Path) -> Analysis:
    try:
        assigned = (line for line in ast.parse(path.read_bytes()).body if isinstance(line, ast.Assign))
        (call,) = (line.value for line in assigned if ast.unparse(line.targets[0]) == "ANALYSIS")
        assert isinstance(call, ast.Call), "ANALYSIS is not a call"
        values: dict[Any, Any] = {
            one.arg: _not_loaded if one.arg in _FUNCTIONS else ast.literal_eval(one.value) for one in call.keywords
        }
        return Analysis(**values)
    except (AssertionError, SyntaxError, TypeError, ValueError) as error:
        advice = "It must assign ANALYSIS = Analysis(...) once, with every value but the functions written out"
        raise InputError(f"{path} declares no analysis ({error}). {advice}") from error


@cache
def _files() -> dict[str, Path]:
    paths = sorted(PACKAGE.glob("*/results/[a-z]*.py"), key=lambda path: path.stem)
    return {path.stem: path for path in paths}


@cache
def declared() -> dict[str, Analysis]:
    """In the order of the report. No module is imported, since the workflow is planned without pandas."""
    analyses = {name: _read(path) for name, path in _files().items()}
    return dict(sorted(analyses.items(), key=lambda item: (list(GROUPS).index(item[1].group), item[1].place)))


def load(module: str) -> Analysis:
    return import_module(f"nlilab.{_files()[module].parts[-3]}.results.{module}").ANALYSIS

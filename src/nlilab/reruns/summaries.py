"""What reruns need to know of one Python file: a digest of its code, what it imports, and the steps that it defines."""

import ast
import hashlib
from collections.abc import Iterable
from typing import TypedDict, TypeVar

from nlilab.scripts import imported_modules

T = TypeVar("T")
_ONLY_FOR_TYPES = ("typing", "collections.abc")
_IGNORE_ANNOTATIONS = {"cache", "cached_property", "classmethod", "contextmanager", "property", "staticmethod"}
"""Any other decorator could act on its function's annotations."""


def remade_by_upgrades(step: T) -> T:
    """Declare a step cheap enough to run again after any change to its code, even a released one.

    Every other step keeps its results through an upgrade. This does nothing when it runs: `summarise` reads it.
    """
    return step


class StepSummary(TypedDict):
    imports: list[str]
    """The modules that it imports inside its function."""
    is_remade: bool
    """Whether it is declared to be `remade_by_upgrades`."""


class Summary(TypedDict):
    digest: str
    """The same whatever the comments, the docstrings, the formatting and the annotations of functions."""
    imports: list[str]
    """The modules that it imports anywhere but inside a step."""
    steps: dict[str, StepSummary]


def _is_inert(node: object) -> bool:
    """A docstring, or the `pass` that stands where one was."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _spelled(node: object) -> str:
    """Like `ast.dump`, but the same in every version of Python: fields that are empty are left out."""
    if isinstance(node, list):
        items = [_spelled(item) for item in node if not _is_inert(item)]
        return f"[{','.join(items)}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions keep empty pieces
        return "f" + _spelled([piece for piece in node.values if _spelled(piece) != "''"])
    if isinstance(node, ast.AST):
        texts = {name: _spelled(value) for name, value in ast.iter_fields(node) if value is not None}
        fields = [f"{name}={text}" for name, text in texts.items() if text != "[]"]
        return f"{type(node).__name__}({','.join(fields)})"
    return ascii(node)


def digest(tree: ast.AST) -> str:
    return hashlib.sha256(_spelled(tree).encode()).hexdigest()[:16]


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module in _ONLY_FOR_TYPES and not any(alias.asname for alias in statement.names)
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING" and not statement.orelse


def _decorators(function: ast.FunctionDef) -> set[str]:
    return set(map(ast.unparse, function.decorator_list))


def _erase_annotations(tree: ast.Module) -> None:
    """Those in a class's body stay, since they declare the fields of a dataclass."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and _decorators(node) <= _IGNORE_ANNOTATIONS:
            node.returns = None
            for part in ast.walk(node.args):
                if isinstance(part, ast.arg):
                    part.annotation = None


def _is_step(function: ast.FunctionDef) -> bool:
    """A public function that takes a verb's `context: Context` first, or takes only a `job: Job` and returns None."""
    parameters = list(map(ast.unparse, function.args.args))
    if function.name.startswith("_"):
        return False
    if parameters == ["job: Job"]:
        return function.returns is not None and ast.unparse(function.returns) == "None"
    return parameters[:1] == ["context: Context"]


def _imports(statements: Iterable[ast.stmt]) -> list[str]:
    modules: set[str] = set()
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules.update(imported_modules(node))
    return sorted(modules)


def summarise(source: bytes, name: str = "<unknown>") -> Summary:
    tree = ast.parse(source, name)
    tree.body = [statement for statement in tree.body if not _is_for_type_checkers(statement)]
    steps = {}
    outside_steps = []
    for statement in tree.body:
        if may_have_steps(name) and isinstance(statement, ast.FunctionDef) and _is_step(statement):
            is_remade = remade_by_upgrades.__name__ in _decorators(statement)
            steps[statement.name] = StepSummary(imports=_imports([statement]), is_remade=is_remade)
        else:
            outside_steps.append(statement)
    _erase_annotations(tree)
    return Summary(digest=digest(tree), imports=_imports(outside_steps), steps=steps)


def may_have_steps(name: str) -> bool:
    """Steps are in the workflow's scripts, and in each verb's steps.py."""
    return "/" not in name or name.endswith("/steps.py")

"""Digests of Python files that ignore comments, docstrings and formatting."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2]
"""The folder of the entry points and the library. Files of code are named from here."""
# They run in every job, and have no say in what it computes.
BOOKKEEPING = ("job.py", "nlilab/reruns/")


def _is_inert(node: object) -> bool:
    """A docstring, or the `pass` that stands where one was."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _spelled(node: object) -> str:
    """Like `ast.dump`, but the same in every version of Python: fields that are empty are left out."""
    if isinstance(node, list):
        return f"[{','.join(_spelled(item) for item in node if not _is_inert(item))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions keep empty pieces
        return "f" + _spelled([piece for piece in node.values if _spelled(piece) != "''"])
    if isinstance(node, ast.AST):
        fields = ((name, _spelled(value)) for name, value in ast.iter_fields(node) if value is not None)
        return f"{type(node).__name__}({','.join(f'{name}={text}' for name, text in fields if text != '[]')})"
    return ascii(node)


def digest(source: bytes, name: str = "<code>") -> str:
    return hashlib.sha256(_spelled(ast.parse(source, name)).encode()).hexdigest()[:16]


@cache
def current_digest(name: str) -> str | None:
    """None for a file that is gone."""
    path = SCRIPTS / name
    return digest(path.read_bytes(), str(path)) if path.is_file() else None


def snapshot() -> dict[str, bytes]:
    """Every file as it is now. A job takes this first, since the code can be edited while it runs."""
    return {path.relative_to(SCRIPTS).as_posix(): path.read_bytes() for path in SCRIPTS.rglob("[!.]*.py")}


def imported(sources: dict[str, bytes]) -> dict[str, str]:
    """The digests of the files that this process has imported, directly or not, by name or not."""
    files = {Path(file).resolve() for module in list(sys.modules.values()) if (file := _own_file(module))}
    names = [name for name in sorted(sources) if SCRIPTS / name in files and not name.startswith(BOOKKEEPING)]
    return {name: digest(sources[name]) for name in names}


def _own_file(module: object) -> str | None:
    # Asking a lazy module for an attribute that it lacks would import more.
    attributes = getattr(module, "__dict__", {})
    name = attributes.get("__name__", "")
    return attributes.get("__file__") if name.startswith("nlilab") or "." not in name else None

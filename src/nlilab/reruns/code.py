"""Which code a job depends on, and digests of it that ignore comments, docstrings and formatting."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from nlilab.bundle import PACKAGE, ROOT
from nlilab.scripts import imported_modules

# They have no say in what a job computes.
_BOOKKEEPING = (
    *(
        "job.py",
        "step.py",
        "warm_models.py",
        "nlilab/pipeline/",
        "nlilab/options/",
        "nlilab/plugins.py",
        "nlilab/reruns/",
        "nlilab/wiring/",
        "nlilab/__init__.py",
    ),
    *(
        "nlilab/bundle.py",
        "nlilab/caveats.py",
        "nlilab/errors.py",
        "nlilab/progress.py",
        "nlilab/records.py",
        "nlilab/failures.py",
        "nlilab/run_notes.py",
        "nlilab/data/tables/how_read.py",
    ),
)
LOADED_BY_NAME = ("nlilab/tasks/", "nlilab/pairs/", "nlilab/models/families/", "nlilab/data/sets/builtin/")
"""No import statement shows which of these a job uses, so its receipt does."""
_STEP = re.compile(rb"^def ([a-z]\w*)\(\s*(?:job: Job,?\s*\) -> None|context: Context)", re.MULTILINE)
DIGESTS: dict[bytes, str] = {}
"""By the SHA-256 of a file's bytes. Local jobs are handed these, which saves each from parsing all that it imports."""


def _is_inert(node: object) -> bool:
    """A docstring, or the `pass` that stands where one was."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _is_for_type_checkers(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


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


def digest(tree: ast.AST) -> str:
    return hashlib.sha256(_spelled(tree).encode()).hexdigest()[:16]


class Code:
    """Every file as it was when this was made. A job makes it first, since the code can be edited while it runs.

    A file of the package is named as nlilab/storage.py, and a script of the workflow as train.py.
    """

    def __init__(self) -> None:
        modules = (path for path in PACKAGE.rglob("[!.]*.py") if not path.is_relative_to(PACKAGE / "checkout"))
        paths = {path.relative_to(PACKAGE.parent).as_posix(): path for path in modules}
        paths |= {path.name: path for path in ROOT.glob("workflow/scripts/[!.]*.py")}
        self.paths = {name: path for name, path in paths.items() if not name.startswith(_BOOKKEEPING)}
        self._sources = {name: path.read_bytes() for name, path in self.paths.items()}
        self.scripts = {
            step.decode(): name
            for name, source in self._sources.items()
            if "/" not in name or name.endswith("/steps.py")
            for step in _STEP.findall(source)
        }
        """From each step, which is the function that a rule runs, to its script."""
        self._stems = {name.removesuffix(".py") for name in self.paths if "/" not in name}
        self._tree, self._imports = cache(self._parsed), cache(self._import_statements)
        self.digest = cache(self._digest)

    def _parsed(self, name: str) -> ast.Module:
        return ast.parse(self._sources[name], str(self.paths[name]))

    def _digest(self, name: str) -> str | None:
        """None for a file that is gone."""
        if name not in self._sources:
            return None
        if (key := hashlib.sha256(self._sources[name]).digest()) not in DIGESTS:
            DIGESTS[key] = digest(self._tree(name))
        return DIGESTS[key]

    def _import_statements(self, name: str, step: str) -> set[str]:
        """The files of ours that one imports anywhere, but for inside a script's other steps."""
        others = {other for other, script in self.scripts.items() if script == name and other != step}
        parts = [part for part in self._tree(name).body if getattr(part, "name", None) not in others]
        parts = [part for part in parts if not _is_for_type_checkers(part)]
        modules = (module for part in parts for node in ast.walk(part) for module in imported_modules(node))
        return {module.replace(".", "/") + ".py" for module in modules} & self._sources.keys()

    def imported_by(self, names: Iterable[str], step: str = "") -> set[str]:
        """These files, and all that their import statements lead to."""
        reached, waiting = set(), [name for name in names if name in self._sources]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self._imports(name, step if name in self.scripts.values() else "")
        return reached

    def behind(self, step: str, loaded: Iterable[str]) -> set[str]:
        """The files that a step would now run. `loaded` are those that it has been seen to import."""
        return self.imported_by(
            [self.scripts[step], *(name for name in loaded if name.startswith(LOADED_BY_NAME))], step
        )

    def loaded(self) -> set[str]:
        """The files that this process has imported, directly or not, by name or not."""
        names = (name for name in list(sys.modules) if name.startswith("nlilab") or name in self._stems)
        files = {Path(file).resolve() for name in names if (file := getattr(sys.modules[name], "__file__", None))}
        return {name for name, path in self.paths.items() if path in files}

"""Import a user's Python file."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from nlilab.errors import InputError

INSTALLED = {"site-packages", "dist-packages"}
"""The folders of installed packages."""


@contextmanager
def exit_as_an_error(name: str) -> Iterator[None]:
    """Around a user's code, whose sys.exit() would end the whole run, perhaps with the status of a success."""
    try:
        yield
    except SystemExit as request:
        raise InputError(f"{name} called sys.exit({'' if request.code is None else repr(request.code)})") from request


def helper_names(script: Path) -> set[str]:
    """The top-level modules and packages that a script imports from beside it."""
    helpers = [helper for helper in with_helpers(script)[1:] if helper.is_relative_to(script.parent)]
    return {helper.relative_to(script.parent).parts[0].removesuffix(".py") for helper in helpers}


def _forget_namesakes(script: Path) -> None:
    """Or the script would get a module from another folder in the place of its own helper, such as another's utils."""
    names = helper_names(script) - sys.stdlib_module_names
    for name, file in module_files().items():
        is_installed = not INSTALLED.isdisjoint(file.parts)
        if name.partition(".")[0] in names and not is_installed and not _is_beside(script, name, file):
            del sys.modules[name]


def _is_beside(script: Path, module: str, file: Path) -> bool:
    stem = script.parent.joinpath(*module.split("."))
    return file.resolve() in (stem.with_suffix(".py").resolve(), (stem / "__init__.py").resolve())


def load_script(name: str) -> ModuleType:
    script = Path(name).expanduser().absolute()
    if script.is_file():
        _forget_namesakes(script)
    spec = spec_from_file_location("own_script", Path(name).expanduser())
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    # It may import files beside it, as a script can. Their bytecode would miss an edit within the same second.
    sys.path.insert(0, str(script.parent))
    sys.dont_write_bytecode = True
    try:
        with exit_as_an_error(name):
            spec.loader.exec_module(module)
    except (FileNotFoundError, ImportError, SyntaxError) as error:
        raise InputError(f"{name} can't be loaded: {error}") from error
    return module


def unload_script(script: Path) -> None:
    """Undo `load_script`, so that no later import is given one of the script's helpers."""
    forget_modules(with_helpers(script))
    with suppress(ValueError):  # the script may have taken its folder off the path
        sys.path.remove(str(script.absolute().parent))


def forget_modules(files: Iterable[Path]) -> None:
    """Make the next import of each of these files run it again."""
    wanted = {file.resolve() for file in files}
    names = {file.name for file in wanted}
    for name, file in module_files().items():
        if file.name in names and file.resolve() in wanted:
            del sys.modules[name]


def module_files() -> dict[str, Path]:
    """By name, those of the modules that have been imported. The program that is running is none."""
    # A lazy module would import a part of itself if it were asked for an attribute that it lacks.
    modules = {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
    files = {
        name: vars(module).get("__file__")
        for name, module in modules.items()
        if vars(module).get("__name__") != "__main__"
    }
    return {name: Path(file) for name, file in files.items() if isinstance(file, str)}


def with_helpers(file: Path) -> list[Path]:
    """A user's script, and the files beside it that its import statements lead to."""
    reached = [file]
    for script in reached:  # the list grows as helpers are found
        for helper in _possible_imports(script, file.parent):
            if helper.is_file() and not any(helper.samefile(known) for known in reached):
                reached.append(helper)
    return reached


def _possible_imports(script: Path, root: Path) -> Iterator[Path]:
    """Every file that the script's import statements could mean, if its absolute imports start at `root`."""
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError):
        return  # whatever runs the script says what is wrong with it
    for node in ast.walk(tree):
        folder = root
        if isinstance(node, ast.ImportFrom) and node.level:
            folder = script.absolute().parents[node.level - 1]
        for module in imported_modules(node):
            stem = folder
            for part in module.split("."):
                stem /= part
                yield stem / "__init__.py"
                yield Path(f"{stem}.py")


def imported_modules(node: ast.AST) -> list[str]:
    """The dotted names that an import statement could load. In `from a import b`, b may be a module too."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module:
        return [node.module, *(f"{node.module}.{name}" for name in names)]
    return names

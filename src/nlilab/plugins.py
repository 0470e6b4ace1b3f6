"""What users add from their own projects: results, test sets and back ends. docs/extending.md has an example of each.

A plug-in is a Python file that calls `nlilab.register`. From Python, importing it is enough.
"""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.scripts import forget_modules, load_script, with_helpers

T = TypeVar("T")


@dataclass(frozen=True)
class _Registration:
    declaration: object
    file: Path | None
    """None if it was registered in a notebook or at a prompt."""
    checksum: str | None
    """Of that file and its helpers as they then were, which is the code that this process runs."""


_REGISTRATIONS: list[_Registration] = []
_ON_DEMAND: list[str] = []


def _checksum(file: Path) -> str:
    return " ".join(map(sha256, with_helpers(file)))


def register(declaration: T) -> T:
    """Add a result, a test set or a back end to nlilab, for the rest of this process."""
    if not hasattr(declaration, "check_registration"):
        raise InputError(f"nlilab.register takes an Analysis, a TestSet or a subclass of Backend, not {declaration!r}")
    caller = Path(sys._getframe(1).f_code.co_filename)
    file = caller.resolve() if caller.is_file() else None
    declaration.check_registration(file)
    _REGISTRATIONS.append(_Registration(declaration, file, _checksum(file) if file else None))
    return declaration


def _load_plugin(path: Path) -> None:
    """Unless it has been run as it now is. An edited one is run again, in the place of its earlier self."""
    files = [file.resolve() for file in with_helpers(path)]
    earlier = [entry for entry in _REGISTRATIONS if entry.file in files]
    is_current = all(entry.file and entry.checksum == _checksum(entry.file) for entry in earlier)
    if is_current and any(entry.file == path for entry in earlier):
        return
    _REGISTRATIONS[:] = [entry for entry in _REGISTRATIONS if entry.file not in files]
    forget_modules(files)
    count = len(_REGISTRATIONS)
    try:
        load_script(str(path))
    except BaseException:
        del _REGISTRATIONS[count:]  # or half of it would pass for the whole next time
        raise
    if len(_REGISTRATIONS) == count:
        raise InputError(f"the plug-in {path.name} adds nothing. It must call nlilab.register")


def load_plugins(files: Iterable[str | os.PathLike[str]]) -> None:
    for file in files:
        path = Path(file).expanduser().resolve()
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"there is no Python file {file} in {Path.cwd()}, to load as a plug-in")
        _load_plugin(path)


def load_on_demand(files: Iterable[str]) -> None:
    """For a job, whose environment may lack what a plug-in imports. So look among nlilab's own declarations first."""
    _ON_DEMAND.extend(files)


def _declarations() -> list[object]:
    while _ON_DEMAND:
        load_plugins([_ON_DEMAND.pop(0)])
    return [registration.declaration for registration in _REGISTRATIONS]


def registered_instances(kind: type[T]) -> list[T]:
    return [declared for declared in _declarations() if isinstance(declared, kind)]


def registered_subclasses(base: type[T]) -> list[type[T]]:
    return [declared for declared in _declarations() if isinstance(declared, type) and issubclass(declared, base)]


def file_of(declaration: object) -> Path | None:
    """Where it was registered. That file is an input of each job that uses it, so an edit makes the job run again."""
    return next((entry.file for entry in _REGISTRATIONS if entry.declaration is declaration), None)


def checksum_of(declaration: object) -> str | None:
    return next((entry.checksum for entry in _REGISTRATIONS if entry.declaration is declaration), None)

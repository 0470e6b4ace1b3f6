"""What users add from their own projects: results, test sets and back ends. docs/extending.md has an example of each.

A plug-in is a Python file that calls `nlilab.register`. From Python, importing it is enough.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.scripts import load_script, with_helpers

T = TypeVar("T")


@dataclass(frozen=True)
class _Registration:
    declaration: object
    file: Path | None
    """None if it was registered in a notebook or at a prompt."""
    checksum: str | None
    """Of that file and its helpers as they then were, which is the code that this process runs."""


_REGISTRATIONS: list[_Registration] = []
_LOADED: set[Path] = set()
_ON_DEMAND: list[str] = []


def register(declaration: T) -> T:
    """Add a result, a test set or a back end to nlilab, for the rest of this process."""
    caller = Path(sys._getframe(1).f_code.co_filename)
    file = caller.resolve() if caller.is_file() else None
    if hasattr(declaration, "check_registration"):
        declaration.check_registration(file)
    checksum = " ".join(map(sha256, with_helpers(file))) if file else None
    _REGISTRATIONS.append(_Registration(declaration, file, checksum))
    return declaration


def load_plugins(files: Iterable[str | Path]) -> None:
    for file in files:
        path = Path(file).expanduser().resolve()
        if path in _LOADED:
            continue
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"there is no Python file {file} in {Path.cwd()}, to load as a plug-in")
        count = len(_REGISTRATIONS)
        load_script(str(path))
        if len(_REGISTRATIONS) == count:
            raise InputError(f"the plug-in {file} adds nothing. It must call nlilab.register")
        _LOADED.add(path)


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

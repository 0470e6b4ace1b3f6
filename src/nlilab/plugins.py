"""What users add from their own projects: results, test sets and back ends. docs/extending.md has an example of each.

A plug-in is a Python file that calls `nlilab.register`. From Python, importing it is enough.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from nlilab.errors import InputError
from nlilab.file_watch import FileWatch
from nlilab.files import sha256
from nlilab.scripts import forget_modules, helper_names, load_script, with_helpers

T = TypeVar("T")


@dataclass
class _Registration:
    declaration: object
    file: Path | None
    """None if it was registered in a notebook or at a prompt."""
    made_from: dict[Path, str] | None = None
    """The checksums of the plug-in, of its helpers, and of the files that it opened as it was loaded.

    None if the program imported it by itself, since nothing then saw what it opened.
    """
    code: list[Path] = field(default_factory=list)
    """The plug-in and then its helpers, if nlilab loaded it."""
    copies: list[object] = field(default_factory=list)
    """Those that `fresh_copy` has made of the declaration."""


_REGISTRATIONS: list[_Registration] = []
_ON_DEMAND: dict[str, list[str]] = {}
"""The plug-ins that a job has yet to load, as `by_kind` gives them."""


def register(declaration: T) -> T:
    """Add a result, a test set or a back end to nlilab, for the rest of this process."""
    if not hasattr(declaration, "check_registration"):
        raise InputError(f"nlilab.register takes an Analysis, a TestSet or a subclass of Backend, not {declaration!r}")
    caller = Path(sys._getframe(1).f_code.co_filename)
    file = caller.resolve() if caller.is_file() else None
    declaration.check_registration(file)
    _REGISTRATIONS.append(_Registration(declaration, file))
    return declaration


def _checksums(files: Iterable[Path]) -> dict[Path, str]:
    return {file: sha256(file) for file in files if file.is_file()}


def _is_current(entry: _Registration, plugin: Path) -> bool:
    made_from = entry.made_from or {}
    return plugin in made_from and _checksums(made_from) == made_from


def _check_helpers(plugin: Path) -> None:
    """Python holds one module of a name, so a function that imports its helper could get another plug-in's."""
    helpers = helper_names(plugin)
    for other in {entry.code[0] for entry in _REGISTRATIONS if entry.code}:
        shared = sorted(helpers & helper_names(other))
        if shared and other.parent != plugin.parent:
            problem = f"the plug-ins {other} and {plugin} each import a module of their own called {shared[0]}"
            raise InputError(f"{problem}. Python can hold only one, so rename the other")


def _run(code: list[Path]) -> list[_Registration]:
    """Run a plug-in and its helpers afresh. What they register takes the place of what they registered before."""
    _REGISTRATIONS[:] = [entry for entry in _REGISTRATIONS if entry.file not in code]
    forget_modules(code)
    count = len(_REGISTRATIONS)
    # A registration looks up the earlier ones. Any plug-in that this loaded would be taken for a part of this one.
    waiting = _ON_DEMAND.copy()
    _ON_DEMAND.clear()
    try:
        load_script(str(code[0]))
    finally:
        _ON_DEMAND.update(waiting)
    return _REGISTRATIONS[count:]


def _load_plugin(path: Path) -> None:
    """Unless it has been run as it now is. An edited one is run again, in the place of its earlier self."""
    code = [file.resolve() for file in with_helpers(path)]
    earlier = [entry for entry in _REGISTRATIONS if entry.file in code]
    if earlier and all(_is_current(entry, path) for entry in earlier):
        return
    _check_helpers(path)
    made_from = _checksums(code)
    watch = FileWatch()
    with watch.watching():
        added = _run(code)
    if not added:
        raise InputError(f"the plug-in {path.name} adds nothing. It must call nlilab.register")
    made_from |= _checksums(file for file in watch.users_files() if file.resolve() not in made_from)
    for entry in added:
        entry.made_from = made_from
        entry.code = code


def load_plugins(files: Iterable[str | os.PathLike[str]]) -> None:
    for file in files:
        path = Path(file).expanduser().resolve()
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"there is no Python file {file} in {Path.cwd()}, to load as a plug-in")
        _load_plugin(path)


def _kinds_in(plugin: Path) -> set[str]:
    declarations = [entry.declaration for entry in _REGISTRATIONS if plugin in entry.code]
    classes = [declared if isinstance(declared, type) else type(declared) for declared in declarations]
    return {base.__name__ for declared_class in classes for base in declared_class.__mro__}


def by_kind(files: Iterable[str]) -> dict[str, list[str]]:
    """Loaded plug-ins, under the name of each class that they register one of, such as `TestSet` or `Backend`."""
    found: dict[str, list[str]] = {}
    for file in files:
        for kind in sorted(_kinds_in(Path(file).expanduser().resolve())):
            found.setdefault(kind, []).append(file)
    return found


def load_on_demand(files_by_kind: Mapping[str, list[str]]) -> None:
    """For a job, whose environment may lack what a plug-in imports. So it loads only the kinds that it looks up.

    Look among nlilab's own declarations first.
    """
    _ON_DEMAND.update(files_by_kind)


def _declarations(kind: type) -> list[object]:
    load_plugins(_ON_DEMAND.pop(kind.__name__, ()))
    return [registration.declaration for registration in _REGISTRATIONS]


def registered_instances(kind: type[T]) -> list[T]:
    return [declared for declared in _declarations(kind) if isinstance(declared, kind)]


def registered_subclasses(base: type[T]) -> list[type[T]]:
    return [declared for declared in _declarations(base) if isinstance(declared, type) and issubclass(declared, base)]


def _registration_of(declaration: object) -> _Registration:
    """One of nlilab's own declarations has an empty one."""
    found = (entry for entry in _REGISTRATIONS if declaration is entry.declaration or declaration in entry.copies)
    return next(found, _Registration(declaration, None))


def fresh_copy(declared: type[T]) -> type[T]:
    """A plug-in's class as a new process would have it, with nothing left in its modules by an earlier use.

    A cache there could hold a file that has changed since, and would hide from nlilab that the file is read.
    """
    registration = _registration_of(declared)
    if not registration.code:
        return declared
    in_force = _REGISTRATIONS.copy()
    siblings = [entry for entry in in_force if entry.code == registration.code]
    try:
        added = _run(registration.code)
    finally:
        _REGISTRATIONS[:] = in_force
    if len(added) != len(siblings):
        raise InputError(f"the plug-in {registration.code[0].name} has changed. Name it again under plugins")
    copy = added[siblings.index(registration)].declaration
    registration.copies.append(copy)
    return cast(type[T], copy)


def loaded_code() -> set[Path]:
    """The plug-ins that nlilab has loaded, and their helpers."""
    return {file for entry in _REGISTRATIONS for file in entry.code}


def file_of(declaration: object) -> Path | None:
    """Where it was registered."""
    return _registration_of(declaration).file


def files_behind(declaration: object) -> list[Path]:
    """They are inputs of each job that uses it, so that an edit to one makes the job run again."""
    return list(_registration_of(declaration).made_from or ())


def checksum_of(declaration: object) -> str | None:
    """Of those files as they were loaded, which is what this process runs. None if they are not known."""
    made_from = _registration_of(declaration).made_from
    return " ".join(made_from.values()) if made_from else None

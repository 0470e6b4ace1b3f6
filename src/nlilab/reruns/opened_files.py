"""The files that a user's function opens, which are inputs of its job though no rule can list them.

Their paths may lie outside the project, so they are kept in `private/`, and the receipt says only how many they are.
"""

import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from nlilab.bundle import PACKAGE, ROOT
from nlilab.files import replacing
from nlilab.reruns.checksums import Checksums
from nlilab.scripts import module_files

_OF_THE_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/share/zoneinfo")
_NOT_A_USERS: tuple[str | Path, ...] = (
    *_OF_THE_SYSTEM,
    sysconfig.get_path("stdlib"),
    PACKAGE,
    ROOT / "workflow/scripts",
)
_OF_TOOLS = {"site-packages", "dist-packages", ".snakemake"}
_BESIDE_WEIGHTS = ("config.json", "adapter_config.json")
"""safetensors opens its files without Python, but a model's loader reads one of these first."""
_UNSETTLED = "changed while the job ran"


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_ctime_ns
    return None


def _is_a_users(path: Path) -> bool:
    return _OF_TOOLS.isdisjoint(path.parts) and not any(path.is_relative_to(folder) for folder in _NOT_A_USERS)


def _checksum(path: Path, checksums: Checksums) -> str | None:
    """None for all but a file that can be read. Reading a pipe would wait for ever."""
    with suppress(OSError, ValueError):
        return checksums.of(path) if path.is_file() else None
    return None


class OpenedFiles:
    def __init__(self) -> None:
        self._read: dict[Path, tuple[int, int] | None] = {}
        """Each with its stamp when it was first opened. One that was not found counts too, since it may appear."""
        self._written: set[Path] = set()
        self._is_watching = False
        self._has_hook = False

    def note_imported_modules(self) -> None:
        """Python doesn't open these again, so whatever is watched from now on could use them unseen."""
        for file in module_files().values():
            if _is_a_users(file):
                self._read.setdefault(file, _stamp(file))

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._is_watching = True
        if not self._has_hook:
            sys.addaudithook(self._hear)  # which can't be taken off again
            self._has_hook = True
        try:
            yield
        finally:
            self._is_watching = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The `arguments` of both events start with the path, and those of `open` go on with its mode and flags."""
        if not self._is_watching or event not in ("open", "sqlite3.connect"):
            return
        if isinstance(arguments[0], int):  # a file that is already open
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC):
            self._written.add(path)
            return
        if path.parent.name == "__pycache__":
            with suppress(ValueError):
                path = Path(source_from_cache(str(path)))
        weights = path.parent.glob("*.safetensors") if path.name in _BESIDE_WEIGHTS else ()
        for file in (path, *weights):
            if file not in self._read:
                self._read[file] = _stamp(file)

    def save(self, record: Path, listed: Iterable[str], checksums: Checksums) -> int:
        """Returns how many there are, without the job's `listed` inputs and what it wrote itself, such as a cache."""
        known = self._written | {Path(file).absolute() for file in listed}
        project = Path.cwd()
        found = {}
        for path in filter(_is_a_users, self._read.keys() - known):
            checksum = _checksum(path, checksums)
            name = path.relative_to(project) if path.is_relative_to(project) else path  # the project may move
            has_changed = checksum and _stamp(path) != self._read[path]
            found[str(name)] = _UNSETTLED if has_changed else checksum
        if found:
            with replacing(record) as file:
                file.write(json.dumps(found, indent=1, sort_keys=True).encode())
        return len(found)


def change_among_opened(record: Path, checksums: Checksums) -> str | None:
    """As a reason to run the job again."""
    try:
        opened = json.loads(record.read_bytes())
    except (OSError, ValueError):
        return "the list of the files that its function read is gone"
    for name, checksum in opened.items():
        if _checksum(Path(name), checksums) != checksum:
            return f"a file that its function read changed ({name})"
    return None

"""See which files a user's own code opens."""

import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from nlilab.bundle import PACKAGE, ROOT
from nlilab.scripts import INSTALLED, module_files

_OF_THE_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/share/zoneinfo")
_NOT_A_USERS: tuple[str | Path, ...] = (
    *_OF_THE_SYSTEM,
    sysconfig.get_path("stdlib"),
    PACKAGE,
    ROOT / "workflow/scripts",
)
_OF_TOOLS = {*INSTALLED, ".snakemake", "matplotlib"}
_BESIDE_WEIGHTS = ("config.json", "adapter_config.json")
"""safetensors opens its files without Python, but a model's loader reads one of these first."""
_QUOTED_FILE_NAME = re.compile(r"""["']([^"'\n]{1,255}\.\w{1,12})["']""")


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_ctime_ns
    return None


def _is_a_users(path: Path) -> bool:
    return _OF_TOOLS.isdisjoint(path.parts) and not any(path.is_relative_to(folder) for folder in _NOT_A_USERS)


class FileWatch:
    def __init__(self) -> None:
        self._read: dict[Path, tuple[int, int] | None] = {}
        """Each with its stamp when it was first opened. One that was not found counts too, since it may appear."""
        self._written: set[Path] = set()
        self._is_watching = False
        self._has_hook = False

    def note_imported_modules(self, other_than: Collection[Path]) -> None:
        """Python doesn't open these again, so whatever is watched from now on could use them unseen."""
        for file in module_files().values():
            if _is_a_users(file) and file.resolve() not in other_than:
                self._read.setdefault(file, _stamp(file))

    def note_named_files(self, scripts: Iterable[Path], options: Iterable[object]) -> None:
        """Those whose names stand in the code or its options. A compiled library, such as pyarrow, opens one unseen."""
        named = [Path(option) for option in options if isinstance(option, str)]
        for script in scripts:
            if script.suffix == ".py":
                names = _QUOTED_FILE_NAME.findall(script.read_text(encoding="utf-8", errors="replace"))
                named += [folder / name for name in names for folder in (Path(), script.parent)]
        for path in named:
            file = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's would raise for a text like "~x")
            if os.path.isfile(file):  # noqa: PTH113 (Path's would raise for a long text)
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

    def users_files(self) -> list[Path]:
        """Those that it read or looked for, without what it wrote itself, such as a cache."""
        return sorted(filter(_is_a_users, self._read.keys() - self._written))

    def has_changed(self, path: Path) -> bool:
        """Since it was first opened."""
        return _stamp(path) != self._read[path]

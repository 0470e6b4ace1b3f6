"""The one owner of a folder that a command writes to.

A result is written apart, and takes the place of the earlier one only once it is whole. A list of checksums tells
nlilab's own files from all others, which it never replaces or removes.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

from nlilab.errors import InputError
from nlilab.files import replacing, sha256

log = logging.getLogger(__name__)

Contents = Literal[
    "a report", "filtered data", "deduplicated data", "corrected data", "a trained model", "an exported model"
]
"""A result replaces only one with the same contents, so that an audit can't remove the data that a filter made."""
Written = Mapping[str, Sequence[str]]
"""From a file's path in the folder to its checksum. While it is being replaced, it has the old and the new."""

BOOKKEEPING = ".nlilab"
REPORT = "report.html"
"""It is the first to go and the last to come, so a folder that has it is whole."""
_FILLED_IN = re.compile(r"review(-\d+)?\.xlsx")
"""People are meant to edit these. One that they have stays, and a new one goes beside it."""


class OutputFolder:
    def __init__(
        self, path: str | os.PathLike[str], contents: Contents = "a report", inputs: Iterable[Path] = ()
    ) -> None:
        self.path = Path(path).expanduser()
        self._contents = contents
        self._inputs = [file for file in inputs if os.path.isfile(file)]  # noqa: PTH113 (any text will do)
        self._books = self.path / BOOKKEEPING
        self._list = self._books / "files.json"

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse a folder where writing these files, and removing the earlier result, would lose something."""
        if (self.path / "receipts").is_dir():
            raise InputError(
                f"{self.path} holds a workflow's results, whose tables this would replace. Choose another folder"
            )
        with self._explaining_errors():
            self.path.mkdir(parents=True, exist_ok=True)
            if not os.access(self.path, os.W_OK):
                raise InputError(f"the folder {self.path} is read-only. Choose another folder")
            earlier_contents, written = self._read_list()
            if earlier_contents != self._contents and any((self.path / name).exists() for name in written):
                raise InputError(f"{self.path} holds {earlier_contents}, which would be lost. Choose another folder")
            touched = list(dict.fromkeys([*written, *names]))
            for name in touched:
                self._check_place(name)
            self._check_ownership(touched, written)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder to write the whole result into. If all goes well, that then replaces the earlier result."""
        from filelock import FileLock  # a Python that only plans the workflow can lack it

        self.check()
        staged = self._books / "new"
        retired = self._books / "old"
        with self._explaining_errors():
            self._books.mkdir(exist_ok=True)
            with FileLock(self._books / "lock"):
                _remove(staged, retired)  # of a run that was killed
                staged.mkdir()
                try:
                    yield staged
                    self._publish(staged, retired)
                finally:
                    _remove(staged, retired)

    def has_list(self) -> bool:
        return self._list.is_file()

    def edited(self) -> list[Path]:
        """The files that nlilab wrote here, and that have changed since."""
        _, written = self._read_list()
        return [self.path / name for name in written if self._is_foreign(name, written)]

    def strangers(self) -> list[Path]:
        """The files that lie among those that nlilab wrote, and are not its own. Hidden ones don't count."""
        _, written = self._read_list()
        if not written:
            return []
        names = (name for name in _files_in(self.path) if not name.startswith("."))
        return [self.path / name for name in names if name not in written]

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"the folder {self.path} can't be made or written to: {cause}") from error

    def _read_list(self) -> tuple[Contents, Written]:
        if not self.has_list():
            return self._contents, {}
        try:
            stored = json.loads(self._list.read_bytes())
            return stored["contents"], stored["files"]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._list} can't be read ({error!r}). Choose another folder") from error

    def _write_list(self, written: Written) -> None:
        with replacing(self._list) as file:
            file.write(json.dumps({"contents": self._contents, "files": written}, indent=1).encode())

    def _is_foreign(self, name: str, written: Written) -> bool:
        """Whether something is there that is not as nlilab wrote it."""
        path = self.path / name
        if not os.path.lexists(path):
            return False
        if name not in written or path.is_symlink() or not path.is_file():
            return True
        return sha256(path) not in written[name]

    def _is_filled_in(self, name: str, written: Written) -> bool:
        return bool(_FILLED_IN.fullmatch(PurePosixPath(name).name)) and self._is_foreign(name, written)

    def _check_place(self, name: str) -> None:
        path = self.path / name
        if path.exists() and any(map(path.samefile, self._inputs)):
            raise InputError(f"this would replace {path}, which is one of the files to read. Choose another folder")
        for folder in (self.path / parent for parent in PurePosixPath(name).parents):
            if os.path.lexists(folder) and not folder.is_dir():
                raise InputError(f"{folder} is a file, where a folder is needed. Move it, or choose another folder")

    def _check_ownership(self, names: Iterable[str], written: Written) -> None:
        foreign = [name for name in names if self._is_foreign(name, written) and not self._is_filled_in(name, written)]
        if not foreign:
            return
        first, *others = foreign
        why = "has been edited since nlilab wrote it" if first in written else "nlilab has no record of writing"
        problem = f"this would replace {self.path / first}, which {why}"
        advice = "Move or delete it"
        if others:
            problem += f", and other files that are not as nlilab wrote them ({len(others)}, such as {others[0]})"
            advice = "Move or delete them"
        raise InputError(f"{problem}. {advice}, or choose another folder")

    def _place_beside(self, name: str, checksum: str, written: Written) -> str | None:
        """Where a new workbook goes. None if people are already filling in that very one."""
        first = PurePosixPath(name)
        place = name
        numbers = count(2)
        while self._is_filled_in(place, written):
            log.warning("Note: %s has been written in, and was left as it is.", self.path / place)
            if checksum in written.get(place, ()):
                return None
            place = first.with_stem(f"{first.stem}-{next(numbers)}").as_posix()
        if place != name:
            log.warning("Note: the review of this run is %s.", self.path / place)
        return place

    def _publish(self, staged: Path, retired: Path) -> None:
        _, written = self._read_list()
        sources: dict[str, Path] = {}
        checksums: dict[str, list[str]] = {}
        for name in _files_in(staged):
            _flush(staged / name)
            checksum = sha256(staged / name)
            if place := self._place_beside(name, checksum, written):
                sources[place] = staged / name
                checksums[place] = [checksum]
        self.check(sources)

        kept = {name: written[name] for name in written if self._is_filled_in(name, written)}
        outgoing = [name for name in written if name not in kept and (self.path / name).exists()]
        moves = [(self.path / name, retired / name) for name in sorted(outgoing, key=lambda name: name != REPORT)]
        moves += [(sources[name], self.path / name) for name in sorted(sources, key=lambda name: name == REPORT)]

        # If this is killed while it moves files, the next run must know both results' files as its own.
        self._write_list({name: [*written.get(name, ()), *checksums.get(name, ())] for name in {**written, **sources}})
        _move_all(moves)
        self._write_list(kept | checksums)
        self._remove_emptied_folders(outgoing)

    def _remove_emptied_folders(self, names: Iterable[str]) -> None:
        folders = {folder for name in names for folder in PurePosixPath(name).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it holds other files
                (self.path / folder).rmdir()


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make all of these moves, or none."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            shutil.move(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                shutil.move(target, source)
        raise

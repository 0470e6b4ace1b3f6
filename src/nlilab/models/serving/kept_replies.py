"""Keep each reply of a server on disk as it arrives, so that nothing is asked twice."""

import hashlib
import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class KeptReplies:
    """Values by key. Each run adds lines to a file of its own, which is safe on a cluster's shared disk too."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, they last only as long as this object."""
        self._folder = folder
        self._file_name = f"{uuid.uuid4().hex}.jsonl"
        self._bytes_read: dict[Path, int] = {}
        self._values: dict[str, list[Any]] = {}
        self._adding = threading.Lock()

    def all(self, key: str) -> list[Any]:
        return self._values.get(key, [])

    def add(self, key: str, value: object) -> None:
        with self._adding:
            self._values.setdefault(key, []).append(value)
            if self._folder:
                with (self._folder / self._file_name).open("a", encoding="ascii") as file:
                    file.write(json.dumps([key, value]) + "\n")

    def _read_new_lines(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(self._bytes_read.get(path, 0))
            for line in file:
                with suppress(TypeError, ValueError):  # a line that a kill has torn is asked for again
                    key, value = json.loads(line)
                    self._values.setdefault(key, []).append(value)
            self._bytes_read[path] = file.tell()

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Wait for any other job that is asking the same model, and take in what it has kept."""
        if self._folder is None:
            yield
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            for path in sorted(self._folder.glob("*.jsonl")):
                if path.name != self._file_name:
                    self._read_new_lines(path)
            yield

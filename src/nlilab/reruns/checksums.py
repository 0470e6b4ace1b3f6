"""Checksums of a job's inputs and outputs, remembered for as long as a file is left alone."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nlilab.files import replacing
from nlilab.placeholders import with_paths_restored

_TAIL = _LARGEST_RECORD = 2**20
_SETTLED_NS = 2 * 10**9
"""Some file systems keep whole seconds, so a newer file could change again and keep its times."""
_PROVENANCE = {"versions", "files", "definition", "folder", "checksums", "labels_checked", "resumed_at", "threads"}
"""The keys of a record that say where it came from. No job computes anything from them."""


def _meant(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _meant(inner) for key, inner in value.items() if key not in _PROVENANCE}
    return value


def _of_weights(path: Path) -> str:
    """Reading every saved model would take minutes. Its size and its end tell it from another, or a part."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL))
        return f"{size}:{hashlib.sha256(file.read()).hexdigest()}"


def has_weights(folder: Path) -> bool:
    """Whether a model that the workflow saved is still there to be run."""
    return any(folder.glob("model*.safetensors"))


class Checksums:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, tuple[list[int], str]] = {}
        with suppress(OSError, ValueError):  # it only saves time
            stored = json.loads(store.read_bytes())
            self._known = {name: known for name, known in stored.items() if name.isalnum()}  # older ones are paths
        self._learned = False

    def meaning(self, path: str | Path) -> str | None:
        """A checksum that is the same for two records, or two saved models, that differ only in their provenance."""
        path = Path(path)
        if path.suffix == ".json" and path.is_file() and path.stat().st_size < _LARGEST_RECORD:
            with suppress(ValueError):
                record = json.loads(with_paths_restored(path.read_text(encoding="utf-8")))
                if isinstance(record, dict) and "versions" in record:
                    return hashlib.sha256(json.dumps(_meant(record), sort_keys=True).encode()).hexdigest()
        return self.of(path, self.meaning)

    def of(self, path: str | Path, of_member: Callable[[Path], str | None] | None = None) -> str | None:
        """None for a file that isn't there, and for a model's folder whose weights were deleted or not copied."""
        path = Path(path)
        if path.is_dir():
            if not has_weights(path):
                return None
            members = {
                file.name: _of_weights(file) if file.suffix == ".safetensors" else (of_member or self.of)(file)
                for file in sorted(path.glob("[!.]*"))
            }
            return hashlib.sha256(json.dumps(members).encode()).hexdigest()
        if not path.exists():
            return None
        # The cache may be sent to others with the results, so it holds no path.
        name, status = hashlib.sha256(bytes(path.absolute())).hexdigest()[:32], path.stat()
        # Unlike the modification time, ctime can't be set back.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if name in self._known and self._known[name][0] == stamp:
            return self._known[name][1]
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
            self._known[name], self._learned = (stamp, checksum), True
        return checksum

    def remember(self) -> None:
        if self._learned and self._store.parent.is_dir():
            # It only saves time, and the folder may be read-only.
            with suppress(OSError), replacing(self._store) as file:
                file.write(json.dumps(self._known).encode())

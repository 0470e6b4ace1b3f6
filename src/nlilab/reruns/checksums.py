"""Checksums of a job's inputs and outputs, remembered for as long as a file is left alone."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nlilab.files import replacing
from nlilab.models.saved_configs import checksum_as_saved
from nlilab.placeholders import with_paths_restored

_TAIL = 2**20
_LARGEST_RECORD = 2**20
_SETTLED_NS = 2 * 10**9
"""Some file systems keep whole seconds, so a newer file could change again and keep its times."""
_PROVENANCE = {"versions", "files", "definition", "folder", "checksums", "labels_checked", "resumed_at", "threads"}
"""The keys of a record that say where it came from. No job computes anything from them."""


def _without_provenance(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_provenance(inner) for key, inner in value.items() if key not in _PROVENANCE}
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


def _of_model(folder: Path, of_member: Callable[[Path], str | None]) -> str | None:
    if not has_weights(folder):
        return None
    members = {
        file.name: _of_weights(file) if file.suffix == ".safetensors" else of_member(file)
        for file in sorted(folder.glob("[!.]*"))
    }
    return hashlib.sha256(json.dumps(members).encode()).hexdigest()


class Checksums:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, tuple[list[int], str]] = {}
        """By a digest of a file's path: its size and times, and its checksum."""
        self._has_learned = False
        with suppress(OSError, ValueError):  # it only saves time
            stored = json.loads(store.read_bytes())
            # The cache may be sent to others with the results, so an entry that shows a path is dropped.
            self._known = {key: known for key, known in stored.items() if key.isalnum()}

    def meaning(self, path: str | Path) -> str | None:
        """A checksum that is the same for two records, or two saved models, that differ only in their provenance."""
        path = Path(path)
        if path.suffix == ".json" and path.is_file() and path.stat().st_size < _LARGEST_RECORD:
            with suppress(ValueError):
                record = json.loads(with_paths_restored(path.read_text(encoding="utf-8")))
                if isinstance(record, dict) and "versions" in record:
                    return hashlib.sha256(json.dumps(_without_provenance(record), sort_keys=True).encode()).hexdigest()
        return _of_model(path, self.meaning) if path.is_dir() else self.of(path)

    def of(self, path: str | Path) -> str | None:
        """None for a file that isn't there, and for a model's folder whose weights were deleted or not copied."""
        path = Path(path)
        if path.is_dir():
            return _of_model(path, self.of)
        if not path.exists():
            return None
        key = hashlib.sha256(bytes(path.absolute())).hexdigest()[:32]
        status = path.stat()
        # Unlike the modification time, ctime can't be set back.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        known_stamp, known_checksum = self._known.get(key, (None, None))
        if known_stamp == stamp:
            return known_checksum
        checksum = checksum_as_saved(path)
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
            self._known[key] = (stamp, checksum)
            self._has_learned = True
        return checksum

    def remember(self) -> None:
        if self._has_learned and self._store.parent.is_dir():
            # It only saves time, and the folder may be read-only.
            with suppress(OSError), replacing(self._store) as file:
                file.write(json.dumps(self._known).encode())

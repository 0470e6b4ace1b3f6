"""The files that a user's function opens, which are inputs of its job though no rule can list them.

Their paths may lie outside the project, so they are kept in `private/`, and the receipt says only how many they are.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nlilab.file_watch import FileWatch
from nlilab.files import replacing
from nlilab.reruns.checksums import Checksums

_UNSETTLED = "changed while the job ran"


def _checksum(path: Path, checksums: Checksums) -> str | None:
    """None for all but a file that can be read. Reading a pipe would wait for ever."""
    with suppress(OSError, ValueError):
        return checksums.of(path) if path.is_file() else None
    return None


class OpenedFiles(FileWatch):
    def save(self, record: Path, listed: Iterable[str], checksums: Checksums) -> int:
        """Returns how many there are, without the job's `listed` inputs."""
        known = {Path(file).absolute() for file in listed}
        project = Path.cwd()
        found = {}
        for path in set(self.users_files()) - known:
            checksum = _checksum(path, checksums)
            name = path.relative_to(project) if path.is_relative_to(project) else path  # the project may move
            has_changed = checksum and self.has_changed(path)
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

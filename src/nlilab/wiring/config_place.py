"""Where a run saves its config, without replacing one that a person wrote or edited."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from nlilab.files import replacing, sha256
from nlilab.privacy import PRIVATE
from nlilab.reruns.migrations.folders import is_a_saved_config


class ConfigPlace:
    def __init__(self, results: Path) -> None:
        self.usual = results / "config.yaml"
        self._record = results / "receipts/configs.sha256"
        self._written = self._record.read_text(encoding="ascii").split() if self._record.is_file() else []

    def _is_from_before_the_record(self) -> bool:
        if self._written or not (self._record.parent.is_dir() and self.usual.is_file()):
            return False
        return is_a_saved_config(self.usual.read_bytes())

    def _is_foreign(self, path: Path) -> bool:
        return path.exists() and sha256(path) not in self._written

    def is_taken(self, config_files: Iterable[str | Path]) -> bool:
        """Whether a person's file is there that this run doesn't read, and that would pass for this run's config."""
        if not self._is_foreign(self.usual) or self._is_from_before_the_record():
            return False
        return not any(map(self.usual.samefile, config_files))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """If the run's own input lies in the usual place, the values in force go beside it."""
        if self._is_from_before_the_record():  # it may hold paths and passwords, and edits that nothing can tell
            private = self.usual.parent / PRIVATE
            private.mkdir(exist_ok=True)
            shutil.move(self.usual, private / "earlier_config.yaml")
        place = self.usual
        numbers = count(2)
        while self._is_foreign(place):
            place = self.usual.with_stem(f"config-{next(numbers)}")
        yield place
        with replacing(self._record) as file:
            file.write("\n".join(dict.fromkeys([*self._written, sha256(place)])).encode())

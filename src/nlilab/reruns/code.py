"""Which files of nlilab's code a job depends on, and whether they are as they were released."""

import hashlib
import json
import sys
import time
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import nlilab
from nlilab.bundle import PACKAGE, ROOT
from nlilab.reruns.releases import ReleasedFile, released, released_files
from nlilab.reruns.summaries import StepSummary, Summary, may_have_steps, summarise

_BOOKKEEPING = (
    "job.py",
    "step.py",
    "warm_models.py",
    "nlilab/__init__.py",
    "nlilab/bundle.py",
    "nlilab/caveats.py",
    "nlilab/data/tables/how_read.py",
    "nlilab/errors.py",
    "nlilab/failures.py",
    "nlilab/old_records.py",
    "nlilab/options/",
    "nlilab/pipeline/",
    "nlilab/plugins.py",
    "nlilab/file_watch.py",
    "nlilab/progress.py",
    "nlilab/records.py",
    "nlilab/reruns/",
    "nlilab/run_notes.py",
    "nlilab/wiring/",
)
"""These have no say in what a job computes."""
LOADERS = {
    "nlilab/data/sets/builtin/": "nlilab/data/sets/known_sets.py",
    "nlilab/models/backends/": "nlilab/models/backend_choice.py",
    "nlilab/models/families/": "nlilab/models/family.py",
    "nlilab/pairs/": "nlilab/pairs/sets.py",
    "nlilab/tasks/": "nlilab/tasks/task.py",
}
"""The folders whose modules are loaded by name, each with the file that loads them.

No import statement shows which of those a job uses, so its receipt does.
"""
SUMMARIES: dict[str, Summary] = {}
"""Of the files that differ from the release, by their checksums. Local jobs are handed these, and so parse nothing."""


def is_loaded_by_name(name: str) -> bool:
    return name.startswith(tuple(LOADERS)) and not name.endswith("/__init__.py")


def _paths() -> dict[str, Path]:
    start = len(PACKAGE.parent.parts)
    paths = {"/".join(path.parts[start:]): path for path in PACKAGE.rglob("[!.]*.py")}
    paths |= {path.name: path for path in ROOT.glob("workflow/scripts/[!.]*.py")}
    # A wheel has the workflow's scripts inside the package.
    left_out = (*_BOOKKEEPING, "nlilab/checkout/")
    return {name: path for name, path in paths.items() if not name.startswith(left_out)}


class Code:
    """Every file as it was when this was made. A job makes it first, since the code can be edited while it runs.

    A file of the package is named as nlilab/storage.py, and a script of the workflow as train.py.
    """

    def __init__(self) -> None:
        self.paths = _paths()
        self.sources = {name: path.read_bytes() for name, path in self.paths.items()}
        self._summaries: dict[str, Summary] = {}
        self._imports: dict[str, set[str]] = {}

    def _checksum(self, name: str) -> str:
        return hashlib.sha256(name.encode() + b"\0" + self.sources[name]).hexdigest()[:16]

    def _look_up(self, name: str) -> Summary:
        checksum = self._checksum(name)
        as_released = released_files().get(name)
        if as_released and as_released["checksum"] == checksum:
            return as_released
        if checksum not in SUMMARIES:
            SUMMARIES[checksum] = summarise(self.sources[name], name)
        return SUMMARIES[checksum]

    def summary(self, name: str) -> Summary:
        if name not in self._summaries:
            self._summaries[name] = self._look_up(name)
        return self._summaries[name]

    def digest(self, name: str) -> str | None:
        """None for a file that is gone."""
        return self.summary(name)["digest"] if name in self.sources else None

    def is_released(self, name: str) -> bool:
        return self.digest(name) == released().get(name)

    @cached_property
    def scripts(self) -> dict[str, str]:
        """From each step, which is the function that a rule runs, to its file."""
        scripts: dict[str, str] = {}
        for name in filter(may_have_steps, self.sources):
            scripts |= dict.fromkeys(self.summary(name)["steps"], name)
        return scripts

    def _step(self, step: str) -> StepSummary:
        return self.summary(self.scripts[step])["steps"][step]

    def is_numbered(self, step: str) -> bool:
        """Whether its results outlast an upgrade, because it is judged by its method number."""
        return step in self.scripts and not self._step(step)["is_remade"]

    def _file_of(self, module: str) -> str | None:
        """None unless the module is ours."""
        stem = module.replace(".", "/")
        for name in (f"{stem}.py", f"{stem}/__init__.py"):
            if name in self.sources:
                return name
        return None

    def _files_of(self, modules: Iterable[str]) -> set[str]:
        return set(filter(None, map(self._file_of, modules)))

    def _imported_directly(self, name: str) -> set[str]:
        if name not in self._imports:
            self._imports[name] = self._files_of(self.summary(name)["imports"])
        return self._imports[name]

    def imported_by(self, names: Iterable[str]) -> set[str]:
        """These files, and all that their import statements lead to, but for those inside steps."""
        reached: set[str] = set()
        waiting = self.sources.keys() & names
        while waiting:
            name = waiting.pop()
            reached.add(name)
            waiting |= self._imported_directly(name) - reached
        return reached

    def behind(self, step: str, loaded: Iterable[str]) -> set[str]:
        """The files that a step would now run. `loaded` are those that it has been seen to import."""
        inside_the_step = self._files_of(self._step(step)["imports"])
        return self.imported_by([self.scripts[step], *inside_the_step, *filter(is_loaded_by_name, loaded)])

    def could_be_behind(self, step: str) -> set[str]:
        """The files that a step would run if it loaded every module that it can load by name."""
        loaded: list[str] = []
        while True:
            reached = self.behind(step, loaded)
            folders = tuple(folder for folder, loader in LOADERS.items() if loader in reached)
            loaded = [name for name in self.sources if name.startswith(folders) and is_loaded_by_name(name)]
            if reached.issuperset(loaded):
                return reached

    def loaded(self) -> set[str]:
        """The files that this process has imported, directly or not, by name or not."""
        return self._files_of(list(sys.modules))

    def edited_since_import(self, names: Collection[str]) -> list[str]:
        """Those of which this process may be running an earlier version, as a notebook can."""
        now = time.time()
        present = [name for name in names if self.paths[name].exists()]
        return [name for name in present if nlilab.IMPORTED_AT < self.paths[name].stat().st_mtime <= now]

    def unreleased(self) -> list[str]:
        """The files that a numbered step can run, and that are not as they were released."""
        behind: set[str] = set()
        for step in filter(self.is_numbered, self.scripts):
            behind |= self.could_be_behind(step)
        behind.update(filter(is_loaded_by_name, released()))  # which no import would show to be gone
        return sorted(name for name in behind if not self.is_released(name))

    def _as_released(self, name: str) -> ReleasedFile:
        summary = summarise(self.sources[name], name)
        summary["imports"] = list(filter(self._file_of, summary["imports"]))
        for step in summary["steps"].values():
            step["imports"] = list(filter(self._file_of, step["imports"]))
        return ReleasedFile(**summary, checksum=self._checksum(name))

    def as_release(self) -> str:
        """The text of a `released.json` under which this code counts as released. It has a line for each file."""
        lines = [f"{json.dumps(name)}: {json.dumps(self._as_released(name))}" for name in sorted(self.sources)]
        return "{\n" + ",\n".join(lines) + "\n}\n"

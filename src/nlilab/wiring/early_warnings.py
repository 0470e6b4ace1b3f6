"""What a run says before it has cost much: of Slurm's limits, data that is not the release, and discarded heads."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from nlilab.caveats import unlike_the_release
from nlilab.errors import InputError
from nlilab.reruns.job_requests import Request
from nlilab.wiring import replaced_heads, requests, slurm
from nlilab.wiring.grid import Grid


class EarlyWarnings:
    """It gives each warning once. None stops the run: `nlilab doctor` does that."""

    def __init__(self, grid: Grid, warn: Callable[[str], None]) -> None:
        self._grid = grid
        self._warn = warn
        self._given: set[str] = set()
        self._starts: set[tuple[str, str]] = set()
        """The models that the planned trainings start from, each after the config's key that names it."""

    def _give(self, warning: str) -> None:
        if warning not in self._given:
            self._given.add(warning)
            self._warn(f"Warning: {warning}")

    @cached_property
    def partitions(self) -> dict[str | None, list[slurm.Partition]]:
        """By what the config calls them. One that Slurm doesn't know may be another cluster's, and is left out."""
        try:
            slurm.partitions()
        except InputError as error:
            risk = "a job may ask for more time than its partition allows, unless slurm.max_minutes is set"
            self._give(f"{error} Without its answer, {risk}.")
            return {}
        config = self._grid.config
        known = {}
        for name in (requests.partition(config, gpu=False), requests.partition(config, gpu=config.device != "cpu")):
            try:
                known[name] = slurm.named(name)
            except InputError as error:
                self._give(f"{error}, or Slurm will refuse the jobs.")
        return known

    def expect(self, planned: Iterable[Request]) -> None:
        self._starts.update(filter(None, (replaced_heads.start_of(self._grid, request) for request in planned)))

    def _look_at_heads(self) -> None:
        for key, name in sorted(self._starts):
            if warning := replaced_heads.head_warning(self._grid, key, name):
                self._give(warning)

    def look_at(self, outputs: Iterable[str]) -> None:
        """Those of a finished job. If it has read a file, its record says whether that is the release."""
        self._look_at_heads()  # the job may have fetched a model
        if not self._grid.config.data_dir:
            return
        for path in map(Path, outputs):
            if path.suffix == ".json" and path.is_relative_to(self._grid.results / "data") and path.is_file():
                for fault in unlike_the_release(json.loads(path.read_bytes()).get("caveats", ())):
                    self._give(f"{fault} What is made from it can't be compared with published numbers.")

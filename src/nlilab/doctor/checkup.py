"""`nlilab doctor`: check what a long run needs, before it starts."""

import textwrap
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from snakemake.cli import parse_args, parse_config
from snakemake.utils import update_config

from nlilab.bundle import ROOT
from nlilab.doctor import availability, machine, releases_at_hand
from nlilab.errors import InputError
from nlilab.options.yaml_text import load_yaml
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from nlilab.wiring.private_values import without_placeholders

Check = Callable[[], str]
"""It says what it found, or raises InputError with what to do."""
_PATIENCE = 25
"""Seconds, for all the servers together."""


def _grid(options: Namespace) -> Grid:
    """Of the config that the workflow would have with these options of Snakemake's."""
    usual = Path("config/config.yaml")
    files = [usual if usual.is_file() else ROOT / usual, *map(Path, options.configfile or ())]
    values: dict[str, Any] = {}
    for path in files:
        try:
            update_config(values, dict(load_yaml(path.read_bytes(), str(path)) or {}))
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"{path} can't be read as a config: {error}") from None
    update_config(values, parse_config(options.config))
    values = without_placeholders(values, files)
    return Grid(load_config(values), load_config(values, preset_caps=False))


def _started(check: Check) -> Future[str]:
    """Not in a pool, which would wait at exit for a server that never answers."""
    future = Future[str]()

    def run() -> None:
        try:
            future.set_result(check())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _side_by_side(checks: Mapping[str, Check]) -> dict[str, Check]:
    """Start them all. Each check that is returned waits for one of them."""
    deadline = time.monotonic() + _PATIENCE

    def waited(future: Future[str]) -> str:
        try:
            return future.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            advice = "Check this machine's connection and proxy, or fetch it on a machine that has one"
            raise InputError(f"no answer in {_PATIENCE} seconds. {advice}") from None

    return {name: partial(waited, _started(check)) for name, check in checks.items()}


def _show(mark: str, name: str, text: str) -> None:
    text = textwrap.indent(text, " " * 8).strip()
    if not text.endswith((".", "?")):
        text += "."
    print(f"{mark:8}{name}: {text}", flush=True)


def _failures(checks: Mapping[str, Check]) -> list[str]:
    """Run each check and show what it says. Returns the names of those that failed."""
    failed = []
    for name, check in checks.items():
        try:
            _show("ok", name, check())
        except InputError as error:
            _show("FAILED", name, str(error))
            failed.append(name)
    return failed


def check_up(arguments: Sequence[str]) -> None:
    """`arguments` are Snakemake's, as for the run."""
    _, options = parse_args(list(arguments))
    grid = _grid(options)
    on_slurm = options.executor == "slurm"
    place = ", on Slurm" if on_slurm else ""
    print(f"Checking the {grid.config.preset} preset, into {grid.results}{place}.", flush=True)

    configs: dict[str, dict[str, Any]] = {}
    models = {f"Model {name}": partial(availability.model, grid, name, configs) for name in availability.models(grid)}
    failed = _failures(_side_by_side(availability.data(grid) | models))
    if grid.config.data_dir and not grid.synthetic:
        failed += _failures({"Contents": partial(releases_at_hand.check, grid)})
    found = dict(configs)  # a check that ran out of time may still add to those
    failed += _failures({"Disk": partial(machine.disk, grid, found, options.jobs if on_slurm else None)})
    if on_slurm:
        failed += _failures({"Slurm": partial(machine.partitions, grid.config)})
    if "Slurm" not in failed:
        failed += _failures({"Device": partial(machine.training_step, grid, found, on_slurm=on_slurm)})
    if failed:
        raise InputError(f"put these right before a long run: {'; '.join(failed)}")
    print("Ready. The `estimate` target says how long the run will take.")

"""`nlilab doctor`: check what a long run needs, before it starts."""

import textwrap
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from snakemake.cli import parse_args, parse_config
from snakemake.utils import update_config

from nlilab.bundle import ROOT
from nlilab.doctor import availability, machine
from nlilab.errors import InputError
from nlilab.options.yaml_text import load_yaml
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from nlilab.wiring.private_values import without_placeholders

Check = Callable[[], str]
"""It says what it found, or raises InputError with what to do."""
_PATIENCE = 25
"""Seconds, for all the servers together."""


def _grid(options: Any) -> Grid:
    """Of the config that the workflow would have with these options of Snakemake's."""
    own, values = Path("config/config.yaml"), dict[str, Any]()
    files = [own if own.is_file() else ROOT / own, *map(Path, options.configfile or ())]
    for path in files:
        try:
            update_config(values, dict(load_yaml(path.read_bytes(), str(path)) or {}))
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"{path} can't be read as a config: {error}") from None
    update_config(values, parse_config(options.config))
    values = without_placeholders(values, files)
    return Grid(*(load_config(values, preset_caps=caps) for caps in (True, False)))


def _started(check: Check) -> Future[str]:
    """Not in a pool, which would wait at exit for a server that never answers."""
    future = Future[str]()

    def work() -> None:
        try:
            future.set_result(check())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _side_by_side(checks: Mapping[str, Check]) -> Iterator[tuple[str, Check]]:
    deadline = time.monotonic() + _PATIENCE

    def waited(future: Future[str]) -> str:
        try:
            return future.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            advice = "Check this machine's connection and proxy, or fetch it on a machine that has one"
            raise InputError(f"no answer in {_PATIENCE} seconds. {advice}") from None

    for name, future in {name: _started(check) for name, check in checks.items()}.items():
        yield name, partial(waited, future)


def _failures(checks: Iterable[tuple[str, Check]]) -> Iterator[str]:
    for name, check in checks:
        try:
            mark, text = "ok", check()
        except InputError as error:
            mark, text = "FAILED", str(error)
            yield name
        text = textwrap.indent(text, " " * 8).strip()
        print(f"{mark:8}{name}: {text}{'' if text.endswith(('.', '?')) else '.'}", flush=True)


def check_up(arguments: Sequence[str]) -> None:
    """`arguments` are Snakemake's, as for the run."""
    options = parse_args(list(arguments))[1]
    grid, on_slurm = _grid(options), options.executor == "slurm"
    print(f"Checking the {grid.config.preset} preset, into {grid.results}{', on Slurm' * on_slurm}.", flush=True)

    configs: dict[str, dict[str, Any]] = {}
    models = {f"Model {name}": partial(availability.model, grid, name, configs) for name in availability.models(grid)}
    failed = list(_failures(_side_by_side(availability.data(grid) | models)))
    failed += _failures([("Disk", partial(machine.disk, grid, dict(configs), options.jobs if on_slurm else None))])
    if on_slurm:
        failed += _failures([("Slurm", partial(machine.partitions, grid.config))])
    if "Slurm" not in failed:
        failed += _failures([("Device", partial(machine.training_step, grid, dict(configs), on_slurm=on_slurm))])
    if failed:
        raise InputError(f"put these right before a long run: {'; '.join(failed)}")
    print("Ready. The `estimate` target says how long the run will take.")

"""The subcommands that set up, check and run the workflow."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from nlilab.bundle import ROOT, SNAKEFILE
from nlilab.errors import InputError
from nlilab.options.yaml_text import check_yaml, load_yaml

_CONFIG = Path("config/config.yaml")
_PROFILES = [f"profiles/{path.parent.name}" for path in ROOT.glob("profiles/*/config.yaml")]
_WHERE_TO_RUN = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def _with_bundled_profile(word: str) -> str:
    return str(ROOT / word) if word in _PROFILES and not Path(word).exists() else word


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    """This machine's cores and one GPU, unless the user says where or on how much to run."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(*_WHERE_TO_RUN, nargs="?", const="", dest="place")
    options, _ = parser.parse_known_args(given)
    cores = ["--cores", "all"] if options.place is None else []
    # `--resources` takes all the words after it, so another option must come before the targets.
    return ["--resources", "gpu=1", *cores, "--snakefile", SNAKEFILE, *map(_with_bundled_profile, given)]


def _check_config_entry(entry: str) -> None:
    key, equals, value = entry.partition("=")
    if not equals:
        raise InputError(f"--config takes KEY=VALUE, and got {entry!r}. Targets must come before --config")
    section, *inner_keys = key.split(".")
    if inner_keys:
        for inner_key in reversed(inner_keys):
            value = f"{{{inner_key}: {value}}}"
        raise InputError(f"the --config key {key!r} can't be dotted. Write it as '{section}={value}'")
    if not re.fullmatch(r"[a-zA-Z_][\w-]*\w", key):
        raise InputError(f"the --config key {key!r} is not a name")
    with suppress(yaml.YAMLError):
        check_yaml(value, f"the value of --config {key}")


def _check_config(given: Sequence[str]) -> None:
    """Before it reads the workflow, Snakemake would refuse these with a traceback, or run out of memory on them."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    parser.add_argument("--configfile", "--configfiles", nargs="*", action="extend", type=Path, default=[])
    options, _ = parser.parse_known_args(given)
    for path in (_CONFIG, *options.configfile):
        with suppress(OSError, yaml.YAMLError):  # Snakemake says what is wrong with such a file
            check_yaml(path.read_bytes(), str(path))
    for entry in options.config:
        _check_config_entry(entry)


def init() -> None:
    """Write a commented config/config.yaml here, for `run`."""
    if _CONFIG.exists():
        sys.exit(f"Error: {_CONFIG} is already here, and was left as it is")
    template = (ROOT / _CONFIG).read_text(encoding="utf-8")
    keys = template[template.index("\n\n") :]
    opening = [
        f"# Values set here override the preset's. Every key is described in {ROOT / 'config/README.md'}",
        "preset: laptop # real data and a small encoder; or paper, or demo (synthetic data)",
    ]
    try:
        _CONFIG.parent.mkdir(exist_ok=True)
        _CONFIG.write_text("\n".join(opening) + keys, encoding="utf-8")
    except OSError as error:
        sys.exit(f"Error: {_CONFIG} can't be written: {error.strerror}")
    print(f"Wrote {_CONFIG}. Edit it, then try: nlilab run artifacts\nThe manual is {ROOT / 'README.md'}")


def run() -> None:
    """Make the workflow's tables and figures, in this folder.

    Runs Snakemake on all cores, with config/config.yaml if it is here. `nlilab list` shows the targets, --dry-run what
    would run, and --verbose all of Snakemake's messages.
    """
    from nlilab.wiring.messages import BRIEF

    _check_config(sys.argv[2:])
    environment = {**os.environ, BRIEF: "1"}
    if sys.stderr.isatty():  # a job's progress bar goes under that of the whole run
        environment["TQDM_POSITION"] = "1"
    command = [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(sys.argv[2:])]
    if sys.platform == "win32":  # there, exec returns to the prompt at once, and loses the exit status
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)


def doctor() -> None:
    """Check in about a minute what a long run needs.

    Give it the run's --configfile, --config and --profile. It checks each data source and model, the disk, Slurm's
    partitions, and a training step on the device. It downloads no data and no weights.
    """
    from nlilab.doctor.checkup import check_up

    _check_config(sys.argv[2:])
    check_up(snakemake_arguments(sys.argv[2:]))


def _config_here() -> dict[str, object]:
    if not _CONFIG.is_file():
        return {}
    try:
        return load_yaml(_CONFIG.read_bytes(), str(_CONFIG)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{_CONFIG} is not valid YAML: {error}") from None


def list_targets() -> None:
    """Show each target of `run`, with the question that it answers."""
    from nlilab.wiring import targets
    from nlilab.wiring.config import load_config
    from nlilab.wiring.grid import Grid

    grid = Grid(load_config({**_config_here(), "redraw": True}))  # so that it looks for no data
    results = targets.results(grid)
    for name, question in targets.questions(grid).items():
        indented = f"  {name}" if name in results else name
        print(f"{indented:26} {question}")

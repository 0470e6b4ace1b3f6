"""The `nlilab` command. Each subcommand imports what it needs, so that help comes at once."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
import yaml
from typer import Option

import nlilab
from nlilab.bundle import ROOT, SNAKEFILE
from nlilab.cli.verb_commands import questions
from nlilab.errors import InputError
from nlilab.options.yaml_text import check_yaml, load_yaml

_CONFIG = Path("config/config.yaml")
_PROFILES = [f"profiles/{path.parent.name}" for path in ROOT.glob("profiles/*/config.yaml")]

app = typer.Typer(
    help="Audit a data set for natural language inference, evaluate models, explain one, or run the workflow.",
    epilog=f"The manual is {ROOT / 'README.md'}",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.registered_commands += questions.registered_commands  # first in the help, which `add_typer` would not do


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    """This machine's cores and one GPU, unless the user says where or on how much to run."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(
        "--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e", nargs="?", const="", dest="place"
    )
    cores = ["--cores", "all"] if parser.parse_known_args(given)[0].place is None else []
    words = [str(ROOT / word) if word in _PROFILES and not Path(word).exists() else word for word in given]
    # `--resources` takes all the words after it, so another option must come before the targets.
    return ["--resources", "gpu=1", *cores, "--snakefile", SNAKEFILE, *words]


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
        key, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--config takes KEY=VALUE, and got {entry!r}. Targets must come before --config")
        if not re.fullmatch(r"[a-zA-Z_][\w-]*\w", key):
            first, *inner = key.split(".")
            nested = "".join(f"{{{name}: " for name in inner) + value + "}" * len(inner)
            advice = f"can't be dotted. Write it as '{first}={nested}'" if inner else "is not a name"
            raise InputError(f"the --config key {key!r} {advice}")
        with suppress(yaml.YAMLError):
            check_yaml(value, f"the value of --config {key}")


def _version(asked: bool) -> None:
    if asked:
        print(f"nlilab {nlilab.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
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


@app.command(options_metavar="[TARGETS] [Snakemake's options]")
def run() -> None:
    """Make the workflow's tables and figures, in this folder.

    Runs Snakemake on all cores, with config/config.yaml if it is here. `nlilab list` shows the targets, --dry-run what
    would run, and --verbose all of Snakemake's messages.
    """
    from nlilab.wiring.messages import BRIEF

    _check_config(sys.argv[2:])
    # A job's progress bar goes under that of the whole run.
    environment = {**os.environ, BRIEF: "1", **({"TQDM_POSITION": "1"} if sys.stderr.isatty() else {})}
    line = [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(sys.argv[2:])]
    if sys.platform == "win32":  # there, exec returns to the prompt at once, and loses the exit status
        sys.exit(subprocess.call(line, env=environment))
    os.execve(sys.executable, line, environment)


@app.command(options_metavar="[the options of the run]")
def doctor() -> None:
    """Check in about a minute what a long run needs.

    Give it the run's --configfile, --config and --profile. It checks each data source and model, the disk, Slurm's
    partitions, and a training step on the device. It downloads no data and no weights.
    """
    from nlilab.doctor.checkup import check_up

    _check_config(sys.argv[2:])
    check_up(snakemake_arguments(sys.argv[2:]))


@app.command("list")
def list_targets() -> None:
    """Show each target of `run`, with the question that it answers."""
    from nlilab.wiring import targets
    from nlilab.wiring.config import load_config
    from nlilab.wiring.grid import Grid

    try:
        values = (_CONFIG.is_file() and load_yaml(_CONFIG.read_bytes(), str(_CONFIG))) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{_CONFIG} is not valid YAML: {error}") from None
    grid = Grid(load_config({**values, "redraw": True}))  # so that it looks for no data
    members, questions = set(targets.results(grid)), targets.questions(grid)
    names = {name: "  " * (name in members) + name for name in questions}
    for name, question in questions.items():
        print(f"{names[name]:26} {question}")


def _one_value_each(words: Sequence[str]) -> Iterator[str]:
    """From `--on a b` to `--on a --on b`, since typer's options take a fixed number of values."""
    option, count = "", 0
    for word in words:
        option, count = (word.partition("=")[0], int("=" in word)) if word.startswith("-") else (option, count + 1)
        yield from (option, word) if option in ("--on", "--by") and count > 1 else (word,)


def main() -> None:
    try:
        # Snakemake's options are its own to parse.
        own = {"run": run, "doctor": doctor}.get("".join(sys.argv[1:2]))
        own() if own and sys.argv[2:] not in (["-h"], ["--help"]) else app(
            list(_one_value_each(sys.argv[1:])), "nlilab"
        )
    except InputError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: nlilab ran out of memory. Allow it more, or take a sample of the data")

"""What a new user waits for: the import, an audit, and the demo beside those of earlier releases."""

import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from measures import Line, seconds_of
from nlilab.bundle import ROOT
from same_numbers import costly_outputs, differing_outputs, differing_tables

FIRST_RELEASE = "6205447"
LATEST_RELEASE = "2a4c72f"
_LARGEST_GAP = 1e-5
"""The difference that is allowed between two tables' numbers, on one processor."""
_BIN = Path(sys.executable).parent
_LAUNCHER = """#!{python}
from {module} import {function}

if __name__ == "__main__":
    raise SystemExit({function}())
"""


def _seconds(command: list[str | Path], folder: Path) -> float:
    return seconds_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def audit(table: Path) -> Iterator[Line]:
    """Whole commands, each in a new process."""
    with tempfile.TemporaryDirectory() as scratch:
        yield Line("import nlilab", _seconds([sys.executable, "-c", "import nlilab"], Path(scratch)), "s", at_most=0.3)
        seconds = _seconds([_BIN / "nlilab", "audit", table.resolve(), "--out", "audit"], Path(scratch))
        yield Line("nlilab audit on 8,500 rows, with its report", seconds, "s", at_most=30)


def _commands_of(clone: Path) -> Path:
    """A folder with this environment's `snakemake`, and `nlilab` with the entry point that the clone declares."""
    folder = clone / "commands"
    folder.mkdir()
    (folder / "snakemake").symlink_to(_BIN / "snakemake")
    project = tomllib.loads((clone / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for name, entry_point in project.get("scripts", {}).items():
        module, function = entry_point.split(":")
        script = folder / name
        script.write_text(_LAUNCHER.format(python=sys.executable, module=module, function=function), encoding="utf-8")
        script.chmod(0o755)
    return folder


def _demo_at(commit: str, scratch: Path) -> tuple[Path, float]:
    """`make demo` in a new clone, with this environment: its results folder, and its seconds."""
    clone = scratch / commit
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    subprocess.run(["git", "-c", "advice.detachedHead=false", "checkout", "--quiet", commit], cwd=clone, check=True)
    command: list[str | Path] = [
        "env",
        f"PYTHONPATH={clone / 'src'}",
        "make",
        "demo",
        "--assume-old=env",
        f"BIN={_commands_of(clone)}",
    ]
    return clone / "results/demo", _seconds(command, clone)


def differences(commit: str, then: Path, now: Path) -> Iterator[Line]:
    """Count the differences between the demo's results at that commit and at present. Each is printed."""
    outputs = [name for names in costly_outputs(then).values() for name in names]
    compared = {
        "tidy tables": differing_tables(then, now, atol=_LARGEST_GAP),
        "outputs of jobs": differing_outputs(then, now, outputs),
    }
    for what, lines in compared.items():
        found = list(lines)
        print(*found, sep="\n", file=sys.stderr)
        yield Line(f"The demo's {what} against those of {commit}, element by element", len(found), "differ", at_most=0)


def demo() -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        seconds = {}
        results = {}
        for commit in (FIRST_RELEASE, LATEST_RELEASE, "HEAD"):
            results[commit], seconds[commit] = _demo_at(commit, Path(scratch))
            yield Line(f"make demo at {commit}", seconds[commit], "s")
        speed = seconds[FIRST_RELEASE] / seconds["HEAD"]
        yield Line(f"make demo, against {FIRST_RELEASE}", speed, "times", at_least=2)
        for commit in (FIRST_RELEASE, LATEST_RELEASE):
            yield from differences(commit, results[commit], results["HEAD"])

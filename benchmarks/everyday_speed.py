"""What a new user waits for: the import, an audit, and the demo beside that of an earlier release."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measures import Line, timed
from nlilab.bundle import ROOT
from nlilab.storage import read_table

EARLIER = "6205447"
_BIN = Path(sys.executable).parent


def _seconds(line: list[str | Path], folder: Path) -> float:
    return timed(lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True))[1]


def audit(table: Path) -> Iterator[Line]:
    """Whole commands, each in a new process."""
    with tempfile.TemporaryDirectory() as scratch:
        yield Line("import nlilab", _seconds([sys.executable, "-c", "import nlilab"], Path(scratch)), "s", at_most=0.3)
        seconds = _seconds([_BIN / "nlilab", "audit", table.resolve(), "--out", "audit"], Path(scratch))
        yield Line("nlilab audit on 8,500 rows, with its report", seconds, "s", at_most=30)


def _largest_gap(first: Path, second: Path) -> float | None:
    """Between the numbers that two tables both give. None if their rows differ."""
    earlier, now = read_table(first), read_table(second)
    numbers = list(earlier.select_dtypes(float))
    if len(earlier) != len(now):
        return None
    return float((earlier[numbers] - now[numbers]).abs().fillna(0).to_numpy().max(initial=0))


def demo() -> Iterator[Line]:
    """`make demo` in a new clone of each commit, with this environment. Also compares their tidy tables."""
    with tempfile.TemporaryDirectory() as scratch:
        seconds, results = {}, {}
        for commit in (EARLIER, "HEAD"):
            subprocess.run(["git", "clone", "--quiet", ROOT, clone := Path(scratch, commit)], check=True)
            subprocess.run(
                ["git", "-c", "advice.detachedHead=false", "checkout", "--quiet", commit], cwd=clone, check=True
            )
            line: list[str | Path] = [
                "env",
                f"PYTHONPATH={clone / 'src'}",
                "make",
                "demo",
                "--assume-old=env",
                f"BIN={_BIN}",
            ]
            seconds[commit], results[commit] = _seconds(line, clone), clone / "results/demo"
            yield Line(f"make demo at {commit}", seconds[commit], "s")
        yield Line(f"make demo, against {EARLIER}", seconds[EARLIER] / seconds["HEAD"], "times", at_least=2)
        gaps = [
            _largest_gap(path, results["HEAD"] / "tables" / path.name) for path in results[EARLIER].glob("tables/*.tsv")
        ]
        known = [gap for gap in gaps if gap is not None]
        work = f"The largest difference in the {len(known)} of their {len(gaps)} tables that have as many rows"
        yield Line(work, 1e6 * max(known), "millionths", at_most=10)

"""What a new user waits for: the import, an audit, and the demo beside that of an earlier release."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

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


def _largest_gap(first: Path, second: Path) -> float:
    """Between the numbers of two tables. All else must be equal, but for new columns, caveats and notes."""
    earlier = read_table(first)
    columns = [column for column in earlier if "caveats" not in column and column not in ("note", "setting")]
    tables = earlier[columns], read_table(second)[columns]
    numbers = list(tables[0].select_dtypes(float))
    pd.testing.assert_frame_equal(*(table.drop(columns=numbers) for table in tables))
    pd.testing.assert_frame_equal(*(table.isna() for table in tables))
    return float((tables[0][numbers] - tables[1][numbers]).abs().fillna(0).to_numpy().max(initial=0))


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
        yield Line(f"The largest difference in their {len(gaps)} tables", 1e6 * max(gaps), "millionths", at_most=10)

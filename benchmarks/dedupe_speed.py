"""`nlilab dedupe` against the few lines of pandas that remove the same rows. Each is a whole process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from audit_trials import many_rows
from measures import Line

SIZES = (8500, 500_000)
_WITH_PANDAS = """
import pandas as pd
keys = ["premise", "hypothesis", "label"]
train, dev = (pd.read_csv(f"{split}.csv", keep_default_na=False) for split in ("train", "dev"))
train = train.drop_duplicates(keys)
is_leaked = pd.MultiIndex.from_frame(train[keys]).isin(pd.MultiIndex.from_frame(dev[keys]))
train[~is_leaked].to_csv("by_pandas.csv", index=False)
"""


def write_set(root: Path, size: int, folder: Path) -> None:
    """A twentieth of the training rows are duplicates, and half of the validation rows are in training."""
    duplicates = size // 20
    unseen = size // 100
    rows = pd.DataFrame(islice(many_rows(root), size - duplicates + unseen))
    distinct = rows[unseen:]
    train = pd.concat([distinct, distinct.sample(duplicates, random_state=0)]).sample(frac=1, random_state=0)
    train.to_csv(folder / "train.csv", index=False)
    rows[: 2 * unseen].to_csv(folder / "dev.csv", index=False)


def _seconds(command: list[str], folder: Path) -> float:
    """Of the processor. Both commands use one core, so it is the wait on a machine with nothing else to do."""
    before = os.times()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def against_pandas(root: Path) -> Iterator[Line]:
    command = [str(Path(sys.executable).with_name("nlilab")), "dedupe", "train.csv", "dev.csv", "--out", "deduped"]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_set(root, size, folder)
            yield Line(f"nlilab dedupe on {size:,} rows, with its report", _seconds(command, folder), "s")
            yield Line("The same with pandas", _seconds([sys.executable, "-c", _WITH_PANDAS], folder), "s")
            ours, theirs = (len(pd.read_csv(folder / name)) for name in ("deduped/data/train.csv", "by_pandas.csv"))
            yield Line("Rows that only nlilab removes, as it ignores case and spacing", theirs - ours, "rows")

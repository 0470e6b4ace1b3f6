"""The rows that one of the workflow's stored models was trained on. They lie in its results folder, under data/.

The Snakefile plans with `training_file`, so numpy and pandas are imported only when the rows are read.
"""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.data.samples import sample
from nlilab.models.folders import RUN_RECORD, read_json
from nlilab.records import RunRecord

if TYPE_CHECKING:
    import numpy as np

_PLACES = ("data", "data/own", "data/own/filtered")
"""A record has only the name of its split, which can't be that of a split in another of these."""


def training_file(run_folder: Path) -> Path | None:
    """The examples that the run took its rows from. None if it is no training, or has left its results folder."""
    if not (run_folder / RUN_RECORD).is_file():
        return None
    run = read_json(run_folder / RUN_RECORD)
    split = run.get("data", {}).get("train", {}).get("split")
    if not split:
        return None
    depth = 2 if "model" in run else 4  # models/NAME, or STAGE/ENCODER/DATASET/SEED
    for folder in (run_folder, run_folder.resolve()):
        for results in folder.parents[depth - 1 : depth]:
            for place in _PLACES:
                file = results / place / f"{split}.jsonl"
                if file.is_file():
                    return file
    return None


@lru_cache(maxsize=16)
def _keys_in(file: Path, state: tuple[int, int], model: str | None, cap: int | None) -> "np.ndarray":
    """Every seed and encoder has the same rows. The file's `state` is there so that a changed file is read anew."""
    from nlilab.models.lineage import row_keys
    from nlilab.storage import read_examples
    from nlilab.tasks.two_way import relabel

    examples = read_examples(file)  # there can be a million, so they are never all held
    if model:
        examples = (example for example in examples if relabel([example], model))
    keys = row_keys(examples)
    return keys[sample(range(len(keys)), cap)]


def trained_rows(run: RunRecord, file: Path | None) -> "np.ndarray | None":
    """The `row_keys` of the rows that the run took from its `training_file`. None if that no longer fits its record."""
    if file is None:
        return None
    status = file.stat()
    cap = run["settings"].get("max_train_rows")
    keys = _keys_in(file.resolve(), (status.st_mtime_ns, status.st_size), run.get("model"), cap)
    return keys if len(keys) == run["data"]["train"]["rows"] else None

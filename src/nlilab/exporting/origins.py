"""What a stored model was trained from and on, for its card and its note of lineage."""

import hashlib
import json
from pathlib import Path

import numpy as np

from nlilab.data.releases.catalogue import title
from nlilab.data.samples import sample
from nlilab.models.lineage import Lineage
from nlilab.models.scorer import Pair, text_pairs
from nlilab.models.stored_rows import trained_rows, training_file
from nlilab.privacy import paths_named_in, shortened
from nlilab.records import RunRecord
from nlilab.storage import read_examples

NLI_TASKS = ("nli", "rte", "cb")
"""Those whose examples are a premise and a hypothesis."""
_TRANSFER_DEPTH = 5
"""A run lies in transfer/ENCODER/DATASET/SEED/TASK."""
_CHECKED_ROWS = 64


def task_of(run: RunRecord) -> str:
    """The neuron study's records name no task."""
    return run.get("task", "nli")


def stages(run: RunRecord) -> list[RunRecord]:
    """The trainings that made the model, in order."""
    return [run["intermediate"], run] if "intermediate" in run else [run]


def set_title(run: RunRecord) -> str:
    if "model" in run:
        return "MNLI"
    return title(run["dataset"]) if task_of(run) == "nli" else f"SuperGLUE's {run['task']}"


def base_name(run: RunRecord) -> str:
    return shortened(run["encoder"]["name"], paths_named_in(run["encoder"]))


def training_name(run: RunRecord) -> str:
    name = f"{base_name(run)} on {', then '.join(map(set_title, stages(run)))}"
    return f"{name} ({run['model']})" if "model" in run else name


def _training_files(folder: Path, run: RunRecord) -> list[Path | None]:
    """For each of the `stages`, the file that its rows came from. None if that is not in the results folder."""
    if task_of(run) == "nli":
        return [training_file(folder)]
    if len(folder.parents) < _TRANSFER_DEPTH or folder.parents[_TRANSFER_DEPTH - 2].name != "transfer":
        return [None for _ in stages(run)]
    results = folder.parents[_TRANSFER_DEPTH - 1]
    of_the_task = results / f"data/tasks/{run['task']}.train.jsonl"
    files = [of_the_task if of_the_task.is_file() else None]
    if "intermediate" in run:
        files.insert(0, training_file(results / "nli" / folder.parent.relative_to(results / "transfer")))
    return files


def lineage_of(folder: Path, run: RunRecord) -> tuple[Lineage, list[str]]:
    """The note, and the titles of the NLI sets whose rows it lacks, since their files are gone or have changed."""
    rows = [np.empty(0, np.uint64)]
    lacking = []
    for stage, file in zip(stages(run), _training_files(folder, run), strict=True):
        if task_of(stage) not in NLI_TASKS:
            continue
        keys = trained_rows(stage, file)
        if keys is None:
            lacking.append(set_title(stage))
        else:
            rows.append(keys)
    recipe = [
        [stage["encoder"]["revision"], stage.get("model"), task_of(stage), stage["settings"], stage["data"]["train"]]
        for stage in stages(run)
    ]
    training = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]
    titles = list(map(set_title, stages(run)))
    caveats = [shortened(caveat, paths_named_in(run)) for caveat in run["training_caveats"]]
    return Lineage(training, training_name(run), run["seed"] or 0, titles, np.concatenate(rows), caveats), lacking


def own_pairs(folder: Path, run: RunRecord) -> list[Pair]:
    """A sample of the training's own examples, if the results folder has them."""
    file = _training_files(folder, run)[-1]
    if file is None or task_of(run) not in NLI_TASKS:
        return []
    return text_pairs(sample(read_examples(file), _CHECKED_ROWS))

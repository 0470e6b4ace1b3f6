"""A run from files to files: read its examples under the caps, train, and save its logits and its record."""

from collections.abc import Callable, Mapping
from pathlib import Path

from torch import nn

from nlilab.corpora.caps import read_numbered, take
from nlilab.encoders.loading import Pretrained
from nlilab.scoring.predictions import write_predictions
from nlilab.storage import Record, write_record
from nlilab.tasks.task import Task
from nlilab.training.devices import pick_device
from nlilab.training.run import run
from nlilab.training.settings import Settings


def run_and_save(
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    files: Mapping[str, str],
    settings: Settings,
    seed: int,
    folder: Path,
    about: Record,
    prepare: Callable[[list[Record]], list[Record]] = list,
) -> None:
    """`files` names the `train` set, its `validation` set (reported as `self`) and other evaluation sets.

    `about` goes into the record. Its `intermediate`, if any, is the record of the run that this one starts from.
    """
    training = take(prepare(read_numbered(files["train"])), files["train"], settings.max_train_rows, "trained")
    tests = {
        "self" if name == "validation" else name: take(
            prepare(read_numbered(path)), path, settings.max_validation_rows, "scored"
        )
        for name, path in files.items()
        if name != "train"
    }
    evaluations = {name: portion.examples for name, portion in tests.items()}
    outcome = run(model.to(pick_device()), pretrained, task, training.examples, evaluations, settings, seed)
    write_predictions(folder / "logits.tsv", task, model.labels, evaluations, outcome.logits)

    caveats = [*about.get("intermediate", {}).get("training_caveats", ()), *training.record["caveats"]]
    if outcome.record["steps"] < outcome.record["planned_steps"]:
        caveats.append(f"capped: training stopped after {outcome.record['steps']:,} steps.")
    data = {"train": training.record, **{name: portion.record for name, portion in tests.items()}}
    record = {**about, **outcome.record, "data": data, "training_caveats": caveats}
    write_record(folder / "run.json", record, ["torch", "transformers", "tokenizers", "numpy"])

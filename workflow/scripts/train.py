"""Encode a training's examples, then train a model, and save its logits, its record and perhaps its weights."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save as serialized

from job import Job, run
from model_job import running
from nlilab.data.caps import Portion, read_numbered, take
from nlilab.examples import Example
from nlilab.models.encoding import encode_examples
from nlilab.models.heads import StockModel, TaskModel
from nlilab.models.loading import Pretrained, load_encoder, new_classifier, save
from nlilab.models.snapshots import folder_of
from nlilab.records import RunRecord
from nlilab.storage import MODEL_PACKAGES, read_record, write_record, write_table
from nlilab.tasks.task import Task, load_task
from nlilab.training.pieces import load_pieces, save_pieces
from nlilab.training.run_records import train_and_score, with_labels_of
from nlilab.training.settings import Settings

Prepare = Callable[[list[Example]], list[Example]]
"""A change to a set's examples before they are capped. `list` changes nothing."""


def _read_sets(job: Job, settings: Mapping[str, Any], prepare: Prepare = list) -> dict[str, Portion]:
    """The job's inputs are its `train` set, its `validation` set (reported as `self`) and any shared sets."""
    sets = {}
    for name, path in job.input.items():
        if not path.endswith(".jsonl"):
            continue
        examples = prepare(read_numbered(path))
        if name == "train":
            sets["train"] = take(examples, path, settings["max_train_rows"], "trained")
        elif name == "validation":
            sets["self"] = take(examples, path, settings["max_validation_rows"], "scored")
        else:
            sets[name] = take(examples, path, job.params.get("shared_cap"), "scored")
    return sets


def _encode(job: Job, task: Task, prepare: Prepare = list) -> None:
    pretrained = load_encoder(folder_of(read_record(job.input.encoder)))
    settings = job.params.settings  # only those that bear on the encoding
    sets = {
        name: encode_examples(
            portion.examples, task, pretrained, settings["max_length"], settings["length_rule"], settings["conventions"]
        )
        for name, portion in _read_sets(job, settings, prepare).items()
    }
    save_pieces(job.output[0], sets)


def _train(
    job: Job,
    model: torch.nn.Module,
    pretrained: Pretrained,
    task: Task,
    about: RunRecord,
    folder: Path,
    prepare: Prepare = list,
) -> None:
    data = _read_sets(job, job.params.run["settings"], prepare)
    pieces = load_pieces(job.input.pieces)
    settings = Settings(**job.params.run["settings"])
    with running(job) as (device, resume):
        record, logits = train_and_score(model.to(device), pretrained, task, data, pieces, settings, about, resume)
        model.cpu()  # the next job may want all of the GPU's memory
    folder.mkdir(exist_ok=True)
    write_table(folder / "logits.tsv", logits)
    write_record(folder / "run.json", record, MODEL_PACKAGES)


def encode_task(job: Job) -> None:
    _encode(job, load_task(job.params.task, job.params.settings["conventions"]))


def train_task(job: Job) -> None:
    seed = int(job.wildcards.seed)
    name = job.params.run["task"]
    conventions = job.params.run["settings"]["conventions"]
    encoder = read_record(job.input.encoder)
    torch.manual_seed(seed)
    about = RunRecord(encoder=encoder, dataset=job.wildcards.dataset, task=name, seed=seed)
    parent = job.input.get("parent")  # the NLI run that a transfer run starts from
    if parent:
        about["intermediate"] = read_record(parent)
    task = with_labels_of(job.input.train, load_task(name, conventions))
    pretrained = load_encoder(Path(job.input.start) if parent else folder_of(encoder))
    model = TaskModel(pretrained, task.head, task.labels, conventions)
    _train(job, model, pretrained, task, about, Path(job.output.record).parent)
    weights = job.output.get("weights")
    if weights:
        save(pretrained, Path(weights))
        head = serialized(model.head.state_dict(), {"labels": json.dumps(task.labels)})
        Path(weights, "head.safetensors").write_bytes(head)  # save_file would let only its owner read it


def encode_mapped(job: Job) -> None:
    from nlilab.training.epoch_scores import task_of

    _encode(job, task_of(job.input.train))


def train_mapped(job: Job) -> None:
    from nlilab.training.epoch_scores import follow, task_of

    settings = job.params.settings
    seed = job.params.seed
    encoder = read_record(job.input.encoder)
    torch.manual_seed(seed)
    task = task_of(job.input.train)
    pretrained = load_encoder(folder_of(encoder))
    model = TaskModel(pretrained, task.head, task.labels)
    about = RunRecord(encoder=encoder, dataset=job.wildcards.name, seed=seed)
    data = _read_sets(job, settings)["train"]
    items = load_pieces(job.input.pieces)["train"]
    with running(job) as (device, resume):
        record, table = follow(model.to(device), pretrained, data, items, Settings(**settings), about, resume)
    write_table(job.output.epochs, table)
    write_record(job.output.record, record, MODEL_PACKAGES)


def encode_classifier(job: Job) -> None:
    from nlilab.tasks.two_way import TASK, relabel

    _encode(job, TASK, partial(relabel, model=job.wildcards.model))


def train_classifier(job: Job) -> None:
    from nlilab.tasks.two_way import TASK, relabel

    seed = job.params.run["seed"]
    name = job.wildcards.model
    encoder = read_record(job.input.encoder)
    torch.manual_seed(seed)
    pretrained = new_classifier(folder_of(encoder), TASK.labels)
    folder = Path(job.output[0])
    about = RunRecord(encoder=encoder, model=name, seed=seed)
    _train(job, StockModel(pretrained), pretrained, TASK, about, folder, partial(relabel, model=name))
    pretrained.tokenizer.model_max_length = job.params.run["settings"]["max_length"]
    save(pretrained, folder)


run(globals())

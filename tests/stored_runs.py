"""Run folders as the data study stores them, with random weights."""

import json

import torch
import transformers as tf
from safetensors.torch import save_file

import architectures
import tiny
from nlilab.models.heads import TaskModel
from nlilab.models.loading import load_encoder, save
from nlilab.models.snapshots import resolve
from nlilab.storage import write_record
from nlilab.tasks.task import load_task

SETTINGS = {"learning_rate": 1e-5, "batch_size": 8, "epochs": 1, "max_length": 96, "length_rule": "total"}


def stored_run(root, architecture="roberta", task="nli", **settings):
    """Its encoder was once a classifier with other labels, as when a training starts from a ready checkpoint."""
    start = root / "start"
    if architecture == "xlnet":
        tiny.save("xlnet", start)
    else:
        architectures.save(architectures.build(architecture, tf.AutoModel), start)
    pretrained = load_encoder(start)
    declared = load_task(task)
    torch.manual_seed(1)
    model = TaskModel(pretrained, declared.head, declared.labels)
    folder = root / "results" / (task if task in ("nli", "hypothesis_only") else "transfer") / "tiny/base/seed1"
    save(pretrained, folder / "encoder")
    weights = {name: 4 * tensor for name, tensor in model.head.state_dict().items()}
    save_file(weights, folder / "encoder/head.safetensors", {"labels": json.dumps(declared.labels)})
    run = {
        "encoder": resolve(str(start)),
        "dataset": "base",
        "task": task,
        "seed": 1,
        "settings": SETTINGS | settings,
        "data": {"train": {"rows": 40, "files": {}, "caveats": [], "split": "base.train"}},
        "training_caveats": ["capped: trained on 40 of 400 BASE examples."],
    }
    write_record(folder / "run.json", run)
    return folder

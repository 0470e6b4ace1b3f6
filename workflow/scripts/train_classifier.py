from functools import partial
from pathlib import Path

import torch

from job import Job, entry_point
from model_job import running
from nlilab.encoders.loading import new_classifier, save
from nlilab.encoders.snapshots import folder_of
from nlilab.storage import read_record
from nlilab.tasks.two_way import TASK, relabel
from nlilab.training.heads import StockModel
from nlilab.training.saved_run import run_and_save
from nlilab.training.settings import Settings


@entry_point
def main(job: Job) -> None:
    seed, settings = job.params.run["seed"], Settings(**job.params.run["settings"])
    torch.manual_seed(seed)
    files = dict(job.input.items())
    encoder = read_record(files.pop("encoder"))
    pretrained = new_classifier(folder_of(encoder, Path(job.config["running"]["cache"])), TASK.labels)

    folder, name = Path(job.output[0]), job.wildcards.model
    folder.mkdir(exist_ok=True)
    about, prepare = {"encoder": encoder, "model": name}, partial(relabel, model=name)
    with running(job) as (device, resume):
        model = StockModel(pretrained).to(device)
        run_and_save(model, pretrained, TASK, files, settings, seed, folder, about, resume, prepare)
    pretrained.tokenizer.model_max_length = settings.max_length
    save(pretrained, folder)

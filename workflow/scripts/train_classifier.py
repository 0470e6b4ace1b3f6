from functools import partial
from pathlib import Path

import torch

from job import Job, entry_point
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
    torch.set_num_threads(job.threads)
    torch.manual_seed(seed)
    files = dict(job.input.items())
    encoder = read_record(files.pop("encoder"))
    pretrained = new_classifier(folder_of(encoder, Path(job.config["cache_dir"])), TASK.labels)

    folder, name = Path(job.output[0]), job.wildcards.model
    folder.mkdir(exist_ok=True)
    about, prepare = {"encoder": encoder, "model": name}, partial(relabel, model=name)
    run_and_save(StockModel(pretrained), pretrained, TASK, files, settings, seed, folder, about, prepare)
    pretrained.tokenizer.model_max_length = settings.max_length
    save(pretrained, folder)

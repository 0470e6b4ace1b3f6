import logging
import time
from functools import partial
from itertools import groupby
from pathlib import Path

from job import STARTED, Job, entry_point
from model_job import running
from nlilab.encoders.loading import load_encoder, new_classifier
from nlilab.encoders.snapshots import folder_of
from nlilab.errors import InputError
from nlilab.estimating.costs import sweep_costs, training_cost
from nlilab.estimating.stopwatch import Stopwatch
from nlilab.estimating.summary import summarise
from nlilab.storage import read_record
from nlilab.tasks import two_way
from nlilab.tasks.task import load_task
from nlilab.training.devices import describe
from nlilab.training.heads import StockModel, TaskModel


@entry_point
def main(job: Job) -> None:
    if not job.params.trainings:
        raise InputError("this config trains no model, so there is nothing to estimate")
    imports, loads, costs = time.monotonic() - STARTED, [], []
    with running(job) as (device, _):
        for record, kinds in groupby(job.params.trainings, lambda runs: runs.encoder):
            folder, stopwatch = folder_of(read_record(record), Path(job.config["running"]["cache"])), Stopwatch()
            for runs in kinds:
                task, start = load_task(runs.task), time.monotonic()
                pretrained = new_classifier(folder, task.labels) if runs.neuron_model else load_encoder(folder)
                model = StockModel(pretrained) if runs.neuron_model else TaskModel(pretrained, task.head, task.labels)
                model.to(device)
                loads.append(time.monotonic() - start)
                prepare = partial(two_way.relabel, model=runs.neuron_model) if runs.neuron_model else list
                costs.append(training_cost(runs, model, pretrained, task, stopwatch, prepare))
                pretrained.tokenizer.model_max_length = runs.settings.max_length
                for pairs in job.params.pairs if runs.neuron_model else ():
                    costs += sweep_costs(Path(pairs), pretrained, job.params.layers)
        data = sum(Path(file).stat().st_size for file in job.input)
        # The first load also imports the model's code, as every job's does.
        text = summarise(costs, imports + loads[0], data, job.params.side_by_side, describe(device))
    logging.getLogger("nlilab").info(text)

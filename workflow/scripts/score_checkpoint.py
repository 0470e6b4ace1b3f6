"""Score one of the data study's ready checkpoints, and save its logits and its record."""

from job import Job, run
from model_job import running
from nlilab.data.caps import read_numbered, take
from nlilab.explanation import checkpoints
from nlilab.models.loading import load_checkpoint
from nlilab.models.snapshots import folder_of
from nlilab.records import RunRecord
from nlilab.storage import MODEL_PACKAGES, read_record, write_record, write_table


def score_checkpoint(job: Job) -> None:
    files = {name: path for name, path in job.input.items() if name != "encoder"}
    cap = job.params.max_validation_rows
    sets = {name: take(read_numbered(path), path, cap, "scored") for name, path in files.items()}

    encoder = read_record(job.input.encoder)
    pretrained = load_checkpoint(encoder["name"], folder_of(encoder), job.params.labels)
    about = RunRecord(encoder=encoder, dataset=job.wildcards.dataset, seed=None)
    with running(job) as (device, resume):
        pretrained.model.to(device)
        record, logits = checkpoints.score_checkpoint(pretrained, sets, about, resume)
    write_table(job.output.logits, logits)
    write_record(job.output.record, record, MODEL_PACKAGES)


run(globals())

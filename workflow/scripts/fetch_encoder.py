from pathlib import Path

from job import Job, entry_point
from nlilab.encoders.snapshots import resolve
from nlilab.storage import write_record


@entry_point
def main(job: Job) -> None:
    encoder, cache = job.params.encoder, Path(job.config["cache_dir"])
    patched = job.wildcards.study == "neuron_study"
    write_record(job.output[0], resolve(encoder["name"], encoder["revision"], cache, patched=patched))

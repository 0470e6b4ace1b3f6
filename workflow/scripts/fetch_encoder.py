from pathlib import Path

from job import Job, entry_point
from nlilab.encoders.snapshots import resolve
from nlilab.storage import write_record


@entry_point
def main(job: Job) -> None:
    cache = Path(job.config["running"]["cache"])
    patched = job.wildcards.study == "neuron_study"
    write_record(job.output[0], resolve(job.params.name, job.params.revision, cache, patched=patched))

from pathlib import Path

from job import Job, entry_point
from nlilab.corpora.download import obtain
from nlilab.storage import write_record


@entry_point
def main(job: Job) -> None:
    cache, mirror = Path(job.config["running"]["cache"]), job.config["running"]["mirror"]
    write_record(job.output.origin, obtain(job.params.release, Path(job.output.file), cache, mirror))

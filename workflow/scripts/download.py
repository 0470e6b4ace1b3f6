from pathlib import Path

from job import Job, entry_point
from nlilab.corpora.download import obtain
from nlilab.corpora.sources import RELEASES
from nlilab.storage import write_record


@entry_point
def main(job: Job) -> None:
    release, cache = RELEASES[job.wildcards.release], Path(job.config["cache_dir"])
    write_record(job.output.origin, obtain(release, Path(job.output.file), cache, job.config["mirror"]))

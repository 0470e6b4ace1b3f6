from pathlib import Path

from job import Job, entry_point
from nlilab.corpora.demo.corpus import generate


@entry_point
def main(job: Job) -> None:
    generate(Path(job.output[-1]).parent)

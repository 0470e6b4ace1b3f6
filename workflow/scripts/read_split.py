from pathlib import Path

from job import Job, entry_point
from nlilab.corpora import readers
from nlilab.corpora.catalogue import SPLITS
from nlilab.corpora.intake import read_split
from nlilab.storage import write_record


@entry_point
def main(job: Job) -> None:
    split = SPLITS[job.wildcards.split]
    by_file = {name: getattr(readers, reader) for name, reader in split.files.items()}
    record = read_split(split, by_file, Path(job.params.source["root"]), Path(job.output.examples))
    write_record(job.output.record, record)

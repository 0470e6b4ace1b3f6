from job import Job, entry_point
from nlilab.artifacts.text import survey
from nlilab.storage import read_examples, record_beside, write_record, write_table


@entry_point
def main(job: Job) -> None:
    statistics, words = survey(read_examples(job.input[0]))
    write_table(job.output.statistics, statistics)
    write_table(job.output.words, words)
    record = {"dataset": job.wildcards.dataset, "data": record_beside(job.input[0])}
    write_record(job.output.record, record, ["nltk"])

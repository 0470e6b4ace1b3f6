"""Save a model's probabilities for the rows of an audited set."""

from functools import partial

from job import Job, run
from model_job import running
from nlilab.auditing.label_scores import label_scores
from nlilab.data.tables.audited_set import plain_rows
from nlilab.models.backend_choice import backend_named
from nlilab.storage import read_examples, read_record, write_record, write_table


def score_audited(job: Job) -> None:
    encoder = read_record(job.input.model[0])
    model = backend_named("checkpoint")(encoder["name"], encoder["name"], job.params.entry)
    model.fetched = encoder
    rows = plain_rows({split: read_examples(job.input[split]) for split in ("train", "validation")})
    record, table = label_scores(model, read_record(job.input.records[0]), rows, partial(running, job))
    write_table(job.output.scores, table)
    write_record(job.output.record, record)


run(globals())

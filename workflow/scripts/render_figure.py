from importlib import import_module

from job import Job, entry_point
from nlilab.reporting.figure import finish
from nlilab.reporting.style import Style
from nlilab.storage import read_record, read_table


@entry_point
def main(job: Job) -> None:
    tables, style = list(map(read_table, job.input.tables)), Style(**job.params.style)
    with style.applied():
        figure = import_module(f"nlilab.reporting.{job.params.drawing}").draw(*tables, style)
        finish(figure, tables[0], read_record(job.input.record)["plan"]["not_available"], list(job.output))

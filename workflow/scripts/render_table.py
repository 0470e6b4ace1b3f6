from pathlib import Path

from job import Job, entry_point
from nlilab.reporting import artifact_tables, latex, markdown, model_tables, not_neuron_table
from nlilab.reporting.table import annotate
from nlilab.storage import read_record, read_table

LAYOUTS = {**artifact_tables.LAYOUTS, **model_tables.LAYOUTS, "not_neurons": not_neuron_table.layout}


@entry_point
def main(job: Job) -> None:
    name, plan = job.wildcards.name, read_record(job.input.record)["plan"]
    table = annotate(LAYOUTS[name](read_table(job.input.table), plan), plan["not_available"])
    Path(job.output.markdown).write_text(markdown.render(table), encoding="utf-8")
    Path(job.output.latex).write_text(latex.render(table, name), encoding="utf-8")

from job import Job, entry_point
from nlilab.reporting import activation_figure, effect_figure
from nlilab.reporting.figure import finish, paper_style
from nlilab.storage import read_table


@entry_point
def main(job: Job) -> None:
    table = read_table(job.input.table)
    with paper_style():
        if job.wildcards.name == "neuron_effects":
            figure = effect_figure.draw(table)
        else:
            figure = activation_figure.draw(table, read_table(job.input.histograms))
        finish(figure, table, job.params.plan["not_available"], list(job.output))

"""From tidy tables alone to tables and figures for a reader, and to the report."""

from pathlib import Path

from job import Job, log, run
from nlilab import analyses
from nlilab.reporting.answer import Answer


def render_table(job: Job) -> None:
    from nlilab.reporting.table_files import save_table

    save_table(Answer.read(job.wildcards.name, analyses.load(job.params.module), job.results), job.results)


def render_figure(job: Job) -> None:
    from nlilab.reporting.figure import Style, draw, encoded

    style = Style(**job.params.style)
    figure = draw(Answer.read(job.wildcards.name, analyses.load(job.params.module), job.results), style)
    for path in map(Path, job.output):
        path.write_bytes(encoded(figure, style, path.suffix[1:]))


def write_card(job: Job) -> None:
    from nlilab.collection.review import save_review
    from nlilab.reporting import card
    from nlilab.storage import write_table

    answers = {name: Answer.read(name, analyses.load(name), job.results) for name in job.params.results}
    Path(job.output.card).write_text(card.render(list(answers.values())), encoding="utf-8")
    write_table(job.output.checks, card.checks_table(list(answers.values())))
    for name, suspects in answers["suspect_labels"].tidy.groupby("dataset"):
        if name in job.params.reviewed and not save_review(
            folder := job.results / "review" / name, suspects, job.params.review
        ):
            log.warning("Note: %s has been written in, and was left as it is.", folder / "review.xlsx")


def write_report(job: Job) -> None:
    from nlilab.reporting.page import About, render
    from nlilab.verdicts.summary import papers_part

    answers = [Answer.read(name, analyses.load(module), job.results) for name, module in job.params.modules.items()]
    verdicts = {answer.name: answer for answer in answers if answer.analysis.group == "verdicts"}
    answers = [answer for answer in answers if answer.name not in verdicts]
    images = {path.stem: path.read_bytes() for path in map(Path, job.input.figures)}
    papers = papers_part(answers, verdicts, Path(job.input.deviations).read_text(encoding="utf-8"))
    Path(job.output[0]).write_text(render(answers, images, About(**job.params.about), papers), encoding="utf-8")


run(globals())

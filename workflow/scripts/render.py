"""From tidy tables alone to tables and figures for a reader, and to the report."""

from pathlib import Path

from job import Job, run
from nlilab import analyses
from nlilab.reporting.answer import Answer
from nlilab.reruns.summaries import remade_by_upgrades


def _answer(job: Job, name: str, declared_name: str) -> Answer:
    return Answer.read(name, analyses.load(declared_name), job.results)


@remade_by_upgrades
def render_table(job: Job) -> None:
    from nlilab.reporting.table_files import save_table

    answer = _answer(job, job.wildcards.name, job.params.declared_name)
    with job.watching(answer.analysis.is_users):
        save_table(answer, job.results)


@remade_by_upgrades
def render_figure(job: Job) -> None:
    from nlilab.reporting.figure import Style, draw, encoded

    style = Style(**job.params.style)
    answer = _answer(job, job.wildcards.name, job.params.declared_name)
    with job.watching(answer.analysis.is_users):
        figure = draw(answer, style)
    for path in map(Path, job.output):
        path.write_bytes(encoded(figure, style, path.suffix[1:]))


@remade_by_upgrades
def write_card(job: Job) -> None:
    from nlilab.auditing import card
    from nlilab.auditing.review import write_review
    from nlilab.output_folder import OutputFolder
    from nlilab.storage import write_table

    answers = {name: Answer.read(name, analyses.load(name), job.results) for name in job.params.results}
    Path(job.output.card).write_text(card.render(list(answers.values())), encoding="utf-8")
    write_table(job.output.checks, card.checks_table(list(answers.values())))
    for name, suspects in answers["suspect_labels"].tidy.groupby("dataset"):
        if name in job.params.reviewed:
            with OutputFolder(job.results / "review" / name).writing() as folder:
                write_review(folder, suspects, job.params.review)


@remade_by_upgrades
def write_report(job: Job) -> None:
    from nlilab.failures import failures_in
    from nlilab.papers.verdicts.summary import papers_part
    from nlilab.reporting import rows_page
    from nlilab.reporting.page import About, render

    answers = [_answer(job, name, declared_name) for name, declared_name in job.params.declared_names.items()]
    verdicts = {answer.name: answer for answer in answers if answer.analysis.group == "verdicts"}
    answers = [answer for answer in answers if answer.name not in verdicts]
    images = {path.stem: path.read_bytes() for path in map(Path, job.input.figures)}
    deviations = Path(job.input.deviations).read_text(encoding="utf-8")
    failed = failures_in(source for answer in answers for source in answer.record["made_from"])
    about = About(**job.params.about, failed=failed)
    with job.watching(any(answer.analysis.is_users for answer in answers)):
        page = render(answers, images, about, papers_part(answers, verdicts, deviations))
    Path(job.output.page).write_text(page, encoding="utf-8")
    Path(job.output.rows).write_text(rows_page.render(answers, about.heading), encoding="utf-8")


run(globals())

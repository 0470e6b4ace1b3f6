"""From tidy tables alone to tables and figures for a reader, and to the report."""

from pathlib import Path

from job import Job, run
from nlilab import analyses
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reruns.summaries import remade_by_upgrades


def _read_result(job: Job, name: str, declared_name: str) -> ComputedResult:
    return ComputedResult.read(name, analyses.load(declared_name), job.results)


@remade_by_upgrades
def render_table(job: Job) -> None:
    from nlilab.reporting.table_files import save_table

    computed = _read_result(job, job.wildcards.name, job.params.declared_name)
    with job.watching(computed.analysis.is_users):
        save_table(computed, job.results)


@remade_by_upgrades
def render_figure(job: Job) -> None:
    from nlilab.reporting.figure import Style, draw, encoded

    style = Style(**job.params.style)
    computed = _read_result(job, job.wildcards.name, job.params.declared_name)
    with job.watching(computed.analysis.is_users):
        figure = draw(computed, style)
    for path in map(Path, job.output):
        path.write_bytes(encoded(figure, style, path.suffix[1:]))


@remade_by_upgrades
def write_card(job: Job) -> None:
    from nlilab.auditing import card
    from nlilab.auditing.review import write_review
    from nlilab.output_folder import OutputFolder
    from nlilab.storage import write_table

    computed_results = {name: _read_result(job, name, name) for name in job.params.results}
    checks = card.checks_table(card.findings_of(computed_results.values()))
    Path(job.output.card).write_text(card.render(list(computed_results.values()), checks), encoding="utf-8")
    write_table(job.output.checks, checks)
    for name, suspects in computed_results["suspect_labels"].tidy.groupby("dataset"):
        if name in job.params.reviewed:
            with OutputFolder(job.results / "review" / name).writing() as folder:
                write_review(folder, suspects, job.params.review)


@remade_by_upgrades
def write_report(job: Job) -> None:
    from nlilab.failures import failures_in
    from nlilab.papers.verdicts.summary import papers_part
    from nlilab.reporting import rows_page
    from nlilab.reporting.page import About, render

    computed_results = [
        _read_result(job, name, declared_name) for name, declared_name in job.params.declared_names.items()
    ]
    verdicts = {computed.name: computed for computed in computed_results if computed.analysis.group == "verdicts"}
    computed_results = [computed for computed in computed_results if computed.name not in verdicts]
    images = {path.stem: path.read_bytes() for path in map(Path, job.input.figures)}
    deviations = Path(job.input.deviations).read_text(encoding="utf-8")
    failed = failures_in(source for computed in computed_results for source in computed.record["made_from"])
    about = About(**job.params.about, failed=failed)
    with job.watching(any(computed.analysis.is_users for computed in computed_results)):
        page = render(computed_results, images, about, papers_part(computed_results, verdicts, deviations))
    Path(job.output.page).write_text(page, encoding="utf-8")
    Path(job.output.rows).write_text(rows_page.render(computed_results, about.heading), encoding="utf-8")


run(globals())

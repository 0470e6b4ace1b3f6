"""Lay a result out as a table, and save it in each format."""

from pathlib import Path

from nlilab.reporting import latex, markdown
from nlilab.reporting.answer import Answer
from nlilab.reporting.spreadsheet import write_workbook
from nlilab.reporting.table import Table, annotate


def lay_out(answer: Answer) -> Table:
    assert answer.analysis.layout
    plan = answer.record["plan"]
    return annotate(answer.analysis.layout(answer.tidy, plan), plan["not_available"])


def save_table(answer: Answer, results: Path) -> None:
    table, stem = lay_out(answer), results / "tables" / answer.name
    write_workbook(f"{stem}.xlsx", {answer.name[:31]: answer.tidy})  # the longest name that a sheet can have
    Path(f"{stem}.md").write_text(markdown.render(table), encoding="utf-8")
    Path(f"{stem}.tex").write_text(latex.render(table, answer.name), encoding="utf-8")

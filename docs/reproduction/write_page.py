"""Write docs/reproduction.md from page.md.j2 and the runs that are recorded beside it."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.papers.verdicts import display
from nlilab.papers.verdicts.conclusions import INCONCLUSIVE, NOT_RUN, SETTING
from nlilab.papers.verdicts.measured import Key
from nlilab.papers.verdicts.printed_numbers import DIFFERS, MATCHES, NOT_COMPARABLE, VERDICTS
from nlilab.records import TidyRow
from nlilab.reporting.names import model_title
from nlilab.reporting.table import number
from nlilab.storage import read_record, read_table

FOLDER = Path(__file__).parent
PAGE = FOLDER.with_suffix(".md")


@dataclass(frozen=True)
class Run:
    folder: Path
    about: TidyRow
    comparison: pd.DataFrame
    claims: pd.DataFrame

    def table(self, name: str) -> pd.DataFrame:
        """One that was recorded with `--table`."""
        return read_table(self.folder / f"{name}.tsv")

    def _compared(self, name: str, dataset: str, item: str, metric: str, model: str = "") -> TidyRow:
        rows = self.comparison
        rows = rows[(rows[["name", "dataset", "item", "metric"]] == [name, dataset, item, metric]).all(axis=1)]
        if model:
            rows = rows[rows["model"] == model]
        return rows.to_dict("records")[0]

    def cell(self, name: str, dataset: str, item: str, metric: str, model: str = "") -> TidyRow:
        """A row of `comparison` that was run. Without a `model`, that of the printed table's first."""
        matching = self._compared(name, dataset, item, metric, model)
        if matching["verdict"] == NOT_RUN:
            raise LookupError(f"{name}, {dataset}, {item}, {metric} was not run: {matching['reason']}")
        return matching

    def ready_cell(self, item: str, metric: str) -> TidyRow:
        """A ready checkpoint's score, which `comparison` leaves out, beside that of the paper's own MNLI model."""
        scores = self.table("nli_accuracy")
        (score,) = scores[(scores["evaluation"] == item) & (scores["metric"] == metric)].to_dict("records")
        ours = {"ours": score["value"], "low": score["low"], "high": score["high"]}
        return self._compared("nli_accuracy", "mnli", item, metric) | ours

    def verdicts(self, claims: range) -> list[TidyRow]:
        """Each claim, once for each model and pair set, with the `tests` that were run and the number `not_run`."""
        lines = []
        wanted = self.claims[self.claims["claim"].isin(claims)]
        for (_, _, model, pairs), tests in wanted.groupby(SETTING, sort=False):
            ran = tests[tests["reason"] != NOT_RUN].to_dict("records")
            subject = display.subject(model, pairs)
            lines.append({**tests.iloc[0], "subject": subject, "tests": ran, "not_run": len(tests) - len(ran)})
        return lines


def read_run(folder: Path) -> Run:
    comparison = read_table(folder / "comparison.tsv").fillna({"item": ""})
    claims = read_table(folder / "claims.tsv")
    return Run(folder, read_record(folder / "run.json"), comparison, claims)


def verdict_counts(comparisons: list[pd.DataFrame]) -> pd.DataFrame:
    """By printed table, and in all. A number counts once, by the run that came nearest to the paper's setting."""
    cells = pd.concat(comparisons, ignore_index=True)
    # Between runs in the paper's setting that disagree, a match must not hide the other verdict.
    order = [DIFFERS, INCONCLUSIVE, MATCHES, NOT_COMPARABLE, NOT_RUN]
    best = cells.sort_values("verdict", key=lambda verdicts: verdicts.map(order.index)).drop_duplicates([*Key._fields])
    counts = pd.crosstab(best["table"], best["verdict"]).reindex(columns=VERDICTS, fill_value=0)
    return pd.concat([counts, counts.sum().to_frame("All").T])


def beside(cell: TidyRow) -> str:
    """Ours, its interval and the paper's value."""
    interval = display.interval(cell, cell["digits"])
    expected = number(cell["expected"], cell["digits"])
    return f"{display.ours(cell)} {interval} / {expected}"


def page() -> str:
    runs = {path.parent.name: read_run(path.parent) for path in sorted(FOLDER.glob("*/run.json"))}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"ours": display.ours, "effect": display.effect, "beside": beside}
    environment.filters |= {"title_of": title, "model_title": model_title}
    counts = verdict_counts([run.comparison for run in runs.values()])
    return environment.get_template("page.md.j2").render(runs=runs, counts=counts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

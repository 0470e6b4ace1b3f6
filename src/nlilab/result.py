"""What `audit`, `evaluate` and `explain` return, and how they run the analyses."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from nlilab import analyses
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.worker_ids import pseudonym_key
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.findings import Finding
from nlilab.output_folder import REPORT, Contents, OutputFolder
from nlilab.privacy import PRIVATE
from nlilab.progress import progress
from nlilab.records import Plan
from nlilab.reporting import figure, page, rows_page
from nlilab.reporting.computed_result import ComputedResult, Recorded, limits_of
from nlilab.reporting.figure import Style
from nlilab.reporting.table_files import save_table
from nlilab.storage import write_table
from nlilab.wording import suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REMARKS = "remarks.tsv"
Outputs = Mapping[str, Any] | Callable[[str], Any]
"""By the name of a need, its one item or a list of its items."""


def choose_results(
    supplied: Iterable[str], only: str | Sequence[str] | None = None, default: Sequence[str] = ("all",)
) -> dict[str, Analysis]:
    """By name, the results whose needs are all `supplied`.

    `only` names some of them, or their groups. Without it they are the `default` ones, and all that users have added.
    """
    supplied = set(supplied)
    selectors = {
        name: [name, "all", analysis.group, *GROUPS[analysis.group].within]
        for name, analysis in analyses.declared().items()
        if analysis.needs and supplied.issuperset(analysis.needs)
    }
    asked = [only] if isinstance(only, str) else list(only or ())
    known = list(chain.from_iterable(selectors.values()))
    unknown = [name for name in asked if name not in known]
    if unknown:
        raise InputError(f"only: unknown result {unknown[0]!r}; {suggest(unknown[0], known)}")
    wanted = set(asked or [*default, *analyses.registered()])
    return {name: analyses.load(name) for name in selectors if wanted.intersection(selectors[name])}


def needs_of(chosen: Mapping[str, Analysis]) -> set[str]:
    return {need for analysis in chosen.values() for need in analysis.needs}


def _items(outputs: Outputs, need: str) -> list[Recorded]:
    items = outputs[need] if isinstance(outputs, Mapping) else outputs(need)
    return items if isinstance(items, list) else [items]


def compute_results(
    chosen: Mapping[str, Analysis], outputs: Outputs, options: object, plan: Plan
) -> list[ComputedResult]:
    """Each result's `settings` are attributes of `options`, which are the verb's."""
    computed_results = []
    for name, analysis in chosen.items():
        full_name = f"{name}_{slug(plan['models'][0])}" if analysis.for_each_model else name
        needs = [_items(outputs, need) for need in analysis.needs]
        settings = analysis.settings_in(options)
        computed_results.append(
            ComputedResult.compute(full_name, analysis, needs, settings, {"not_available": []} | plan)
        )
    return computed_results


def check_folder(out: str | os.PathLike[str] | None, contents: Contents, inputs: Iterable[Path]) -> None:
    """Before minutes of work, refuse a folder that its result could not be saved to."""
    if out is None:
        return
    folder = OutputFolder(out, contents, inputs)
    results = analyses.declared()
    taken = [
        f"{part}/{file.name}"
        for part in ("tables", "figures")
        for file in folder.path.glob(f"{part}/*")
        if file.name.partition(".")[0] in results
    ]
    folder.check([REPORT, REMARKS, *taken])


def _pseudonyms_of_test_sets(opened: Iterable[Opened]) -> pd.DataFrame:
    keys = [
        pseudonym_key(table.contents.examples).assign(file=table.contents.file)
        for table in opened
        if "predicted" not in table.contents.taken["columns"]
    ]
    return pd.concat(keys or [pseudonym_key([])], ignore_index=True)


class Result:
    """The outcome of `audit`, `evaluate` or `explain`. In a notebook it shows its findings and figures."""

    _contents: Contents = "a report"

    def __init__(self, about: page.About, computed_results: Sequence[ComputedResult], *opened: Opened) -> None:
        self._about = about
        self._computed_results = computed_results
        self._style = Style()
        self._inputs = [table.path for table in opened if table.path]
        self.findings: list[str] = page.opening(computed_results, about)
        """A few plain sentences, each with its number."""
        self.all_findings: list[Finding] = [finding for computed in computed_results for finding in computed.findings]
        """Every finding as data, with its number, its severity and its evidence, in the order of the report."""
        self.failed: dict[str, str] = {model: failure.reason for model, failure in about.failed.items()}
        """The models that failed while others ran, each with the reason."""
        not_made = [f"Not made: {name}, since {why}." for name, why in about.not_made.items()]
        self.caveats: list[str] = [*limits_of(computed_results), *not_made]
        """All that limits what the numbers mean."""
        self.tables: dict[str, pd.DataFrame] = {
            name: table.copy()
            for computed in computed_results
            for name, table in zip(computed.analysis.table_names(computed.name), computed.tables, strict=True)
        }
        """The tidy numbers of every table and figure, with the names and columns that the workflow gives them."""
        remarks = [asdict(remark) for table in opened for remark in table.remarks]
        self.remarks = pd.DataFrame(remarks, columns=["file", "place", "finding"])
        """Where each dropped, repeated or unedited row of the input is."""
        self.how_read = "\n".join(table.how_read for table in opened)
        """Which columns and labels were taken from the input."""
        self.annotators = _pseudonyms_of_test_sets(opened)
        """Who is behind each pseudonym."""
        self.report: Path | None = None
        """The report's file, once the result has been saved."""

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """Matplotlib figures, which are drawn when they are first asked for."""
        drawn = [computed for computed in self._computed_results if computed.analysis.draw]
        return {
            computed.name: figure.draw(computed, self._style) for computed in progress(drawn, len(drawn), "drawing")
        }

    def _images(self, ending: str) -> dict[str, bytes]:
        return {name: figure.encoded(drawn, self._style, ending) for name, drawn in self.figures.items()}

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the report, its tables and its figures into a folder, in place of any earlier result there.

        Returns the report. An input, an edited file or one that nlilab didn't write is never replaced.
        """
        folder = OutputFolder(out, self._contents, self._inputs)
        with folder.writing() as empty_folder:
            self._write(empty_folder)
        self.report = folder.path / REPORT
        return self.report

    def saved_to(self, out: str | os.PathLike[str] | None) -> Self:
        """This result, which is first saved if there is a folder. It is how a verb ends."""
        if out is not None:
            self.save(out)
        return self

    def _write(self, folder: Path) -> None:
        for part in ("tables", "figures"):
            (folder / part).mkdir(parents=True)
        for computed in self._computed_results:
            computed.save(folder)
            if computed.analysis.layout:
                save_table(computed, folder)
        write_table(folder / REMARKS, self.remarks)
        images = {ending: self._images(ending) for ending in ("png", "pdf")}
        for ending, by_name in images.items():
            for name, image in by_name.items():
                (folder / f"figures/{name}.{ending}").write_bytes(image)
        (folder / REPORT).write_text(page.render(self._computed_results, images["png"], self._about), "utf-8")

        (folder / PRIVATE).mkdir()
        if any(computed.analysis.searched for computed in self._computed_results):
            (folder / rows_page.PATH).write_text(rows_page.render(self._computed_results, self._about.heading), "utf-8")
        if self.annotators["annotator"].ne(self.annotators["name"]).any():
            write_table(folder / PRIVATE / "annotators.tsv", self.annotators)

    def __repr__(self) -> str:
        lines = [self._about.heading, *self.how_read.splitlines(), ""]
        lines += [f"- {finding}" for finding in self.findings]
        if self.caveats:
            lines += ["", *self.caveats]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return page.render(self._computed_results, self._images("png"), self._about, page="notebook")

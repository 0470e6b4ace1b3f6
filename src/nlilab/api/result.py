"""What `audit`, `evaluate` and `explain` return, and how they run the analyses."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from nlilab import analyses, caveats
from nlilab.corpora.own.splits import Opened
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError
from nlilab.progress import progress
from nlilab.records import Plan
from nlilab.reporting import figure, page
from nlilab.reporting.answer import Answer
from nlilab.reporting.figure import Style
from nlilab.reporting.table_files import save_table
from nlilab.storage import write_table
from nlilab.wiring.fields import suggest
from nlilab.wiring.grid import slug
from nlilab.wiring.schema import Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def possible(supplied: Iterable[str], only: str | Sequence[str] | None = None) -> dict[str, Analysis]:
    """The analyses whose needs are all `supplied`. `only` names some of them, or their groups."""
    supplied = set(supplied)
    names = {
        module: [module, "all", one.group, *GROUPS[one.group].within]
        for module, one in analyses.declared().items()
        if one.needs and supplied.issuperset(one.needs)
    }
    known = [name for some in names.values() for name in some]
    wanted = [only] if isinstance(only, str) else only or known
    for name in (name for name in wanted if name not in known):
        raise InputError(f"only: unknown result {name!r}; {suggest(name, known)}")
    return {module: analyses.load(module) for module, some in names.items() if set(some) & set(wanted)}


def answered(chosen: Mapping[str, Analysis], output: Callable[[str], Any], config: Config, plan: Plan) -> list[Answer]:
    """`output` gives the one item of a need, or a list of its items."""
    answers = []
    for module, analysis in chosen.items():
        name = f"{module}_{slug(plan['models'][0])}" if analysis.for_each_model else module
        needs = [items if isinstance(items := output(need), list) else [items] for need in analysis.needs]
        answers.append(
            Answer.computed(name, analysis, needs, analysis.settings_in(config), {"not_available": []} | plan)
        )
    return answers


def writable_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    if (folder / "receipts").is_dir():
        raise InputError(f"{folder} holds a workflow's results, whose tables this would replace. Choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder} can't be made: {error.strerror}") from error
    return folder


class Result:
    """The outcome of `audit`, `evaluate` or `explain`. In a notebook it shows its findings and figures."""

    def __init__(self, about: page.About, answers: Sequence[Answer], *opened: Opened) -> None:
        self._about, self._answers, self._style = about, answers, Style()
        self.findings: list[str] = page.opening(answers, about)
        """A few plain sentences, each with its number."""
        self.failed: dict[str, str] = dict(about.failed)
        """The models that failed while others ran, each with the reason."""
        limits = dict.fromkeys(caveats.sentence(limit) for answer in answers for limit in answer.limits())
        self.caveats: list[str] = [
            *limits,
            *(f"Not made: {name}, since {why}." for name, why in about.not_made.items()),
        ]
        """All that limits what the numbers mean."""
        self.tables: dict[str, pd.DataFrame] = {
            name: table.copy()
            for answer in answers
            for name, table in zip(answer.analysis.table_names(answer.name), answer.tables, strict=True)
        }
        """The tidy numbers of every table and figure, with the names and columns that the workflow gives them."""
        self.remarks = pd.DataFrame(
            [asdict(remark) for one in opened for remark in one.remarks], columns=["file", "place", "finding"]
        )
        """Where each dropped, repeated or unedited row of the input is."""
        self.how_read = "\n".join(one.how_read for one in opened)
        """Which columns and labels were taken from the input."""

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """Matplotlib figures, which are drawn when they are first asked for."""
        drawn = [answer for answer in self._answers if answer.analysis.draw]
        return {answer.name: figure.draw(answer, self._style) for answer in progress(drawn, len(drawn), "drawing")}

    def _images(self, ending: str) -> dict[str, bytes]:
        return {name: figure.encoded(drawn, self._style, ending) for name, drawn in self.figures.items()}

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write `tables/`, `figures/` and `report.html` into a folder, as in a results folder. Returns the report."""
        folder = writable_folder(out)
        for part in ("tables", "figures"):
            (folder / part).mkdir(exist_ok=True)
        for answer in self._answers:
            answer.save(folder)
            if answer.analysis.layout:
                save_table(answer, folder)
        write_table(folder / "remarks.tsv", self.remarks)
        images = {ending: self._images(ending) for ending in ("png", "pdf")}
        for ending, by_name in images.items():
            for name, image in by_name.items():
                (folder / f"figures/{name}.{ending}").write_bytes(image)
        (report := folder / "report.html").write_text(page.render(self._answers, images["png"], self._about), "utf-8")
        return report

    def __repr__(self) -> str:
        findings = (f"- {finding}" for finding in self.findings)
        return "\n".join(
            [self._about.heading, *self.how_read.splitlines(), "", *findings, *["", *self.caveats] * bool(self.caveats)]
        )

    def _repr_html_(self) -> str:
        return page.render(self._answers, self._images("png"), self._about, page="notebook")

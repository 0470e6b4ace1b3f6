"""What one analysis gave: its tidy tables and their record, and the findings in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import pandas as pd

from nlilab import __version__, caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.errors import InputError, NothingToShow
from nlilab.findings import Finding
from nlilab.privacy import paths_named_in, safe_message, safe_record, shortened
from nlilab.records import Plan, TableRecord
from nlilab.reporting.names import model_title
from nlilab.reporting.subjects import SubjectRows, by_subject, findings_on
from nlilab.reporting.table import Cell, Section, Table, annotate, headings
from nlilab.storage import parse_table, read_record, stamped, table_bytes, write_record

_SENTENCES = ("note", "reason", "setting", "source", "test", "title")
"""The columns of tidy tables that hold nlilab's own words, beside the caveats."""
_PACKAGES = ("pandas", "numpy", "scipy", "scikit-learn")


class Recorded(Protocol):
    """Any of the classes in `outputs`."""

    @property
    def record(self) -> Mapping[str, Any]: ...


R = TypeVar("R", bound=Recorded)


@dataclass
class MadeFrom:
    """The records of all the outputs that have passed through `noting`, each once."""

    records: list[Mapping[str, Any]] = field(default_factory=list)

    def noting(self, outputs: Iterable[R]) -> Iterator[R]:
        for output in outputs:
            if output.record not in self.records:
                self.records.append(output.record)
            yield output


def _without_paths(table: pd.DataFrame, paths: Mapping[str, str]) -> pd.DataFrame:
    """A model's or a file's path is cut short where it is a whole cell, and in nlilab's own sentences."""
    if not paths:
        return table
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        if "caveats" in column or column in _SENTENCES:
            changes = {text: shortened(text, paths) for text in table[column].unique() if isinstance(text, str)}
        else:
            changes = dict(paths)
        table[column] = table[column].replace(changes)
    return table


def _checked_tables(name: str, analysis: Analysis, returned: object) -> list[pd.DataFrame]:
    """`returned` is what the analysis's `compute` returned."""
    tables: list[Any] = list(returned) if isinstance(returned, tuple | list) else [returned]
    if len(tables) != 1 + len(analysis.extra) or not all(isinstance(table, pd.DataFrame) for table in tables):
        raise InputError(f"the compute of {name} must return a DataFrame, and one more for each of its extra tables")
    if "caveats" not in tables[0]:
        advice = "Fill one with caveats.join, from the caveats in the records of its inputs"
        raise InputError(f"the table of {name} has no caveats column. {advice}")
    if analysis.is_users:
        tables[0] = tables[0].assign(caveats=tables[0]["caveats"].fillna("").replace("", caveats.join()))
    return tables


@dataclass(frozen=True)
class ComputedResult:
    name: str
    analysis: Analysis
    stored: list[bytes]
    """The files of the tidy table and then of the `extra` ones. So one made in memory is just like one that is read."""
    record: TableRecord

    @classmethod
    def compute(
        cls,
        name: str,
        analysis: Analysis,
        needs: Sequence[Iterable[Recorded]],
        settings: Mapping[str, object],
        plan: Plan,
    ) -> Self:
        made_from = MadeFrom()
        not_made = None
        try:
            returned = analysis.compute(*map(made_from.noting, needs), **settings)
        except NothingToShow as reason:
            returned = tuple(pd.DataFrame(columns=["caveats"]) for _ in analysis.table_names(name))
            not_made = str(reason)
        # Some inputs can't be seen to be unusable until they are read.
        unusable = [line for record in made_from.records for line in record.get("not_available", ())]
        plan = plan | {"not_available": [*plan["not_available"], *unusable]}
        return cls.of(name, analysis, returned, plan, made_from, not_made)

    @classmethod
    def of(
        cls,
        name: str,
        analysis: Analysis,
        returned: object,
        plan: Plan,
        made_from: MadeFrom,
        not_made: str | None = None,
    ) -> Self:
        """From what the analysis's `compute` returned. It may be sent to others, so it keeps no path."""
        whole_record = {"plan": plan, "made_from": made_from.records}
        paths = paths_named_in(whole_record)
        record = safe_record(whole_record, paths)
        record["plan"]["not_available"] = list(map(safe_message, record["plan"]["not_available"]))
        record = stamped(record, _PACKAGES)
        tables = [_without_paths(table, paths) for table in _checked_tables(name, analysis, returned)]
        if not_made:
            record["not_made"] = not_made
        elif analysis.text_columns:
            record["text_columns"] = list(analysis.text_columns(tables[0]))
        computed = cls(name, analysis, list(map(table_bytes, tables)), record)
        computed.record["findings"] = [finding.to_record() for finding in computed.findings]
        return computed

    @classmethod
    def read(cls, name: str, analysis: Analysis, results: Path) -> Self:
        stored = [(results / f"tables/{table}.tsv").read_bytes() for table in analysis.table_names(name)]
        return cls(name, analysis, stored, read_record(results / f"tables/{name}.json"))

    def save(self, results: Path) -> None:
        for name, table in zip(self.analysis.table_names(self.name), self.stored, strict=True):
            (results / f"tables/{name}.tsv").write_bytes(table)
        write_record(results / f"tables/{self.name}.json", self.record)

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        return [parse_table(table, self.record.get("text_columns", ())) for table in self.stored]

    @property
    def tidy(self) -> pd.DataFrame:
        return self.tables[0]

    @property
    def why_it_is_empty(self) -> str:
        return self.record.get("not_made") or self.analysis.lacks or "its table has no rows"

    @property
    def title(self) -> str:
        if self.analysis.for_each_model and len(self.tidy):
            return f"{self.analysis.title}: {model_title(self.tidy['model'].iloc[0])}"
        return self.analysis.title

    @contextmanager
    def explaining_its_age(self) -> Iterator[None]:
        """Around code that reads its columns. A table that is only redrawn can be from before one was added."""
        try:
            yield
        except KeyError as error:
            if self.record["versions"].get("nlilab") == __version__:
                raise
            raise InputError(
                f"the table {self.name} is from another version of nlilab, and lacks the column {error}. Run the "
                "workflow where it was made, without redraw: that remakes the tables from the stored outputs"
            ) from error

    @cached_property
    def laid_out(self) -> Table:
        """A result that is a table, as a reader sees it, with its caveats in their places."""
        assert self.analysis.layout
        plan = self.record["plan"]
        if "not_made" in self.record:
            message = Section(None, [[Cell(f"Not available: {self.why_it_is_empty}.")]])
            return annotate(Table(f"{self.title}.", headings(""), "l", [message]), plan["not_available"])
        with self.explaining_its_age():
            return annotate(self.analysis.layout(self.tidy, plan), plan["not_available"])

    @cached_property
    def limits(self) -> list[str]:
        """All its caveats, and what it lacks."""
        lacking = [Kind.NOT_AVAILABLE.says(f"{line}.") for line in self.record["plan"]["not_available"]]
        cells = self.tidy.filter(like="caveats").drop_duplicates().to_numpy().ravel()
        return [*lacking, *caveats.split(cells)]

    @cached_property
    def _subjects(self) -> list[SubjectRows]:
        return [] if "not_made" in self.record else list(by_subject(self.analysis, self.tidy))

    def has_own_work(self) -> bool:
        return any(subject.has_own_work for subject in self._subjects)

    def has_papers_work(self) -> bool:
        return any(subject.has_papers_work for subject in self._subjects)

    @cached_property
    def findings(self) -> list[Finding]:
        """They are read from the tidy table and not from the record, so a stored table gets today's wording."""
        findings: list[Finding] = []
        with self.explaining_its_age():
            for subject in self._subjects:
                findings += findings_on(subject, self.analysis, self.name)
        return findings


def limits_of(computed_results: Iterable[ComputedResult]) -> list[str]:
    """Each once, as a sentence."""
    return list(dict.fromkeys(caveats.sentence(limit) for computed in computed_results for limit in computed.limits))

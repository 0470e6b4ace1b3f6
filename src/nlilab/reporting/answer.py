"""What one analysis gave: its tidy tables and their record, and the findings in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.privacy import paths_named_in, safe_message, safe_record, shortened
from nlilab.records import Plan, TableRecord
from nlilab.reporting.names import model_title
from nlilab.reporting.subjects import SubjectRows, by_subject, findings_on
from nlilab.storage import parse_table, read_record, stamped, table_bytes, write_record

_SENTENCES = ("note", "reason", "setting", "source", "test", "title")
"""The columns of tidy tables that hold nlilab's own words, beside the caveats."""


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


class Sources(list[Any]):
    """The records of all the outputs that have passed through `noted`, each once."""

    def noted(self, outputs: Iterable[Any]) -> Iterator[Any]:
        for output in outputs:
            if output.record not in self:
                self.append(output.record)
            yield output


@dataclass(frozen=True)
class Answer:
    name: str
    analysis: Analysis
    stored: list[bytes]
    """The files of the tidy table and then of the `extra` ones. So one made in memory is just like one that is read."""
    record: TableRecord

    @classmethod
    def computed(
        cls, name: str, analysis: Analysis, needs: Sequence[Iterable[Any]], settings: Mapping[str, Any], plan: Plan
    ) -> Self:
        sources = Sources()
        tables = analysis.compute(*map(sources.noted, needs), **settings)
        # Some inputs can't be seen to be unusable until they are read.
        absent = [*plan["not_available"], *(line for source in sources for line in source.get("not_available", ()))]
        return cls.of(name, analysis, tables if analysis.extra else [tables], plan | {"not_available": absent}, sources)

    @classmethod
    def of(cls, name: str, analysis: Analysis, tables: Iterable[pd.DataFrame], plan: Plan, sources: list[Any]) -> Self:
        whole_record = {"plan": plan, "made_from": sources}
        paths = paths_named_in(whole_record)
        record = safe_record(whole_record, paths)
        record["plan"]["not_available"] = list(map(safe_message, record["plan"]["not_available"]))
        record = stamped(record, ["pandas", "numpy", "scipy", "scikit-learn"])
        tables = [_without_paths(table, paths) for table in tables]
        record |= {"text_columns": list(analysis.text_columns(tables[0]))} if analysis.text_columns else {}
        answer = cls(name, analysis, list(map(table_bytes, tables)), record)
        if "caveats" not in answer.tidy:
            raise ValueError(f"the table of {name} has no caveats column")
        answer.record["findings"] = [finding.to_record() for finding in answer.findings]
        return answer

    @classmethod
    def read(cls, name: str, analysis: Analysis, results: Path) -> Self:
        tables = [(results / f"tables/{one}.tsv").read_bytes() for one in analysis.table_names(name)]
        return cls(name, analysis, tables, read_record(results / f"tables/{name}.json"))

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
    def title(self) -> str:
        model = (
            f": {model_title(self.tidy['model'].iloc[0])}" if self.analysis.for_each_model and len(self.tidy) else ""
        )
        return self.analysis.title + model

    @property
    def searchable(self) -> pd.DataFrame:
        """The declared columns, from the last of its tables that has them all. An empty column is left out."""
        columns = list(self.analysis.searched)
        table = next(table for table in reversed(self.tables) if set(columns) <= set(table))
        table = table[["dataset"] * (table["dataset"].nunique() > 1) + columns]
        filled = table.notna() & table.ne("")
        return table.loc[filled[columns].any(axis=1), filled.any()]

    def limits(self) -> list[str]:
        """All its caveats, and what it lacks."""
        lacking = (Kind.NOT_AVAILABLE.says(f"{line}.") for line in self.record["plan"]["not_available"])
        return [*lacking, *caveats.split(self.tidy.filter(like="caveats").drop_duplicates().to_numpy().ravel())]

    @cached_property
    def _subjects(self) -> list[SubjectRows]:
        return list(by_subject(self.analysis, self.tidy))

    def has_own_work(self) -> bool:
        return any(subject.has_own_work for subject in self._subjects)

    def has_papers_work(self) -> bool:
        return any(subject.has_papers_work for subject in self._subjects)

    @cached_property
    def findings(self) -> list[Finding]:
        """They are read from the tidy table and not from the record, so a stored table gets today's wording."""
        return [finding for subject in self._subjects for finding in findings_on(subject, self.analysis, self.name)]

"""A finding is data before it is a sentence: a subject, a number, a severity, the rows behind it, and what to do."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from nlilab import old_records
from nlilab.caveats import sentence
from nlilab.records import EvidenceRecord, FindingRecord, Statistic

if TYPE_CHECKING:  # the workflow reads findings, and is planned without pandas
    import pandas as pd


class Severity(StrEnum):
    """What a finding asks of its reader, the gravest first."""

    FAULT = "fault"
    """Something is shown to be wrong with the data or the model."""
    WARNING = "warning"
    """A question could not be answered, or its answer should not be trusted."""
    NOTE = "note"
    """A measurement, which is neither good nor bad by itself."""
    PASSED = "passed"
    """A fault was looked for, and not found."""

    @property
    def rank(self) -> int:
        """For sorting. The gravest has 0."""
        return list(Severity).index(self)


@dataclass(frozen=True)
class Subject:
    """What a finding is about. Each field is a column of tidy tables, and is None unless all its rows agree there."""

    dataset: str | None = None
    model: str | None = None
    encoder: str | None = None
    pairs: str | None = None

    @classmethod
    def of(cls, rows: "pd.DataFrame") -> Self:
        shared = {}
        for field in fields(cls):
            names = rows[field.name].unique() if field.name in rows else []
            if len(names) == 1 and names[0]:
                shared[field.name] = names[0]
        return cls(**shared)

    def columns(self) -> dict[str, str]:
        return {column: name for column, name in asdict(self).items() if name is not None}


@dataclass(frozen=True)
class Evidence:
    """The rows behind a finding, and where its number is in them."""

    table: str = ""
    """A key of `Result.tables`, and the name of a .tsv in the folder `tables`."""
    rows: tuple[int, ...] = ()
    """Their places in the table, from 0, as `iloc` takes them."""
    column: str | None = None
    statistic: Statistic | None = None
    """None if the finding has no number."""
    interval_columns: tuple[str, str] | None = None

    def __repr__(self) -> str:
        return f"Evidence({len(self.rows):,} of the rows of {self.table})"

    def to_record(self) -> EvidenceRecord:
        return {
            "table": self.table,
            "rows": _as_ranges(self.rows),
            "column": self.column,
            "statistic": self.statistic,
            "interval_columns": list(self.interval_columns or ()),
        }

    @classmethod
    def from_record(cls, record: EvidenceRecord) -> Self:
        ends = record["interval_columns"]
        return cls(
            table=record["table"],
            rows=_from_ranges(record["rows"]),
            column=record["column"],
            statistic=record["statistic"],
            interval_columns=(ends[0], ends[1]) if ends else None,
        )


def _as_ranges(places: Iterable[int]) -> str:
    """As in "0-17 19-19 22-40". A finding can rest on every row of a large data set."""
    ranges: list[list[int]] = []
    for place in places:
        if ranges and ranges[-1][1] == place - 1:
            ranges[-1][1] = place
        else:
            ranges.append([place, place])
    return " ".join(f"{first}-{last}" for first, last in ranges)


def _from_ranges(ranges: str) -> tuple[int, ...]:
    places: list[int] = []
    for span in ranges.split():
        first, last = span.split("-")
        places += range(int(first), int(last) + 1)
    return tuple(places)


@dataclass(frozen=True)
class Check:
    """What an audit looked for in one data set."""

    name: str
    value: float
    """The percentage of the rows in question that it affects. It is 0 if nothing was found beyond chance."""
    dataset: str = ""
    """As the report calls it."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a result shows. A result's `findings` function makes them with `Finding.from_rows`."""

    text: str
    """Its sentence. One on a model and a pair set leaves those to `about`, and starts in lower case."""
    subject: Subject = Subject()
    number: float | None = None
    """The main number of the sentence, unrounded and in its table's units."""
    measure: str = ""
    """What the number measures, with its unit, as in "accuracy (%)"."""
    interval: tuple[float, float] | None = None
    """The number's 95% interval."""
    severity: Severity = Severity.NOTE
    evidence: Evidence = Evidence()
    advice: str = ""
    """What to do about it."""
    check: Check | None = None
    about: str = ""
    """The model and the pair set in words, if the text leaves them unsaid."""
    is_own: bool = True
    """Whether it is about a user's own data or model, and not the papers'."""

    @property
    def sentence(self) -> str:
        """The text, so that it can stand alone."""
        return f"For {self.about}, {self.text}" if self.about else sentence(self.text)

    @classmethod
    def from_rows(
        cls,
        text: str,
        rows: "pd.DataFrame | pd.Series",
        *,
        measure: str = "",
        column: str | None = None,
        statistic: Statistic = "mean",
        number: float | None = None,
        interval: tuple[str, str] | None = None,
        severity: Severity = Severity.NOTE,
        advice: str = "",
    ) -> Self:
        """A finding whose subject, number and interval are read from its evidence, so that they can't differ from it.

        Args:
            text: The sentence, which states the number.
            rows: One row or several of those that the `findings` function was given, with their index as it was.
            measure: What the number measures. Without it the finding has no number.
            column: The one that holds the number.
            statistic: How the number follows from several rows.
            number: In place of a column and a statistic, if none of those gives it.
            interval: The columns of its two ends, such as ("low", "high"). They are read from the first row, and
                the other rows must agree unless the statistic is "first".
            severity: What it asks of the reader.
            advice: What to do about it.
        """
        if rows.ndim == 1:
            rows = rows.to_frame().T
        if len(rows) and rows.index.dtype.kind != "i":
            raise ValueError(f"the rows behind this finding have lost their index: {text}")
        places = tuple(rows.index.tolist())
        finding = cls(
            text=text, subject=Subject.of(rows), severity=severity, evidence=Evidence(rows=places), advice=advice
        )
        if not measure:
            if column or interval or number is not None:
                raise ValueError(f"this finding has a number, so it needs a measure: {text}")
            return finding

        if number is None:
            number = _statistic_of(rows, column, statistic)
        else:
            statistic = "derived"
        if math.isnan(number):
            return finding
        ends = _interval_in(rows, interval, statistic) if interval else None
        evidence = Evidence(
            rows=places, column=column, statistic=statistic, interval_columns=interval if ends else None
        )
        return replace(finding, number=float(number), measure=measure, interval=ends, evidence=evidence)

    def as_check(self, name: str, value: float, advice: str = "") -> Self:
        """As the outcome of one of an audit's checks, which found a fault unless `value` is 0.

        `value` is a percentage of the rows. For a shortcut, it is the lead in accuracy over the commonest label.
        """
        check = Check(name, float(value))
        if value:
            return replace(self, check=check, severity=Severity.FAULT, advice=advice)
        return replace(self, check=check, severity=Severity.PASSED, advice="")

    def to_record(self) -> FindingRecord:
        record: FindingRecord = {
            "text": self.text,
            "about": self.about,
            "own": self.is_own,
            "subject": self.subject.columns(),
            "number": self.number,
            "measure": self.measure,
            "interval": list(self.interval or ()),
            "severity": self.severity.value,
            "evidence": self.evidence.to_record(),
            "advice": self.advice,
        }
        if self.check:
            record |= {"dataset": self.check.dataset, "check": self.check.name, "value": self.check.value}
        return record

    @classmethod
    def from_record(cls, record: FindingRecord) -> Self:
        finding = cls(text=record["text"], about=record["about"], is_own=record["own"], advice=record.get("advice", ""))
        if "check" in record:
            check = Check(record["check"], record["value"], record["dataset"])
            finding = replace(finding.as_check(check.name, check.value, finding.advice), check=check)
        if old_records.lacks_its_evidence(record):
            return finding
        ends = record["interval"]
        return replace(
            finding,
            subject=Subject(**record["subject"]),
            number=record["number"],
            measure=record["measure"],
            interval=(ends[0], ends[1]) if ends else None,
            severity=Severity(record["severity"]),
            evidence=Evidence.from_record(record["evidence"]),
        )


def _statistic_of(rows: "pd.DataFrame", column: str | None, statistic: Statistic) -> float:
    if statistic == "count":
        return len(rows)
    if column is None:
        raise ValueError(f"the {statistic} of which column? Give a column, or a number")
    if statistic == "first":
        return float(rows[column].iloc[0])
    if statistic == "distinct":
        return rows[column].nunique()
    return rows[column].astype(float).agg(statistic)


def _interval_in(rows: "pd.DataFrame", columns: tuple[str, str], statistic: Statistic) -> tuple[float, float] | None:
    if statistic != "first" and len(rows[list(columns)].drop_duplicates()) != 1:
        raise ValueError(f"these {len(rows)} rows don't share one interval")
    low, high = (float(rows[column].iloc[0]) for column in columns)
    return None if math.isnan(low) or math.isnan(high) else (low, high)

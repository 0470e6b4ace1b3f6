"""Hand a result's rows to its `findings` function, a subject at a time, and complete what that returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, title
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError
from nlilab.findings import Finding, Severity, Subject
from nlilab.reporting.names import MODELS, on_pairs

_PAPERS_PAIRS = ("negation", "published")
_GRAVE = (Kind.SYNTHETIC, Kind.COLLAPSED, Kind.LABEL_ORDER, Kind.UNCHECKED, Kind.IDENTICAL, Kind.WEAK)
"""A finding that rests on a number with one of these says so."""
_GRAVE_IN_A_COMPARISON = (
    Kind.SYNTHETIC,
    Kind.LABEL_ORDER,
    Kind.CAPPED,
    Kind.PARTIAL,
    Kind.ALTERED,
    Kind.BY_ORDER,
    Kind.NO_ANSWER,
    Kind.UNLIKELY_ANSWERS,
)
"""There, a model at chance has a finding of its own."""
_GRAVE_IN_A_CHECK = (Kind.SYNTHETIC, Kind.IDENTICAL, Kind.POOLED)
_CAST_DOUBT = {Kind.COLLAPSED, Kind.LABEL_ORDER, Kind.IDENTICAL, Kind.WEAK, Kind.MAY_BE_WRONG}
"""A plain measurement whose sentence mentions one of these becomes a warning."""


@dataclass(frozen=True)
class SubjectRows:
    """The tidy rows of one data set, or of one model on one data set or pair set."""

    rows: pd.DataFrame
    has_own_work: bool
    has_papers_work: bool
    """Both are true of a user's model on the papers' pairs."""


def by_subject(analysis: Analysis, tidy: pd.DataFrame) -> Iterator[SubjectRows]:
    if analysis.is_comparison:
        yield SubjectRows(tidy, has_own_work=True, has_papers_work=False)
        return
    keys = ["encoder", "dataset", "model"] if "dataset" in tidy else ["model", "pairs"]
    keys = [column for column in keys if column in tidy]
    if not keys:
        if len(tidy):
            yield SubjectRows(tidy, has_own_work=analysis.is_users, has_papers_work=False)
        return
    for _, rows in tidy.groupby(keys, sort=False):
        first = rows.iloc[0]
        if "dataset" in first:
            is_from_papers = [first["dataset"].removesuffix("_two_class") in (NO_TRAINING, *DATASETS)]
        else:
            is_from_papers = [first.get("model") in MODELS, first.get("pairs") in _PAPERS_PAIRS]
        yield SubjectRows(rows, has_own_work=not all(is_from_papers), has_papers_work=any(is_from_papers))


def _with_caveats(finding: Finding, kinds: set[Kind | None], grave: Sequence[Kind]) -> Finding:
    """`kinds` are those of the caveats of its subject's rows."""
    text = finding.text
    mentioned = [kind for kind in grave if kind in kinds]
    if mentioned:
        text += f" (Caveat: {', '.join(kind.lower() for kind in mentioned)}.)"
    if Kind.MAY_BE_WRONG in kinds:
        mentioned.append(Kind.MAY_BE_WRONG)
        text += " This may be wrong: it rests on a faulty result of an earlier version of nlilab."
    if finding.severity is Severity.NOTE and _CAST_DOUBT.intersection(mentioned):
        return replace(finding, text=text, severity=Severity.WARNING)
    return replace(finding, text=text)


def _with_shortfall(finding: Finding, rows: pd.DataFrame) -> Finding:
    """Say so if the rows behind a finding rest on data that is not the release. `rows` are all its subject's."""
    behind = rows.loc[list(finding.evidence.rows)] if finding.evidence.rows else rows
    cells = behind["caveats"].replace(caveats.DITTO, rows["caveats"].iloc[0])
    notes = caveats.split(cells.unique())
    faults = caveats.unlike_the_release(notes)
    if not faults:
        return finding
    kinds = " or ".join(kind for kind in caveats.UNLIKE_THE_RELEASE if kind.among(notes))
    instance = faults[0] if len(faults) == 1 else f"for example, {faults[0]}"
    return replace(finding, text=f"{finding.text} This rests on {kinds} data: {instance}")


def _declared(analysis: Analysis, rows: pd.DataFrame, table: str) -> Iterator[Finding]:
    if analysis.finding and (text := analysis.finding(rows)):
        yield Finding.from_rows(text, rows)
    if not analysis.findings:
        return
    for finding in analysis.findings(rows):
        if not isinstance(finding, Finding):
            raise InputError(f"the findings of {table} must yield what Finding.from_rows makes, and not {finding!r}")
        if (rows.index.get_indexer(list(finding.evidence.rows)) < 0).any():
            raise InputError(f"a finding of {table} cites rows that it was not given. Keep their index as it was")
        yield finding


def _kinds_of_caveats(rows: pd.DataFrame) -> set[Kind | None]:
    return {caveats.kind_of(caveat) for caveat in caveats.split(rows["caveats"].unique())}


def findings_on(subject: SubjectRows, analysis: Analysis, table: str) -> Iterator[Finding]:
    """`table` is the name of the tidy table."""
    rows = subject.rows
    kinds = _kinds_of_caveats(rows)
    if Kind.FILTERED in kinds and GROUPS[analysis.group].describes_data and not analysis.is_comparison:
        return  # the comparison with its source speaks for it

    for finding in _declared(analysis, rows, table):
        if finding.check:
            grave: Sequence[Kind] = _GRAVE_IN_A_CHECK
            finding = replace(finding, check=replace(finding.check, dataset=title(rows["dataset"].iloc[0])))
        elif analysis.is_comparison:
            grave = _GRAVE_IN_A_COMPARISON
            if not analysis.ranks_models:
                kinds = _kinds_of_caveats(rows.loc[list(finding.evidence.rows)])
        else:
            grave = _GRAVE
            if "model" in rows and "pairs" in rows:
                finding = replace(finding, about=on_pairs(rows))
        # A comparison has these among its grave kinds.
        if kinds.intersection(caveats.UNLIKE_THE_RELEASE) and not analysis.is_comparison:
            finding = _with_shortfall(finding, rows)
        yield replace(
            _with_caveats(finding, kinds, grave),
            subject=finding.subject if finding.evidence.rows else Subject.of(rows),
            evidence=replace(finding.evidence, table=table),
            is_own=subject.has_own_work,
        )

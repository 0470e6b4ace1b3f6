"""Hand back a better data set: one that is filtered, or one with the corrections of a review."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.auditing import filtering
from nlilab.auditing.audit import AuditResult, studied
from nlilab.auditing.edited import Edited
from nlilab.auditing.given_data import open_data
from nlilab.auditing.review import DROP, KEEP, read_decisions, settled
from nlilab.caveats import Kind, sentence
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.how_read import readings
from nlilab.errors import InputError
from nlilab.options.table_options import checked
from nlilab.output_folder import OutputFolder
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.storage import write_table
from nlilab.wiring.config import load_config
from nlilab.wiring.schema import Auditing, Filtering
from nlilab.wording import counted

_CHANGES = "changes.tsv"
_SHOWN = ["id", "split", "premise", "hypothesis", "label"]


def _numbered(data: Data) -> Data:
    """An index can repeat, so a DataFrame's rows go by their number."""
    if isinstance(data, Mapping):
        return {split: _numbered(some) for split, some in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_numbered, data))
    return data.reset_index(drop=True) if isinstance(data, pd.DataFrame) else data


class Corrected(Edited):
    def __init__(self, given: Data, opened: AuditedSet, decided: pd.DataFrame, review: Path) -> None:
        decision = decided["decision"]
        relabelled = decision[~decision.isin([KEEP, DROP, ""])]
        super().__init__(given, opened, decision.index[decision == DROP], relabelled)
        self._inputs = [review.absolute(), *(table.path for table in opened.opened if table.path)]
        self.changes = decided[[*_SHOWN, "decision"]].replace({"decision": {"": "none, as people disagree"}})
        """Each row that the review decided on, with its label as it was."""
        self._summary = _summary(opened.record["title"], decided)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the corrected files and `changes.tsv` into a folder, in place of any earlier ones, and return it."""
        if _CHANGES in map(str.casefold, self.file_names):
            raise InputError(f"the list of changes would replace the copy of {_CHANGES}. Rename that file")
        folder = OutputFolder(out, "corrected data", self._inputs)
        with folder.writing() as empty_folder:
            self.write(empty_folder)
            write_table(empty_folder / _CHANGES, self.changes)
        return folder.path

    def __repr__(self) -> str:
        return self._summary


def _summary(title: str, decided: pd.DataFrame) -> str:
    decision = decided["decision"]
    changed = decided[~decision.isin([KEEP, ""])]
    dropped = decision.eq(DROP).sum()
    sentences = [
        f"The review of {title} changes {counted(len(changed) - dropped, 'label')}, drops {counted(dropped, 'row')}, "
        f"and confirms {counted(decision.eq(KEEP).sum(), 'label')}."
    ]
    if repeats := changed["key"].duplicated().sum():
        sentences.append(f"Changed or dropped rows that repeat another's text and label: {repeats:,}.")
    if changed["split"].nunique() > 1:
        by_split = changed["split"].value_counts(sort=False)
        sentences.append(f"By split: {', '.join(f'{count:,} in {split}' for split, count in by_split.items())}.")
    if disputed := decision.eq("").sum():
        sentences.append(f"Rows left as they are, since people disagree on them: {disputed:,}.")
    return " ".join(sentences)


def apply_review(review: str | os.PathLike[str], data: Data, *, nli: bool | None = None, **options: Any) -> Corrected:
    """Apply the decisions that people made in an audit's review. Nothing else is changed.

    Args:
        review: The audit's review.xlsx, or Label Studio's JSON export of its tasks.
        data: All that was audited.
        nli, options: How to read it, as for `audit`.
    """
    path = Path(review).expanduser()
    decisions = read_decisions(path)
    opened = open_data(_numbered(data), options.pop("name", None), nli, purpose="apply", **options)
    return Corrected(data, opened, settled(str(review), decisions, opened.rows[opened.rows["label"] != ""]), path)


class Filtered(Result):
    """A `Result` that compares a set before and after filtering, and has the filtered set."""

    _contents = "filtered data"

    def __init__(self, given: Data, opened: AuditedSet, settings: Filtering) -> None:
        name, rows, review = opened.record["title"], opened.rows, Auditing().review
        reasons, chosen = filtering.choose(rows, opened.record["kind"], **settings.model_dump())
        whole, audits = studied(name, opened.record, rows), {}
        for role, kept in chosen.items():
            record = filtering.record_of(
                opened.record, name, role, f"{name} ({role})", int(kept.sum()), settings.model_dump()
            )
            audits[role] = studied(record["title"], record, rows[kept])
        analyses, needs = choose_results(["filter_audits"]), [whole, *audits.values()]
        answers = compute_results(analyses, lambda _: needs, load_config({}), {"datasets": [name]})
        super().__init__(About(f"Filtering of {name}"), answers, *opened.opened)
        self.how_read = "\n".join(readings(opened.record["files"]))
        if unread := sum(len(one.contents.dropped) for one in opened.opened):
            wording = f"the copies still hold the {counted(unread, 'row')} that could not be used, unfiltered."
            self.caveats.append(sentence(Kind.FILTERED.says(wording)))
        self._edited = Edited(given, opened, reasons.index, pd.Series())
        self.removed = rows.loc[reasons.index, _SHOWN].assign(reason=reasons)
        """The removed rows, each with the shortcut that removed it."""
        self.before = AuditResult(opened, whole, [], review)
        record = audits["filtered"].record["data"] | {"caveats": opened.record["caveats"]}
        left = replace(audits["filtered"], record=audits["filtered"].record | {"data": record})
        self.after = AuditResult(replace(opened, record=record, rows=rows[chosen["filtered"]]), left, [], review)

    @property
    def data(self) -> Data:
        """The filtered set, in the shape in which it was given. It must have been DataFrames or Datasets."""
        return self._edited.data

    def _write(self, folder: Path) -> None:
        """The filtered files go to `data/`, and the audits to `before/` and `after/`."""
        self._edited.write(folder / "data")
        write_table(folder / "removed.tsv", self.removed)
        self.before._write(folder / "before")
        self.after._write(folder / "after")
        super()._write(folder)


def z_filter(
    data: Data,
    *,
    top: int = 20,
    seed: int = 1,
    train_split: str | Sequence[str] | None = None,
    name: str | None = None,
    nli: bool | None = None,
    **options: Any,
) -> Filtered:
    """Leave out the training rows that add to a shortcut (Wu et al. 2022). Other splits stay whole.

    Args:
        data: As for `audit`.
        top: How many features of each label to filter on at a time. More keep fewer rows.
        seed: Of the order in which rows are taken.
        train_split, name, nli, options: How to read the data, as for `audit`.
    """
    settings = checked(Filtering, top=top, seed=seed)
    opened = open_data(_numbered(data), name, nli, purpose="filter", train_split=train_split, **options)
    return Filtered(data, opened, settings)

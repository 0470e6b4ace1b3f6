"""Hand back a better data set: one that is filtered, or one with the corrections of a review."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.api.audit import AuditResult, studied
from nlilab.api.result import Result, answered, possible, writable_folder
from nlilab.api.sets import names_of, open_data, parts_of, path_of
from nlilab.api.tables import Data, checked
from nlilab.auditing import filtering
from nlilab.caveats import Kind, sentence
from nlilab.collection.review import DROP, KEEP, read_decisions, settled
from nlilab.corpora.own.audited import AuditedSet
from nlilab.corpora.own.rewriting import Edits, edits_of, number_of, rewrite
from nlilab.errors import InputError
from nlilab.records import readings
from nlilab.reporting.names import counted
from nlilab.reporting.page import About
from nlilab.storage import write_table
from nlilab.wiring.config import load_config
from nlilab.wiring.own_data import slug
from nlilab.wiring.schema import Auditing, Filtering

log = logging.getLogger(__name__)
_SHOWN = ["id", "split", "premise", "hypothesis", "label"]


def _numbered(data: Data) -> Data:
    """An index can repeat, so a DataFrame's rows go by their number."""
    if isinstance(data, Mapping):
        return {split: _numbered(some) for split, some in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_numbered, data))
    return data.reset_index(drop=True) if isinstance(data, pd.DataFrame) else data


def _edited_frame(table: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    table, column = table.copy(), edits.label_column(list(table.columns))
    for place, cell in edits.cells(lambda place: table.iloc[number_of(place), column]).items():
        table.iloc[number_of(place), column] = cell
    return table[[f"row {number}" not in edits.dropped for number in range(len(table))]]


def _write_parquet(table: Data, edits: Edits, origin: dict[str, Any] | None, destination: Path) -> None:
    """Of a Dataset, or of one on the hub."""
    with tempfile.TemporaryDirectory() as scratch:
        if origin:
            from nlilab.corpora.own.hub import download  # slow to import

            download(origin["name"], origin["split"], origin["revision"], Path(scratch, "table.parquet"))
        else:
            table.to_parquet(Path(scratch, "table.parquet"))
        rewrite(Path(scratch, "table.parquet"), edits, destination)


class Edited:
    """A data set with some rows left out or relabelled. What it was made from is left as it was."""

    def __init__(self, given: Data, opened: AuditedSet, dropped: pd.Index, labels: pd.Series) -> None:
        self._given, self._parts, self._edits = given, parts_of(given), edits_of(opened, dropped, labels)
        self._origins = [next(iter(one.files.values()))["origin"] for one in opened.opened]

    @cached_property
    def data(self) -> Data:
        """In the shape in which it was given, with all its columns. It must have been DataFrames or Datasets."""
        made = iter(map(self._in_memory, range(len(self._parts))))

        def like(some: Data) -> Data:
            return [next(made) for _ in some] if isinstance(some, list | tuple) else next(made)

        if isinstance(self._given, Mapping):
            kind: Any = type(self._given)  # a dict, or a DatasetDict
            return kind({split: like(some) for split, some in self._given.items()})
        return like(self._given)

    def _in_memory(self, number: int) -> Data:
        if isinstance(table := self._parts[number][1], pd.DataFrame):
            return _edited_frame(table, self._edits[number])
        if path_of(table):
            raise InputError(f"{table} is a file, so its copy is one too: write it with save")
        from datasets import Dataset

        with tempfile.TemporaryDirectory() as scratch:
            _write_parquet(table, self._edits[number], self._origins[number], copy := Path(scratch, "copy.parquet"))
            return Dataset.from_parquet(str(copy), cache_dir=scratch, keep_in_memory=True)

    def write(self, folder: Path) -> list[Path]:
        """A file keeps its name and its format. A DataFrame becomes a CSV file, and a Dataset a Parquet file."""
        names, sources = names_of(self._parts), [path for _, table in self._parts if (path := path_of(table))]
        for copy in (folder / name for name in names):
            if copy.exists() and any(map(copy.samefile, sources)):
                raise InputError(
                    f"a copy would replace {copy}, which is one of the files to read. Choose another folder"
                )
        folder.mkdir(parents=True, exist_ok=True)
        copies = []
        for (_, table), name, edits, origin in zip(self._parts, names, self._edits, self._origins, strict=True):
            if path := path_of(table):
                rewrite(path, edits, copy := folder / name)
            elif isinstance(table, pd.DataFrame):
                _edited_frame(table, edits).to_csv(copy := folder / f"{slug(name)}.csv", index=False)
            else:
                _write_parquet(table, edits, origin, copy := folder / f"{slug(name)}.parquet")
            copies.append(copy)
        return copies


class Corrected(Edited):
    def __init__(self, given: Data, opened: AuditedSet, decided: pd.DataFrame) -> None:
        decision = decided["decision"]
        relabelled = decision[~decision.isin([KEEP, DROP, ""])]
        super().__init__(given, opened, decision.index[decision == DROP], relabelled)
        self.changes = decided[[*_SHOWN, "decision"]].replace({"decision": {"": "none, as people disagree"}})
        """Each row that the review decided on, with its label as it was."""
        self._summary = (
            f"The review of {opened.record['title']} changes {counted(len(relabelled), 'label')}, drops "
            f"{counted(decision.eq(DROP).sum(), 'row')}, and confirms {counted(decision.eq(KEEP).sum(), 'label')}."
        ) + f" Rows left as they are, since people disagree on them: {decision.eq('').sum():,}." * bool(
            decision.eq("").any()
        )

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the corrected files and `changes.tsv` into a folder, and return it."""
        self.write(folder := writable_folder(out))
        write_table(folder / "changes.tsv", self.changes)
        return folder

    def __repr__(self) -> str:
        return self._summary


def apply_review(review: str | os.PathLike[str], data: Data, *, nli: bool | None = None, **options: Any) -> Corrected:
    """Apply the decisions that people made in an audit's review. Nothing else is changed.

    Args:
        review: The audit's review.xlsx, or Label Studio's JSON export of its tasks.
        data: All that was audited.
        nli, options: How to read it, as for `audit`.
    """
    decisions = read_decisions(Path(review).expanduser())
    opened = open_data(_numbered(data), options.pop("name", None), nli, purpose="apply", **options)
    return Corrected(data, opened, settled(str(review), decisions, opened.rows[opened.rows["label"] != ""]))


class Filtered(Result):
    """A `Result` that compares a set before and after filtering, and has the filtered set."""

    def __init__(self, given: Data, opened: AuditedSet, settings: Filtering) -> None:
        name, rows, review = opened.record["title"], opened.rows, Auditing().review
        reasons, chosen = filtering.choose(rows, opened.record["kind"], **settings.model_dump())
        whole, audits = studied(name, opened.record, rows), {}
        for role, kept in chosen.items():
            record = filtering.record_of(
                opened.record, name, role, f"{name} ({role})", int(kept.sum()), settings.model_dump()
            )
            audits[role] = studied(record["title"], record, rows[kept])
        analyses, needs = possible(["filter_audits"]), [whole, *audits.values()]
        answers = answered(analyses, lambda _: needs, load_config({}), {"datasets": [name]})
        super().__init__(About(f"Filtering of {name}"), answers, *opened.opened)
        self.how_read = "\n".join(readings(opened.record["files"]))
        if unread := sum(len(one.contents.dropped) for one in opened.opened):
            wording = f"the copies still hold the {counted(unread, 'row')} that could not be used, unfiltered."
            self.caveats.append(sentence(Kind.FILTERED.says(wording)))
        self._edited = Edited(given, opened, reasons.index, pd.Series())
        self.removed = rows.loc[reasons.index, _SHOWN].assign(reason=reasons)
        """Each row that was left out, with the feature for which it was."""
        self.before = AuditResult(opened, whole, [], review)
        record = audits["filtered"].record["data"] | {"caveats": opened.record["caveats"]}
        left = replace(audits["filtered"], record=audits["filtered"].record | {"data": record})
        self.after = AuditResult(replace(opened, record=record, rows=rows[chosen["filtered"]]), left, [], review)

    @property
    def data(self) -> Data:
        """The filtered set, in the shape in which it was given. It must have been DataFrames or Datasets."""
        return self._edited.data

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the filtered files to `data/`, the audits to `before/` and `after/`, and the report on both."""
        written = self._edited.write((folder := writable_folder(out)) / "data")
        if others := sorted(path.name for path in folder.glob("data/**/*") if path.is_file() and path not in written):
            log.warning("Note: %s also holds %s, which this run did not make.", folder / "data", ", ".join(others))
        write_table(folder / "removed.tsv", self.removed)
        self.before.save(folder / "before")
        self.after.save(folder / "after")
        return super().save(folder)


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

"""The files of a set to audit, as one table: NLI's or any other classifier's, with its splits, writers and votes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.audited_rows import COLUMNS, are_tested_for_shortcuts
from nlilab.data.label_agreement import splits_with_other_labels
from nlilab.data.split_names import HELD_OUT, TEST, in_order, role_of
from nlilab.data.tables import audited_splits, related_rows, unread_columns
from nlilab.data.tables.annotations import pseudonyms
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.audited_table import TableUnderAudit
from nlilab.data.tables.label_names import USUAL, Labels, names_nli
from nlilab.data.tables.opened_table import Opened, kind_of
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.remarks import same_text
from nlilab.errors import InputError
from nlilab.examples import Example
from nlilab.records import DataRecord, SetKind

MOST_LABELS = 250


class AuditedFile(NamedTuple):
    """One of a set's tables, before it is read."""

    clues: Clues
    open: Callable[[Reading], Opened]
    reading: Reading

    def names(self, role: str) -> bool:
        """Whether the user said which column has this one of the `EXTRAS`, or that none has."""
        return role in (self.reading.extras or {})


class _ReadFile(NamedTuple):
    file: AuditedFile
    reading: Reading
    """As it was read, which depends on whether the set is NLI's."""
    opened: Opened


@dataclass(frozen=True)
class AuditedSet:
    record: DataRecord
    rows: pd.DataFrame
    """The `COLUMNS` and `LINKS`, training rows first. Also each row's `source`, and its `place` and `number` there."""
    opened: list[Opened]
    """By the number of the source, as the `readings` are."""
    readings: list[Reading]
    annotators: dict[str, str]
    """From each writer's own name to their pseudonym."""
    in_doubt: list[str]
    """Splits that may be for training, although nothing says so."""


def open_set(
    name: str,
    sources: Sequence[AuditedFile],
    nli: bool | None = None,
    purpose: Purpose = "audit",
    training: Collection[str] = (),
) -> AuditedSet:
    """Each source's reading must have its `extras`. With no word on `nli`, the first that is no test set decides.

    `training` are the splits that the user says are for training.
    """
    files, is_nli = _read_all(sources, nli)
    kind = _kind(name, files, is_nli)
    rows, unread = _joined_rows(files, is_nli, purpose, training)
    _check_named_columns(name, files)

    aliases = pseudonyms(annotator for annotator in rows["annotator"].unique() if annotator)
    rows["annotator"] = rows["annotator"].map({"": "", **aliases})
    clues = [source.clues for source in sources]
    rows["split"] = audited_splits.settled(rows, clues, training, purpose)
    in_doubt = [] if training else audited_splits.in_doubt(rows["split"], clues)
    rows = _linked(rows, unread, groups_were_named=sources[0].names("group"), ask=purpose in ("audit", "filter"))
    rows = _by_split(rows)
    if purpose != "dedupe":  # a set with one label can repeat its rows too
        _check_labels(name, rows.loc[are_tested_for_shortcuts(rows), "label"])

    opened = [file.opened for file in files]
    record = _record(name, opened, rows, kind)
    return AuditedSet(record, rows, opened, [file.reading for file in files], aliases, in_doubt)


def _seems_nli(opened: Opened) -> bool:
    """Then a label that is unknown is a slip or a number that needs its name, and no label of another task."""
    taken = opened.contents.taken
    if any(map(names_nli, taken["labels"])):
        return True
    are_numbers = all(re.fullmatch(r"-?\d+", label) for label in taken["labels"])
    return are_numbers and taken["columns"].get("hypothesis", "").lower() == "hypothesis"


def _open_as_nli(file: AuditedFile) -> Opened:
    foreign = [label for label in file.reading.labels.values() if label not in USUAL]
    if foreign:
        raise InputError(f"labels: an NLI set's are {', '.join(filter(None, USUAL))} (got {foreign[0]!r})")
    return file.open(file.reading)


def open_deciding(file: AuditedFile, nli: bool | None) -> tuple[Opened, bool]:
    """Also whether it is NLI's."""
    of_another_task = replace(file.reading, own_labels=True)
    if nli is not None:
        return _open_as_nli(file) if nli else file.open(of_another_task), nli
    try:
        return _open_as_nli(file), True
    except InputError as error:
        opened = file.open(of_another_task)
        if _seems_nli(opened):
            raise InputError(f"{error}. If the set is not NLI, turn {file.reading.option('nli')} off") from None
        return opened, False


def _read_all(sources: Sequence[AuditedFile], nli: bool | None) -> tuple[list[_ReadFile], bool]:
    """Also whether they are NLI's."""
    deciding = next((source for source in sources if source.clues.role != TEST), sources[0])
    first, is_nli = open_deciding(deciding, nli)
    files = []
    for source in sources:
        reading = replace(source.reading, own_labels=None if is_nli else True)
        if source is deciding:
            files.append(_ReadFile(source, reading, first))
            continue
        if source.clues.role == TEST:  # its labels may be hidden
            reading = replace(reading, required=tuple(role for role in reading.required if role != "label"))
        files.append(_ReadFile(source, reading, source.open(reading)))
    return files, is_nli


def _kind(name: str, files: Sequence[_ReadFile], is_nli: bool) -> SetKind:
    if is_nli:
        return "nli"
    kinds = {kind_of(file.opened.contents) for file in files}
    if len(kinds) > 1:
        raise InputError(f"some files of {name} have one text a row, and some two")
    return kinds.pop()


def _common_names(files: Sequence[_ReadFile]) -> dict[str, str]:
    """Two files can spell one label in two ways, as "Positive" and "positive". The first way is kept."""
    labels = Labels(replace(files[0].reading, labels={}))
    return {label: labels.meaning(label) or label for file in files for label in file.opened.contents.taken["labels"]}


def _vote_labels(reading: Reading, common_names: Mapping[str, str]) -> Labels:
    """A vote can be written as the user's map has it, or as any file has that label."""
    mapped = {written: common_names.get(label or "", label) for written, label in reading.labels.items()}
    return Labels(replace(reading, labels={**common_names, **mapped}))


def _joined_rows(
    files: Sequence[_ReadFile], is_nli: bool, purpose: Purpose, training: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the files' rows with their splits, and beside them the cells of the columns with no role."""
    common_names = _common_names(files)
    possible_votes = set() if is_nli else set(common_names.values())
    are_several = len(files) > 1
    all_rows = []
    all_unread = []
    for number, (file, reading, opened) in enumerate(files):
        table = TableUnderAudit(opened, file.reading)
        unread = table.unread()
        rows = table.rows(file.clues.name, _vote_labels(reading, common_names), possible_votes)
        if are_several and "id" not in opened.contents.taken["columns"]:
            rows["id"] = f"{file.clues.name}:" + rows["id"]
        stated = rows["split"]
        splits = audited_splits.splits_of(file.clues, stated, are_several, training)
        if purpose != "apply":
            if not training:
                _check_clues(file, stated, splits, purpose, are_several)
            _check_unread(file, stated, splits, unread)
        all_rows.append(rows.assign(source=number, number=range(len(rows)), split=splits))
        all_unread.append(unread)
    joined = pd.concat(all_rows, ignore_index=True).replace({"label": common_names})
    return joined, pd.concat(all_unread, ignore_index=True).fillna("")


def _check_clues(file: AuditedFile, stated: pd.Series, splits: pd.Series, purpose: Purpose, are_several: bool) -> None:
    if file.names("split") and not file.clues.given:
        stated = stated[:0]  # the user chose that column, and so has settled that it counts
    audited_splits.check_clues(file.clues, stated, splits, purpose, are_several)


def _check_unread(file: AuditedFile, stated: pd.Series, splits: pd.Series, unread: pd.DataFrame) -> None:
    """`stated` are the cells of the table's own column of splits. If those name any, no other column is asked."""
    if file.names("split") or any(map(role_of, stated.unique())):
        return
    for_training = splits.isin([split for split in splits.unique() if role_of(split) not in HELD_OUT])
    unread_columns.check_for_splits(file.clues.name, unread[for_training], file.reading)


def _check_named_columns(name: str, files: Sequence[_ReadFile]) -> None:
    for role, column in (files[0].reading.extras or {}).items():
        if column and not any(role in file.opened.contents.taken["columns"] for file in files):
            raise InputError(f"{name} has no column {column!r}, which is named for the {role}")


def _linked(rows: pd.DataFrame, unread: pd.DataFrame, groups_were_named: bool, ask: bool) -> pd.DataFrame:
    """With the `LINKS` in place of the column `group`. With `ask`, it stops where a guess would matter."""
    groups = rows.pop("group")
    if not groups_were_named:
        groups = unread_columns.guessed_groups(rows, groups, unread, ask=ask)
    ids = related_rows.telling_ids(rows)
    rows = rows.assign(id_link=related_rows.links(rows, ids), group_link=related_rows.links(rows, groups))
    if not ask:
        return rows
    measured = rows[are_tested_for_shortcuts(rows)]
    if not groups_were_named:
        unread_columns.check_languages(measured, unread.loc[measured.index])
    if measured["group_link"].ge(0).any():
        premises = measured["premise"].where(measured["premise"] != "", measured["hypothesis"]).map(same_text)
        related_rows.check_groups(premises, measured["group_link"], groups_were_named)
    return rows


def _by_split(rows: pd.DataFrame) -> pd.DataFrame:
    ranks = {split: rank for rank, split in enumerate(in_order(rows["split"].unique()))}
    return rows.sort_values("split", key=lambda splits: splits.map(ranks), kind="stable", ignore_index=True)


def _check_labels(name: str, labels: pd.Series) -> None:
    count = labels.nunique()
    if count < 2:
        cause = f"the label {labels.iloc[0]}" if count else "a tie among its votes"
        raise InputError(f"every example of {name} has {cause}, so no word can give it away")
    if count > MOST_LABELS:
        raise InputError(
            f"{name} has {count:,} different labels, and the limit is {MOST_LABELS}. Is it the right column?"
        )


def _record(name: str, tables: Sequence[Opened], rows: pd.DataFrame, kind: SetKind) -> DataRecord:
    caveats = list(dict.fromkeys(caveat for table in tables for caveat in table.caveats))
    if others := splits_with_other_labels(rows):
        wording = (
            f"no label of {audited_splits.quoted(others, 'or')} is in the first split, so a text that is there too "
            "counts as leaked whatever its label. If the splits spell one label in two ways, map it with labels."
        )
        caveats.append(Kind.OTHER_LABELS.says(wording))
    on_votes = Kind.VOTES.among(caveats)
    return DataRecord(
        title=name,
        rows=len(rows),
        files={table.contents.file: table.file_record for table in tables},
        caveats=[caveat for caveat in caveats if caveat not in on_votes],
        kind=kind,
        on_votes=on_votes,
    )


def plain_rows(splits: Mapping[str, Iterable[Example]]) -> pd.DataFrame:
    """The `COLUMNS` and `LINKS` of stored examples. Those have no writers and no votes, but can have a `group`."""
    parts = [
        pd.DataFrame(examples, columns=[*COLUMNS, "group"], dtype=object).assign(split=split)
        for split, examples in splits.items()
    ]
    rows = pd.concat(parts, ignore_index=True).fillna("")
    groups = rows.pop("group").astype(str)
    ids = related_rows.telling_ids(rows.astype({"id": str}))
    of_one_file = rows.assign(source=0)
    return rows.assign(id_link=related_rows.links(of_one_file, ids), group_link=related_rows.links(of_one_file, groups))

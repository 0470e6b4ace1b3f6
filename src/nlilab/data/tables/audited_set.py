"""The files of a set to audit, as one table: NLI's or any other classifier's, with its splits, writers and votes."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.audited_rows import COLUMNS, described
from nlilab.data.split_names import HELD_OUT, TEST, in_order, role_of
from nlilab.data.tables import audited_splits, related_rows, unread_columns, vote_cells
from nlilab.data.tables.annotations import pseudonyms
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.columns import extra_columns
from nlilab.data.tables.label_names import USUAL, Labels, names_nli
from nlilab.data.tables.reading import EXTRAS, Named, Reading
from nlilab.data.tables.splits import Opened, kind_of, same_text
from nlilab.errors import InputError
from nlilab.records import DataRecord, Example, SetKind

MOST_LABELS = 250


class AuditedFile(NamedTuple):
    clues: Clues
    open: Callable[[Reading], Opened]
    reading: Reading


@dataclass(frozen=True)
class AuditedSet:
    record: DataRecord
    rows: pd.DataFrame
    """The `COLUMNS` and `LINKS`, training rows first. Also each row's `source`, by number, and its `place` there."""
    opened: list[Opened]
    readings: list[Reading]
    annotators: dict[str, str]
    """From each writer's own name to their pseudonym."""
    in_doubt: list[str]
    """Splits that may be for training, although nothing says so."""


def _seems_nli(opened: Opened) -> bool:
    """Then a label that is unknown is a slip or a number that needs its name, and no label of another task."""
    labels, columns = opened.contents.taken["labels"], opened.contents.taken["columns"]
    numbered = all(re.fullmatch(r"-?\d+", label) for label in labels)
    return any(map(names_nli, labels)) or (numbered and columns.get("hypothesis", "").lower() == "hypothesis")


def _open_first(source: AuditedFile, nli: bool | None) -> tuple[Opened, bool]:
    """Also whether it is NLI's."""
    try:
        if nli is not False:
            for label in {*source.reading.labels.values()} - {*USUAL}:
                raise InputError(f"labels: an NLI set's are {', '.join(filter(None, USUAL))} (got {label!r})")
            return source.open(source.reading), True
    except InputError as error:
        if nli:
            raise
        if _seems_nli(opened := source.open(replace(source.reading, own_labels=True))):
            raise InputError(f"{error}. If the set is not NLI, turn {source.reading.option('nli')} off") from None
        return opened, False
    return source.open(replace(source.reading, own_labels=True)), False


def _reading(source: AuditedFile, nli: bool, may_lack_labels: bool) -> Reading:
    required = tuple(role for role in source.reading.required if not (role == "label" and may_lack_labels))
    return replace(source.reading, own_labels=None if nli else True, required=required)


def _cell(value: Any) -> str:
    text = "" if value is None or value != value else str(value.name if isinstance(value, Named) else value)
    return re.sub(r"^(\d+)\.0$", r"\1", text.strip())


def _columns(opened: Opened, reading: Reading, examples: Iterable[Example]) -> dict[str, list[str]]:
    """For each of the `EXTRAS`. Only votes can have several columns."""
    names = list(dict.fromkeys(name for example in examples for name in example["others"]))
    found = {role: extra_columns(role, names, reading)[: None if role == "votes" else 1] for role in EXTRAS}
    given = (reading.extras or {}).get("votes")
    if isinstance(given, list | Mapping) and len(found["votes"]) not in (0, len(given)):
        raise InputError(f"{opened.contents.file} has only some of the columns of votes: {', '.join(found['votes'])}")
    return found


def _unread(opened: Opened, reading: Reading) -> pd.DataFrame:
    """The cells that were kept of the columns with no role."""
    others = [example["others"] for example in [*opened.contents.examples, *opened.contents.unlabelled]]
    names = list(dict.fromkeys(name for cells in others for name in cells))
    read = {name for role in EXTRAS for name in extra_columns(role, names, reading)}
    columns = {name: [_cell(cells.get(name)) for cells in others] for name in names if name not in read}
    return pd.DataFrame(columns, range(len(others)), dtype=object)


def _votes(opened: Opened, reading: Reading, columns: list[str], labels: Labels, known: set[str]) -> list[Any]:
    """Of the examples, and then of the rows with no label. `known` are the only labels that a vote can be for."""

    def label_of(vote: Any) -> tuple[str | None, ...]:
        return tuple(label for label in labels.known(vote) if not (label and known) or label in known)

    contents, given = opened.contents, (reading.extras or {}).get("votes")
    counted, tallies, cached = list(given) if isinstance(given, Mapping) else None, [], cache(label_of)
    for number, example in enumerate([*contents.examples, *contents.unlabelled]):
        try:
            tallies.append(vote_cells.tally({name: example["others"].get(name) for name in columns}, counted, cached))
        except (InputError, TypeError) as error:
            place = contents.places[number] if number < len(contents.places) else f"the row with id {example['id']}"
            cause = error if isinstance(error, InputError) else "a vote must be a label"
            raise InputError(f"{contents.file}, {place}: {cause}") from None
    return tallies


def _note_lone_votes(opened: Opened, tallies: list[dict[str, int]], labels: pd.Series) -> None:
    lone = (
        label not in tally for tally, label in zip(tallies, labels, strict=True) if label and sum(tally.values()) == 1
    )
    if count := sum(lone):
        subject = f"{PurePath(opened.contents.file).name} has {count:,} row{'s' * (count > 1)}"
        wording = f"{subject} whose only vote is for another label. Votes count only where a row has two or more."
        opened.caveats.append(Kind.VOTES.says(wording))


def _rows(source: AuditedFile, opened: Opened, labels: Labels, known: set[str], several: bool) -> pd.DataFrame:
    contents, extras = opened.contents, source.reading.extras or {}
    examples = [*contents.examples, *contents.unlabelled]
    columns, file = _columns(opened, source.reading, examples), source.clues.name
    rows = pd.DataFrame(examples, columns=COLUMNS, dtype=object).fillna("")
    rows["place"] = [*contents.places, *[""] * len(contents.unlabelled)]
    rows["group"] = ""
    for role in ("annotator", "split", "group"):
        for name in columns[role]:
            rows[role] = [_cell(example["others"].get(name)) for example in examples]
    try:
        if columns["votes"]:
            tallies = _votes(opened, source.reading, columns["votes"], labels, known)
            _note_lone_votes(opened, tallies, rows["label"])
            rows["votes"] = [json.dumps(one, ensure_ascii=False) if one else "" for one in tallies]
            rows["label"] = rows["label"] if contents.taken["labels"] else list(map(vote_cells.winner, tallies))
    except InputError as error:
        if "votes" in extras:
            raise
        cause = str(error).partition(": ")[2].partition(". ")[0]
        opened.caveats.append(Kind.VOTES.says(f"{', '.join(columns.pop('votes'))} gave no votes, since {cause}."))
    if not contents.taken["labels"]:
        tied = f"Rows with a tie, which have none: {(rows['label'] == '').sum():,}"
        voted = f"each row takes the label with the most votes. {tied}"
        so = voted if rows["votes"].any() else "its rows count only for leakage"
        opened.caveats.append(Kind.DROPPED.says(f"{PurePath(file).name} has no labels, so {so}."))
    contents.taken["columns"] |= {role: ", ".join(names) for role, names in columns.items() if names}
    if isinstance(extras.get("votes"), list) and columns["votes"]:  # each may bear its voter's id
        contents.taken["columns"]["votes"] = f"{len(columns['votes'])} column{'s' * (len(columns['votes']) > 1)}"
    for example in examples:
        del example["others"]

    if several and "id" not in contents.taken["columns"]:
        rows["id"] = f"{file}:" + rows["id"]
    return rows


def _splits(
    source: AuditedFile, cells: pd.Series, several: bool, training: Collection[str], purpose: Purpose
) -> pd.Series:
    splits = audited_splits.splits_of(source.clues, cells, several, training)
    if purpose != "apply" and not training:
        was_chosen = "split" in (source.reading.extras or {}) and not source.clues.given
        audited_splits.check_clues(source.clues, cells[:0] if was_chosen else cells, splits, purpose, several)
    return splits


def _check_unread(source: AuditedFile, stated: pd.Series, splits: pd.Series, unread: pd.DataFrame) -> None:
    """`stated` are the cells of the table's own column of splits. If those name any, no other column is asked."""
    if "split" in (source.reading.extras or {}) or any(map(role_of, stated.unique())):
        return
    for_training = splits.isin([split for split in splits.unique() if role_of(split) not in HELD_OUT])
    unread_columns.check_for_splits(source.clues.name, unread[for_training], source.reading)


def _linked(rows: pd.DataFrame, unread: pd.DataFrame, groups_were_named: bool, ask: bool) -> pd.DataFrame:
    groups = rows.pop("group")
    if not groups_were_named:
        groups = related_rows.unnamed_groups(rows, groups, ask)
        if groups.eq("").all():
            groups = unread_columns.versions(rows, unread)
    ids = related_rows.telling_ids(rows)
    rows = rows.assign(id_link=related_rows.links(rows, ids), group_link=related_rows.links(rows, groups))
    measured = rows[described(rows)]
    if ask and not groups_were_named:
        unread_columns.check_languages(measured, unread.loc[measured.index])
    if ask and measured["group_link"].ge(0).any():
        premises = measured["premise"].where(measured["premise"] != "", measured["hypothesis"]).map(same_text)
        related_rows.check_groups(premises, measured["group_link"], groups_were_named)
    return rows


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
    lead = min(sources, key=lambda source: source.clues.role == TEST)
    first, nli = _open_first(lead, nli)
    readings = [_reading(source, nli, source is not lead and source.clues.role == TEST) for source in sources]
    opened = [first if one is lead else one.open(reading) for one, reading in zip(sources, readings, strict=True)]
    kinds: set[SetKind] = {"nli" if nli else kind_of(one.contents) for one in opened}
    if len(kinds) > 1:
        raise InputError(f"some files of {name} have one text a row, and some two")

    # Two files can spell one label in two ways, as "Positive" and "positive".
    spelling = Labels(replace(readings[0], labels={}))
    spelled = {label: (*spelling.known(label), label)[0] for one in opened for label in one.contents.taken["labels"]}
    known, parts = set() if nli else set(map(str, spelled.values())), []
    unread = [_unread(one, source.reading) for source, one in zip(sources, opened, strict=True)]
    for number, (source, one, reading) in enumerate(zip(sources, opened, readings, strict=True)):
        labels = Labels(
            replace(reading, labels=spelled | {k: spelled.get(v or "", v) for k, v in reading.labels.items()})
        )
        part = _rows(source, one, labels, known, len(sources) > 1)
        splits = _splits(source, part["split"], len(sources) > 1, training, purpose)
        if purpose != "apply":
            _check_unread(source, part["split"], splits, unread[number])
        parts.append(part.assign(source=number, split=splits))
    rows = pd.concat(parts, ignore_index=True).replace({"label": spelled})
    for role, given in (readings[0].extras or {}).items():
        if given and not any(role in one.contents.taken["columns"] for one in opened):
            raise InputError(f"{name} has no column {given!r}, which is named for the {role}")

    aliases = pseudonyms(who for who in rows["annotator"].unique() if who)
    clues = [source.clues for source in sources]
    rows["split"] = audited_splits.settled(rows, clues, training, purpose)
    in_doubt = [] if training else audited_splits.in_doubt(rows["split"], clues)
    all_unread = pd.concat(unread, ignore_index=True).fillna("")
    rows = _linked(rows, all_unread, "group" in (readings[0].extras or {}), ask=purpose != "apply")
    order = {split: place for place, split in enumerate(in_order(rows["split"].unique()))}
    rows = rows.assign(annotator=rows["annotator"].map({"": "", **aliases}))
    rows = rows.sort_values("split", key=lambda splits: splits.map(order), kind="stable", ignore_index=True)
    notes = [caveat for one in opened for caveat in one.caveats]
    files = {file: record for one in opened for file, record in one.files.items()}
    record = DataRecord(title=name, rows=len(rows), files=files, caveats=list(dict.fromkeys(notes)), kind=kinds.pop())
    record["on_votes"] = Kind.VOTES.among(record["caveats"])
    record["caveats"] = [caveat for caveat in record["caveats"] if caveat not in record["on_votes"]]
    _check_labels(name, rows.loc[described(rows), "label"])
    return AuditedSet(record, rows, opened, readings, aliases, in_doubt)


def plain_rows(splits: Mapping[str, Iterable[Example]]) -> pd.DataFrame:
    """The `COLUMNS` and `LINKS` of stored examples. Those have no writers and no votes, but can have a `group`."""
    columns = [*COLUMNS, "group"]
    parts = [pd.DataFrame(splits[split], columns=columns, dtype=object).assign(split=split) for split in splits]
    rows = pd.concat(parts, ignore_index=True).fillna("")
    groups = rows.pop("group").astype(str)
    ids = related_rows.telling_ids(rows.astype({"id": str}))
    of_one_file = rows.assign(source=0)
    return rows.assign(id_link=related_rows.links(of_one_file, ids), group_link=related_rows.links(of_one_file, groups))


def _check_labels(name: str, labels: pd.Series) -> None:
    if (count := labels.nunique()) < 2:
        cause = f"the label {labels.iloc[0]}" if count else "a tie among its votes"
        raise InputError(f"every example of {name} has {cause}, so no word can give it away")
    if count > MOST_LABELS:
        raise InputError(
            f"{name} has {count:,} different labels, and the limit is {MOST_LABELS}. Is it the right column?"
        )

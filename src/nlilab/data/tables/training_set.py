"""Divide a user's data set into the examples to train on and those to validate on, and save both."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.split_names import TRAIN, VALIDATION
from nlilab.data.tables import marked_splits
from nlilab.data.tables.opened_table import Opened, kind_of, save
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.remarks import first_text, overlap, save_remarks, summary
from nlilab.data.tables.table_reader import Contents, Remark
from nlilab.data.tables.training_rows import OtherCells, leading_premises, other_cells
from nlilab.errors import InputError
from nlilab.examples import TableExample

_LABEL_SETS = [{"neutral", "contradiction"}, {"neutral"}, {"contradiction"}, {"not_entailment"}]
"""Beside entailment."""


@dataclass(frozen=True)
class Part:
    """The examples for training, or those for validation."""

    contents: Contents
    file: Opened
    caveats: list[str]
    follows_split_column: bool = False
    """Whether the file's own column of splits set any of its rows apart."""


@dataclass(frozen=True)
class Division:
    train: Part
    validation: Part
    remarks: list[Remark]
    """Other than those of the training file by itself."""


def _held_out(contents: Contents, marks: pd.DataFrame, share: float, seed: int) -> pd.Series:
    """Which examples to hold out: whole premises, drawn by their text and not their place, until they reach `share`.

    Premises that an id or a group ties together, such as translations, go to the same side.
    """
    texts = list(map(first_text, contents.examples))
    premises = leading_premises(texts, marks)
    sizes = Counter(premises)
    if len(sizes) < 2:
        unit = "premise" if len(set(texts)) < 2 else "group of premises"
        dropped = "".join(f" ({note.removesuffix('.')})" for note in summary("it", Kind.DROPPED, contents.dropped))
        raise InputError(
            f"{contents.file} has one {unit}{dropped}, so none can be held out; add examples or give a validation file"
        )
    drawn = sorted(sizes, key=lambda text: hashlib.sha256(f"{seed} {text}".encode()).digest())
    chosen = set()
    size = 0
    for premise in drawn[:-1]:
        if size >= share * len(premises):
            break
        chosen.add(premise)
        size += sizes[premise]
    return pd.Series([premise in chosen for premise in premises])


def _with_groups(contents: Contents, groups: pd.Series) -> Contents:
    """An example that is in a group gets its number. The user's own name for it could be a person's."""
    numbers = pd.factorize(groups.where(groups != ""))[0].tolist()
    examples: list[TableExample] = [
        example if number < 0 else {**example, "group": number}
        for example, number in zip(contents.examples, numbers, strict=True)
    ]
    return replace(contents, examples=examples)


def _marked_part(name: str, file: Opened, splits: pd.Series, key: str) -> Part:
    """The rows of the file that are for what its `key` says: train or validation."""
    if splits.eq(key).all():
        return Part(file.contents, file, file.caveats)
    is_used = splits == TRAIN if key == TRAIN else marked_splits.are_for_validation(splits)
    caveats = list(file.caveats)
    if not is_used.all():
        use = "training" if key == TRAIN else "validation"
        wording = f"{name}'s column of splits keeps {(~is_used).sum():,} of {len(splits):,} examples from {use}"
        caveats.append(Kind.HELD_OUT.says(f"{wording}: {marked_splits.counted_splits(splits[~is_used])}."))
    return Part(file.contents.part(is_used.tolist()), file, caveats, follows_split_column=True)


def _with_validation(name: str, train: Part, validation: Part, remarks: Sequence[Remark] = ()) -> Division:
    shared = overlap(train.contents, validation.contents)
    caveats = [*validation.caveats, *summary(f"{name}'s validation set", Kind.OVERLAP, shared)]
    return Division(train, replace(validation, caveats=caveats), [*shared, *remarks])


def _with_share_held_out(name: str, whole: Part, marks: pd.DataFrame, share: float, seed: int) -> Division:
    is_held_out = _held_out(whole.contents, marks, share, seed)
    wording = (
        f"{name} has no validation file, so {is_held_out.sum():,} of its {len(is_held_out):,} examples are kept "
        f"from training, by premise (seed {seed})."
    )
    caveats = [*whole.caveats, Kind.HELD_OUT.says(wording)]
    train = replace(whole, contents=whole.contents.part((~is_held_out).tolist()), caveats=caveats)
    held_out = whole.contents.part(is_held_out.tolist())
    return Division(train, Part(held_out, whole.file, caveats), [])


def _check_named_column(name: str, reading: Reading, files: Sequence[OtherCells]) -> None:
    """A slip in its name would put the test rows into training."""
    if reading.split_column and not any(cells.marks["split"].ne("").any() for cells in files):
        raise InputError(f"{name} has no column {reading.split_column!r}, which is named for the split")


def divide(
    name: str,
    train: Opened,
    reading: Reading,
    share: float,
    seed: int,
    validation: Opened | None = None,
    validation_reading: Reading | None = None,
) -> Division:
    """The validation set is the `validation` file's, or else the rows that `train` marks so, or else a `share` of it.

    Rows that a column of splits marks as anything else, such as test rows, are in neither part.
    """
    cells = other_cells(train, reading)
    cells.check_for_splits(train.contents.file, reading)
    splits = marked_splits.in_training_file(
        train.contents.file, cells.marks["split"], reading, has_validation_file=validation is not None
    )
    training = _marked_part(name, train, splits, TRAIN)
    marks = cells.part(splits == TRAIN).with_groups(training.contents, reading)
    grouped = replace(training, contents=_with_groups(training.contents, marks["group"]))

    if validation:
        validation_reading = replace(validation_reading or reading, group_column="")
        validation_cells = other_cells(validation, validation_reading)
        _check_named_column(name, reading, [cells, validation_cells])
        file = validation.contents.file
        splits = marked_splits.in_validation_file(file, validation_cells.marks["split"], validation_reading)
        return _with_validation(name, grouped, _marked_part(name, validation, splits, VALIDATION), validation.remarks)

    _check_named_column(name, reading, [cells])
    is_for_validation = marked_splits.are_for_validation(splits)
    if is_for_validation.any():
        marked = replace(training, contents=train.contents.part(is_for_validation.tolist()))
        return _with_validation(name, grouped, marked)
    return _with_share_held_out(name, grouped, marks, share, seed)


def _nli_labels(train: Contents, validation: Contents, key: str) -> list[str]:
    trained = {example["label"] for example in train.examples}
    if "entailment" not in trained or trained - {"entailment"} not in _LABEL_SETS:
        raise InputError(
            f"{train.file}: its training rows have the labels {', '.join(sorted(trained))}. A set needs entailment, "
            f"and either not_entailment or one or both of neutral and contradiction; {key}.labels can merge some"
        )
    scored = [example["label"] for example in validation.examples]
    untrained = sorted(set(scored) - trained)
    if untrained:
        label = untrained[0]
        place = validation.places[scored.index(label)]
        raise InputError(f"{validation.file}, {place}: no training row has the label {label}; {key}.labels can map it")
    return sorted(trained)


def split_and_save(
    name: str,
    train: Opened,
    validation: Opened | None,
    share: float,
    seed: int,
    paths: Sequence[Path],
    reading: Reading,
    validation_reading: Reading | None = None,
) -> list[str]:
    """`paths` are for the training examples, the validation examples and the remarks. Returns the caveats.

    `reading` is that of the training file, and of a validation file that has none of its own.
    """
    division = divide(name, train, reading, share, seed, validation, validation_reading)
    about: dict[str, object] = {}
    if reading.own_labels:
        about["labels"] = sorted({example["label"] for example in division.train.contents.examples})
        about["kind"] = kind_of(train.contents)
    else:
        about["labels"] = _nli_labels(division.train.contents, division.validation.contents, f"datasets.{name}")
    train_path, validation_path, remarks_path = paths
    for path, part in [(train_path, division.train), (validation_path, division.validation)]:
        followed = {"follows_split_column": True} if part.follows_split_column else {}
        save(path, name, part.contents.examples, part.file.files, part.caveats, **about, **followed)
    save_remarks(remarks_path, [*train.remarks, *division.remarks])
    return list(dict.fromkeys([*division.train.caveats, *division.validation.caveats]))

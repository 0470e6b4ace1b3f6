"""A user's table as it was read, with what they should know: drops, duplicates and overlap."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.registry import SYNTHETIC_MARKER
from nlilab.data.tables.how_read import compared, how_read
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import Contents, Remark, read
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.records import Example, FileRecord, SetKind, Taken
from nlilab.storage import read_record, write_examples, write_record, write_table


def same_text(text: str) -> str:
    """Equal for texts that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


def group_of(example: Example) -> str:
    """Its premise, or its single text. Examples that share it must stay on one side of a split."""
    return same_text(example["premise"] or example["hypothesis"])


def _texts(example: Example) -> tuple[str, ...]:
    return tuple(
        same_text(example.get(key, "")) for key in ("premise", "hypothesis", "edited_premise", "edited_hypothesis")
    )


def duplicates(contents: Contents) -> list[Remark]:
    remarks: list[Remark] = []
    first: dict[tuple[str, ...], str] = {}
    for example, place in zip(contents.examples, contents.places, strict=True):
        if (texts := _texts(example)) in first:
            label = "the same" if first[texts] == example["label"] else "another"
            remarks.append(Remark(contents.file, place, f"an earlier example's text and {label} label"))
        first.setdefault(texts, example["label"])
    return remarks


def identical(contents: Contents) -> list[Remark]:
    both = compared(contents.taken)
    other = "hypothesis" if both[1] == "hypothesis" else "edited_premise"
    return [
        Remark(contents.file, place, f"the same {' and '.join(both)}")
        for example, place in zip(contents.examples, contents.places, strict=True)
        if example["premise"] == example.get(other)
        and example.get("edited_hypothesis") in (None, example["hypothesis"])
    ]


def overlap(train: Contents, validation: Contents) -> list[Remark]:
    pairs = set(map(_texts, train.examples))
    premises = {texts[0] or texts[1] for texts in pairs}
    return [
        Remark(validation.file, place, f"a training example's {'text' if texts in pairs else 'premise'}")
        for texts, place in zip(map(_texts, validation.examples), validation.places, strict=True)
        if (texts[0] or texts[1]) in premises
    ]


def summary(subject: str, kind: Kind, remarks: Sequence[Remark]) -> list[str]:
    """A caveat, if there are any remarks. It names no file or row, as those change with a re-save."""
    counts = Counter(remark.finding for remark in remarks)
    parts = [f"{count:,} row{'s' * (count > 1)} with {finding}" for finding, count in sorted(counts.items())]
    kept = "" if kind is Kind.DROPPED else ", kept as they are"
    return [kind.says(f"{subject} has {' and '.join(parts)}{kept}.")] if parts else []


@dataclass(frozen=True)
class Opened:
    contents: Contents
    files: dict[str, FileRecord]
    caveats: list[str]
    remarks: list[Remark]
    path: Path | None = None
    """Absolute, so that no result replaces the file. It is never written down."""

    @property
    def how_read(self) -> str:
        return how_read(self.contents.file, self.files[self.contents.file])


def open_file(
    path: Path, reading: Reading, subject: str, origin: Path | None = None, file_name: str | None = None
) -> Opened:
    """`subject` is what caveats call it, and `origin` the record of its download from the hub.

    `file_name` is what its record and remarks call it, where its own name would not tell it from another.
    """
    source = read_record(origin) if origin else None
    contents = read(path, reading, source["name"] if source else file_name)
    # The demo's own files are not a user's data, whichever key names them.
    synthetic = any((folder / SYNTHETIC_MARKER).is_file() for folder in path.resolve().parents[:3])
    return replace(described(contents, subject, sha256(path), source, synthetic), path=path.absolute())


def described(
    contents: Contents, subject: str, checksum: str, origin: dict[str, Any] | None, synthetic: bool = False
) -> Opened:
    are_predictions = "predicted" in contents.taken["columns"]
    repeats, same = ([], []) if are_predictions else (duplicates(contents), identical(contents))
    taken: Taken = {**contents.taken, "identical": len(same)}
    file = FileRecord(rows=len(contents.examples), sha256=checksum, origin=origin, taken=taken)
    notes = [*summary(subject, Kind.DROPPED, contents.dropped), *summary(subject, Kind.DUPLICATES, repeats)]
    # Crowdworkers copy a premise now and then. That many rows do is a sign of a fault.
    notes += summary(subject, Kind.IDENTICAL, same) * (10 * len(same) > len(contents.examples))
    return Opened(
        contents, {contents.file: file}, [caveats.SYNTHETIC] * synthetic + notes, [*contents.dropped, *repeats, *same]
    )


_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def _requoted(original: str, edited: str) -> bool:
    """Whether some word differs only in the style of its apostrophe or quotation mark."""
    before, after = set(original.split()), set(edited.split())
    lost, gained = ({word.translate(_STRAIGHT) for word in words} for words in (before - after, after - before))
    return bool(lost & gained)


def _mixes_marks(pair: Example, version: str) -> bool:
    """Whether a mark changes its style beside a real edit. A pair whose only edit is the mark is meant that way."""
    sides = [(pair[key], pair.get(f"{version}_{key}") or pair[key]) for key in ("premise", "hypothesis")]
    if not any(_requoted(before, after) for before, after in sides):
        return False
    return any(before.translate(_STRAIGHT) != after.translate(_STRAIGHT) for before, after in sides)


def unedited(pairs: Contents, subject: str) -> list[str]:
    """A warning, if some of these pairs have no edit. An edit that their writer probably didn't mean is refused."""
    if len(same := identical(pairs)) == len(pairs.examples):
        original, edited = compared(pairs.taken)
        raise InputError(f"{pairs.file}: every {edited} is the same as its {original}")
    requoted = [
        place
        for pair, place in zip(pairs.examples, pairs.places, strict=True)
        if _mixes_marks(pair, "edited") or _mixes_marks(pair, "control")
    ]
    if requoted:
        raise InputError(
            f"{pairs.file}, {requoted[0]}: a word has a curly apostrophe or quotation mark on one side of the pair "
            f"and a straight one on the other (rows like it: {len(requoted):,}). The model would see that as part of "
            "the edit. Write the marks alike on both sides"
        )
    return summary(subject, Kind.IDENTICAL, same)


def kind_of(contents: Contents) -> SetKind:
    """Of a set that is not NLI's."""
    return "text" if "text" in contents.taken["columns"] else "pair"


def save(
    path: Path,
    title: str,
    examples: Iterable[Example],
    files: dict[str, FileRecord],
    notes: Sequence[str],
    **more: object,
) -> None:
    record = {"title": title, "rows": write_examples(path, examples), "sha256": sha256(path), "files": files}
    write_record(path.with_suffix(".json"), {**record, "caveats": list(notes), **more})


def save_remarks(path: Path, remarks: Iterable[Remark]) -> None:
    write_table(path, pd.DataFrame(map(asdict, remarks), columns=["file", "place", "finding"]))

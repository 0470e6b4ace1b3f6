"""Turn release files into examples, with a record of what was read."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import Split
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.records import DataRecord, FileRecord
from nlilab.storage import read_record, write_examples

E = TypeVar("E", bound=Mapping[str, object])
"""An example of NLI, or of another task."""
_CONTENTS = ("premise", "edited_premise", "hypothesis", "label")


@dataclass(frozen=True)
class ReleasedFile(Generic[E]):
    """A file to read, and what is known of it as it was released."""

    name: str
    path: Path
    read: Callable[[Path], Iterator[E]]
    official_rows: int | None = None
    official_contents: str | None = None
    """See `Release.contents`."""
    official_checksum: str | None = None


class Intake(Generic[E]):
    """Reads files one after another, and compares each with its release. Ask about them after the last example."""

    def __init__(self, files: Sequence[ReleasedFile[E]]) -> None:
        self._files = files
        self._counts: Counter[str] = Counter()
        self._contents = {file.name: hashlib.sha256() for file in files}

    def examples(self) -> Iterator[E]:
        for file in self._files:
            for example in file.read(file.path):
                self._counts[file.name] += 1
                if file.official_contents:
                    self._contents[file.name].update(json.dumps([example.get(key) for key in _CONTENTS]).encode())
                yield example
            if not self._counts[file.name]:
                raise InputError(f"{file.path} holds no labelled rows")

    def file_records(self) -> dict[str, FileRecord]:
        records = {}
        for file in self._files:
            origin_file = file.path.with_name(f"{file.path.name}.origin.json")
            origin = read_record(origin_file) if origin_file.exists() else None
            records[file.name] = FileRecord(rows=self._counts[file.name], sha256=sha256(file.path), origin=origin)
        return records

    def _has_other_length(self, file: ReleasedFile[E]) -> bool:
        return file.official_rows not in (None, self._counts[file.name])

    def shortfalls(self) -> list[str]:
        """A caveat for each file that has not the release's number of examples."""
        notes = []
        for file in filter(self._has_other_length, self._files):
            wording = f"{file.name} has {self._counts[file.name]:,} examples, and the release {file.official_rows:,}."
            notes.append(Kind.PARTIAL.says(wording))
        return notes

    def alterations(self) -> list[str]:
        """A caveat for each of the other files that is known not to be the release."""
        notes = []
        for file in self._files:
            if self._has_other_length(file):
                continue
            if not self._contents[file.name].hexdigest().startswith(file.official_contents or ""):
                wording = f"{file.name} has the release's number of examples, but not its sentences or labels."
                notes.append(Kind.ALTERED.says(wording))
            elif file.official_checksum and sha256(file.path) != file.official_checksum:
                notes.append(Kind.ALTERED.says(f"{file.name} has not the checksum of the release."))
        return notes


def _chosen(examples: Iterable[E], split: Split) -> Iterable[E]:
    if split.genre:
        examples = (example for example in examples if example.get("genre") == split.genre)
    if split.first:
        # Not islice, which would stop early: every row must be checked and counted.
        examples = (example for number, example in enumerate(examples) if number < split.first)
    if split.sample:
        examples = sample(examples, split.sample)
    return examples


def read_split(split: Split, files: Sequence[ReleasedFile[E]], destination: Path, synthetic: bool) -> DataRecord:
    """Write the split's examples to `destination`."""
    intake = Intake(files)
    rows = write_examples(destination, _chosen(intake.examples(), split))
    if not rows:
        raise InputError(f"{', '.join(str(file.path) for file in files)}: no rows of genre {split.genre}")
    notes = intake.shortfalls()
    wanted = split.first or split.sample
    if wanted and rows < wanted:
        notes.append(Kind.PARTIAL.says(f"{split.title} has {rows:,} examples, not {wanted:,}."))
    notes += intake.alterations()
    return {
        "title": split.title,
        "rows": rows,
        "sha256": sha256(destination),
        "files": intake.file_records(),
        "caveats": [caveats.SYNTHETIC] if synthetic else notes,
    }

"""Turn release files into one file of examples, with a record of what was read."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import Split
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.records import DataRecord, Example, FileRecord
from nlilab.storage import read_record, write_examples

_CONTENTS = ("premise", "edited_premise", "hypothesis", "label")


@dataclass(frozen=True)
class ReleasedFile:
    """One of a split's files."""

    name: str
    path: Path
    read: Callable[[Path], Iterator[Example]]
    official_rows: int
    official_contents: str | None = None
    """The digest of the release's sentences and labels. Unlike the file's checksum, it outlasts a re-save."""


def read_split(split: Split, sources: Sequence[ReleasedFile], destination: Path, synthetic: bool) -> DataRecord:
    """Write the split's examples to `destination`."""
    counts: Counter[str] = Counter()
    contents = {source.name: hashlib.sha256() for source in sources}

    def everything() -> Iterator[Example]:
        for source in sources:
            for example in source.read(source.path):
                counts[source.name] += 1
                if source.official_contents:
                    contents[source.name].update(json.dumps([example.get(key) for key in _CONTENTS]).encode())
                if split.genre in (None, example.get("genre")):
                    yield example
            if not counts[source.name]:
                raise InputError(f"{source.path} holds no labelled rows")

    examples: Iterable[Example] = everything()
    if split.first:
        # Read on to the end, so that every row is checked and counted.
        examples = (example for number, example in enumerate(examples) if number < split.first)
    if split.sample:
        examples = sample(examples, split.sample)
    rows = write_examples(destination, examples)
    if not rows:
        raise InputError(f"{', '.join(str(source.path) for source in sources)}: no rows of genre {split.genre}")

    altered = [
        Kind.ALTERED.says(f"{source.name} has the release's number of examples, but not its sentences or labels.")
        for source in sources
        if counts[source.name] == source.official_rows
        and not contents[source.name].hexdigest().startswith(source.official_contents or "")
    ]
    return {
        "title": split.title,
        "rows": rows,
        "sha256": sha256(destination),
        "files": {source.name: _describe(source.path, counts[source.name]) for source in sources},
        "caveats": [caveats.SYNTHETIC] if synthetic else [*_shortfalls(split, sources, counts, rows), *altered],
    }


def _describe(path: Path, rows: int) -> FileRecord:
    origin = path.with_name(path.name + ".origin.json")
    return {"rows": rows, "sha256": sha256(path), "origin": read_record(origin) if origin.exists() else None}


def _shortfalls(split: Split, sources: Sequence[ReleasedFile], counts: Mapping[str, int], rows: int) -> list[str]:
    shortfalls = [
        f"{source.name} has {counts[source.name]:,} examples, and the release {source.official_rows:,}."
        for source in sources
        if counts[source.name] != source.official_rows
    ]
    wanted = split.first or split.sample
    if wanted and rows < wanted:
        shortfalls.append(f"{split.title} has {rows:,} examples, not {wanted:,}.")
    return list(map(Kind.PARTIAL.says, shortfalls))

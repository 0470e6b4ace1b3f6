"""Turn release files into one file of examples, with a record of what was read."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from nlilab import caveats
from nlilab.corpora.catalogue import Split
from nlilab.corpora.readers import Reader
from nlilab.corpora.samples import sample
from nlilab.corpora.sources import RELEASES
from nlilab.errors import InputError
from nlilab.storage import Record, read_record, sha256, write_examples

SYNTHETIC_MARKER = "SYNTHETIC"
"""A file of this name marks a folder of generated releases, even when it is used as a data_dir."""


def read_split(split: Split, readers: Mapping[str, Reader], root: Path, destination: Path) -> Record:
    """Write the split's examples to `destination`. `readers` has one for each of its files under `root`."""
    counts: dict[str, int] = {}

    def everything() -> Iterator[Record]:
        for name in split.files:
            counts[name] = 0
            for example in readers[name](root / name):
                counts[name] += 1
                if split.genre in (None, example.get("genre")):
                    yield example
            if not counts[name]:
                raise InputError(f"{root / name} holds no labelled rows")

    examples: Iterable[Record] = everything()
    if split.first:
        # Read on to the end, so that every row is checked and counted.
        examples = (example for number, example in enumerate(examples) if number < split.first)
    if split.sample:
        examples = sample(examples, split.sample)
    rows = write_examples(destination, examples)
    if not rows:
        raise InputError(f"{', '.join(str(root / name) for name in counts)}: no rows of genre {split.genre}")

    synthetic = (root / SYNTHETIC_MARKER).exists()
    return {
        "title": split.title,
        "rows": rows,
        "sha256": sha256(destination),
        "files": {name: _describe(root / name, count) for name, count in counts.items()},
        "caveats": [caveats.SYNTHETIC] if synthetic else _shortfalls(split, counts, rows),
    }


def _describe(path: Path, rows: int) -> Record:
    origin = path.with_name(path.name + ".origin.json")
    return {"rows": rows, "sha256": sha256(path), "origin": read_record(origin) if origin.exists() else None}


def _shortfalls(split: Split, counts: Mapping[str, int], rows: int) -> list[str]:
    found = [
        f"partial: {name} has {count:,} examples, and the release {RELEASES[name].rows:,}."
        for name, count in counts.items()
        if count != RELEASES[name].rows
    ]
    wanted = split.first or split.sample
    if wanted and rows < wanted:
        found.append(f"partial: {split.title} has {rows:,} examples, not {wanted:,}.")
    return found

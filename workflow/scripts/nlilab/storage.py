"""The three file formats of a results folder: JSON records, JSON Lines of examples, and tab-separated tables."""

import hashlib
import json
import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

Record = dict[str, Any]
FORMAT = 1
"""The version of the results folder's layout, stored in every record."""

# Columns that must not be read as numbers or as missing: a word can be "nan", and an id "007".
_TEXT = ("id", "word", "premise", "edited_premise", "hypothesis", "label", "encoder", "dataset", "pairs")


def write_record(path: str | Path, record: Record, packages: Iterable[str] = ()) -> None:
    """Save how a result was made, with the versions of the packages that made it."""
    versions = {"python": platform.python_version(), **{name: version(name) for name in packages}}
    text = json.dumps({"format": FORMAT, **record, "versions": versions}, indent=1, ensure_ascii=False)
    Path(path).write_text(text + "\n", encoding="utf-8")


def read_record(path: str | Path) -> Record:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_examples(path: str | Path, examples: Iterable[Record]) -> int:
    """Save one example a line, and return how many there were."""
    count = 0
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        for example in examples:
            file.write(json.dumps(example, ensure_ascii=False) + "\n")
            count += 1
    return count


def read_examples(path: str | Path) -> Iterator[Record]:
    with Path(path).open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    table.to_csv(path, sep="\t", index=False, lineterminator="\n")


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table with its text as text and its numbers to the last digit. Empty numbers are NaN."""
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    return pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(_TEXT, str),
        keep_default_na=False,
        na_values={column: [""] for column in columns if column not in _TEXT},
        float_precision="round_trip",
    )


def sha256(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

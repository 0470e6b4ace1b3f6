"""The file formats of a results folder: JSON records, JSON Lines of examples, tab-separated tables, arrays."""

import csv
import hashlib
import io
import json
import mmap
import platform
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nlilab import __version__
from nlilab.placeholders import with_paths_hidden, with_paths_restored
from nlilab.privacy import safe_record

FORMAT = 1
"""The version of the results folder's layout, stored in every record."""
MODEL_PACKAGES = ("torch", "transformers", "tokenizers", "numpy")
"""Those whose versions a model job records."""

LOGIT = "logit_"
"""With a label's name, the column of its logits."""
PROBABILITY = "p_"
"""Likewise."""
NO_LABEL = ""
"""In the column `predicted`, where a model gave no label."""
NO_ANSWER = "no_answer"
"""The column of the reasons why a model gave no answer."""
SCORE = "score"
"""The column of a model's scores, which say how strongly a premise supports its hypothesis."""
REPLY = "reply"
"""The column of what a served model wrote, without its reasoning."""
IN_WORDING = "in_wording_"
"""With a wording's name, the column of the labels that a language model gives when it is asked so."""
TRAINED_ON = "trained_on"
"""The column that says whether a model is known to have been trained on an example."""

# Columns that must not be read as numbers or as missing: a word can be "nan", and an id "007".
_TEXT = (
    *("id", "word", "premise", "edited_premise", "hypothesis", "label"),
    *("edited_hypothesis", "control_premise", "control_hypothesis", "target", "vector"),
    *("encoder", "dataset", "model", "pairs", "phenomenon"),
    *("split", "annotator", "votes", "suggested", "phrase", "predicted", NO_ANSWER, REPLY),
)
# From pandas 3.1, numbers read back exactly by default, and the option is deprecated.
_EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def stamped(record: Mapping[str, Any], packages: Iterable[str] = ()) -> Any:
    """The record with its format, and the versions of the packages that made it."""
    versions = {"python": platform.python_version(), "nlilab": __version__}
    versions |= {package: version(package) for package in packages}
    return {"format": FORMAT, **record, "versions": {**record.get("versions", {}), **versions}}


def write_record(path: str | Path, record: Mapping[str, object], packages: Iterable[str] = ()) -> None:
    """It may be sent to others, so it is saved with no path and no password."""
    text = json.dumps(safe_record(stamped(record, packages), {}), indent=1, ensure_ascii=False)
    Path(path).write_text(with_paths_hidden(text) + "\n", encoding="utf-8")


def read_record(path: str | Path) -> Any:
    """It is of whichever type in `records` was written."""
    return json.loads(with_paths_restored(Path(path).read_text(encoding="utf-8")))


def record_beside(path: str | Path) -> Any:
    """The record of how a file of examples, pairs or numbers was made."""
    return read_record(Path(path).with_suffix(".json"))


def _json_line(example: Mapping[str, object]) -> str:
    return json.dumps(example, ensure_ascii=False) + "\n"


def examples_checksum(examples: Iterable[Mapping[str, object]]) -> str:
    """That of the file which `write_examples` would make."""
    checksum = hashlib.sha256()
    for example in examples:
        checksum.update(_json_line(example).encode())
    return checksum.hexdigest()


def write_examples(path: str | Path, examples: Iterable[Mapping[str, object]]) -> int:
    """Save one example a line, and return how many there were."""
    count = 0
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        for example in examples:
            file.write(_json_line(example))
            count += 1
    return count


def read_examples(path: str | Path) -> Iterator[Any]:
    """They are of whichever type was written."""
    with Path(path).open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def table_bytes(table: pd.DataFrame) -> bytes:
    # Before Python 3.11.8, minimal quoting leaves a carriage return bare, and it reads back as a new row.
    texts = (table[column].dropna().astype(str) for column in _TEXT if column in table)
    has_returns = any(column.str.contains("\r", regex=False).any() for column in texts)
    quoting = csv.QUOTE_NONNUMERIC if has_returns else csv.QUOTE_MINIMAL
    return table.to_csv(sep="\t", index=False, lineterminator="\n", quoting=quoting).encode()


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    Path(path).write_bytes(table_bytes(table))


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table with its text as text and its numbers to the last digit. Empty numbers are NaN."""
    return parse_table(Path(path).read_bytes())


def parse_table(stored: bytes, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    if b"\0" in stored:  # Before 3.1, pandas ends a text at a null character.
        stand_in = hashlib.sha256(stored).hexdigest() + "null"
        table = parse_table(stored.replace(b"\0", stand_in.encode()), text_columns)
        return table.replace(stand_in, "\0", regex=True)
    text = {*_TEXT, *text_columns}
    columns = pd.read_csv(io.BytesIO(stored), sep="\t", nrows=0).columns
    return pd.read_csv(
        io.BytesIO(stored),
        sep="\t",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        low_memory=False,  # or a long column could be part numbers and part text
        na_values={column: [""] for column in columns if column not in text},
        **_EXACT_FLOATS,
    )


def write_arrays(path: str | Path | BinaryIO, arrays: Mapping[str, ArrayLike]) -> None:
    """An .npz. Arrays that are mapped from files are copied from those, so that none is loaded."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            # With a fixed date, so that the same numbers give the same file.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as target:
                if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):  # and not a part of one
                    with Path(str(array.filename)).open("rb") as source:
                        shutil.copyfileobj(source, target)
                else:
                    np.save(target, array)


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)

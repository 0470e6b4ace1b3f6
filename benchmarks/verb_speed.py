"""Each verb through its command and its function, on a small and a large input that no other benchmark uses."""

import importlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import nlilab
from measures import Line, in_new_process, seconds_of

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_AS_IN_A_NOTEBOOK = ("torch", "transformers.modeling_utils", "sklearn.linear_model", "seaborn")
_NAMES = {"sentence1": "premise", "sentence2": "hypothesis", "gold_label": "label", "neg_sentence1": "edited_premise"}


class Verb(NamedTuple):
    function: str
    sizes: tuple[int, int]
    arguments: tuple[str, ...]
    """Those of the function. FILE stands for the input."""
    words: tuple[str, ...]
    """The same, for the command."""
    options: Mapping[str, object] = {}


_ONCE = {"seeds": 1, "keep": "none", "test_on": "none"}
_ONCE_IN_WORDS = ("--seeds", "1", "--keep", "none", "--test-on", "none")
VERBS = {
    "audit": Verb("audit", (1000, 200_000), ("FILE",), ("FILE",)),
    "dedupe": Verb("dedupe", (1000, 200_000), ("FILE",), ("FILE",)),
    "filter": Verb("z_filter", (1000, 200_000), ("FILE",), ("FILE",)),
    "evaluate": Verb("evaluate", (200, 2000), (MODEL, "FILE"), (MODEL, "--on", "FILE")),
    "train": Verb("train", (100, 1000), (MODEL, "FILE"), (MODEL, "--on", "FILE", *_ONCE_IN_WORDS), _ONCE),
    "explain": Verb("explain", (20, 80), (MODEL, "FILE"), (MODEL, "--pairs", "FILE")),
}


def _read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", keep_default_na=False, on_bad_lines="skip").rename(columns=_NAMES)
    return table[table.columns.intersection(list(_NAMES.values()))]


def rows_for(verb: str, size: int, root: Path) -> pd.DataFrame:
    """Rows that language models wrote. Beyond their number, each premise gains another as a second sentence."""
    if verb == "explain":
        return _read(root / "negation/neg_dev_matched.tsv").sample(size, random_state=0)
    real = pd.concat(map(_read, sorted(root.glob("llm-written/*/train.tsv"))))
    rows = real.sample(size, replace=size > len(real), random_state=0).reset_index(drop=True)
    if size > len(real):
        rows["premise"] += " " + real["premise"].sample(size, replace=True, random_state=1).to_numpy()
    return rows


def _seconds_of_function(verb: Verb, file: Path) -> float:
    for module in _AS_IN_A_NOTEBOOK:
        importlib.import_module(module)
    function = getattr(nlilab, verb.function)
    arguments = [file if argument == "FILE" else argument for argument in verb.arguments]
    return seconds_of(lambda: function(*arguments, **verb.options, out=file.with_name("of_function")))


def _seconds_of_command(name: str, file: Path) -> float:
    words = [file if word == "FILE" else word for word in VERBS[name].words]
    line = [Path(sys.executable).with_name("nlilab"), name, *words, "--out", file.with_name("of_command")]
    return seconds_of(lambda: subprocess.run(line, check=True, capture_output=True))


def one_verb(name: str, root: Path) -> Iterator[Line]:
    for size in VERBS[name].sizes:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "train.csv")
            rows_for(name, size, root).to_csv(file, index=False)
            yield Line(f"nlilab {name} on {size:,} rows", _seconds_of_command(name, file), "s")
            yield Line("Its function", in_new_process(_seconds_of_function, VERBS[name], file), "s")


def every_verb(root: Path) -> Iterator[Line]:
    for name in VERBS:
        yield from one_verb(name, root)

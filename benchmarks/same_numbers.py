"""Compare two results folders, element by element. `make release`, the tests and the demo's benchmark use this."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from corrections import comparable_examples, comparable_table, without_wording
from nlilab.reruns.checksums import Checksums
from nlilab.reruns.code import Code
from nlilab.reruns.receipts import Receipt, read_receipt
from nlilab.storage import read_arrays, read_record, read_table

_ROUNDING = 1e-4
"""How far another processor can move a number of about 1, such as an activation."""
_SHARE_OF_LARGEST = 2e-3
"""Most effects are near `_ROUNDING` themselves. They may move by this share of the largest, and by `_FP32_STEPS`."""
_FP32_STEPS = 3e-7
_ROUNDING_IN_TRAINING = 1e-3
"""How far it can move a logit, over the steps of a training."""


def array_difference(then: np.ndarray, now: np.ndarray) -> str | None:
    """How they differ by more than rounding, if they do."""
    if then.shape != now.shape:
        return f"the shape {then.shape} has become {now.shape}"
    if then.dtype.kind == "f":
        largest = np.abs(np.nan_to_num(then)).max(initial=0)
        allowed = min(_ROUNDING, _SHARE_OF_LARGEST * largest + _FP32_STEPS)
        alike = np.isclose(now, then, rtol=_ROUNDING, atol=allowed, equal_nan=True)
    else:
        alike = now == then
    if alike.all():
        return None
    first = tuple(np.argwhere(~alike)[0].tolist())
    return f"{(~alike).sum():,} of {alike.size:,} values differ, as at {first}: {then[first]} has become {now[first]}"


def table_difference(then: pd.DataFrame, now: pd.DataFrame, *, rtol: float = 0, atol: float = 0) -> str | None:
    """A later release may add columns."""
    columns = list(then)
    if lost := [column for column in columns if column not in now]:
        return f"it has lost the columns {', '.join(lost)}"
    try:
        pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False, rtol=rtol, atol=atol)
    except AssertionError as error:
        return " ".join(str(error).split())[:600]
    return None


def version_of(results: Path) -> str:
    """Of the nlilab that made a folder's tables. The first didn't record its own."""
    return read_record(next(results.glob("tables/*.json")))["versions"].get("nlilab", "0.1.0")


def differing_tables(then: Path, now: Path, *, rtol: float = 0, atol: float = 0) -> Iterator[str]:
    """A line on each tidy table of the first folder that the second lacks, or has other numbers in."""
    version = version_of(then)
    for path in sorted(then.glob("tables/*.tsv")):
        if not (now / "tables" / path.name).is_file():
            yield f"{path.name} is missing"
            continue
        tables = comparable_table(version, path.stem, read_table(path), read_table(now / "tables" / path.name))
        if difference := table_difference(*tables, rtol=rtol, atol=atol):
            yield f"{path.name}: {difference}"


def _differing_arrays(then: Path, now: Path) -> Iterator[str]:
    present = read_arrays(now)
    for key, values in read_arrays(then).items():
        if key not in present:
            yield f"{key} is missing"
        elif difference := array_difference(values, present[key]):
            yield f"{key}: {difference}"


def _in_a_fixed_form(table: pd.DataFrame) -> pd.DataFrame:
    """Without what rounding alone decides, and with each number in a cell of its own."""
    if "logit_choice1" in table:  # the bias that two choices share has no gradient but rounding errors
        return table.assign(logit_choice1=0, logit_choice2=table["logit_choice2"] - table["logit_choice1"])
    if {"effect", "score", "method"} <= set(table):  # the screen's ranking, in which neurons can nearly tie
        return table.sort_values(["effect", "site", "block", "unit"], ignore_index=True)
    if "vector" in table:
        components = table["vector"].str.split(expand=True).astype(float).add_prefix("x")
        return table.drop(columns=["vector", "fingerprint"], errors="ignore").join(components)
    return table


def _differences(version: str, then: Path, now: Path) -> Iterator[str]:
    if not now.exists():
        yield "it is missing"
    elif then.suffix == ".npz":
        yield from _differing_arrays(then, now)
    elif then.suffix == ".jsonl":
        if comparable_examples(version, then.read_bytes()) != comparable_examples(version, now.read_bytes()):
            yield "it has other examples"
    elif then.suffix == ".tsv":
        stored = _in_a_fixed_form(without_wording(version, read_table(then)))
        present = _in_a_fixed_form(read_table(now))
        if difference := table_difference(stored, present, rtol=1e-5, atol=_ROUNDING_IN_TRAINING):
            yield difference


def numbered_receipts(results: Path) -> dict[str, Receipt]:
    """Those of the jobs that an upgrade keeps, by the job's name."""
    code = Code()
    receipts = {}
    for path in sorted(results.glob("receipts/**/*.json")):
        receipt = read_receipt(path)
        if code.is_numbered(receipt["step"]):
            receipts[path.relative_to(results / "receipts").as_posix().removesuffix(".json")] = receipt
    return receipts


def _without_records(outputs: Iterable[str]) -> list[str]:
    """Records hold times and versions."""
    return [name for name in outputs if not name.endswith(".json")]


def costly_outputs(results: Path) -> dict[str, list[str]]:
    """By step, the outputs of the jobs that an upgrade keeps, but for their records."""
    outputs: dict[str, list[str]] = {}
    for receipt in numbered_receipts(results).values():
        outputs.setdefault(receipt["step"], []).extend(_without_records(receipt["outputs"]))
    return outputs


def differing_outputs(then: Path, now: Path, names: Iterable[str]) -> Iterator[str]:
    """A line on each difference between these outputs of jobs. A model's folder is compared by its logits."""
    version = version_of(then)
    for name in names:
        file = f"{name}/logits.tsv" if (then / name).is_dir() else name
        # The demo's corpus is compared as the examples that are read from it.
        if (then / file).is_file() and not name.startswith("generated/"):
            yield from (f"{file}: {line}" for line in _differences(version, then / file, now / file))


def differing_job_outputs(then: Path, now: Path, receipt: Receipt) -> Iterator[str]:
    """The same, for one job. If it makes nothing but records, those are compared, without their provenance."""
    if names := _without_records(receipt["outputs"]):
        yield from differing_outputs(then, now, names)
        return
    checksums = Checksums(now / "receipts/checksums.cache")
    for name in receipt["outputs"]:
        if checksums.meaning(then / name) != checksums.meaning(now / name):
            yield f"{name}: it records something else"

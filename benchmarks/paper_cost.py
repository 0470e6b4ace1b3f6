"""Calculate the GPU-hours of the paper preset and of the claims' configs. docs/cost.md gives the method.

Nothing is timed here. The rates are those that docs/performance.md records for one NVIDIA H100.
"""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
import yaml

from nlilab.bundle import ROOT
from nlilab.wiring import model_jobs
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from nlilab.wiring.requests import ITEMS_A_ROW, rows_of, workload

RECORDED_STEP_SECONDS = 3600 / 60.3 / 2492
"""A whole run of RoBERTa-large over its steps, so it has the start of Python and the run's checks in it too."""
RECORDED_STEP_PIECES = 4 * 65
_BERT_STEP_SECONDS = 32 / 2671
"""BERT-base in bf16, on a batch of 32. The neuron study's smaller batches are counted the same."""
_BERT_PIECES = 43
_LARGE_OVER_BASE = (24 * 1024**2) / (12 * 768**2)
TRAINED_PIECES_A_SECOND = 2671 * _BERT_PIECES / _LARGE_OVER_BASE
PREDICTED_PIECES_A_SECOND = 3 * 1005 * _BERT_PIECES / _LARGE_OVER_BASE
"""Predictions are in fp32, and a forward pass is a third of the arithmetic of training."""

TASK_PIECES = {"boolq": 114, "cb": 84, "copa": 50, "multirc": 149, "record": 157, "rte": 67, "wic": 22, "wsc": 38}
"""The mean length of a validation item under RoBERTa's tokenizer, with the preset's limit."""
_NLI_PIECES = 45
_LONG_NLI_PIECES = 91
_LONG_NLI_SPLITS = ("paragraph.train", "paragraph.validation", "anli.validation")
_HYPOTHESIS_PIECES = 15

STAGES_BEHIND = {
    "nli_accuracy": {"nli"},
    "hypothesis_only": {"hypothesis_only"},
    "transfer": {"nli", "transfer"},
    "word_label_pmi": set(),
    "all": {"nli", "hypothesis_only", "transfer", "models"},
}
CLAIMS = sorted(ROOT.glob("config/claims/*.yaml"))


def _pieces(task: str, split: str) -> int:
    if task == "hypothesis_only":
        return _HYPOTHESIS_PIECES
    return TASK_PIECES.get(task) or (_LONG_NLI_PIECES if split in _LONG_NLI_SPLITS else _NLI_PIECES)


def _hours(runs: model_jobs.Trainings, data: Path) -> dict[str, float]:
    """Of one of these like jobs, by what it spends them on."""
    train, validation, *others = (str(Path(file).relative_to(data).with_suffix("")) for file in runs.files.values())
    items_a_row = ITEMS_A_ROW.get(runs.task, 1)
    work = workload(runs.settings, rows_of(train), rows_of(validation), [items_a_row, items_a_row])
    if runs.neuron_model:
        return {"steps": work.steps * _BERT_STEP_SECONDS / 3600, "checks": 0, "predictions": 0}
    more_pieces = max(0, runs.settings.batch_size * _pieces(runs.task, train) - RECORDED_STEP_PIECES)
    scored_pieces = sum(items_a_row * rows_of(split) * _pieces(runs.task, split) for split in (validation, *others))
    seconds = {
        "steps": work.steps * (RECORDED_STEP_SECONDS + more_pieces / TRAINED_PIECES_A_SECOND),
        "checks": work.checked * _pieces(runs.task, validation) / PREDICTED_PIECES_A_SECOND,
        "predictions": work.scorings * scored_pieces / PREDICTED_PIECES_A_SECOND,
    }
    return {part: value / 3600 for part, value in seconds.items()}


def costs(values: Mapping[str, object]) -> pd.DataFrame:
    """A row for each group of like trainings that the config's `report_on` needs. `hours` is of them all."""
    with tempfile.TemporaryDirectory() as empty:
        grid = Grid(load_config({**values, "results_dir": empty}))
    stages = set().union(*(STAGES_BEHIND[target] for target in grid.config.report_on))
    rows = []
    for runs in model_jobs.trainings(grid):
        if runs.stage in stages:
            parts = _hours(runs, grid.results / "data")
            row = {"stage": runs.stage, "task": runs.task, "train": Path(runs.files["train"]).stem, "jobs": runs.jobs}
            row |= {"longest": sum(parts.values()), "hours": runs.jobs * sum(parts.values())}
            rows.append(row | {"checks": runs.jobs * parts["checks"]})
    return pd.DataFrame(rows)


def _rounded(hours: float) -> str:
    """To whole hours and at most two digits, which is more than the calculation can vouch for."""
    return "under 1" if hours < 0.75 else f"{float(f'{hours:.2g}'):,.0f}"


def stage_table() -> Iterator[str]:
    table = costs({"preset": "paper"})
    stage = table["stage"]
    is_full_size = table["train"].isin(["mnli.train", "anli.train"])
    is_record = table["task"] == "record"
    parts = {
        "NLI, on the eight sets of 8,500 rows": (stage == "nli") & ~is_full_size,
        "NLI, on MNLI and the ANLI mix": (stage == "nli") & is_full_size,
        "Hypothesis only, on the eight sets of 8,500 rows": (stage == "hypothesis_only") & ~is_full_size,
        "Hypothesis only, on MNLI and the ANLI mix": (stage == "hypothesis_only") & is_full_size,
        "Transfer to ReCoRD": is_record,
        "Transfer to the other seven tasks": (stage == "transfer") & ~is_record,
        "The neuron study's models": stage == "models",
        "**All**": stage.notna(),
    }
    yield "| Stage | Trainings | GPU-hours, calculated | The longest training, in hours | Share spent on checks |"
    yield "|---|--:|--:|--:|--:|"
    for name, is_part in parts.items():
        part = table[is_part]
        hours = part["hours"].sum()
        cells = [part["jobs"].sum(), _rounded(hours), _rounded(part["longest"].max())]
        yield f"| {name} | {' | '.join(map(str, cells))} | {part['checks'].sum() / hours:.0%} |"


def claim_table() -> Iterator[str]:
    yield "| Config | The claim | Trainings | GPU-hours, calculated | Without ReCoRD |"
    yield "|---|---|--:|--:|--:|"
    for path in CLAIMS:
        text = path.read_text(encoding="utf-8")
        claim = text.splitlines()[0].partition(": ")[2].removesuffix(".")
        table = costs(yaml.safe_load(text))
        others = table[table["task"] != "record"]
        without_record = _rounded(others["hours"].sum()) if len(others) < len(table) else ""
        cells = [claim[0].upper() + claim[1:], table["jobs"].sum(), _rounded(table["hours"].sum()), without_record]
        yield f"| [{path.name}](../config/claims/{path.name}) | {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print(*stage_table(), "", *claim_table(), sep="\n")

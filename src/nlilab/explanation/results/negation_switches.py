"""How often an edit changes a model's prediction (Ross et al., Table 1)."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Trace
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import MODELS, model_title, pairs_title, phenomena, target
from nlilab.reporting.table import NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings, result
from nlilab.stats.logits import logits_of, predicted_labels, select
from nlilab.tasks.metrics import accuracy
from nlilab.wording import counted


def switch_rates(original: np.ndarray, edited: np.ndarray) -> dict[str, float]:
    """From whether each pair's two inputs are predicted entailed. A rate over no pairs is NaN."""
    switched = original != edited

    def rate(group: np.ndarray) -> float:
        return float(switched[group].mean()) if group.any() else math.nan

    return {
        "predicted_entailed": float(original.mean()),
        "switch_from_entailed": rate(original),
        "switch_from_not_entailed": rate(~original),
        "edited_predicted_entailed": float(edited.mean()),
    }


def _row(trace: Trace) -> TidyRow:
    """A ready checkpoint has no accuracy without MNLI."""
    scored = select(trace.logits, "self", "selected")
    _, labels = logits_of(scored)
    original, edited = trace.entailed.T
    return {
        **trace.identity,
        "accuracy": accuracy(list(scored["label"]), predicted_labels(scored)) if len(scored) else np.nan,
        "labels": len(labels),
        **switch_rates(original, edited),
        "identical_inputs": trace.record["identical_inputs"],
        **trace.context(),
        "accuracy_caveats": caveats.join(trace.accuracy_caveats()),
    }


def compute(traces: Iterable[Trace]) -> pd.DataFrame:
    return pd.DataFrame(map(_row, traces))


def _called(rows: pd.DataFrame) -> str:
    return target(rows).replace("entailment", "entailed")


def _switches_in_words(rate: float, among: int, before: str) -> str:
    return f"{round(rate * among):,} of the {counted(among, 'pair')} where it {before} before the edit ({rate:.0%})"


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    row = run.iloc[0]
    entailed = round(row["predicted_entailed"] * row["pair_count"])
    not_entailed = row["pair_count"] - entailed
    parts = []
    if entailed:
        parts.append(_switches_in_words(row["switch_from_entailed"], entailed, "did"))
    if not_entailed:
        parts.append(_switches_in_words(row["switch_from_not_entailed"], not_entailed, "did not"))
    text = f"{row['phenomenon']} changes whether the model predicts {target(run)} in {', and in '.join(parts)}."
    severity = Severity.NOTE
    if row["identical_inputs"]:
        unedited = counted(row["identical_inputs"], "pair")
        text += f" That counts {unedited} in which the model sees no edit, so that nothing can change."
        severity = Severity.WARNING
    column = "switch_from_entailed" if entailed else "switch_from_not_entailed"
    yield Finding.from_rows(text, row, measure="share of the pairs that switch", column=column, severity=severity)


def _share(value: float) -> str:
    return NO_VALUE if pd.isna(value) else f"{value:.3f}".removeprefix("0")


def _accuracy_cell(row: TidyRow) -> Cell:
    if pd.isna(row["accuracy"]):
        return Cell(NOT_AVAILABLE)
    return Cell(_share(row["accuracy"]), caveats.split([row["accuracy_caveats"]]))


def _rate_cells(row: TidyRow) -> list[Cell]:
    entailed = row["predicted_entailed"]
    not_entailed = 1 - entailed
    texts = [
        f"{_share(entailed)} E / {_share(not_entailed)} C",
        f"{_share(row['switch_from_entailed'])} of {round(entailed * row['pair_count']):,}",
        f"{_share(row['switch_from_not_entailed'])} of {round(not_entailed * row['pair_count']):,}",
    ]
    return [result(text, row) for text in texts]


def _section(pairs: str, runs: pd.DataFrame, plan: Plan) -> Section:
    """The runs on one pair set. The paper's models come first."""
    models = [model for model in MODELS if model in plan["models"]]
    models += [model for model in plan["models"] if model not in MODELS]
    by_model = {run["model"]: run for run in runs.to_dict("records")}
    rows = []
    for model in models:
        if model not in by_model:
            cells = [Cell(NOT_AVAILABLE)]
        elif "accuracy" in plan:
            cells = [_accuracy_cell(by_model[model]), *_rate_cells(by_model[model])]
        else:
            cells = _rate_cells(by_model[model])
        rows.append([Cell(model_title(model)), *cells])
    title = pairs_title(pairs)
    if len(runs):
        title += f" ({runs['pair_count'].iloc[0]:,})"
    return Section(Cell(title), rows)


def _notes(tidy: pd.DataFrame, plan: Plan) -> list[str]:
    notes = [f"Encoder: {', '.join(tidy['encoder'].unique())}. E is {_called(tidy)}, and C not {_called(tidy)}."]
    if (tidy["labels"] == 3).any():
        note = f"With three labels, E is where {target(tidy)} is the likeliest."
        if "accuracy" in plan:
            note += " Accuracy counts all three."
        notes.append(note)
    if tidy[["switch_from_entailed", "switch_from_not_entailed"]].isna().any(axis=None):
        notes.append(f"{NO_VALUE} means that no original input got that prediction.")
    return notes


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    shown = "Predictions"
    columns = ["Predictions on\nthe originals", f"Switch from\n{_called(tidy)}", f"Switch from\nnot {_called(tidy)}"]
    if "accuracy" in plan:
        shown = "Accuracy, predictions"
        columns.insert(0, "MNLI dev matched\naccuracy")
    return Table(
        f"{shown} on the original pairs, and the share of each prediction that changes under "
        f"{phenomena(tidy['phenomenon'])} (Ross et al., Table 1).",
        headings("Model", *columns),
        "l" + "r" * len(columns),
        [_section(pairs, tidy[tidy["pairs"] == pairs], plan) for pairs in plan["pairs"]],
        _notes(tidy, plan),
    )


ANALYSIS = Analysis(
    title="Switch rates",
    question="How often does the edit change a model's prediction?",
    caption="A pair is an example before and after an edit. A switch rate is the share of the pairs "
    "with one prediction that get the other after the edit.",
    group="neuron_study",
    place=1,
    needs=("scored_traces",),
    compute=compute,
    findings=findings,
    layout=layout,
)

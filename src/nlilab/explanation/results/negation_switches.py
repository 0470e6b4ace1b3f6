"""How often an edit changes a model's prediction (Ross et al., Table 1)."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.outputs import Trace
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import MODELS, counted, model_title, pairs_title, phenomena, target
from nlilab.reporting.table import NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings
from nlilab.stats.logits import logits_of, predicted_labels, select
from nlilab.tasks.metrics import accuracy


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
    return {
        **trace.identity,
        "accuracy": accuracy(list(scored["label"]), predicted_labels(scored)) if len(scored) else np.nan,
        "labels": len(logits_of(scored)[1]),
        **switch_rates(*trace.entailed.T),
        "identical_inputs": trace.record["identical_inputs"],
        **trace.context(),
        "accuracy_caveats": caveats.join(trace.accuracy_caveats()),
    }


def compute(traces: Iterable[Trace]) -> pd.DataFrame:
    return pd.DataFrame(map(_row, traces))


def _called(rows: pd.DataFrame) -> str:
    return target(rows).replace("entailment", "entailed")


def finding(rows: pd.DataFrame) -> str:
    row = rows.iloc[0]
    entailed = round(row["predicted_entailed"] * row["pair_count"])
    groups = {
        "did": (entailed, row["switch_from_entailed"]),
        "did not": (row["pair_count"] - entailed, row["switch_from_not_entailed"]),
    }
    parts = [
        f"{round(rate * count):,} of the {counted(count, 'pair')} where it {before} before the edit ({rate:.0%})"
        for before, (count, rate) in groups.items()
        if count
    ]
    text = f"{row['phenomenon']} changes whether the model predicts {target(rows)} in {', and in '.join(parts)}."
    if identical := row["identical_inputs"]:
        text += (
            f" That counts {counted(identical, 'pair')} in which the model sees no edit, so that nothing can change."
        )
    return text


def _share(value: float) -> str:
    return NO_VALUE if pd.isna(value) else f"{value:.3f}".removeprefix("0")


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(rows: Sequence[TidyRow]) -> list[Cell]:
        if not rows:
            return [Cell(NOT_AVAILABLE)]
        (row,) = rows
        entailed = row["predicted_entailed"]
        scored = Cell(_share(row["accuracy"]), caveats.split([row["accuracy_caveats"]]))
        texts = [f"{_share(entailed)} E / {_share(1 - entailed)} C"]
        among = {"switch_from_entailed": entailed, "switch_from_not_entailed": 1 - entailed}
        texts += [f"{_share(row[rate])} of {round(share * row['pair_count']):,}" for rate, share in among.items()]
        rates = [Cell(text, caveats.split([row["caveats"]])) for text in texts]
        return [Cell(NOT_AVAILABLE) if pd.isna(row["accuracy"]) else scored, *rates][not has_accuracy :]

    sections, has_accuracy = [], "accuracy" in plan
    for pairs in plan["pairs"]:
        runs = tidy[tidy["pairs"] == pairs]
        size = f" ({runs['pair_count'].iloc[0]:,})" if len(runs) else ""
        rows = [
            [Cell(model_title(model)), *cells(runs[runs["model"] == model].to_dict("records"))]
            for model in dict.fromkeys([*MODELS, *plan["models"]])
            if model in plan["models"]
        ]
        sections.append(Section(Cell(pairs_title(pairs) + size), rows))
    notes = [f"Encoder: {', '.join(tidy['encoder'].unique())}. E is {_called(tidy)}, and C not {_called(tidy)}."]
    if (tidy["labels"] == 3).any():
        notes.append(
            f"With three labels, E is where {target(tidy)} is the likeliest."
            + " Accuracy counts all three." * has_accuracy
        )
    if tidy[["switch_from_entailed", "switch_from_not_entailed"]].isna().any(axis=None):
        notes.append(f"{NO_VALUE} means that no original input got that prediction.")
    return Table(
        f"{'Accuracy, predictions' if has_accuracy else 'Predictions'} on the original pairs, and the share of each "
        "prediction that changes under "
        f"{phenomena(tidy['phenomenon'])} (Ross et al., Table 1).",
        headings(
            "Model",
            *["MNLI dev matched\naccuracy"] * has_accuracy,
            "Predictions on\nthe originals",
            f"Switch from\n{_called(tidy)}",
            f"Switch from\nnot {_called(tidy)}",
        ),
        "lrrr" + "r" * has_accuracy,
        sections,
        notes,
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
    finding=finding,
    layout=layout,
)

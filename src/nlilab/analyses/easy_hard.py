"""Full models on the examples that the hypothesis gives away, and on the rest (Gururangan et al. 2018)."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.corpora.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Run, Subsets
from nlilab.records import Plan, RunRecord, SubsetsRecord, TidyRow
from nlilab.reporting import run_tables
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings
from nlilab.scoring.hypothesis_alone import SUBSETS, is_right, run_caveats
from nlilab.scoring.predictions import logits_of, predicted_labels, select


def subset_accuracies(
    subsets: pd.DataFrame, record: SubsetsRecord, run: RunRecord, predictions: pd.DataFrame
) -> Iterator[TidyRow]:
    """Of one full model. Under different caps, it counts the examples that both it and the subsets have."""
    scored = select(predictions, "self", "selected")
    classes = min(record["classes"], len(logits_of(scored)[1]))
    scored = scored.assign(right=is_right(scored["label"], predicted_labels(scored), classes))
    for subset in SUBSETS:
        right = scored.loc[scored["row"].isin(subsets.loc[subsets["subset"] == subset, "row"]), "right"]
        yield {
            **{"encoder": record["encoder"], "dataset": record["dataset"], "model": run["encoder"]["name"]},
            "seed": run["seed"],
            "subset": subset,
            "metric": "accuracy" if classes == 3 else "two_class_accuracy",
            "value": 100 * right.mean(),
            "examples": len(right),
            "caveats": caveats.join(record["caveats"], run_caveats(run, predictions)),
        }


def compute(subsets: Iterable[Subsets], runs: Iterable[Run]) -> pd.DataFrame:
    rows: list[TidyRow] = []
    full_models = list(runs)
    for split in subsets:
        examples, record = pd.concat(part[["row", "subset"]] for part in (split.easy, split.hard)), split.record
        for run in full_models:
            fits = run.record["seed"] is None or run.record["encoder"]["name"] == record["encoder"]
            if fits and run.record["dataset"] == record["dataset"]:
                rows.extend(subset_accuracies(examples, record, run.record, run.logits))
    return pd.DataFrame(rows).astype({"seed": "Int64"})


def finding(runs: pd.DataFrame) -> str | None:
    easy, hard = (runs.loc[runs["seed"].notna() & (runs["subset"] == name), "value"].median() for name in SUBSETS)
    if pd.isna(easy) or pd.isna(hard):
        return None
    return (
        f"Trained on {title(runs['dataset'].iloc[0])}, {runs['encoder'].iloc[0]} scores {easy:.1f}% on the examples "
        f"that a hypothesis-only model gets right, and {hard:.1f}% on the others."
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cell(runs: pd.DataFrame) -> Cell:
        value = runs["value"].median()
        text = f"{NO_VALUE if pd.isna(value) else f'{value:.1f}'} ({runs['examples'].iloc[0]:,})"
        return Cell(text, caveats.split(runs["caveats"]))

    def rows(runs: pd.DataFrame) -> list[list[Cell]]:
        return [
            [
                Cell((model if ready else "Trained on it") + (" (two-class)" if metric != "accuracy" else "")),
                *(cell(subset) for _, subset in own.groupby("subset")),
            ]
            for (model, ready, metric), own in runs.groupby(["model", runs["seed"].isna(), "metric"], sort=False)
        ]

    restarts = tidy["seed"].nunique()
    return Table(
        "Accuracy (%) of full models on the validation examples that the hypothesis-only model gets right (easy) and "
        "wrong (hard), with their numbers (Gururangan et al. 2018).",
        headings("Data set", "Full model", "Easy", "Hard"),
        "llrr",
        run_tables.by_encoder(tidy, plan, rows),
        ["One restart." if restarts == 1 else f"Medians of {restarts} restarts, whose mean probabilities split a set."],
    )


ANALYSIS = Analysis(
    title="Easy and hard examples",
    question="Does a full model lean on what the hypothesis gives away?",
    caption="A model that scores far better on the easy examples than on the hard ones leans on artifacts.",
    group="data_study",
    place=4,
    needs=("subsets", "full_runs"),
    compute=compute,
    finding=finding,
    layout=layout,
)

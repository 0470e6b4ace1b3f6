"""Full models on the examples that the hypothesis gives away, and on the rest (Gururangan et al. 2018)."""

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Run, Subsets
from nlilab.papers import run_tables
from nlilab.papers.hypothesis_alone import SUBSETS, run_caveats
from nlilab.records import Plan, RunRecord, SubsetsRecord
from nlilab.reporting.table import Cell, Table, headings, number
from nlilab.stats.accuracy import METRICS, Scored, beats, with_intervals
from nlilab.stats.intervals import resampled_ratio, too_few_caveats
from nlilab.stats.logits import is_right, logits_of, majority_is_right, predicted_labels, select
from nlilab.stats.resampled_metrics import clusters_of

_ONE_LABEL = Kind.WEAK.says("in at least one restart, the hypothesis-only model gives nearly one label only.")


def subset_accuracies(
    subsets: pd.DataFrame, record: SubsetsRecord, run: RunRecord, predictions: pd.DataFrame
) -> Iterator[Scored]:
    """Of one full model. Under different caps, it counts the examples that both it and the subsets have."""
    scored = select(predictions, "self", "selected")
    classes = min(record["classes"], len(logits_of(scored)[1]))
    scored = scored.assign(predicted=predicted_labels(scored)).merge(subsets.drop(columns=["id", "label"]), on="row")
    gold, clusters = list(scored["label"]), clusters_of(scored.to_dict("records"))
    right, alone = (is_right(gold, scored[column], classes) for column in ("predicted", "hypothesis_only_prediction"))
    majority, name = majority_is_right(gold, classes), title(record["dataset"])
    failings = {
        f"{run['encoder']['name']} is not shown to beat the hypothesis-only model on {name}, so the gap between its "
        "easy and hard examples is no sign that a working model leans on artifacts.": (right, alone),
        f"the hypothesis-only model is not shown to beat the commonest label of {name}, so its easy examples need not "
        "hold any artifact.": (alone, majority),
    }
    weak = [Kind.WEAK.says(wording) for wording, both in failings.items() if not beats(*both, clusters)]
    # That the hypothesis-only model has collapsed must not be read as said of the full one.
    of_subsets = [_ONE_LABEL if caveats.kind_of(one) is Kind.COLLAPSED else one for one in record["caveats"]]
    for subset in SUBSETS:
        chosen = (scored["subset"] == subset).to_numpy()
        scores = 100 * resampled_ratio(right & chosen, chosen, clusters)[:, 0]
        few = too_few_caveats(clusters[chosen], f"the {subset} examples of {name} have")
        row = {
            **{"encoder": record["encoder"], "dataset": record["dataset"], "model": run["encoder"]["name"]},
            **{"seed": run["seed"], "subset": subset, "metric": METRICS[classes], "value": scores[0]},
            "examples": int(chosen.sum()),
            "caveats": caveats.join(of_subsets, run_caveats(run, predictions), weak, few),
            "majority": 100 * pd.Series(majority_is_right(list(scored["label"][chosen]), classes)).mean(),
            "overall": 100 * right.mean(),
            "hypothesis_only": 100 * alone.mean(),
        }
        yield Scored(row, scores, len(set(clusters[chosen])))


def compute(subsets: Iterable[Subsets], runs: Iterable[Run]) -> pd.DataFrame:
    rows: list[Scored] = []
    full_models = list(runs)
    for split in subsets:
        examples, record = pd.concat([split.easy, split.hard]), split.record
        for run in full_models:
            fits = run.record["seed"] is None or run.record["encoder"]["name"] == record["encoder"]
            if fits and run.record["dataset"] == record["dataset"]:
                rows.extend(subset_accuracies(examples, record, run.record, run.logits))
    return with_intervals(rows, ["encoder", "dataset", "model", "subset"])


def finding(runs: pd.DataFrame) -> str | None:
    runs = runs[runs["seed"].notna()]
    easy, hard = (runs.loc[runs["subset"] == name, "value"].median() for name in SUBSETS)
    if pd.isna(easy) or pd.isna(hard):
        return None
    subject = f"Trained on {title(runs['dataset'].iloc[0])}, {runs['encoder'].iloc[0]}"
    if Kind.WEAK.among(caveats.split(runs["caveats"])):
        return (
            f"{subject} scores {runs['overall'].median():.1f}%, and a hypothesis-only model "
            f"{runs['hypothesis_only'].median():.1f}%. One of the two is too weak for the gap between the easy "
            f"examples ({easy:.1f}%) and the hard ones ({hard:.1f}%) to show anything."
        )
    return (
        f"{subject} scores {easy:.1f}% on the examples that a hypothesis-only model gets right, "
        f"and {hard:.1f}% on the others."
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(runs: pd.DataFrame) -> list[Cell]:
        first = runs.iloc[0]
        majority = Cell(number(first.get("majority", math.nan), 1))
        return [run_tables.median_with_interval(runs, f" ({first['examples']:,})"), majority]

    def rows(runs: pd.DataFrame) -> list[list[Cell]]:
        return [
            [
                Cell((model if ready else "Trained on it") + (" (two-class)" if metric != "accuracy" else "")),
                *(cell for _, subset in own.groupby("subset") for cell in cells(subset)),
            ]
            for (model, ready, metric), own in runs.groupby(["model", runs["seed"].isna(), "metric"], sort=False)
        ]

    restarts = tidy["seed"].nunique()
    return Table(
        "Accuracy (%) of full models on the validation examples that the hypothesis-only model gets right (easy) and "
        "wrong (hard), with their numbers (Gururangan et al. 2018).",
        headings("Data set", "Full model", "Easy", "Majority", "Hard", "Majority"),
        "llrrrr",
        run_tables.by_encoder(tidy, plan, rows),
        [
            "One restart."
            if restarts == 1
            else f"Medians of {restarts} restarts, whose mean probabilities split a set.",
            f"{run_tables.INTERVALS} Majority is the share of the commonest label in the subset to its left.",
        ],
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

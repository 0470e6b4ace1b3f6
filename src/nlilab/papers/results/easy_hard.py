"""Full models on the examples that the hypothesis gives away, and on the rest (Gururangan et al. 2018)."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Run, Subsets
from nlilab.papers import run_tables
from nlilab.papers.hypothesis_alone import SUBSETS, run_caveats
from nlilab.records import Plan, RunRecord, SubsetsRecord
from nlilab.reporting.table import Cell, Table, headings
from nlilab.stats.accuracy import METRICS, Scored, beats, with_intervals
from nlilab.stats.intervals import resampled_ratio, too_few_caveats
from nlilab.stats.logits import is_right, logits_of, majority_is_right, predicted_labels, select
from nlilab.stats.resampled_metrics import clusters_of

_ONE_LABEL = Kind.WEAK.says("in at least one restart, the hypothesis-only model gives nearly one label only.")


def _subset_caveats(record: SubsetsRecord) -> list[str]:
    """That the hypothesis-only model has collapsed must not be read as said of the full one."""
    return [_ONE_LABEL if caveats.kind_of(caveat) is Kind.COLLAPSED else caveat for caveat in record["caveats"]]


def _weak_full_model(encoder: str, dataset: str) -> str:
    return Kind.WEAK.says(
        f"{encoder} is not shown to beat the hypothesis-only model on {dataset}, so the gap between its "
        "easy and hard examples is no sign that a working model leans on artifacts."
    )


def _weak_hypothesis_model(dataset: str) -> str:
    return Kind.WEAK.says(
        f"the hypothesis-only model is not shown to beat the commonest label of {dataset}, so its easy examples "
        "need not hold any artifact."
    )


def subset_accuracies(
    subsets: pd.DataFrame, record: SubsetsRecord, run: RunRecord, predictions: pd.DataFrame
) -> Iterator[Scored]:
    """One full model's two rows. Under different caps, they count the examples that both it and the subsets have."""
    scored = select(predictions, "self", "selected")
    _, labels = logits_of(scored)
    classes = min(record["classes"], len(labels))
    scored = scored.assign(predicted=predicted_labels(scored)).merge(subsets.drop(columns=["id", "label"]), on="row")
    gold = list(scored["label"])
    clusters = clusters_of(scored.to_dict("records"))
    right = is_right(gold, scored["predicted"], classes)
    right_from_hypothesis = is_right(gold, scored["hypothesis_only_prediction"], classes)

    dataset = title(record["dataset"])
    notes = [*_subset_caveats(record), *run_caveats(run, predictions)]
    if not beats(right, right_from_hypothesis, clusters):
        notes.append(_weak_full_model(run["encoder"]["name"], dataset))
    if not beats(right_from_hypothesis, majority_is_right(gold, classes), clusters):
        notes.append(_weak_hypothesis_model(dataset))

    for subset in SUBSETS:
        chosen = (scored["subset"] == subset).to_numpy()
        scores = 100 * resampled_ratio(right & chosen, chosen, clusters)[:, 0]
        too_few = too_few_caveats(clusters[chosen], f"the {subset} examples of {dataset} have")
        baseline = pd.Series(majority_is_right(list(scored["label"][chosen]), classes))
        row = {
            "encoder": record["encoder"],
            "dataset": record["dataset"],
            "model": run["encoder"]["name"],
            "seed": run["seed"],
            "subset": subset,
            "metric": METRICS[classes],
            "value": scores[0],
            "examples": int(chosen.sum()),
            "caveats": caveats.join(notes, too_few),
            "majority": 100 * baseline.mean(),
            "overall": 100 * right.mean(),
            "hypothesis_only": 100 * right_from_hypothesis.mean(),
        }
        yield Scored(row, scores, len(set(clusters[chosen])))


def _is_scored_on(run: RunRecord, subsets: SubsetsRecord) -> bool:
    """A trained model is scored on the subsets of its own encoder, and a ready checkpoint on those of every one."""
    is_ready = run["seed"] is None
    return run["dataset"] == subsets["dataset"] and (is_ready or run["encoder"]["name"] == subsets["encoder"])


def compute(splits: Iterable[Subsets], runs: Iterable[Run]) -> pd.DataFrame:
    rows: list[Scored] = []
    full_models = list(runs)
    for subsets in splits:
        examples = pd.concat([subsets.easy, subsets.hard])
        for run in full_models:
            if _is_scored_on(run.record, subsets.record):
                rows += subset_accuracies(examples, subsets.record, run.record, run.logits)
    return with_intervals(rows, ["encoder", "dataset", "model", "subset"])


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    """They are only on a model that was trained here."""
    runs = runs[runs["seed"].notna()]
    easy = runs.loc[runs["subset"] == "easy", "value"].median()
    hard = runs.loc[runs["subset"] == "hard", "value"].median()
    if pd.isna(easy) or pd.isna(hard):
        return
    subject = f"Trained on {title(runs['dataset'].iloc[0])}, {runs['encoder'].iloc[0]}"
    if Kind.WEAK.among(caveats.split(runs["caveats"])):
        text = (
            f"{subject} scores {runs['overall'].median():.1f}%, and a hypothesis-only model "
            f"{runs['hypothesis_only'].median():.1f}%. One of the two is too weak for the gap between the easy "
            f"examples ({easy:.1f}%) and the hard ones ({hard:.1f}%) to show anything."
        )
        yield Finding.from_rows(
            text, runs, measure="accuracy (%)", column="overall", statistic="median", severity=Severity.WARNING
        )
    else:
        text = (
            f"{subject} scores {easy:.1f}% on the examples that a hypothesis-only model gets right, "
            f"and {hard:.1f}% on the others."
        )
        yield Finding.from_rows(text, runs, measure="accuracy on the easy examples (%)", number=easy)


def _model_rows(runs: pd.DataFrame) -> list[list[Cell]]:
    """A row for each full model that was scored on one data set's subsets."""
    rows = []
    for (model, is_ready, metric), restarts in runs.groupby(["model", runs["seed"].isna(), "metric"], sort=False):
        name = model if is_ready else "Trained on it"
        cells = [Cell(name if metric == "accuracy" else f"{name} (two-class)")]
        for _, subset in restarts.groupby("subset"):
            cells.append(run_tables.median_with_interval(subset, f" ({subset['examples'].iloc[0]:,})"))
            cells.append(run_tables.majority(subset))
        rows.append(cells)
    return rows


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    restarts = tidy["seed"].nunique()
    if restarts == 1:
        method = "One restart."
    else:
        method = f"Medians of {restarts} restarts, whose mean probabilities split a set."
    return Table(
        "Accuracy (%) of full models on the validation examples that the hypothesis-only model gets right (easy) and "
        "wrong (hard), with their numbers (Gururangan et al. 2018).",
        headings("Data set", "Full model", "Easy", "Majority", "Hard", "Majority"),
        "llrrrr",
        run_tables.by_encoder(tidy, plan, _model_rows),
        [
            method,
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
    findings=findings,
    layout=layout,
)

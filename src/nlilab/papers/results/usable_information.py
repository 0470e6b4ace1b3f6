"""How much the hypothesis alone gives away, in bits (Ethayarajh et al. 2022)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.examples import TaskExample
from nlilab.findings import Finding, Severity
from nlilab.outputs import Run
from nlilab.papers import run_tables
from nlilab.papers.hypothesis_alone import run_caveats, surprisals
from nlilab.records import Plan, RunRecord, TidyRow
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings
from nlilab.stats.intervals import FEWEST, ratio_with_interval, too_few_caveats
from nlilab.stats.resampled_metrics import clusters_of
from nlilab.stats.run_rows import identity


def usable_information(run: RunRecord, predictions: pd.DataFrame, examples: Sequence[TaskExample]) -> TidyRow:
    """One run's row. `examples` is the whole validation set."""
    bits = surprisals(run, predictions)
    premises = clusters_of([examples[row] for row in bits["row"]])
    gains = (bits["prior"] - bits["posterior"]).to_numpy()
    too_few = too_few_caveats(premises, f"{title(run['dataset'])} is scored on")
    return {
        **identity(run),
        **ratio_with_interval(gains, np.ones(len(gains)), premises).iloc[0],
        "label_entropy": bits["prior"].mean(),
        "conditional_entropy": bits["posterior"].mean(),
        "examples": len(bits),
        "caveats": caveats.join(run_caveats(run, predictions), too_few),
    }


def compute(runs: Iterable[Run]) -> pd.DataFrame:
    return pd.DataFrame(usable_information(run.record, run.logits, run.validation) for run in runs)


def _middle(runs: pd.DataFrame) -> pd.Series:
    """The restart with the median value, or of an even number, the one below it. Unlike a mean, it has an interval."""
    return runs.sort_values("value").iloc[(len(runs) - 1) // 2]


def _severity(run: pd.Series) -> Severity:
    # A model that gives one answer gains bits if that label is commoner in validation than in training.
    if Kind.COLLAPSED.among(caveats.split([run["caveats"]])):
        return Severity.WARNING
    return Severity.FAULT if run["low"] > 0 else Severity.NOTE


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    run = _middle(runs)
    dataset = title(run["dataset"])
    if pd.isna(run["low"]):
        text = f"{dataset} has fewer than {FEWEST} validation premises, too few to measure in bits."
        yield Finding.from_rows(text, run, severity=Severity.WARNING)
        return
    yield Finding.from_rows(
        f"In {dataset}, the hypothesis alone gives {run['encoder']} {run['value']:z.2f} of the label's "
        f"{run['label_entropy']:.2f} bits (95% interval {run['low']:z.2f} to {run['high']:z.2f}).",
        run,
        measure="usable information (bits)",
        column="value",
        interval=("low", "high"),
        severity=_severity(run),
    )


def _rows(runs: pd.DataFrame) -> list[list[Cell]]:
    run = _middle(runs)
    interval = NO_VALUE if pd.isna(run["low"]) else f"[{run['low']:z.3f}, {run['high']:z.3f}]"
    texts = [f"{run['value']:z.3f}", interval, f"{run['label_entropy']:.3f}"]
    return [[Cell(text, caveats.split(runs["caveats"])) for text in texts]]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    restarts = tidy["seed"].nunique()
    method = "One restart" if restarts == 1 else f"The middle one of {restarts} restarts"
    return Table(
        "V-usable information of the hypothesis alone about the label, in bits, on each set's own validation set "
        "(Ethayarajh et al. 2022).",
        headings("Data set", "Usable\ninformation", "95%\ninterval", "Label\nentropy"),
        "lrrr",
        run_tables.by_encoder(tidy, plan, _rows),
        [
            f"{method}. Intervals resample premises. "
            "Zero means no usable artifact; below zero, the model is overconfident."
        ],
    )


ANALYSIS = Analysis(
    title="Usable information",
    question="How many bits of the label does the hypothesis give away?",
    caption="How much less surprising the label is to a model once it has read the hypothesis. Unlike accuracy, it "
    "counts a model's confidence, and can be compared between sets with other labels.",
    group="data_study",
    place=3,
    needs=("hypothesis_validations",),
    compute=compute,
    findings=findings,
    layout=layout,
)

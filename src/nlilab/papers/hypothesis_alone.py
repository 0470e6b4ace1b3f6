"""What the hypothesis alone gives away, from the logits of hypothesis-only runs on their own validation set.

V-usable information says how much (Ethayarajh et al. 2022), and the easy subset where (Gururangan et al. 2018).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from nlilab.examples import Example
from nlilab.records import RunRecord, SubsetsRecord
from nlilab.run_notes import model_caveats
from nlilab.stats.logits import is_right, logits_of, run_has_collapsed, select
from nlilab.stats.run_rows import COLLAPSED, classes_of

SUBSETS = ("easy", "hard")


def _log_probabilities(predictions: pd.DataFrame) -> pd.DataFrame:
    """[examples, labels], in bits."""
    logits, labels = logits_of(select(predictions, "self", "selected"))
    return pd.DataFrame(log_softmax(logits.astype(float), axis=1) / np.log(2), columns=labels)


def surprisals(run: RunRecord, predictions: pd.DataFrame) -> pd.DataFrame:
    """For each example, the bits that its label costs with no input (`prior`) and with the hypothesis (`posterior`).

    The best that any model can do with no input is to give each label its share of the training examples.
    """
    scored = select(predictions, "self", "selected")
    log_probabilities = _log_probabilities(predictions)
    labels = log_probabilities.columns
    counts = pd.Series(run["training_labels"]).reindex(labels).fillna(0) + 1  # a cap may have left a label out
    gold = labels.get_indexer(scored["label"])
    prior = -np.log2(counts / counts.sum()).to_numpy()[gold]
    posterior = -log_probabilities.to_numpy()[range(len(gold)), gold]
    return pd.DataFrame({"row": scored["row"].to_numpy(), "prior": prior, "posterior": posterior})


def run_caveats(run: RunRecord, predictions: pd.DataFrame) -> list[str]:
    """The caveats of any number from a run's own validation set."""
    notes = [*model_caveats(run), *run["data"]["self"]["caveats"]]
    if run_has_collapsed(predictions):
        notes.append(COLLAPSED)
    return notes


def _mean_prediction(predictions: Sequence[pd.DataFrame]) -> pd.Series:
    """For each example, the label with the highest mean probability over the restarts."""
    probabilities = pd.concat(2 ** _log_probabilities(logits) for logits in predictions)
    return probabilities.groupby(level=0).mean().idxmax(axis=1)


def easy_and_hard(
    runs: Sequence[RunRecord], predictions: Sequence[pd.DataFrame], examples: Sequence[Example]
) -> tuple[pd.DataFrame, SubsetsRecord]:
    """The scored examples and their record. An example is easy if the restarts' mean probabilities get it right."""
    gains = []
    notes = []
    for run, logits in zip(runs, predictions, strict=True):
        bits = surprisals(run, logits)
        gains.append(bits["prior"] - bits["posterior"])
        notes += run_caveats(run, logits)

    rows = select(predictions[0], "self", "selected")["row"].to_numpy()
    table = pd.DataFrame([examples[row] for row in rows], columns=["id", "premise", "hypothesis", "label"])
    predicted = _mean_prediction(predictions)
    classes = max(classes_of(runs[0]))
    table = table.assign(
        row=rows,
        subset=np.where(is_right(table["label"], predicted, classes), "easy", "hard"),
        hypothesis_only_prediction=predicted,
        pvi=np.mean(gains, axis=0),
    )
    record = SubsetsRecord(
        encoder=runs[0]["encoder"]["name"],
        dataset=runs[0]["dataset"],
        classes=classes,
        caveats=list(dict.fromkeys(notes)),
        made_from=list(runs),
    )
    return table, record

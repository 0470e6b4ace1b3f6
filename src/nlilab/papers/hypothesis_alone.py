"""What the hypothesis alone gives away, from the logits of hypothesis-only runs on their own validation set.

V-usable information says how much (Ethayarajh et al. 2022), and the easy subset where (Gururangan et al. 2018).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from nlilab.records import Example, RunRecord, SubsetsRecord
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
    scored, bits = select(predictions, "self", "selected"), _log_probabilities(predictions)
    counts = pd.Series(run["training_labels"]).reindex(bits.columns).fillna(0) + 1  # a cap may have left one out
    gold = bits.columns.get_indexer(scored["label"])
    prior, posterior = -np.log2(counts / counts.sum()).to_numpy()[gold], -bits.to_numpy()[range(len(gold)), gold]
    return pd.DataFrame({"row": scored["row"].to_numpy(), "prior": prior, "posterior": posterior})


def run_caveats(run: RunRecord, predictions: pd.DataFrame) -> list[str]:
    collapsed = [COLLAPSED] if run_has_collapsed(predictions) else []
    return [*model_caveats(run), *run["data"]["self"]["caveats"], *collapsed]


def easy_and_hard(
    runs: Sequence[RunRecord], predictions: Sequence[pd.DataFrame], examples: Sequence[Example]
) -> tuple[pd.DataFrame, SubsetsRecord]:
    """The scored examples and their record. One is easy if the restarts' mean probabilities get it right."""
    bits = [surprisals(run, logits) for run, logits in zip(runs, predictions, strict=True)]
    table = pd.DataFrame([examples[row] for row in bits[0]["row"]], columns=["id", "premise", "hypothesis", "label"])
    predicted = pd.concat(2 ** _log_probabilities(one) for one in predictions).groupby(level=0).mean().idxmax(axis=1)
    classes = max(classes_of(runs[0]))
    table = table.assign(
        row=bits[0]["row"],
        subset=np.where(is_right(table["label"], predicted, classes), *SUBSETS),
        hypothesis_only_prediction=predicted,
        pvi=np.mean([one["prior"] - one["posterior"] for one in bits], axis=0),
    )
    notes = [caveat for run, logits in zip(runs, predictions, strict=True) for caveat in run_caveats(run, logits)]
    encoder, dataset = runs[0]["encoder"]["name"], runs[0]["dataset"]
    notes = list(dict.fromkeys(notes))
    return table, SubsetsRecord(encoder=encoder, dataset=dataset, classes=classes, caveats=notes, made_from=list(runs))

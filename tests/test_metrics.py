"""Each expected value is worked out by hand, or by a formula written out here."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from made_up import examples
from nlilab.data.releases.descriptions import LABELS
from nlilab.papers.results.transfer import overall_scores, transfer_rows
from nlilab.stats import logits
from nlilab.stats.accuracy import nli_rows
from nlilab.stats.run_rows import BAD_START, COLLAPSED
from nlilab.tasks.task import load_task

E, N, C = LABELS


def score(name, examples, logits):
    task = load_task(name)
    return task.metrics(examples, task.decisions(examples, np.array(logits, dtype=float), task.labels))


def one_item_examples(labels):
    texts = dict.fromkeys(["premise", "hypothesis", "passage", "question", "text"], "ab")
    shared = texts | {"choices": ["a", "b"], "sentences": ["a", "b"], "spans": [(0, 1), (0, 1)]}
    return [{**shared, "label": label} for label in labels]


@pytest.mark.parametrize("name", ["boolq", "copa", "rte", "wic", "wsc"])
def test_accuracy(name):
    first, second = load_task(name).labels
    examples = one_item_examples([first, first, second, second, second])
    assert score(name, examples, [[1, 0], [0, 1], [0, 1], [0, 1], [1, 0]]) == {"accuracy": 0.6}


def test_cb_counts_a_class_that_is_never_predicted():
    # Predicted E E C C C. F1 is 2/4 for entailment, 0 for neutral and 4/5 for contradiction.
    found = score("cb", one_item_examples([E, N, C, C, E]), [[1, 0, 0]] * 2 + [[0, 0, 1]] * 3)
    assert found == pytest.approx({"f1": (2 / 4 + 0 + 4 / 5) / 3, "accuracy": 3 / 5})


def test_multirc_pools_answers_for_f1_and_groups_them_for_exact_match():
    gold = [["right", "wrong"], ["right", "right", "wrong"], ["wrong", "wrong"]]
    examples = [{"passage": "p", "question": "q", "answers": labels, "labels": labels} for labels in gold]
    yes, no = [0, 1], [1, 0]
    # Two true positives, one false negative, two false positives; only the first question is wholly right.
    found = score("multirc", examples, [yes, no, yes, no, yes, yes, no])
    assert found == pytest.approx({"f1a": 4 / (4 + 1 + 2), "exact_match": 1 / 3})


def test_record_takes_the_most_probable_entity_and_the_best_answer():
    queries = [
        (["The U.S.", "Peru"], ["Chile", "US"]),  # equal once normalised
        (["Oslo", "Ada King"], ["Ada King Lovelace", "King"]),  # F1 4/5 and 2/3
        (["Oslo", "Rome"], ["Rome"]),
    ]
    examples = [{"passage": "p", "query": "@placeholder", "entities": e, "answers": a} for e, a in queries]
    # The winner has the highest odds, but never the highest logit for "right".
    logits = [[0, 1], [5, 4], [9, 3], [2, 1], [-90, 0], [-40, 40]]
    assert score("record", examples, logits) == pytest.approx({"f1": (1 + 4 / 5 + 0) / 3, "exact_match": 1 / 3})


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from(LABELS)), min_size=3))
def test_matthews_is_the_correlation_of_one_hot_labels(pairs):
    gold, predicted = zip(*pairs, strict=True)
    assume(len(set(gold)) > 1 and len(set(predicted)) > 1)
    x, y = (np.array([[one == label for label in LABELS] for one in side], dtype=float) for side in (gold, predicted))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    expected = (x * y).sum() / math.sqrt((x * x).sum() * (y * y).sum())
    assert logits.matthews(gold, predicted) == pytest.approx(expected, abs=1e-12)


def saved(labels, gold, selected, final, evaluations=("self",)):
    """A run's record and its table of logits."""
    run = {
        "encoder": {"name": "tiny"},
        "dataset": "base",
        "task": "rte",
        "seed": 1,
        "settings": dict.fromkeys(["epochs", "max_length", "length_rule", "selection"]),
        "training_caveats": [],
        "data": {name: {"split": "dev", "rows": len(gold), "caveats": []} for name in ("train", *evaluations)},
    }
    parts = [
        pd.DataFrame(logits, columns=[f"logit_{label}" for label in labels]).assign(
            evaluation=name, checkpoint=checkpoint, label=gold, row=range(len(gold))
        )
        for name in evaluations
        for checkpoint, logits in {"selected": selected, "final": final}.items()
    ]
    return run, pd.concat(parts)


def test_two_class_rows_merge_after_the_three_way_decision():
    # Columns are found by name. In the first row, the other two labels together outweigh entailment.
    logits = [[0.9, 0.9, 1], [1, 0, 0], [0, 1, 0], [0, 1, 0]]
    run, predictions = saved([C, N, E], [E, N, N, E], logits, [[0, 0, 1]] * 4, ["self", "diagnostic"])
    rows = [one.row for one in nli_rows(run | {"dataset": "mnli_8.5k"}, predictions, {"dev": examples(4)})]
    found = {(row["evaluation"], row["metric"]): (row["value"], row["final_value"]) for row in rows}
    assert found.pop(("diagnostic", "mcc")) == pytest.approx((100 * 2 / math.sqrt(80), 0))
    assert found == {("self", "accuracy"): (50, 50), ("self", "two_class_accuracy"): (75, 50)}


@pytest.mark.parametrize(("others", "collapsed"), [(0, True), (2, True), (3, False)])
def test_a_run_that_gives_one_label_is_flagged(others, collapsed):
    task = load_task("rte")
    logits, gold = [[1, 0]] * (100 - others) + [[0, 1]] * others, [E] * 100
    run, predictions = saved(task.labels, gold, logits, logits)
    ((row, _, _),) = transfer_rows(run | {"task": "rte"}, predictions, task, one_item_examples(gold), bad_start=True)
    assert (row["collapsed"], COLLAPSED in row["caveats"]) == (collapsed, collapsed)
    assert BAD_START in row["caveats"]


@pytest.mark.parametrize("selection", ["best", "final"])
def test_a_transfer_row_names_an_altered_set_that_chose_the_model_it_started_from(selection):
    task = load_task("rte")
    run, predictions = saved(task.labels, [E], [[1, 0]], [[1, 0]])
    start = {"settings": {"selection": selection}, "data": {"self": {"caveats": ["altered: val.tsv.", "capped: a."]}}}
    run |= {"task": "rte", "intermediate": start}
    ((row, _, _),) = transfer_rows(run, predictions, task, one_item_examples([E]), bad_start=False)
    assert ("altered" in row["caveats"], "capped" in row["caveats"]) == (selection == "best", False)


def test_the_overall_score_averages_metrics_and_then_eight_tasks():
    # Bowman et al.'s row for RoBERTa and BASE. Its tasks sum to 649.8.
    cells = [[84.4], [97.4, 96.4], [94.0], [71.9, 33.3], [86.1, 85.5], [88.4], [70.8], [76.9]]
    rows = [{"task": task, "value": value, "final_value": 0} for task, cell in enumerate(cells) for value in cell]
    table = pd.DataFrame(rows).assign(encoder="r", dataset="base", seed=1, collapsed=False, caveats="none")
    assert list(overall_scores(table)["value"]) == pytest.approx([649.8 / 8])

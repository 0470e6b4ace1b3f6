import math

import numpy as np
import pandas as pd
import pytest

from nlilab.explanation.results.activations import group_activations, separability, separating_neurons
from nlilab.explanation.results.negation_switches import switch_rates
from nlilab.outputs import Layers, Trace
from nlilab.tasks.two_way import relabel


def test_binary_drops_neutral_rows_and_full_binary_merges_them():
    examples = [{"label": label} for label in ("entailment", "neutral", "contradiction")]
    assert [e["label"] for e in relabel(examples, "binary")] == ["entailment", "not_entailment"]
    assert [e["label"] for e in relabel(examples, "full_binary")] == ["entailment", "not_entailment", "not_entailment"]


def test_switch_rates_are_by_the_prediction_on_the_original():
    original, edited = np.array([[1, 1, 1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0, 0, 0]], dtype=bool)
    assert switch_rates(original, edited) == {
        "predicted_entailed": 3 / 8,
        "switch_from_entailed": 2 / 3,
        "switch_from_not_entailed": 1 / 5,
        "edited_predicted_entailed": 2 / 8,
    }
    assert math.isnan(switch_rates(original[:3], edited[:3])["switch_from_not_entailed"])


# Two pairs that switch in opposite ways. The neurons follow negation, follow the prediction, and are constant.
ENTAILED = np.array([[True, False], [False, True]])
ACTIVATIONS = np.array([[[3, 9, 5], [7, 1, 5]], [[3, 1, 5], [7, 9, 5]]], dtype=np.float32)


def test_separability_by_hand():
    # Scaled, two groups are 0 or 2 apart. Negation: 4 * 2 - 0. Prediction: 2 * 2 - 2 * 2.
    assert list(separability(group_activations(ACTIVATIONS, ENTAILED, "own"))) == [8, 0, 0]


def test_separability_against_sorted_samples():
    """Between samples of one size, the Wasserstein distance is the mean gap between their sorted values."""
    activations, entailed = np.random.default_rng(0).normal(size=(40, 2, 1)), np.tile(ENTAILED, (20, 1))
    values = np.interp(activations[..., 0], (activations.min(), activations.max()), (-1, 1))
    a, b, c, d = (np.sort(values[start::2, side]) for side in (0, 1) for start in (0, 1))
    across = sum(np.abs(x - y).mean() for x in (a, b) for y in (c, d))
    expected = across - np.abs(a - b).mean() - np.abs(c - d).mean()
    assert separability(group_activations(activations, entailed, "own")) == pytest.approx([expected])


@pytest.mark.parametrize(("grouping", "value"), [("own", 1), ("swapped", -1)])
def test_groupings(grouping, value):
    groups = group_activations(ACTIVATIONS, ENTAILED, grouping)
    assert [groups[polarity, "entailed"][0, 1] for polarity in ("original", "negated")] == [value, value]


def test_an_empty_group_and_a_collapsed_model_are_reported():
    model = {"model": "binary", "encoder": {"name": "tiny"}, "seed": 1, "training_caveats": []}
    pairs = {"name": "negation", "phenomenon": "negation", "rows": 2, "caveats": []}
    sweep = {"model": model, "pairs": pairs, "identical_inputs": 0}
    logits = pd.DataFrame({"evaluation": "self", "checkpoint": "selected", "logit_a": [1, 1], "logit_b": 0})
    probabilities = pd.DataFrame({"original_entailed": [True, False], "edited_entailed": False})
    trace, activations = (
        Trace(sweep, logits, probabilities, pd.DataFrame()),
        Layers(sweep, logits, {"layer1": ACTIVATIONS}),
    )
    scores, histograms = separating_neurons(trace, activations, "own")
    assert list(scores["score"]) == [4, 0, 0]
    assert "no negated input counts as entailed" in scores["caveats"][0]
    assert "collapsed" in scores["caveats"][0]
    assert list(histograms.groupby("neuron")["count"].sum()) == [4, 4, 4]

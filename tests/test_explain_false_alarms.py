"""By seeded simulation: how often the intervals of `explain` and of the claims hold, and how often chance is named."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import made_up
from nlilab.explanation.effect_tables import accuracies, has_total_effect, shares
from nlilab.explanation.mediation.sites import TOKENS
from nlilab.explanation.results import mediation_layers, mediation_positions, not_neurons
from nlilab.explanation.subspaces import judged, measured_shares
from nlilab.measurements import Measurements
from nlilab.outputs import PairTexts, Trace
from nlilab.papers.verdicts import data_claims, model_measures, neuron_claims, neuron_measures
from nlilab.papers.verdicts.conclusions import claims_table
from nlilab.papers.verdicts.measured import Key, Measured
from nlilab.stats import resampled_metrics
from nlilab.stats.effect_shares import share_of_effect

MODEL = made_up.record(None, "binary", encoder="bert-base-uncased")
PAIRS = {"name": "published", "phenomenon": "negation", "caveats": [], "rows": 0}


def total_effects(rng, count, moved=0.85):
    """Of a confident model: the edit flips some predictions, and leaves the others nearly as they were."""
    return rng.normal(0, 0.03, count) - (rng.random(count) < moved) * rng.beta(8, 1, count)


def measured(rows, **arrays):
    count = len(next(iter(arrays.values())))
    counts = {"chosen": count, "used": count, "premises": count, "cut_off": 0, "identical": 0}
    about = {"row": np.arange(count), "premise": np.arange(count), "held_out": np.arange(count) % 2 == 1}
    return Measurements(pd.DataFrame(rows), about | arrays, {"model": MODEL, "pairs": PAIRS, "counts": counts})


def share_coverage(count, moved, draws):
    """For parts that carry half of every pair's effect, or all of it in some pairs, or a skewed little."""
    rng, held = np.random.default_rng(0), []
    truth = np.array([0.5, 0.5, 0.15, 0.9, 0.05 * np.exp(0.5)])
    for _ in range(draws):
        total = total_effects(rng, count, moved)
        parts = [rng.normal(0.5, 0.1, count), *(rng.random((3, count)) < truth[1:4, None])]
        changes = np.column_stack([*parts, 0.05 * rng.lognormal(size=count)]) * total[:, None]
        table = share_of_effect(changes, total, np.arange(count))
        held.append((table["low"] <= truth) & (truth <= table["high"]))
    return np.mean(held, axis=0)


@pytest.mark.full
@pytest.mark.parametrize(("count", "moved"), [(20, 0.85), (40, 0.25), (100, 0.25)])
def test_a_share_of_the_effect_is_covered_though_few_pairs_move(count, moved):
    assert share_coverage(count, moved, 250).min() >= 0.92


def test_a_share_that_every_pair_agrees_on_has_the_binomial_bound():
    total = -np.ones(20)
    table = share_of_effect(np.column_stack([0 * total, total]), total, np.arange(20))
    assert table[["low", "high"]].to_numpy().ravel() == pytest.approx([0, 0.139, 0.861, 1], abs=1e-3)


def test_a_probes_accuracy_is_covered_near_one_and_stays_within_its_scale():
    right = np.random.default_rng(0).binomial(2, 0.97, (25, 300)).astype(float)
    table = accuracies(
        measured({"unit": range(300)}, right=right, right_unweighted=right, weight=np.full_like(right, 2))
    )
    assert ((table["low"] < table["high"]) & (table["high"] <= 1)).all()
    assert ((table["low"] <= 0.97) & (table["high"] >= 0.97)).mean() >= 0.92


def alarms_in_noise(rng, count=24):
    """Each part of the model moves the probability at random. The first is for an edit with no effect on average."""
    total, run = total_effects(rng, count), {"phenomenon": "negation"}
    heads = shares(measured({"unit": range(72)}, total=total, exact=rng.normal(0, 0.3, (count, 72))))
    cells = [{"block": block, "tokens": kind} for block in range(6) for kind in TOKENS]
    tokens = shares(measured(cells, total=total, exact=rng.normal(0, 0.6, (count, len(cells)))))
    no_effect = shares(measured({"unit": [0]}, total=rng.normal(0, 0.3, count), exact=total[:, None]))
    (on_tokens,) = mediation_positions.findings(tokens.assign(**run))
    return {
        "total effect": has_total_effect(no_effect),
        "head": not mediation_layers.clear_heads(heads).empty,
        "token": "these tokens carry" in on_tokens.text,
    }


def names_a_neuron(rng, count=48, neurons=40):
    """Every neuron encodes the edit perfectly, and its effect is noise."""
    rows = pd.DataFrame({"effect": "indirect", "site": "feed_forward", "block": 1, "unit": range(neurons)})
    singles = measured(rows, total=total_effects(rng, count), exact=rng.normal(0, 0.1, (count, neurons)))
    probed = pd.concat([pd.DataFrame({"probe": ["logits"]}), rows.assign(probe="neuron", tokens="summary")])
    right = np.column_stack([np.ones(count), np.full((count, neurons), 2)])
    probes = measured(probed.reset_index(drop=True), right=right, right_unweighted=right, weight=0 * right + 2)
    screen = Measurements(rows, {"total": -np.ones(2), "indirect.feed_forward.1": rng.normal(size=(2, neurons))}, {})
    texts = PairTexts({}, pd.DataFrame({"label": [""] * count}))
    table = not_neurons.compute([screen], [singles], [probes], [texts], min_share=0.1, min_accuracy=0.6)
    return table["candidate"].any()


def names_a_direction(rng, on_control, count=24, blocks=6):
    """At every block a direction carries the effect and passes the other tests. Only the control can stop it."""
    carried = {"patched": 1, "undone": 1, "mismatched": 0, "random weights": 0, "seed 2": 1, "other half": 1}
    patches = [("all", "patched", 1), *(("learned", test, share) for test, share in carried.items())]
    rows = pd.DataFrame(
        {"block": block, "method": method, "size": 1, "test": test, "agreement": 1, "truth": share}
        for block in range(blocks)
        for method, test, share in patches
    )

    def patched(truth):
        total = total_effects(rng, count)
        exact = total[:, None] * truth.to_numpy() + rng.normal(0, 0.3, (count, len(truth)))
        return measured(rows.loc[truth.index].reset_index(drop=True), total=total, exact=exact)

    plain = rows[rows["test"] == "patched"]
    control = measured_shares(patched(plain["truth"].where(plain["method"] == "all", on_control)))
    return judged(patched(rows["truth"]), control, 0.1)["named"].any()


@pytest.mark.full
def test_noise_is_seldom_called_an_effect_a_head_or_a_kind_of_token():
    rng = np.random.default_rng(0)
    rates = pd.DataFrame(alarms_in_noise(rng) for _ in range(100)).mean()
    assert rates.max() <= 0.07, rates


@pytest.mark.full
def test_no_neuron_or_direction_is_named_by_chance():
    rng = np.random.default_rng(0)
    assert sum(names_a_neuron(rng) for _ in range(20)) <= 1
    assert sum(names_a_direction(rng, on_control=0.6) for _ in range(20)) <= 1
    assert names_a_direction(rng, on_control=0)


def claim_among_equals(rng, restarts, count=100):
    """Claim 6's tests of hypothesis-only accuracy, where the protocols differ only by the luck of their trainings."""
    runs = []
    for dataset in ("base", *data_claims.PROTOCOLS):
        hardness = rng.normal(0, 1, count)
        for luck in rng.normal(0, 0.5, restarts):
            right = rng.random(count) < expit(luck + hardness)
            score = Measured(100 * resampled_metrics.mean(right, np.arange(count))[:, None], clusters=count)
            runs += [
                (Key("hypothesis_only", "m", dataset, "self", name), score) for name in ("accuracy", "decided_accuracy")
            ]
    table = claims_table(data_claims.claim_tests(model_measures.over_restarts(runs)))
    return table.dropna(subset="effect")["verdict"]


@pytest.mark.full
@pytest.mark.parametrize("restarts", [1, 3])
def test_among_equal_protocols_a_verdict_is_seldom_reached(restarts):
    rng = np.random.default_rng(0)
    verdicts = pd.DataFrame(claim_among_equals(rng, restarts) for _ in range(60))
    assert verdicts.shape[1] == 4
    assert (verdicts == "contradicted").any(axis=1).mean() <= 0.05
    assert (verdicts == "supported").mean(axis=None) <= 0.05


def neuron_claims_of_chance(rng, count=120, neurons=64):
    """The edit draws the prediction anew, and no neuron knows of it. So claim 7's effect is 0, and claim 9's a half."""
    odds = rng.normal(0, 2, (count, 2))
    probabilities = pd.DataFrame(expit(odds), columns=["original", "edited"])
    probabilities[["original_entailed", "edited_entailed"]] = odds > 0
    record = {"model": MODEL, "pairs": PAIRS, "identical_inputs": 0}
    texts = pd.DataFrame({"premise": np.arange(count).astype(str)})
    sweep = neuron_measures.Sweep(Trace(record, made_up.predictions(0, 0), probabilities, texts))
    found = dict(neuron_measures.switches(sweep, []))
    found.update(neuron_measures.probe_accuracies(sweep, {1: rng.normal(size=(count, 2, neurons))}))
    return claims_table(neuron_claims.claim_tests(found)).dropna(subset="low")


@pytest.mark.full
def test_the_neuron_studys_claims_cover_chance():
    rng = np.random.default_rng(0)
    tests = pd.concat(neuron_claims_of_chance(rng) for _ in range(100))
    truth = tests["claim"].map({7: 0, 9: 0.5})
    held = ((tests["low"] <= truth) & (truth <= tests["high"])).groupby(tests["claim"])
    assert held.size().tolist() == [100, 100]
    assert held.mean().min() >= 0.92

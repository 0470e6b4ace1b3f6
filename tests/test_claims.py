"""Each claim's tests, on made-up results in which it holds, fails, or can't be told."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import made_up
from nlilab.caveats import SYNTHETIC
from nlilab.data.releases.catalogue import TASKS
from nlilab.outputs import Trace
from nlilab.papers.verdicts import data_claims, model_measures, neuron_claims, neuron_measures
from nlilab.papers.verdicts.conclusions import claims_table
from nlilab.papers.verdicts.measured import Key, Measured

AS_CLAIMED = {"none": 70, "base": 80, "paragraph": 77, "edit_premise": 77, "edit_other": 77, "contrast": 77}
AS_CLAIMED |= {"mnli_8.5k": 79, "mnli_gov_8.5k": 79, "anli_8.5k": 76, "mnli": 78, "anli": 81}


def scores(level, spread=0.05):
    resamples = level + np.random.default_rng(0).normal(0, 0.1, (2001, 1))
    return Measured(resamples + spread * np.array([-1, 0, 1]), clusters=10_000)


def data_study(levels, wsc=None, unsteady="none"):
    found = {}
    for name, level in levels.items():
        for task in TASKS:
            own = (wsc or {}).get(name, level) if task == "wsc" else level
            found[Key("transfer", "m", name, task, "accuracy")] = scores(own, 2 if name in unsteady else 0.05)
        found[Key("nli_accuracy", "m", name, "diagnostic", "mcc")] = scores(level)
        for prefix in ("", "decided_"):
            found[Key("hypothesis_only", "m", name, "self", f"{prefix}accuracy")] = scores(level)
            found[Key("word_label_pmi", "", name, "strongest", f"{prefix}pmi")] = scores(level)
    return claims_table(data_claims.claim_tests(found | model_measures.overall_scores(found)))


def verdicts(table):
    """By claim; the second of claim 2 is without WSC."""
    return {
        f"{claim}{'b' * ('WSC' in statement)}": tests["claim_verdict"].iloc[0]
        for (claim, statement), tests in table.groupby(["claim", "statement"])
    }


def unsupported(table):
    return {claim: verdict for claim, verdict in verdicts(table).items() if verdict != "supported"}


def test_results_like_the_papers_support_every_claim():
    table = data_study(AS_CLAIMED)
    assert verdicts(table) == dict.fromkeys(["1", "2", "2b", "3", "4", "5", "6"], "supported")
    effects = table.set_index("test")["effect"]
    assert list(effects[["SuperGLUE: BASE less CONTRAST", "SuperGLUE: ANLI 8.5k less MNLI 8.5k"]]) == pytest.approx(
        [3, -3]
    )


@pytest.mark.parametrize(
    ("change", "claims"),
    [
        ({"none": 90}, ["1"]),
        ({"edit_other": 83}, ["2", "2b", "5", "6"]),
        ({"contrast": 83}, ["2", "2b", "6"]),
        ({"mnli_gov_8.5k": 80.3}, []),
        ({"mnli_gov_8.5k": 81}, ["3"]),
        ({"anli": 75}, ["4"]),
        ({"anli_8.5k": 79.5}, ["4"]),
    ],
)
def test_a_contrary_result_contradicts_its_own_claims(change, claims):
    assert unsupported(data_study(AS_CLAIMED | change)) == dict.fromkeys(claims, "contradicted")


def test_a_lead_that_comes_from_wsc_alone_shows():
    table = data_study(AS_CLAIMED | {"contrast": 81}, wsc={"contrast": 50})
    assert (verdicts(table)["2"], verdicts(table)["2b"]) == ("supported", "contradicted")


def test_variance_between_restarts_is_tested_and_widens_the_rest():
    table = data_study(AS_CLAIMED, unsteady=list(AS_CLAIMED)[1:])
    assert list(table.query("claim == 1")["verdict"]) == ["supported", "contradicted"]
    assert unsupported(data_study(AS_CLAIMED, unsteady=["none", "contrast"]))["2"] == "inconclusive"


def test_a_missing_data_set_leaves_its_claims_inconclusive():
    table = data_study({name: level for name, level in AS_CLAIMED.items() if name != "paragraph"})
    assert unsupported(table) == dict.fromkeys(["2", "2b", "5", "6"], "inconclusive")
    assert set(table.query("verdict != 'supported'")["reason"]) == {"not run"}


@pytest.mark.parametrize(
    ("count", "caveats", "restarts", "expected"),
    [
        (900, [], 2, "supported"),
        (900, [], 1, "inconclusive"),
        (900, [SYNTHETIC], 2, "inconclusive"),
        (15, [], 2, "inconclusive"),
    ],
)
def test_synthetic_data_tiny_data_or_one_restart_decides_nothing(count, caveats, restarts, expected):
    found = {}
    for name, accuracy in {"base": 100, "edit_other": 40}.items():
        run = made_up.record("hypothesis_only", name) | {"training_caveats": caveats}
        found |= made_up.nli_measures([run] * restarts, count, accuracy)
    (row,) = claims_table(data_claims.claim_tests(found)).dropna(subset="effect").itertuples()
    assert (row.effect, row.verdict) == (pytest.approx(-60), expected)
    assert ("leaves out the variance between restarts" in row.caveats) == (restarts == 1)
    assert ("the seed alone" in row.reason) == ("1 restart, not 3" in row.setting) == (restarts == 1)


def neuron_study(shift=-3, carried=0.0, encodes=0.0, count=3000, seed=0, texts=None, **run):
    """Negation adds `shift` to the log-odds. Neuron 0 only follows those, and neuron 1 can be made a not-neuron."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, 3, (count, 1)) + np.array([0, shift]) + rng.normal(0, 0.5, (count, 2))
    probabilities = pd.DataFrame(expit(odds), columns=["original", "edited"])
    probabilities[["original_entailed", "edited_entailed"]] = odds > 0
    if not shift:
        probabilities["edited"] += probabilities["original"].mean() - probabilities["edited"].mean()
    activations = rng.normal(size=(count, 2, 16))
    activations[..., 0], activations[:, 1, 1] = odds, activations[:, 1, 1] + encodes
    total = (probabilities["edited"] - probabilities["original"]).to_numpy()[:, None]
    indirect = total * np.where(np.arange(16) == 1, carried, 0.01) + rng.normal(0, 0.01, (count, 16))
    model = made_up.record(None, "binary", encoder="bert-base-uncased") | run
    pairs = {"name": "published", "phenomenon": "negation", "caveats": [], "rows": count}
    texts = pd.DataFrame({"premise": (np.arange(count) // 3).astype(str), **(texts or {})})
    record = {"model": model, "pairs": pairs, "identical_inputs": 0}
    sweep = neuron_measures.Sweep(Trace(record, made_up.predictions(300, 90), probabilities, texts))
    found = [
        *neuron_measures.switches(sweep, made_up.examples(300)),
        *neuron_measures.shares(sweep, dict.fromkeys((1, 2, 3), np.stack([total - indirect, indirect], axis=1))),
        *neuron_measures.probe_accuracies(sweep, dict.fromkeys((1, 2), activations)),
    ]
    return claims_table(neuron_claims.claim_tests(dict(found)))


def test_a_spread_effect_and_a_contradiction_neuron_support_the_neuron_studys_claims():
    table = neuron_study()
    assert verdicts(table) == dict.fromkeys("789", "supported")
    assert set(table["setting"]) == {"the paper's"}


def test_a_planted_neuron_contradicts_them():
    table = neuron_study(carried=0.4)
    assert unsupported(table) == {"8": "contradicted"}
    assert list(table.query("claim == 8")["effect"]) == pytest.approx([0.4] * 3, abs=0.01)
    assert unsupported(neuron_study(encodes=2)) == {"9": "contradicted"}
    assert unsupported(neuron_study(shift=3)) == {"7": "contradicted"}


def test_with_no_total_effect_no_share_of_it_decides():
    tests = neuron_study(shift=0).query("claim == 8")
    assert set(tests["reason"]) == {"the total effect's interval includes zero"}
    assert tests[["low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize("encodes", [3, 50])
def test_the_interval_of_a_near_perfect_probe_has_a_width_and_ends_at_one(encodes):
    tests = neuron_study(shift=-1, encodes=encodes, count=180).query("claim == 9")
    assert (tests["high"] == 1).all()
    assert tests["low"].between(0.6, 0.9).all()


def test_switch_rates_of_all_and_of_none_still_have_an_interval():
    (test,) = neuron_study(shift=-50, count=90).query("claim == 7").itertuples()
    assert (test.effect, test.high, test.verdict) == (1, 1, "supported")
    assert test.low < 0.95


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"explained": {"label": "contradiction"}}, "the label that is traced is contradiction"),
        ({"texts": {"hypothesis": "It is.", "edited_hypothesis": "It is not."}}, "the pairs edit the hypothesis"),
    ],
)
def test_a_study_of_something_else_decides_no_claim(other, reason):
    table = neuron_study(count=600, **other)
    assert set(table["verdict"]) == {"inconclusive"}
    assert table["reason"].str.contains(reason).all()


def test_the_workflows_claims_are_all_there_and_its_effects_are_those_of_the_tables(run):
    table = run.table("tables/claims")
    assert set(table["claim"]) == set(range(1, 10))
    assert set(table["claim_verdict"]) == {"inconclusive"}
    found = table.query("model == 'binary' and pairs == 'negation' and claim == 8")["effect"]
    probabilities = run.table("sweeps/binary/negation/probabilities")
    total = (probabilities["edited"] - probabilities["original"]).mean()
    effects = run.table("tables/neuron_effects").query("model == 'binary' and pairs == 'negation'")
    largest = np.maximum(effects["indirect"].abs(), (total - effects["direct"]).abs()).groupby(effects["layer"]).max()
    assert list(found) == pytest.approx(list(largest / abs(total)), rel=1e-4)

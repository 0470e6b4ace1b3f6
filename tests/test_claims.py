"""Each claim's tests, on made-up results in which it holds, fails, or can't be told."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import made_up
from nlilab.caveats import SYNTHETIC
from nlilab.corpora.catalogue import TASKS
from nlilab.outputs import Trace
from nlilab.verdicts import data_claims, model_measures, neuron_claims, neuron_measures
from nlilab.verdicts.claims import claims_table
from nlilab.verdicts.measured import Key, Measured

AS_CLAIMED = {"none": 70, "base": 80, "paragraph": 77, "edit_premise": 77, "edit_other": 77, "contrast": 77}
AS_CLAIMED |= {"mnli_8.5k": 79, "mnli_gov_8.5k": 79, "anli_8.5k": 76, "mnli": 78, "anli": 81}


def scores(level, spread=0.05):
    return Measured(level + np.random.default_rng(0).normal(0, 0.1, (2001, 1)) + spread * np.array([-1, 0, 1]))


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
    return claims_table(data_claims.checks(found | model_measures.overall_scores(found)))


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
    ("count", "caveats", "expected"),
    [(900, [], "supported"), (900, [SYNTHETIC], "inconclusive"), (15, [], "inconclusive")],
)
def test_synthetic_or_tiny_data_decides_nothing_and_one_restart_is_said(count, caveats, expected):
    found = {}
    for name, accuracy in {"base": 100, "edit_other": 40}.items():
        run = made_up.record("hypothesis_only", name) | {"training_caveats": caveats}
        found |= made_up.nli_measures([run], count, accuracy)
    (row,) = claims_table(data_claims.checks(found)).dropna(subset="effect").itertuples()
    assert (row.effect, row.verdict) == (pytest.approx(-60), expected)
    assert "leaves out the variance between restarts" in row.caveats
    assert "1 restart, not 3" in row.setting


def neuron_study(shift=-3, carried=0.0, encodes=0.0):
    """Negation adds `shift` to the log-odds. Neuron 0 only follows those, and neuron 1 can be made a not-neuron."""
    rng, count = np.random.default_rng(0), 3000
    odds = rng.normal(0, 3, (count, 1)) + np.array([0, shift]) + rng.normal(0, 0.5, (count, 2))
    probabilities = pd.DataFrame(expit(odds), columns=["original", "edited"])
    probabilities[["original_entailed", "edited_entailed"]] = odds > 0
    if not shift:
        probabilities["edited"] += probabilities["original"].mean() - probabilities["edited"].mean()
    activations = rng.normal(size=(count, 2, 16))
    activations[..., 0], activations[:, 1, 1] = odds, activations[:, 1, 1] + encodes
    total = (probabilities["edited"] - probabilities["original"]).to_numpy()[:, None]
    indirect = total * np.where(np.arange(16) == 1, carried, 0.01) + rng.normal(0, 0.01, (count, 16))
    model = made_up.record(None, "binary", encoder="bert-base-uncased")
    pairs = {"name": "published", "phenomenon": "negation", "caveats": [], "rows": count}
    texts = pd.DataFrame({"premise": (np.arange(count) // 3).astype(str)})
    record = {"model": model, "pairs": pairs, "identical_inputs": 0}
    sweep = neuron_measures.Sweep(Trace(record, made_up.predictions(300, 90), probabilities, texts))
    found = [
        *neuron_measures.switches(sweep, made_up.examples(300)),
        *neuron_measures.shares(sweep, dict.fromkeys((1, 2, 3), np.stack([total - indirect, indirect], axis=1))),
        *neuron_measures.probe_accuracies(sweep, dict.fromkeys((1, 2), activations)),
    ]
    return claims_table(neuron_claims.checks(dict(found)))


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
    assert set(neuron_study(shift=0).query("claim == 8")["reason"]) == {"the total effect's interval includes zero"}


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

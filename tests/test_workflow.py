"""One whole run of the workflow, on the demo corpus and small random encoders, and what it leaves behind."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from nlilab.caveats import SYNTHETIC
from nlilab.data.releases.catalogue import TASKS
from nlilab.models.digests import weights_digest
from nlilab.models.loading import load_encoder
from planning import plan
from running import jobs, succeed
from test_rendering import pdflatex

TABLES = {
    "examples": "dataset premise hypothesis label",
    "text_statistics": "dataset field label length_mean length_sd unique_mean unique_sd",
    "word_label_pmi": "dataset word label pmi count total",
    "nli_accuracy": "encoder dataset seed evaluation metric value",
    "hypothesis_only": "encoder dataset seed evaluation metric value",
    "usable_information": "encoder dataset seed value low high",
    "easy_hard": "encoder dataset model seed subset metric value examples",
    "transfer": "encoder dataset seed task metric value",
    "neuron_screen": "model pairs site block",
    "direction_tokens": "model pairs block tokens word original edited",
    "negation_switches": "model pairs accuracy predicted_entailed switch_from_entailed switch_from_not_entailed",
    "pair_examples": "model pairs kind premise edited_premise hypothesis original edited",
    "not_neurons": "model pairs site block unit candidate share accuracy stability method",
}
FIGURES = {
    "word_label_z": "dataset word label count total z adjusted_p significant",
    "neuron_effects": "model pairs layer neuron direct indirect",
    "activations_binary": "pairs layer neuron score",
    "activations_full_binary": "pairs layer neuron score",
    "mediation_layers": "model pairs mediator site block share low high stability method",
    "mediation_directions": "model pairs block method size on share low high named",
    "mediation_positions": "model pairs block tokens share low high method",
    "mediation_groups": "model pairs site size curve share low high stability method",
    "negation_probes": "model pairs probe site block tokens size accuracy low high stability method",
    "screen_agreement": "model pairs effect site block unit exact estimated spearman",
}
AUDIT_TABLES = ("data_overview", "repeated_rows", "shortcut_baselines", "shortcut_phrases", "suspect_labels")


def assert_holds_every_result(results):
    """The tests of a deployment call this too. They run seldom, so the test below keeps it up to date."""
    assert {path.stem for path in results.glob("tables/*.tex")} == {*TABLES, *AUDIT_TABLES, "comparison", "claims"}
    assert {path.stem for path in results.glob("figures/*.pdf")} == {*FIGURES, "protocols"}


def test_a_default_run_makes_every_table_and_figure(run):
    assert_holds_every_result(run.results)


@pytest.mark.parametrize(("name", "columns"), [*TABLES.items(), *FIGURES.items()])
def test_every_tidy_table_has_its_columns_and_says_that_it_is_synthetic(run, name, columns):
    table = run.table(f"tables/{name}")
    assert set(columns.split()) <= set(table.columns)
    assert table["caveats"].str.contains(SYNTHETIC).all()


@pytest.mark.parametrize("name", [*TABLES, "comparison", "claims"])
def test_every_table_says_that_it_is_synthetic(run, name):
    for suffix in ("md", "tex"):
        assert SYNTHETIC in (run.results / f"tables/{name}.{suffix}").read_text(encoding="utf-8")


@pytest.mark.full
@pytest.mark.parametrize("name", [*TABLES, "comparison", "claims"])
def test_every_table_compiles(run, name, tmp_path):
    shutil.copy(run.results / f"tables/{name}.tex", tmp_path)
    compiled = pdflatex(tmp_path / f"{name}.tex")
    assert compiled.returncode == 0, compiled.stdout


def test_the_run_ends_by_saying_how_to_get_real_numbers(run):
    assert "preset=laptop" in run.output[-800:]


def test_nothing_is_written_outside_the_results(run):
    assert {path.name for path in run.folder.iterdir()} == {"bert", "roberta", "user.yaml", "out", ".snakemake"}


def test_the_planted_artifact_is_found(run):
    top = run.table("tables/word_label_pmi").query("dataset == 'base'")
    assert top.query("label == 'contradiction'")["word"].iloc[0] == "never"
    assert (run.table("tables/hypothesis_only").query("dataset == 'base'")["value"] > 55).all()


def test_accuracy_is_that_of_the_saved_logits(run):
    logits = run.table("nli/roberta/base/seed2/logits").query("evaluation == 'mnli' and checkpoint == 'selected'")
    right = logits.filter(like="logit_").idxmax(axis=1) == "logit_" + logits["label"]
    reported = run.table("tables/nli_accuracy").query("dataset == 'base' and seed == 2 and evaluation == 'mnli'")
    assert list(reported["value"]) == pytest.approx([100 * right.mean()])


def test_every_task_is_scored_and_a_cap_is_shown_where_it_applies(run):
    table = run.table("tables/transfer")
    assert set(zip(table["task"], table["seed"], strict=True)) == {(task, seed) for task in TASKS for seed in (1, 2)}
    assert set(table.loc[table["caveats"].str.contains("scored on 50 of 60"), "task"]) == {"rte"}
    text = (run.results / "tables/transfer.md").read_text(encoding="utf-8")
    header, *_, row, _intervals = (line.split(" | ") for line in text.splitlines() if line.startswith("|"))
    assert [name for name, cell in zip(header, row, strict=True) if "a</sup>" in cell] == ["RTE Acc."]
    assert "<sup>a</sup> Capped: scored on 50 of 60 RTE examples." in text


def test_a_target_run_starts_from_its_own_restarts_nli_weights(run):
    def record(path):
        return json.loads((run.results / path / "run.json").read_text())

    saved = {k: weights_digest(load_encoder(run.results / f"nli/roberta/base/seed{k}/encoder").model) for k in (1, 2)}
    assert len({*saved.values(), weights_digest(load_encoder(run.folder / "roberta").model)}) == 3
    for seed, digest in saved.items():
        assert record(f"nli/roberta/base/seed{seed}")["end_weights"] == digest
        assert {record(f"transfer/roberta/base/seed{seed}/{task}")["start_weights"] for task in TASKS} == {digest}


def test_with_no_intermediate_training_a_run_starts_from_the_pretrained_weights(run):
    succeed(run.folder, run.config, "out/transfer/roberta/none/seed1/cb/run.json")
    record = json.loads((run.results / "transfer/roberta/none/seed1/cb/run.json").read_text())
    assert record["start_weights"] == weights_digest(load_encoder(run.folder / "roberta").model)


@pytest.mark.parametrize("name", ["binary", "full_binary"])
def test_switch_rates_are_those_of_the_saved_model_under_plain_transformers(run, name):
    folder, pairs = run.results / "models" / name, run.table("pairs/negation")
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    assert (tokenizer.model_max_length, len(pairs)) == (40, 30)
    assert "bert.pooler.dense.weight" in load_file(folder / "model.safetensors")

    def entailment(column):
        inputs = tokenizer(
            list(pairs[column]), list(pairs["hypothesis"]), padding=True, truncation=True, return_tensors="pt"
        )
        with torch.no_grad():
            return model(**inputs).logits.softmax(-1)[:, model.config.label2id["entailment"]].numpy()

    original, edited = entailment("premise"), entailment("edited_premise")
    saved = run.table(f"sweeps/{name}/negation/probabilities")
    np.testing.assert_allclose(saved[["original", "edited"]].T, [original, edited], atol=1e-5)
    (row,) = run.table("tables/negation_switches").query("model == @name and pairs == 'negation'").itertuples()
    assert row.predicted_entailed == pytest.approx((original > 0.5).mean())

    # One neuron of 32 moves little, so the direct effect is near the total effect and the indirect near zero.
    effects = run.table("tables/neuron_effects").query("model == @name and pairs == 'negation'")
    total = (edited - original).mean().item()
    assert len(effects) == 3 * 32
    assert [effects["direct"].mean(), effects["indirect"].mean()] == pytest.approx([total, 0], abs=abs(total) / 4)


def test_every_example_is_negated_or_counted_as_skipped(run):
    scenes = pd.read_json(run.results / "generated/multinli_1.0/multinli_1.0_dev_matched.jsonl", lines=True)
    ours = run.table("pairs/negation.all")
    assert len(ours) + run.table("pairs/negation.skipped")["count"].sum() == (scenes["gold_label"] != "-").sum()
    assert ours["edited_premise"].str.fullmatch(r"The \w+ (did|does|has|will) not \w+ the \w+ at the \w+\.").all()


def test_a_second_run_does_nothing(run):
    assert jobs(plan(run.folder, run.config)) == {}


def test_only_nli_runs_keep_their_weights_and_no_resume_state_is_left(run):
    kept = {path.relative_to(run.results).parts[0] for path in run.results.rglob("*.safetensors")}
    assert kept == {"nli", "models"}
    assert [path for path in (run.results / "resume").rglob("*") if path.is_file()] == []

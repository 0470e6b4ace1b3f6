"""One run on a user's data sets, checkpoint, pairs and phenomenon, beside the demo's synthetic data."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from openpyxl import load_workbook

import planted
from nlilab.caveats import SYNTHETIC
from nlilab.data.releases.readers import protocol
from nlilab.storage import read_table
from planning import plan
from running import jobs, succeed
from test_rendering import pdflatex

pytestmark = pytest.mark.full

AWKWARD = r"=1+1 $\alpha$ <b>&_*#{ `x` $(y)"
PHENOMENON = f"""
NAME = {AWKWARD!r}

def edit(example):
    return example["premise"].replace(" the ", " not the ", 1)
"""
TABLES = ("word_label_pmi", "nli_accuracy", "usable_information", "easy_hard", "transfer", "negation_switches")


@pytest.fixture(scope="module")
def own(tmp_path_factory, corpus, encoders):
    folder = tmp_path_factory.mktemp("own work")
    shutil.copytree(encoders["roberta"], folder / "roberta")
    planted.save(folder / "ready", [3], ["LABEL_0", "LABEL_1", "LABEL_2"])
    table = pd.DataFrame(protocol(corpus / "new-protocols/base/train.tsv"))[["premise", "hypothesis", "label"]]
    table.to_csv(folder / "my $(set).csv", sep=";", index=False)
    labels = table["label"].sample(frac=1, random_state=0).eq("entailment").astype(int).to_numpy()
    table.assign(label=labels, premise=AWKWARD + table["premise"]).to_json(folder / "shuffled.json")
    table[:60].assign(edited_premise="Maybe " + table["premise"]).to_csv(folder / "hedges.tsv", sep="\t")
    (folder / "insert.py").write_text(PHENOMENON)

    training = {"learning_rate": 3e-3, "epochs": 2, "precision": "fp32", "batch_size": 12}
    config = {
        "datasets": {
            "marked": {"train": "my $(set).csv", "validation_share": 0.25},
            "shuffled": {"train": "shuffled.json", "labels": {1: "entailment", 0: "not_entailment"}},
        },
        "data_study": {
            **{"datasets": [], "skip_transfer": ["marked", "shuffled"], "tasks": ["cb"], "training": training},
            **{"encoders": ["roberta"], "checkpoints": ["ready"]},
            "labels": {"ready": {"LABEL_0": "neutral", "LABEL_1": "entailment", "LABEL_2": "contradiction"}},
        },
        "neuron_study": {
            "models": ["ready"],
            "pairs": ["hedges.tsv", {"phenomenon": "insert.py", "dataset": "marked"}],
        },
    }
    output = succeed(folder, config, *TABLES, "word_label_z", "activations_ready")
    return SimpleNamespace(
        folder=folder,
        config=config,
        output=output,
        table=lambda name: read_table(folder / f"out/{name}.tsv"),
        text=lambda name: (folder / "out/tables" / name).read_text(encoding="utf-8"),
    )


def test_own_data_is_neither_synthetic_nor_capped_but_scores_on_the_demos_data_are_marked(own):
    table = own.table("tables/nli_accuracy")
    assert list(table["caveats"].str.contains(SYNTHETIC)) == list(table["evaluation"].isin(["mnli", "diagnostic"]))
    assert "come from synthetic data" in own.text("nli_accuracy.md")
    for name in ("word_label_pmi", "word_label_z", "usable_information", "easy_hard", "negation_switches"):
        assert not own.table(f"tables/{name}")["caveats"].str.contains("Synthetic|capped").any()
    assert own.table("tables/negation_switches")["pair_count"].min() == 60
    assert "marked has no validation file" in own.text("word_label_pmi.md")


def test_each_analysis_finds_the_planted_artifact_and_none_under_shuffled_labels(own):
    assert set(own.table("tables/word_label_z").query("significant")["dataset"]) == {"marked"}
    bits = own.table("tables/usable_information").set_index("dataset")
    assert bits.loc["marked", "low"] > 0.3
    assert bits.loc["shuffled", "low"] < 0
    assert abs(bits.loc["shuffled", "value"]) < 0.05

    easy, hard = (own.table(f"subsets/roberta/marked/{name}") for name in ("easy", "hard"))
    assert len(easy) + len(hard) == bits.loc["marked", "examples"]
    assert easy["hypothesis"].str.contains("never|probably").mean() > 0.4
    assert not hard["hypothesis"].str.contains("never|probably").any()
    # With nothing to go on, the model gives the commoner label.
    assert set(own.table("subsets/roberta/shuffled/easy")["label"]) == {"not_entailment"}


@pytest.mark.parametrize(
    ("model", "run"), [("roberta", "nli/roberta/marked/seed1"), ("ready", "checkpoints/ready/marked")]
)
def test_accuracy_on_the_hard_examples_is_that_of_the_saved_logits(own, model, run):
    rows = list(own.table("subsets/roberta/marked/hard")["row"])
    logits = own.table(f"{run}/logits").query("evaluation == 'self' and checkpoint == 'selected' and row in @rows")
    right = logits.filter(like="logit_").idxmax(axis=1) == "logit_" + logits["label"]
    table = own.table("tables/easy_hard").query("dataset == 'marked' and subset == 'hard' and model == @model")
    assert (table["value"].item(), table["examples"].item()) == (pytest.approx(100 * right.mean()), len(rows))


def test_a_two_class_set_is_scored_with_two_classes(own):
    assert set(own.table("tables/nli_accuracy").query("dataset == 'shuffled'")["metric"]) == {"two_class_accuracy"}
    assert "| shuffled (two-class)" in own.text("nli_accuracy.md")


def test_a_ready_checkpoint_is_a_row_of_tables_4_and_6_with_no_nli_training(own):
    assert (jobs(own.output)["train_nli"], jobs(own.output)["train_transfer"]) == (2, 1)
    assert set(own.table("tables/nli_accuracy").query("dataset == 'ready'")["evaluation"]) == {
        *("mnli", "diagnostic", "marked", "shuffled")
    }
    assert set(own.table("tables/transfer")["encoder"]) == {"ready"}
    for name in ("nli_accuracy.md", "transfer.md"):
        assert "a ready checkpoint" in own.text(name)


def test_outputs_name_the_phenomenon_and_not_negation(own):
    assert set(own.table("tables/negation_switches")["phenomenon"]) == {"the edit", AWKWARD}
    assert "negat" not in own.text("negation_switches.md").lower()
    assert set(own.table("tables/activations_ready.histograms")["polarity"]) == {"original", "edited"}


def test_a_users_text_stays_text(own, tmp_path):
    sheet = load_workbook(own.folder / "out/subsets/roberta/shuffled/subsets.xlsx")["hard"]
    assert (sheet["B2"].value[: len(AWKWARD)], sheet["B2"].data_type) == (AWKWARD, "s")
    assert r"=1+1 \$\\alpha\$ \<b\>" in own.text("negation_switches.md")
    for name in TABLES:
        compiled = pdflatex(tmp_path.joinpath(shutil.copy(own.folder / f"out/tables/{name}.tex", tmp_path)))
        assert compiled.returncode == 0, compiled.stdout


def test_an_edit_to_a_users_file_or_phenomenon_reruns_only_what_was_made_from_it(own, tmp_path):
    folder = shutil.copytree(own.folder, tmp_path / "copy")
    assert jobs(plan(folder, own.config, *TABLES)) == {}
    (folder / "insert.py").write_text(PHENOMENON.replace("not", "never"))
    (folder / "shuffled.json").write_text((folder / "shuffled.json").read_text().replace("pilot", "poet"))
    planned = jobs(plan(folder, own.config, *TABLES))
    assert [planned[rule] for rule in ("read_own_dataset", "train_nli", "edit_premises", "trace_pairs")] == [1] * 4

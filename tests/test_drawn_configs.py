"""Valid configs, drawn from the features that users combine, each run to a report with tiny models."""

import os
import re
import shutil

import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import planted
from nlilab.data.releases.readers import protocol
from nlilab.storage import read_table
from planning import plan
from running import jobs, succeed

pytestmark = pytest.mark.full

DATASETS = {
    "held": {"train": "three.csv"},
    "two": {"train": "two.jsonl", "validation": {"file": "dev.tsv.gz", "labels": {"neutral": "not_entailment"}}},
    "small": {"train": "three.csv", "validation": "small.csv"},
}
PAIRS = ["pairs.csv", "few.csv", {"phenomenon": "insert.py", "dataset": "three.csv"}]
SIZES = {"skip": [], "verified": 1, "summed": 1, "largest_probe": 2}
OWN_SET_AND_CHECKPOINT = {
    "corpus": "generated",
    "datasets": {"held": DATASETS["held"]},
    "data_study": {"datasets": [], "encoders": ["bert"], "checkpoints": ["three_way"], "tasks": ["cb"]},
    "neuron_study": {"models": []},
}


def some(*options, most=2):
    return st.lists(st.sampled_from(options), max_size=most, unique_by=str)


@st.composite
def configs(draw):
    corpus = draw(st.sampled_from(["none", "generated"]))
    own, papers = draw(some(*DATASETS)), draw(some("none", "base", "contrast", "mnli_8.5k")) * (corpus != "none")
    trained = ["binary"] * (corpus != "none")
    models = draw(some(*trained, "three_way", "two_way", most=1))
    own = own or ["held"] * (not models and set(papers) <= {"none"})  # or there would be nothing to make
    return {
        "corpus": corpus,
        "datasets": {name: DATASETS[name] for name in own},
        "data_study": {
            "datasets": papers,
            "encoders": [draw(st.sampled_from(["bert", "xlnet"]))],
            "checkpoints": draw(some("three_way", "two_way")),
            "tasks": draw(some("cb", "copa", most=1)),
            "seeds": draw(st.sampled_from([[1], [1, 2]])),
        },
        "neuron_study": {
            "models": models,
            "pairs": [draw(st.sampled_from(PAIRS + ["negation"] * len(trained)))],
            "layers": draw(st.sampled_from([[1], [1, 2, 3]])),
        },
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus, encoders):
    """All the draws share it and its results, as a user's successive configs do."""
    folder = tmp_path_factory.mktemp("drawn")
    for family in ("bert", "xlnet"):
        shutil.copytree(encoders[family], folder / family)
    planted.save(folder / "three_way", [3])
    planted.save(folder / "two_way", [3], ["not_entailment", "entailment"])
    table = pd.DataFrame(protocol(corpus / "new-protocols/base/train.tsv"))[["premise", "hypothesis", "label"]]
    table[:150].to_csv(folder / "three.csv", index=False)
    table[150:156].to_csv(folder / "small.csv", index=False)
    table[:150].replace(["neutral", "contradiction"], "not_entailment").to_json(folder / "two.jsonl", orient="records")
    table[150:300].query("label != 'contradiction'").to_csv(folder / "dev.tsv.gz", sep="\t", index=False)
    pairs = table.assign(edited_premise=table["premise"].str.replace(" the ", " not the ", n=1))
    pairs[:150:3].to_csv(folder / "pairs.csv", index=False)
    pairs[:15:3].drop(columns="label").to_csv(folder / "few.csv", index=False)
    (folder / "insert.py").write_text("NAME = 'insertion'\nedit = lambda example: 'not ' + example['premise']\n")
    return folder


@settings(max_examples=int(os.environ.get("NLILAB_DRAWS", 6)), phases=[Phase.explicit, Phase.generate])
@example(OWN_SET_AND_CHECKPOINT)
@given(configs())
def test_a_valid_config_runs_to_a_report_that_has_all_that_it_asked_for(folder, config):
    training = {"max_steps": 2, "precision": "fp32"}
    study = {"skip_transfer": [], "training": training, **config["data_study"]}
    neurons = {"encoder": "bert", "training": training, "whole_model": SIZES, **config["neuron_study"]}
    results = folder / config["corpus"]  # synthetic results may not replace real ones
    config = config | {"data_study": study, "neuron_study": neurons, "results_dir": results.name}
    succeed(folder, config)
    report = (results / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"\bnan\b", re.sub(r"data:image[^\"]*|<style.*</style>", "", report, flags=re.DOTALL))

    sets = {*study["datasets"], *config["datasets"]} - {"none"}
    if sets:
        scored = read_table(results / "tables/nli_accuracy.tsv")
        assert set(scored["encoder"]) == {*study["encoders"], *study["checkpoints"]}
        assert set(scored["dataset"]) - {"ready"} == sets
        assert 'id="result-easy_hard"' in report
    assert ('id="result-negation_switches"' in report) == bool(neurons["models"])
    assert jobs(plan(folder, config)) == {}

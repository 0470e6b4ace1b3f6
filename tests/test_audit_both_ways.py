"""One file, with splits, groups, writers and votes, gives the same tables through the functions and the workflow."""

import shutil

import numpy as np
import pandas as pd
import pytest

import architectures
import nlilab
from crowds import LABELS, crowd
from nlilab.storage import read_examples, read_record, read_table, write_examples
from running import jobs, succeed

pytestmark = pytest.mark.full

CONFIG = {
    "corpus": "none",
    "data_study": {"datasets": []},
    "datasets": {"mine": {"train": "set.jsonl"}},
    "audit": {"filter": ["mine"]},
}
RESULTS = [
    "data_overview",
    "repeated_rows",
    "shortcut_baselines",
    "shortcut_phrases",
    "annotator_shortcuts",
    "annotator_agreement",
    "suspect_labels",
    "word_label_z",
    "word_label_pmi",
    "text_statistics",
]
JUDGE = """
def predict(premise, hypothesis):
    n = hypothesis.count("a") + 1
    return {"entailment": 1 / (n + 2), "neutral": 1 / (n + 2), "contradiction": n / (n + 2)}
"""


def the_set():
    """Each training row has a version in other words, and the splits take turns in the file."""
    rows = crowd(360, votes=True)
    rows["split"] = np.array(["test", "train", "train", "dev", "train"])[rows.index // 3 % 5]
    rows["group"] = rows["worker"] + rows["id"]
    versions = rows[rows["split"] == "train"].assign(id=lambda table: "v" + table["id"])
    versions["premise"] = versions["premise"].str[::-1]
    versions["hypothesis"] = versions["hypothesis"].map(lambda text: text[:19][::-1] + text[19:])
    leak = rows[3:4].assign(id="leak", split="test", group="alone")
    return pd.concat([rows, versions, leak], ignore_index=True)


def targets(*names):
    return [f"out/tables/{name}.tsv" for name in names]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    the_set().to_json(folder / "set.jsonl", orient="records", lines=True)
    succeed(folder, CONFIG, *targets(*RESULTS, "filtered_shortcuts"), "out/filtered/mine/data")
    return folder


def assert_same_table(folder, saved, name, unlike=(), atol=0):
    """The workflow's caveats also say how the set is split for training."""
    theirs = read_table(folder / f"out/tables/{name}.tsv")
    if "dataset" not in unlike:
        theirs = theirs[theirs["dataset"] == "mine"].reset_index(drop=True)
    ours = read_table(saved / f"tables/{name}.tsv")
    columns = ours.columns.drop(["caveats", *unlike], errors="ignore")
    pd.testing.assert_frame_equal(theirs[columns], ours[columns], check_dtype=False, rtol=0, atol=atol, obj=name)
    return ours


def test_the_audits_are_the_same(project, tmp_path):
    result = nlilab.audit(project / "set.jsonl", name="mine", out=tmp_path)
    for name in result.tables.keys() - {"examples"}:
        assert len(assert_same_table(project, tmp_path, name))
    assert set(result.tables["data_overview"]["split"]) == {"train", "validation", "test"}
    assert result.checks.set_index("check")["value"]["leakage"] > 0


def test_only_training_rows_are_trained_on(project):
    ids = the_set().groupby("split")["id"].agg(list)
    for part, split in [("train", "train"), ("validation", "dev")]:
        assert [example["id"] for example in read_examples(project / f"out/data/own/mine.{part}.jsonl")] == ids[split]
    assert "w-careless" not in (project / "out/data/own/mine.train.jsonl").read_text()


def test_the_filters_are_the_same_and_go_by_the_groups(project, tmp_path):
    result = nlilab.z_filter(project / "set.jsonl", name="mine", out=tmp_path)
    assert (project / "out/filtered/mine/data/set.jsonl").read_bytes() == (tmp_path / "data/set.jsonl").read_bytes()
    assert list(read_table(project / "out/filtered/mine/removed.tsv")["reason"]) == list(result.removed["reason"])
    assert_same_table(project, tmp_path, "filtered_shortcuts", unlike=["dataset"])
    ungrouped = nlilab.z_filter(project / "set.jsonl", columns={"group": None})
    assert list(ungrouped.removed["id"]) != list(result.removed["id"])


def test_examples_that_were_stored_without_their_groups_say_so(project, tmp_path):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    for name in ("mine", "filtered/mine_filtered"):
        path = tmp_path / f"out/data/own/{name}.train.jsonl"
        examples = [{key: example[key] for key in example.keys() - {"group"}} for example in read_examples(path)]
        write_examples(path, examples)
    record = "out/data/audited/mine_filtered.json"
    succeed(tmp_path, CONFIG, record, "--force", "--allowed-rules", "audit_sampled_rows")
    assert "took no account of the groups of mine" in read_record(tmp_path / record)["caveats"][-1]
    assert "took no account" not in (project / record).read_text()


def classifier(folder):
    architectures.save(architectures.build("deberta-v2"), folder / "judge")
    return "judge"


def function(folder):
    (folder / "judge.py").write_text(JUDGE)
    return "judge.py:predict"


def predictions(rows):
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], len(rows))
    table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in LABELS])
    return table.assign(predicted=np.array(LABELS)[probabilities.argmax(axis=1)])


def saved_by_id(folder):
    rows = the_set()
    predictions(rows).assign(id=rows["id"])[::-1].to_csv(folder / "saved.csv", index=False)
    return "saved.csv"


def saved_in_order(folder):
    predictions(the_set()).to_csv(folder / "saved.csv", index=False)
    return "saved.csv"


@pytest.mark.parametrize("make_model", [classifier, function, saved_by_id, saved_in_order])
def test_each_kind_of_model_ranks_the_labels_alike(project, tmp_path, monkeypatch, make_model):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    model = make_model(tmp_path)
    audit = {"model": model} if make_model is saved_in_order else CONFIG["audit"] | {"model": model}
    output = succeed(tmp_path, CONFIG | {"audit": audit}, *targets("suspect_labels"))
    assert not any(rule.startswith(("audit_", "filter_")) for rule in jobs(output))
    nlilab.audit("set.jsonl", name="mine", model=model, out="ours")
    ours = assert_same_table(tmp_path, tmp_path / "ours", "suspect_labels", atol=1e-6)
    assert (len(ours), set(ours["source"])) == (len(the_set()), {model})

"""A user's project folder as it is copied, moved, saved again and annotated."""

import json
import shutil

import pandas as pd
import pytest
import torch
from transformers import AutoModel

import planted
from nlilab.data.releases.readers import protocol
from nlilab.files import sha256
from nlilab.models.digests import weights_digest
from nlilab.models.loading import load_encoder
from nlilab.storage import read_examples, read_table
from planning import plan
from running import append, command, jobs, launch, nlilab, snakemake, succeed

pytestmark = pytest.mark.full

CONFIG = {
    "corpus": "none",
    "datasets": {"mine": {"train": "mine.csv", "validation_share": 0.3}},
    "data_study": {"encoders": ["encoder"], "checkpoints": ["ready"], "training": {"precision": "fp32"}},
    "neuron_study": {"models": ["ready"], "pairs": [{"phenomenon": "insert.py", "dataset": "mine"}], "max_pairs": 9},
    "report_on": ["text_statistics", "nli_accuracy", "negation_switches"],
}
PHENOMENON = "from words import NEW\n\nNAME = 'insertion'\n\ndef edit(example):\n    return NEW + example['premise']\n"
COSTLY = {"train_nli", "score_checkpoint", "adopt_checkpoint", "trace_pairs"}


def ran(output):
    """The rules of the jobs that really started."""
    return {line.split()[1].removesuffix(":") for line in output.splitlines() if line.startswith("localrule ")}


@pytest.fixture(scope="module")
def original(tmp_path_factory, corpus, encoders):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(encoders["bert"], folder / "encoder")
    planted.save(folder / "ready", [3])
    table = pd.DataFrame(protocol(corpus / "new-protocols/base/train.tsv"))[["premise", "hypothesis", "label"]]
    table[:240].to_csv(folder / "mine.csv", index=False, lineterminator="\r\n")
    (folder / "insert.py").write_text(PHENOMENON)
    (folder / "words.py").write_text("NEW = 'not '\n")
    # As a user's are, these models' jobs are forks of the server that nlilab starts, and not of the tests' own.
    status, output = launch(folder, command(folder, CONFIG, "report"))
    assert status == 0, output[-5000:]
    assert ran(output) > COSTLY
    assert "Read 240 rows of mine.csv. Columns: premise from 'premise'" in output
    return folder


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "b")


def test_with_no_corpus_a_checkpoint_is_scored_on_the_users_set(original):
    (row,) = read_table(original / "out/tables/nli_accuracy.tsv").query("dataset == 'ready'").itertuples()
    logits = read_table(original / "out/checkpoints/ready/mine/logits.tsv").query("checkpoint == 'selected'")
    right = logits.filter(like="logit_").idxmax(axis=1) == "logit_" + logits["label"]
    assert (row.evaluation, row.examples, row.value) == ("mine", 72, pytest.approx(100 * right.mean()))
    assert "A ready checkpoint, on mine" in (original / "out/report.html").read_text(encoding="utf-8")


def test_a_copy_trains_on_its_own_encoder_and_a_moved_project_works(project, tmp_path):
    shutil.rmtree(project / "out")
    succeed(project, CONFIG, "fetch")
    copy, own = shutil.copytree(project, tmp_path / "c"), weights_digest(load_encoder(project / "encoder").model)
    other = AutoModel.from_pretrained(project / "encoder")
    torch.nn.init.normal_(other.embeddings.word_embeddings.weight)
    other.save_pretrained(project / "encoder")

    def start(folder, seed):
        study = CONFIG["data_study"] | {"seeds": [seed]}
        output = succeed(folder, CONFIG | {"data_study": study}, run := f"out/nli/encoder/mine/seed{seed}/run.json")
        return json.loads((folder / run).read_text())["start_weights"], "fetch_encoder" in jobs(output)

    assert start(copy, 2) == (own, False)
    assert start(copy.rename(tmp_path / "moved"), 3) == (own, False)


def test_a_copy_says_that_its_adapter_still_takes_the_originals_base(original, project):
    (project / "lora").mkdir()
    for folder in (original, project):
        adapter = {"base_model_name_or_path": str(folder / "ready")}
        (project / "lora/adapter_config.json").write_text(json.dumps(adapter))
        output = plan(project, CONFIG | {"data_study": {"checkpoints": ["lora"]}}, "nli_accuracy")
        assert (f"takes its base model from {folder / 'ready'}" in output) == (folder == original)


def test_changes_that_change_nothing_run_no_model_and_the_report_has_the_new_file(project):
    (project / "mine.csv").write_bytes((project / "mine.csv").read_bytes().replace(b"\r\n", b"\n"))
    append(project / "insert.py", "# A comment.\n")
    for model in ("encoder", "ready"):
        (project / model / "NOTES.md").write_text("The best so far.")
    output = succeed(project, CONFIG, "report")
    assert {"read_own_dataset", "edit_premises"} < ran(output)
    assert not ran(output) & {*COSTLY, "fetch_encoder"}
    assert "did not have to run, since their inputs came out the same" in output
    assert sha256(project / "mine.csv") in (project / "out/report.html").read_text(encoding="utf-8")
    assert jobs(plan(project, CONFIG, "report")) == {}


def test_that_holds_when_the_file_is_read_in_a_run_of_its_own(project):
    append(project / "mine.csv", "\n")
    succeed(project, CONFIG, "prepare")
    assert not jobs(plan(project, CONFIG, "report")).keys() & COSTLY


def test_a_changed_example_retrains_and_until_then_its_results_are_named_as_stale(project):
    assert "out of date" not in succeed(project, CONFIG, "text_statistics", "--forcerun", "render_table")
    (project / "mine.csv").write_text((project / "mine.csv").read_text().replace("pilot", "poet"))
    output = succeed(project, CONFIG, "text_statistics")
    assert "now out of date, and were not remade: report.html, nli_accuracy, negation_switches" in output
    output = succeed(project, CONFIG, "report")
    assert ("train_nli" in ran(output), "out of date" in output) == (True, False)


def test_an_edit_to_a_phenomenons_helper_remakes_the_pairs(project):
    (project / "words.py").write_text("NEW = 'Yet '\n")
    assert "trace_pairs" in ran(succeed(project, CONFIG, "negation_switches"))
    assert read_table(project / "out/pairs/insert_mine.tsv")["edited_premise"].str.startswith("Yet ").all()


def test_train_and_validation_each_have_their_own_options(tmp_path):
    table = pd.DataFrame({"premise": ["Er hört.", "Öl."], "hypothesis": "Ja.", "label": ["entailment", "neutral"]})
    other = table.assign(premise=["Süß.", "Groß."])
    table.to_csv(tmp_path / "train.csv", index=False, encoding="cp1252")
    other.rename(columns={"premise": "text"}).to_csv(tmp_path / "dev.csv.gz", index=False)
    with pd.ExcelWriter(tmp_path / "both.xlsx") as book:
        for name, sheet in {"a": table, "b": other}.items():
            sheet.to_excel(book, sheet_name=name, index=False)
    datasets = {
        "files": {
            "train": {"file": "train.csv", "encoding": "cp1252"},
            "validation": {"file": "dev.csv.gz", "columns": {"premise": "text"}},
        },
        "sheets": {"train": "both.xlsx", "sheet": "a", "validation": {"file": "both.xlsx", "sheet": "b"}},
    }
    succeed(tmp_path, {"corpus": "none", "datasets": datasets}, "prepare")
    for name in datasets:
        for part, expected in {"train": table, "validation": other}.items():
            examples = read_examples(tmp_path / f"out/data/own/{name}.{part}.jsonl")
            assert [example["premise"] for example in examples] == list(expected["premise"])

    datasets["files"]["train"] = "train.csv"
    status, output = snakemake(tmp_path, {"corpus": "none", "datasets": datasets}, "prepare")
    assert (status, "One file can have its own options" in output) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nli_acuracy"], "there is no target 'nli_acuracy'; did you mean 'nli_accuracy'?"),
        (["transfer"], "transfer can't be made: corpus is none"),
        (["--config", "data_study.seeds=[2]"], "Write it as 'data_study={seeds: [2]}'"),
        (["fetch", "--config", "data_study={encoders: [./encodr]}"], "Did you mean encoder?"),
    ],
)
def test_a_mistake_gets_a_few_lines(project, arguments, message):
    (project / "config").mkdir()
    (project / "user.yaml").rename(project / "config/config.yaml")
    status, output = nlilab(project, "run", *arguments)
    assert (status, message in output, "Traceback" in output) == (1, True, False), output
    assert len(output.splitlines()) < 16

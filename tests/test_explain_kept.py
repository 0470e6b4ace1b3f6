"""`explain` keeps its costly outputs in its folder. It reuses only those that are right, and resumes after a stop."""

import shutil
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest
import torch
import yaml

import architectures
import long_jobs
import nlilab
import planted
from nlilab.bundle import ROOT
from nlilab.errors import InputError
from nlilab.explanation import artifacts
from nlilab.explanation.mediation import aligned_set, traces
from nlilab.explanation.options import ExplainSpec, WholeModel
from nlilab.pipeline.declarations import Step
from nlilab.wiring.grid import NEURON_SPLITS
from running import nlilab as command
from running import succeed

PAIRS = pd.DataFrame(long_jobs.rows(12)).assign(control_premise=lambda table: "never " + table["premise"])
SMALL = {"steps": 2, "verified": 1, "summed": 1, "random_groups": 1, "largest_probe": 2}
TABLES = ["negation_switches", "pair_examples", "neuron_screen", "direction_tokens"]
"""Results that have no figure to draw."""
ON_THE_MODEL = {"predict_pairs", "screen_neurons", "patch_token_kinds", "learn_directions"}
OF_THE_WHOLE_MODEL = ON_THE_MODEL - {"predict_pairs"}


@pytest.fixture
def ran(monkeypatch):
    """The names of the costly steps that run."""
    names, run = [], Step.run

    def noted(step, *arguments):
        if step.is_costly:
            names.append(step.name)
        return run(step, *arguments)

    monkeypatch.setattr(Step, "run", noted)
    return names


def explain(out, model=None, pairs=PAIRS, **options):
    usual = {"only": TABLES, "whole_model": {"steps": 2}}
    return nlilab.explain(model or architectures.build("bert"), pairs, out=out, **usual | options)


def tables_in(folder, pattern="*.tsv"):
    return {path.name: path.read_bytes() for path in folder.glob(f"tables/{pattern}")}


def assert_same_tables(first, second):
    assert list(first.tables) == list(second.tables)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    explain(folder)
    return folder


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "out")


def test_a_second_run_computes_nothing_and_saves_the_same_tables(first_run, out, ran):
    result = explain(out)
    assert ran == []
    assert result.report == out / "report.html"
    for pattern in ("*.tsv", "*.json"):
        assert tables_in(out, pattern) == tables_in(first_run, pattern) != {}
    assert_same_tables(result, explain(None))


def test_asking_for_more_computes_only_what_is_new_and_loses_nothing(out, ran):
    more = {"only": [*TABLES, "not_neurons"], "whole_model": SMALL}
    result = explain(out, **more)
    assert ran == ["patch_tokens", "patch_neurons", "probe_neurons"]
    explain(out)
    explain(out, **more)
    assert len(ran) == 3
    assert_same_tables(result, explain(None, **more))


def _with_other_weights(model, tokenizer):
    with torch.no_grad():
        model.bert.encoder.layer[0].output.dense.weight[3, 3] += 0.5


def _with_another_activation(model, tokenizer):
    model.config.hidden_act = "relu"
    for block in model.bert.encoder.layer:
        block.intermediate.intermediate_act_fn = torch.nn.ReLU()


def _with_another_vocabulary(model, tokenizer):
    """The same number of pieces, two of which have changed places."""
    vocabulary = tokenizer.backend_tokenizer.get_vocab()
    vocabulary["not"], vocabulary["never"] = vocabulary["never"], vocabulary["not"]
    tokenizer.backend_tokenizer.model = type(tokenizer.backend_tokenizer.model)(vocabulary, unk_token="[UNK]")


def _with_a_shorter_limit(model, tokenizer):
    tokenizer.model_max_length = 20


@pytest.mark.parametrize(
    "change", [_with_other_weights, _with_another_activation, _with_another_vocabulary, _with_a_shorter_limit]
)
def test_nothing_is_reused_for_another_model(change, out, ran):
    parts = architectures.build("bert")
    change(*parts)
    explain(out, parts)
    assert set(ran) == ON_THE_MODEL


SITES = {"blocks": "encoder.layer", "heads": "attention.output.dense", "feed_forward": "output.dense"}
CONTROL = PAIRS[["premise", "hypothesis"]].assign(edited_premise="red " + PAIRS["premise"])


@pytest.mark.parametrize(
    ("options", "redone"),
    [
        ({"labels": ["entailment", "neutral", "contradiction"]}, ON_THE_MODEL),
        ({"label": "neutral"}, ON_THE_MODEL),
        ({"sites": SITES}, ON_THE_MODEL),
        ({"pairs": PAIRS.assign(hypothesis="blue")}, ON_THE_MODEL),
        ({"max_pairs": 10}, ON_THE_MODEL),
        ({"whole_model": {"steps": 2, "max_pairs": 10}}, OF_THE_WHOLE_MODEL),
        ({"whole_model": {"steps": 3}}, {"learn_directions"}),
        ({"control": CONTROL}, {"learn_directions"}),
        ({"whole_model": {"steps": 2, "min_share": 0.2}}, set()),
    ],
)
def test_an_option_redoes_the_steps_that_it_bears_on(options, redone, out, ran):
    explain(out, **options)
    assert set(ran) == redone


def test_another_control_or_prompt_is_not_taken_for_the_last(out, ran):
    for control in (CONTROL, CONTROL.assign(hypothesis="blue"), None):
        explain(out, control=control)
    assert ran == ["learn_directions"] * 3
    ran.clear()
    model = architectures.language_model("llama")
    for template in ("{premise} {hypothesis}?", "{premise} {hypothesis}?", "{hypothesis} {premise}?"):
        explain(out, model, prompt={"template": template}, only="negation_switches")
    assert ran == ["predict_pairs"] * 2


def test_a_folders_weights_are_watched_and_neither_they_nor_its_path_are_saved(tmp_path, ran):
    model, tokenizer = architectures.build("bert")
    architectures.save((model, tokenizer), tmp_path / "mine")
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    arguments = tmp_path / "out", tmp_path / "mine", tmp_path / "pairs.csv"
    result = explain(*arguments)
    assert set(result.tables["pair_examples"]["model"]) == {".../mine"}
    named = explain(None, *arguments[1:], name="mine", only="pair_examples")
    assert list(result.tables["pair_examples"]["id"]) == list(named.tables["pair_examples"]["id"])
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert [path for path in files if str(tmp_path).encode() in path.read_bytes()] == []
    assert [path for path in files if path.suffix in (".safetensors", ".bin", ".pt")] == []

    ran.clear()
    explain(*arguments)
    assert ran == []
    _with_other_weights(model, tokenizer)
    architectures.save((model, tokenizer), tmp_path / "mine")
    explain(*arguments)
    assert set(ran) == ON_THE_MODEL


def test_a_kept_file_that_is_damaged_or_gone_is_made_again(first_run, out, ran):
    (out / "private/kept/whole_model/model/pairs/token_kinds.npz").write_bytes(b"cut off")
    (out / "private/kept/whole_model/model/pairs/screen.tsv").unlink()
    explain(out)
    assert ran == ["screen_neurons", "patch_token_kinds"]
    assert tables_in(out) == tables_in(first_run)


def test_the_folder_is_checked_before_the_model_is_opened(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"would replace .*report\.html"):
        explain(tmp_path, "./absent")


def test_it_keeps_its_outputs_outside_the_main_thread_too(first_run, tmp_path):
    thread = threading.Thread(target=explain, args=[tmp_path])
    thread.start()
    thread.join()
    assert tables_in(tmp_path) == tables_in(first_run)


def test_one_process_aligns_once_and_the_trace_takes_the_sweeps_plain_runs(monkeypatch, ran):
    checks, checked = [], aligned_set.checked
    monkeypatch.setattr(aligned_set, "checked", lambda *arguments: checks.append(1) or checked(*arguments))
    monkeypatch.setattr(traces, "plain_runs", lambda *_: pytest.fail("it made the plain runs again"))
    explain(None, only=[*TABLES, "neuron_effects"])
    assert (len(checks), ran[:2]) == (1, ["sweep_pairs", "trace_pairs"])


_STOPPED = """
import os, sys
import nlilab
from nlilab.explanation import direction_search

out, stop_at, stop = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
searches, search = [], direction_search.search

def counted(*arguments):
    searches.append(1)
    if len(searches) == stop_at:
        os.kill(os.getpid(), stop)
    return search(*arguments)

direction_search.search = counted
nlilab.explain("mine", "pairs.csv", out=out, only=["neuron_screen", "direction_tokens"], whole_model={"steps": 2})
print("searches:", len(searches))
"""


@pytest.mark.full
def test_after_ctrl_c_and_a_kill_it_resumes_within_a_step(tmp_path):
    architectures.save(architectures.build("bert"), tmp_path / "mine")
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)

    def attempt(out, stop_at=0, stop=0):
        line = [sys.executable, "-c", _STOPPED, out, str(stop_at), str(int(stop))]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    assert "searches: 6" in attempt("unbroken").stdout
    assert attempt("broken", 1, signal.SIGINT).returncode != 0  # which lets the first search finish
    assert attempt("broken", 3, signal.SIGKILL).returncode == -signal.SIGKILL
    assert not (tmp_path / "broken/report.html").exists()
    assert "searches: 3" in attempt("broken").stdout
    assert tables_in(tmp_path / "broken") == tables_in(tmp_path / "unbroken") != {}
    assert list((tmp_path / "broken/private/kept/resume").rglob("*.*")) == []


@pytest.mark.full
def test_the_command_and_the_workflow_take_the_same_inputs_and_save_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    architectures.save(architectures.build("bert", id2label={n: f"LABEL_{n}" for n in range(3)}), tmp_path / "mine")
    PAIRS.rename(columns={"edited_premise": "new"}).to_csv(tmp_path / "pairs.csv", index=False)
    CONTROL.rename(columns={"edited_premise": "new"}).to_csv(tmp_path / "other.csv", index=False)
    labels, columns = ["neutral", "entailment", "contradiction"], {"edited_premise": "new"}
    sizes = ExplainSpec(model="mine", whole_model=SMALL).completed().whole_model.model_dump()
    pairs = {"file": "pairs.csv", "columns": columns, "phenomenon": "denial"}
    pairs["control"] = {"file": "other.csv", "columns": columns}
    study = {"models": ["mine"], "labels": {"mine": labels}, "options": {"mine": {"label": "neutral", "sites": SITES}}}
    study |= {"pairs": [pairs], "layers": [1, 3], "grouping": "swapped", "whole_model": sizes}
    succeed(tmp_path, {"neuron_study": study}, "neuron_study")
    assert "The sweep has made the plain runs" in (tmp_path / "out/logs/traces/mine/pairs.log").read_text()

    flags = ["--pairs", "pairs.csv", "--control", "other.csv", "--columns", columns, "--phenomenon", "denial"]
    flags += ["--labels", labels, "--label", "neutral", "--sites", SITES, "--layers", 3, "--layers", 1]
    flags += ["--grouping", "swapped", "--whole-model", SMALL]
    status, output = command(tmp_path, "explain", "mine", "--out", "explained", *map(str, flags))
    assert status == 0, output
    saved = sorted(tmp_path.glob("explained/tables/*.tsv"))
    assert len(saved) == 15
    # Only the workflow scores the model on MNLI, and it names a pair set without its file's ending.
    differing = ["pairs", "control", "caveats", "accuracy_caveats", "accuracy"]
    for path in saved:
        ours, theirs = (
            pd.read_csv(file, sep="\t").drop(columns=differing, errors="ignore")
            for file in (path, tmp_path / "out/tables" / path.name)
        )
        pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-7, obj=path.name)


@pytest.mark.full
def test_the_function_and_the_workflow_both_say_when_labels_moves_the_models_own_entailment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.save(tmp_path / "mine", [])
    PAIRS[["premise", "edited_premise", "hypothesis"]].to_csv("pairs.csv", index=False)
    labels = ["entailment", "neutral", "contradiction"]
    study = {"models": ["mine"], "pairs": ["pairs.csv"], "labels": {"mine": labels}}
    succeed(tmp_path, {"corpus": "none", "neuron_study": study}, "negation_switches")
    nlilab.explain("mine", "pairs.csv", labels=labels, only="negation_switches", out="explained")
    for folder in ("out", "explained"):
        table = (tmp_path / folder / "tables/negation_switches.tsv").read_text()
        assert "mine calls its outputs neutral, entailment, contradiction, but labels has them taken as" in table


def test_its_defaults_are_the_laptop_presets():
    preset = yaml.safe_load((ROOT / "config/presets/laptop.yaml").read_text(encoding="utf-8"))["neuron_study"]
    spec = ExplainSpec(model="any").completed()
    assert (spec.max_pairs, spec.layers) == (preset["max_pairs"], preset["layers"])
    assert spec.whole_model == WholeModel(**preset["whole_model"] | {"skip": []})
    assert artifacts.VALIDATION_FILE.files == (f"data/{NEURON_SPLITS['validation']}.jsonl",)
    capped = ExplainSpec(model="any", max_pairs=500).completed()
    assert (capped.max_pairs, capped.whole_model.max_pairs) == (500, 500)


def test_a_function_or_saved_predictions_cannot_be_explained(tmp_path):
    (tmp_path / "mine.py").write_text("def judge(premise, hypothesis):\n    raise AssertionError")
    saved = PAIRS.assign(predicted="entailment")
    saved.to_csv(tmp_path / "saved.csv")
    for model in (lambda premise, hypothesis: "neutral", f"{tmp_path}/mine.py:judge", saved, tmp_path / "saved.csv"):
        with pytest.raises(InputError, match="can't be explained, since there are no states to patch"):
            nlilab.explain(model, PAIRS)

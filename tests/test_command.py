"""The `nlilab` command, and the checks on the patches to Snakemake."""

import re
import shutil
import sys
import tomllib
from pathlib import Path
from unittest.mock import Mock

import pytest

import planted
from nlilab.cli.main import main
from planning import plan
from running import ROOT, append, check_out, launch, nlilab, snakemake, succeed

OWN = "preset: laptop\ncorpus: none\ndatasets: {mine: {train: mine.tsv}}\n"


@pytest.fixture
def work(tmp_path, corpus):
    shutil.copy(corpus / "new-protocols/base/train.tsv", tmp_path / "mine.tsv")
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(OWN)
    return tmp_path


def test_run_shows_progress_and_the_findings_and_keeps_the_job_blocks_in_the_log(work):
    (work / "job.py").write_text("raise SystemExit('a file in the working folder was imported')")
    # The real executable, with Snakemake's own process and the server that nlilab starts for its jobs.
    status, output = launch(work, [Path(sys.executable).with_name("nlilab"), "run", "artifacts"])
    assert (status, len(output.splitlines()) < 30, "localrule" in output) == (0, True, False)
    assert "27 of 27 jobs done" in output
    assert 'The clearest is "never"' in output
    assert next(work.glob(".snakemake/log/*")).read_text().count("localrule") == 27
    again = nlilab(work, "run", "artifacts")[1]
    assert "Everything is up to date" in again
    assert 'The clearest is "never"' in again


@pytest.mark.full
def test_a_failed_run_ends_with_its_cause(work):
    append(work / "mine.tsv", "too\tfew\n")
    status, output = nlilab(work, "run", "artifacts")
    assert (status, len(output.splitlines()) < 20) == (1, True)
    assert "A job of read_own_dataset failed. Its log is results/laptop/logs/read/own/mine.log" in output
    assert "Error: mine.tsv, line 1202: 2 fields" in output


def test_list_has_a_line_for_each_target_that_snakemake_has(work):
    append(work / "config/config.yaml", "neuron_study: {models: [lab/model]}\n")
    lines = dict(line.split(maxsplit=1) for line in nlilab(work, "list")[1].splitlines())
    rules = set(plan(work, {"neuron_study": {"models": ["lab/model"]}}, "--list-target-rules").split())
    assert {"activations_lab--model", "artifacts", "report", "claims", "estimate"} < lines.keys() <= rules
    assert lines["word_label_pmi"] == "Which hypothesis words give a label away?"


def test_audit_and_explain_print_their_findings_and_save_a_report(work):
    status, output = nlilab(work, "audit", "mine.tsv", "--out", "a", "--labels", "{neutral: contradiction}")
    assert (status, output.count("neutral"), "The report is a/report.html" in output) == (0, 1, True)
    assert "Labels: contradiction from " in output
    planted.save(work / "model", [3], ["LABEL_0", "LABEL_1", "LABEL_2"])
    options = ["--labels", "[neutral, entailment, contradiction]", "--only", "negation_switches", "--max-pairs", "50"]
    status, output = nlilab(work, "explain", "model", "--out", "b", *options)
    assert (status, "Negation changes whether" in output) == (0, True)
    assert "Capped: 50 of the 200 bundled pairs." in output
    assert (work / "b/report.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "--out", "a"], "there is no file absent.csv"),
        (["mine.tsv", "--out", "mine.tsv"], "the folder mine.tsv can't be made"),
        (["mine.tsv", "--out", "a", "--labels", "0=neutral"], "expected a map"),
    ],
)
def test_bad_input_is_one_line(work, arguments, message):
    status, output = nlilab(work, "audit", *arguments)
    assert (status, len(output.splitlines()), message in output) == (1, 1, True)


def test_running_out_of_memory_is_one_line(work, monkeypatch):
    monkeypatch.chdir(work)
    monkeypatch.setattr(sys, "argv", ["nlilab", "audit", "mine.tsv", "--out", "a"])
    monkeypatch.setattr("nlilab.audit", Mock(side_effect=MemoryError))
    with pytest.raises(SystemExit, match="Error: nlilab ran out of memory"):
        main()


ALIASES = "{a0: &a0 [x, x]" + "".join(f", a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(16)) + "}"


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("config/config.yaml", ["list"]),
        ("config/config.yaml", ["run"]),
        ("other.yaml", ["run", "--configfile", "other.yaml"]),
        ("other.yaml", ["doctor", "--configfile", "other.yaml"]),
        ("unused.yaml", ["run", "--config", f"datasets={ALIASES}"]),
    ],
)
def test_a_config_of_too_many_aliases_is_refused_in_one_line(work, file, arguments):
    (work / file).write_text(ALIASES)
    status, output = nlilab(work, *arguments)
    assert (status, len(output.splitlines()), "counting its aliases" in output) == (1, 1, True)


def test_snakemake_is_bounded_to_the_tested_version():
    from nlilab.wiring.snakemake_patches import TESTED

    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    major, minor = map(int, TESTED.split("."))
    assert f"snakemake>={TESTED},<{major}.{minor + 1}" in needs


@pytest.mark.full
@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("del DAG.check_output_mtime", "", "it has no DAG.check_output_mtime"),
        ("plan = DAG.update_needrun", "DAG.update_needrun = plan", "did not ask which results are out of date"),
        ("", "del _ReasonWithoutTriggers.updated_input", "for a reason of its own (updated input files)"),
    ],
)
def test_a_snakemake_that_ignores_a_patch_runs_nothing(work, before, after, message):
    config = {"corpus": "none", "datasets": {"mine": {"train": "mine.tsv"}}}
    succeed(check_out(work), config, "out/data/own/mine.train.jsonl")
    imports = "from snakemake.dag import DAG\nfrom nlilab.wiring.snakemake_patches import _ReasonWithoutTriggers\n"
    text = (work / "Snakefile").read_text()
    (work / "Snakefile").write_text(re.sub("\n(patches = .*)", rf"\n{imports}{before}\n\1\n{after}", text))
    shutil.rmtree(work / ".snakemake")
    (work / "mine.tsv").touch()
    status, output = snakemake(work, config, "examples")
    assert (status, message in output) == (1, True)
    assert not (work / "out/tables").exists()

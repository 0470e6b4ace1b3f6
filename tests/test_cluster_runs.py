"""Runs with the Slurm profile, against programs of the tests' own. tests/deploy has them on a real Slurm."""

import os
import re

import pytest

from nlilab.wiring.messages import BRIEF
from running import ROOT, snakemake, succeed

pytestmark = pytest.mark.full

CONFIG = {"slurm": {"partition": "short"}}
ON_SLURM = ["--profile", ROOT / "profiles/slurm", "--slurm-status-command", "squeue", "--slurm-no-account"]
QUICKLY = ["--retries", "0", "--slurm-init-seconds-before-status-checks", "1"]
PROGRAMS = {
    "sinfo": "echo 'short*|up|5:00|8000|gpu:1'",
    "sbatch": "echo 'sbatch: error: over your quota' >&2; exit 1",
    **dict.fromkeys(["sacct", "sacctmgr", "scancel", "scontrol", "squeue", "sshare"], "true"),
}


@pytest.fixture(autouse=True)
def slurm(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    for name, text in PROGRAMS.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.mark.parametrize(("options", "capped"), [(ON_SLURM, True), ([], False)])
def test_a_dry_run_shows_the_requests_of_the_real_run(tmp_path, options, capped):
    output = succeed(tmp_path, CONFIG, "out/models/binary", "--dry-run", *options)
    most = [max(map(int, re.findall(rf"{name}=(\d+)", output))) for name in ("runtime", "mem_mb")]
    assert (most == [5, 8000]) is capped


def test_a_failing_sinfo_is_asked_once_and_named(tmp_path):
    (tmp_path / "bin/sinfo").write_text(f"#!/bin/sh\necho >> '{tmp_path}/asked'\necho 'no controller' >&2\nexit 1\n")
    output = succeed(tmp_path, CONFIG, "--dry-run", *ON_SLURM)
    assert output.count("sinfo failed (no controller)") == 1
    assert "sinfo failed" not in succeed(tmp_path, CONFIG, "--dry-run", "--jobs", "2"), "this is a plan for a local run"
    assert (tmp_path / "asked").read_text() == "\n"


@pytest.mark.parametrize("dry_run", [["--dry-run"], []])
def test_a_mistyped_partition_is_named_before_any_job_is_submitted(tmp_path, dry_run):
    """No job of this target would go to it."""
    config = {"slurm": {"partition": "short", "gpu_partition": "gup"}}
    _, output = snakemake(tmp_path, config, "out/data/base.train.json", *dry_run, *ON_SLURM, *QUICKLY)
    warning = "Warning: this cluster has no partition 'gup'. It has short"
    assert output.count(warning) == 1
    assert warning in output.partition("over your quota")[0]


def test_a_refused_job_shows_slurms_reason_and_not_an_old_log(tmp_path, monkeypatch):
    monkeypatch.setenv(BRIEF, "1")
    (log := tmp_path / "out/logs/generate_corpus.log").parent.mkdir(parents=True)
    log.write_text("Error: that of an earlier run\n")
    status, output = snakemake(tmp_path, CONFIG, "out/data/base.train.json", *ON_SLURM, *QUICKLY)
    assert status
    assert re.search("A job of generate_corpus failed.*over your quota", output)
    assert ("earlier run" in output, "Its log is" in output) == (False, False)

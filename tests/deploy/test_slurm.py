"""The workflow on a real Slurm with no network, as docs/cluster.md says to run it."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

import tiny
from running import ROOT, append, check_out, count_as_released
from test_workflow import assert_holds_every_result

CONFIG = {"save_every": 5, "slurm": {"partition": "small", "gpu_partition": "accelerated"}}
EPOCHS = 50
PUT_BACK = "Its result is put back"
# This Slurm has no accounting database, and its four cores may be two.
FOR_THIS_CLUSTER = [
    *("--slurm-status-command", "squeue", "--slurm-no-account", "--max-threads", "1"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


def cancel_a_training(cluster, workflow, results):
    """Cancel the first run of the neuron study's `binary` model, once it has saved its state."""
    while not any(results.glob("resume/models/binary/*.pt")):
        assert workflow.poll() is None, "the workflow ended before the training began"
        time.sleep(0.1)
    queue = subprocess.check_output([*cluster.inside, "squeue", "--noheader", "--format=%i %k"], text=True)
    (job,) = (line.split()[0] for line in queue.splitlines() if line.endswith("train_classifier_wildcards_binary"))
    subprocess.run([*cluster.inside, "scancel", job], check=True)
    return job


def finished_jobs(cluster):
    lines = (cluster.folder / "finished.txt").read_text().splitlines()
    return pd.DataFrame(dict(field.split("=", 1) for field in line.split() if "=" in field) for line in lines)


def test_the_demo_runs_on_slurm_and_resumes_a_cancelled_training(cluster, with_conda, tmp_path):
    (tmp_path / "user.yaml").write_text(yaml.safe_dump(CONFIG))
    snakemake = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--configfile", "user.yaml", *with_conda]
    for on_the_login_node in (["--conda-create-envs-only"], ["--cores", "2", "fetch"]):
        subprocess.run([*snakemake, *on_the_login_node], cwd=tmp_path, check=True)

    results = tmp_path / "results/demo"
    line = [*snakemake, "--profile", ROOT / "profiles/slurm", "--resources", "gpu=1", *FOR_THIS_CLUSTER]
    workflow = subprocess.Popen([*cluster.inside, f"--wd={tmp_path}", *line])
    cancelled = cancel_a_training(cluster, workflow, results)
    assert workflow.wait() == 0

    assert_holds_every_result(results)
    assert json.loads((results / "models/binary/run.json").read_text())["resumed_at"] != []
    # Receipts that were written on a node hold on the login node.
    assert "Nothing to be done" in subprocess.check_output([*snakemake, "--dry-run"], cwd=tmp_path, text=True)

    jobs = finished_jobs(cluster)
    assert list(jobs.query("JobState != 'COMPLETED'")["JobId"]) == [cancelled]
    on_gpus = jobs.query("Partition == 'accelerated'").sort_values("StartTime")
    assert set(jobs["Partition"]) == {"small", "accelerated"}
    stages = ("nli", "hypothesis_only", "transfer", "models", "traces", "sweeps", "whole_model")
    model_jobs = [log for stage in stages for log in (results / "logs" / stage).rglob("*.log")]
    assert len(on_gpus) == len(model_jobs) + 1
    assert (on_gpus["StartTime"].array[1:] < on_gpus["EndTime"].array[:-1]).any(), "no GPU jobs ran side by side"


def test_a_training_outlasts_a_short_time_limit_and_the_doctor_sees_that_limit(cluster, tmp_path):
    """The partition allows a minute, which the config doesn't say, and one retry is far too few."""
    tiny.save("bert", tmp_path / "bert")
    study = {"encoders": ["bert"], "training_by_task": {"nli": {"epochs": EPOCHS, "batch_size": 1}}}
    config = {"cache_dir": "cache", "data_study": study, "slurm": {"partition": "small", "gpu_partition": "brief"}}
    (tmp_path / "user.yaml").write_text(yaml.safe_dump(config))
    nlilab = [*cluster.inside, f"--wd={tmp_path}", Path(sys.executable).with_name("nlilab")]
    options = ["--configfile", "user.yaml", "--profile", "profiles/slurm"]
    checks = subprocess.run([*nlilab, "doctor", *options], stdout=subprocess.PIPE, text=True).stdout
    assert "GPU jobs go to brief, and ask for at most 1 minutes" in checks
    assert "ok      Device" in checks

    run = "results/demo/nli/bert/base/seed1"
    subprocess.run([*nlilab, "run", f"{run}/run.json", *options, "--retries", "1", *FOR_THIS_CLUSTER], check=True)
    record, states = json.loads((tmp_path / run / "run.json").read_text()), finished_jobs(cluster)["JobState"]
    # An attempt that finished just as its time ran out is not resumed.
    put_back = (tmp_path / "results/demo/logs/nli/bert/base/seed1.log").read_text().count(PUT_BACK)
    assert len(record["resumed_at"]) == (states == "TIMEOUT").sum() - put_back > 1
    assert record["steps"] == record["planned_steps"]
    seconds = pd.read_csv(tmp_path / "results/demo/timings/nli/bert/base/seed1.tsv", sep="\t").loc[0, "s"]
    assert seconds > 30 * len(record["resumed_at"]) + 10


OUTSTAYS_ITS_LIMIT = """
perform = _perform


def _perform(step, job):
    perform(step, job)
    if job.params.step == "train_task":
        with open("performed.txt", "a") as performed:
            print("trained", file=performed)
        time.sleep(600)
"""


def test_a_training_that_has_finished_when_its_time_runs_out_is_not_trained_again(cluster, tmp_path):
    append(check_out(tmp_path) / "workflow/scripts/job.py", OUTSTAYS_ITS_LIMIT)
    count_as_released(tmp_path)
    tiny.save("bert", tmp_path / "bert")
    config = {"data_study": {"encoders": ["bert"]}, "slurm": {"partition": "small", "gpu_partition": "brief"}}
    (tmp_path / "user.yaml").write_text(yaml.safe_dump(config | {"cache_dir": "cache"}))
    snakemake = [sys.executable, "-m", "snakemake", "--configfile", "user.yaml"]
    subprocess.run(
        [*snakemake, "--cores", "2", "results/demo/encoded/nli/bert/base.pieces.npz"], cwd=tmp_path, check=True
    )

    run = "results/demo/nli/bert/base/seed1"
    line = [*snakemake, "--profile", "profiles/slurm", f"{run}/run.json", "--retries", "1", *FOR_THIS_CLUSTER]
    subprocess.run([*cluster.inside, f"--wd={tmp_path}", *line], check=True)
    assert list(finished_jobs(cluster)["JobState"]) == ["TIMEOUT", "COMPLETED"]
    assert (tmp_path / "performed.txt").read_text() == "trained\n"
    assert PUT_BACK in (tmp_path / "results/demo/logs/nli/bert/base/seed1.log").read_text()
    assert (tmp_path / run / "encoder/model.safetensors").is_file()

"""A job that has finished and is then reported as failed, as when Slurm's time limit falls just after its end."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from archives import ARCHIVES, unpack
from nlilab.reruns.attempts import Attempts
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from release_gate import remove_job
from running import append, check_out, count_as_released, snakemake, succeed
from same_numbers import numbered_receipts

FAILS_ONCE_FINISHED = """
perform = _perform


def _perform(step, job):
    perform(step, job)
    name = job._ledger.name(job._request)
    if name.startswith({}):
        with open("performed.txt", "a") as performed:
            print(name, file=performed)
        sys.exit(1)
"""
"""Every attempt that does a costly job's work fails. So it can only succeed with an earlier attempt's result."""
COSTLY = (
    "nli/roberta/base/",
    "hypothesis_only/roberta/base/seed1",
    "transfer/xlnet/base/seed1/rte",
    "models/binary",
    "models/ready",
    "maps/roberta/crowd",
    "checkpoints/ready/ready",
    "evaluations/deberta",
    "traces/binary/negation",
    "sweeps/binary/negation",
    "whole_model/binary/negation/",
)


def failing_late(folder):
    append(check_out(folder) / "workflow/scripts/job.py", FAILS_ONCE_FINISHED.format(COSTLY))
    count_as_released(folder)


def performed(folder):
    return (folder / "performed.txt").read_text().split()


@pytest.mark.full
def test_every_costly_kind_of_job_keeps_its_result_and_does_its_work_once(tmp_path):
    config, results = unpack(ARCHIVES[-1], tmp_path), tmp_path / "out"
    receipts = {job: receipt for job, receipt in numbered_receipts(results).items() if job.startswith(COSTLY)}
    assert all(any(job.startswith(kind) for job in receipts) for kind in COSTLY)
    for job, receipt in receipts.items():
        remove_job(results, job, receipt)
    failing_late(tmp_path)
    targets = [f"out/{name}" for receipt in receipts.values() for name in receipt["outputs"]]
    output = succeed(tmp_path, config, *targets, "--retries", "1")

    assert set(receipts) <= set(performed(tmp_path))
    assert len(set(performed(tmp_path))) == len(performed(tmp_path)) == output.count("Its result is put back")
    assert "Nothing to be done" in succeed(tmp_path, config, *targets, "--dry-run")
    assert [path for path in (results / "resume").rglob("*") if path.is_file()] == []


@pytest.fixture
def failed_late(run, tmp_path):
    """A folder whose run has ended in that failure, and the target of the job."""
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "out/nli/roberta/base/seed2")
    failing_late(tmp_path)
    target = "out/nli/roberta/base/seed2/logits.tsv"
    assert snakemake(tmp_path, run.config, target)[0] == 1
    assert not (tmp_path / target).exists()
    return target


@pytest.mark.full
def test_the_next_run_takes_the_result_with_its_weights_and_its_time(run, tmp_path, failed_late):
    clock = tmp_path / "out/resume/nli/roberta/base/seed2/clock.json"
    an_hour_earlier = clock.stat().st_mtime - 3600
    os.utime(clock, (an_hour_earlier, an_hour_earlier))
    succeed(tmp_path, run.config, failed_late)
    assert len(performed(tmp_path)) == 1
    for name in ("logits.tsv", "encoder/model.safetensors"):
        path = Path("out/nli/roberta/base/seed2", name)
        assert (tmp_path / path).read_bytes() == (run.folder / path).read_bytes()
    timing = pd.read_csv(tmp_path / "out/timings/nli/roberta/base/seed2.tsv", sep="\t").iloc[0]
    assert 3600 < timing["s"] < 7200
    assert timing["h:m:s"].startswith("1:")


@pytest.mark.full
@pytest.mark.parametrize("change", ["settings", "damage"])
def test_a_result_that_is_not_current_is_not_taken(run, tmp_path, failed_late, change):
    config = run.config
    if change == "settings":
        config = {**config, "data_study": {**config["data_study"], "training_by_task": {"nli": {"max_steps": 3}}}}
    else:
        append(tmp_path / "out/resume/nli/roberta/base/seed2/finished" / failed_late.removeprefix("out/"), "more\n")
    succeed(tmp_path, config, failed_late, "--retries", "1")
    assert performed(tmp_path).count("nli/roberta/base/seed2") == 2
    assert "more" not in (tmp_path / failed_late).read_text()
    steps = json.loads((tmp_path / failed_late).with_name("run.json").read_text())["steps"]
    assert (steps == 3) is (change == "settings")


@pytest.fixture
def finished(tmp_path):
    """A job's attempts, of which one has just finished."""
    (output := tmp_path / "model.tsv").write_text("logits")
    ledger, request = Ledger(tmp_path), Request(str(tmp_path / "logs/a.log"), {"step": "train_task"}, [], [str(output)])
    attempts = Attempts(ledger, request)
    attempts.start_the_clock(["input"])
    ledger.close(request, [])
    attempts.keep_the_result()
    return attempts


def test_a_job_that_snakemake_never_disowned_runs_again_when_it_is_forced(finished):
    """Snakemake was killed, and the job went on to finish. The next run closes its attempts as it starts."""
    assert finished.take_back_the_result()
    finished.close(None)
    assert not finished.take_back_the_result()


def test_a_result_stays_for_as_long_as_its_outputs_are_missing(finished, tmp_path):
    (tmp_path / "model.tsv").unlink()
    finished.close(None)
    assert finished.take_back_the_result()
    assert (tmp_path / "model.tsv").read_text() == "logits"


@pytest.mark.parametrize(("inputs", "seconds"), [(["input"], 100 + 30 + 5), (["another"], 5)])
def test_the_time_of_each_attempt_at_the_same_work_counts_up_to_its_last_save(finished, tmp_path, inputs, seconds):
    scratch = tmp_path / "resume/a"

    def attempt_saved_after(start, duration):
        (scratch / "state.pt").touch()
        os.utime(scratch / "clock.json", (start, start))
        os.utime(scratch / "state.pt", (start + duration, start + duration))

    shutil.rmtree(scratch / "finished")
    for start, duration in ((1000, 100), (5000, 30), (9000, -3970)):  # the last saved nothing
        attempt_saved_after(start, duration)
        finished.start_the_clock(["input"] if start < 9000 else inputs)
    (timing := tmp_path / "timing.tsv").write_text("s\th:m:s\tmax_rss\n5.00\t0:00:05\t12.5\n")
    for _ in range(2):
        finished.close(timing)
    assert pd.read_csv(timing, sep="\t").loc[0, ["s", "max_rss"]].tolist() == [seconds, 12.5]

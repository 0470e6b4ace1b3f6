"""Real kills at random points, a real full disk, and state that must not be resumed."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import long_jobs
from forks import server
from nlilab.data.caps import Portion
from nlilab.explanation.checkpoints import score_checkpoint
from nlilab.models.heads import TaskModel
from nlilab.models.loading import load_encoder
from nlilab.models.predicting import _ScoreTable
from nlilab.runtime.resume import Resume
from nlilab.tasks.task import load_task
from nlilab.training.run import run as train_and_predict
from running import append, check_out, command, snakemake, succeed
from test_training import SETTINGS, planted


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


def start(job, folder, resume, output):
    started = server().Event()
    child = server().Process(target=long_jobs.attempt, args=(job, folder, resume, output, started))
    child.start()
    assert started.wait(120)
    return child


def finish(job, folder, resume, output):
    child = start(job, folder, resume, output)
    child.join()
    assert child.exitcode == 0
    return dict(np.load(output))


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected.keys() - {"resumed_at"}:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def saved_at(folder):
    return [path.stat().st_mtime_ns for path in folder.glob("*.pt")]


@pytest.mark.full
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=lambda stop: stop.name)
@pytest.mark.parametrize("job", [long_jobs.training, long_jobs.sweep, long_jobs.screen], ids=lambda job: job.__name__)
def test_a_job_killed_at_random_points_gives_the_result_of_an_unbroken_one(job, stop, encoders, tmp_path):
    expected = finish(job, encoders["bert"], Resume(tmp_path / "unbroken", "a"), tmp_path / "unbroken.npz")
    # It saves after every step, so that many of the kills land in a save.
    resume, rng = Resume(tmp_path / "state", "a", every=0), random.Random(0)
    for _ in range(4):
        before = saved_at(resume.folder)
        child = start(job, encoders["bert"], resume, tmp_path / "broken.npz")
        wait_for(lambda before=before: saved_at(resume.folder) != before)
        time.sleep(rng.uniform(0, 0.03))
        os.kill(child.pid, stop)
        child.join()
        assert child.exitcode == (-stop if stop == signal.SIGKILL else 128 + stop)
    (state,) = (torch.load(path) for path in resume.folder.glob("*.pt"))
    found = finish(job, encoders["bert"], resume, tmp_path / "broken.npz")
    assert_same(found, expected)
    assert list(resume.folder.glob("*.part")) == []
    if job is long_jobs.training:
        assert list(found["resumed_at"]) == sorted(set(found["resumed_at"]))
        assert len(found["resumed_at"]) == 4
        assert any(name.startswith("best") for name in found)
    else:
        assert 4 <= state["batches"] < 50


def test_a_resumed_sweep_does_not_repeat_its_work(encoders, tmp_path, monkeypatch):
    resume = Resume(tmp_path, "a", every=0)
    expected = long_jobs.sweep(encoders["bert"], resume)
    monkeypatch.setattr("nlilab.explanation.mediation.sweep.effects", lambda *_: pytest.fail("it swept a batch again"))
    assert_same(long_jobs.sweep(encoders["bert"], resume), expected)


def stopping_after(monkeypatch, owner, method, calls):
    """Send SIGTERM during that call of the method. Returns the list that counts the calls."""
    theirs, seen = getattr(owner, method), []

    def counted(*arguments):
        seen.append(None)
        if len(seen) == calls:
            signal.raise_signal(signal.SIGTERM)
        return theirs(*arguments)

    monkeypatch.setattr(owner, method, counted)
    return seen


def trained_and_scored(folder, resume):
    """Its best checkpoint is an early one, and each of its two sets has ten batches."""
    torch.manual_seed(0)
    rng, task, pretrained = random.Random(0), load_task("rte"), load_encoder(folder)
    examples = [planted("rte", rng) for _ in range(320)]
    flipped = [{**example, "label": task.labels[example["label"] == task.labels[0]]} for example in examples]
    settings = replace(SETTINGS, epochs=2, selection="best", validate_every=5, selection_rows=32)
    model = TaskModel(pretrained, task.head, task.labels)
    return train_and_predict(
        model, pretrained, task, examples, {"self": flipped, "mnli": examples}, settings, 1, resume
    )


@pytest.mark.parametrize("calls_left", [35, 15, 4])
def test_a_trainings_last_predictions_go_on_where_they_stopped(encoders, tmp_path, monkeypatch, calls_left):
    with monkeypatch.context() as patch:
        unbroken = stopping_after(patch, TaskModel, "forward", None)
        expected = trained_and_scored(encoders["bert"], None)
    assert expected.record["selected_step"] < expected.record["steps"]
    calls = stopping_after(monkeypatch, TaskModel, "forward", len(unbroken) - calls_left)
    resume = Resume(tmp_path, "a", every=0)
    with pytest.raises(SystemExit):
        trained_and_scored(encoders["bert"], resume)
    found = trained_and_scored(encoders["bert"], resume)
    np.testing.assert_equal(found.logits, expected.logits)
    # Only the check of the padding, on up to two items of each finished set, is made again.
    assert 0 <= len(calls) - len(unbroken) <= 6


def test_predictions_of_other_weights_are_not_resumed(encoders, tmp_path):
    resume = Resume(tmp_path, "a", every=0)
    before = trained_and_scored(encoders["bert"], resume)
    (path,) = tmp_path.glob("*.pt")
    state = torch.load(path)
    state["model"]["head.output.1.bias"] += 1
    torch.save(state, path)
    after = trained_and_scored(encoders["bert"], resume)
    np.testing.assert_allclose(after.logits["final"]["self"], before.logits["final"]["self"] + 1, atol=1e-5)


def test_the_scoring_of_a_ready_checkpoint_goes_on_where_it_stopped(encoders, tmp_path, monkeypatch):
    pretrained = long_jobs.classifier(encoders["bert"])
    texts = long_jobs.sentences(1200, longest=30)
    examples = [
        {"row": row, "id": str(row), "premise": text, "hypothesis": "red", "label": long_jobs.LABELS[row % 2]}
        for row, text in enumerate(texts)
    ]
    sets = {"mnli": Portion(examples=examples[:600], record={}), "self": Portion(examples=examples[600:], record={})}

    def logits(resume):
        return score_checkpoint(pretrained, sets, {"encoder": {"name": "ready"}}, resume)[1]

    with monkeypatch.context() as patch:
        unbroken = stopping_after(patch, _ScoreTable, "_batch_scores", None)
        expected = logits(None)
    calls = stopping_after(monkeypatch, _ScoreTable, "_batch_scores", len(unbroken) - 3)
    with pytest.raises(SystemExit):
        logits(Resume(tmp_path, "a", every=0))
    assert len(calls) == len(unbroken) - 3
    assert logits(Resume(tmp_path, "a", every=0)).equals(expected)
    assert len(calls) == len(unbroken)


def test_sigterm_saves_when_no_save_is_due(tmp_path):
    resume = Resume(tmp_path, "a", every=3600)
    with pytest.raises(SystemExit), resume.saving(lambda: {"step": 3}) as between_steps:
        between_steps()
        assert resume.load() is None
        signal.raise_signal(signal.SIGTERM)
        between_steps()
    assert resume.load() == {"step": 3}


def test_state_of_another_recipe_or_precision_is_neither_resumed_nor_lost(encoders, tmp_path):
    short = replace(long_jobs.SETTINGS, max_steps=3)

    def resumed_at(recipe, settings=short):
        return list(long_jobs.training(encoders["bert"], Resume(tmp_path, recipe, every=0), settings)["resumed_at"])

    found = [resumed_at("a"), resumed_at("b"), resumed_at("a", replace(short, precision="bf16")), resumed_at("a")]
    assert found == [[], [], [], [3]]


def test_damaged_state_is_not_resumed(tmp_path):
    resume = Resume(tmp_path, "a")
    resume.save({"weights": torch.ones(1000)})
    resume.path().write_bytes(resume.path().read_bytes()[:-100])
    assert resume.load() is None


def on_a_full_disk(folder, disk):
    """Run in a private mount namespace, where `disk` is a small file system."""

    def fill():
        with pytest.raises(OSError, match="No space"), (disk / "filler").open("wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    resume = Resume(disk / "state", "a")
    assert resume.save({"weights": torch.zeros(10_000)})
    fill()
    assert not resume.save({"weights": torch.ones(10_000)})
    assert resume.load()["weights"].sum() == 0
    assert list(resume.folder.iterdir()) == [resume.path()]

    # A training goes on without saving. A sweep has nowhere to put its numbers, so it stops.
    short = replace(long_jobs.SETTINGS, max_steps=8)
    assert_same(long_jobs.training(folder, replace(resume, every=0), short), long_jobs.training(folder, None, short))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - 150_000)
    resume = Resume(disk / "sweep", "a", every=0)
    with pytest.raises(OSError) as raised:
        long_jobs.sweep(folder, resume)
    assert raised.value.errno == errno.ENOSPC
    assert resume.load()["batches"] > 0
    (disk / "filler").unlink()
    assert_same(long_jobs.sweep(folder, resume), long_jobs.sweep(folder, Resume(disk / "unbroken", "a")))


@pytest.mark.full
def test_a_full_disk_loses_nothing(encoders, tmp_path):
    private = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4m none "$0" && "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs Linux's user namespaces, to mount a small disk")
    code = "import sys, pathlib, test_resuming; test_resuming.on_a_full_disk(*map(pathlib.Path, sys.argv[1:]))"
    subprocess.run(
        [*private, sys.executable, "-c", code, encoders["bert"], tmp_path], cwd=Path(__file__).parent, check=True
    )


@pytest.mark.full
def test_the_workflow_resumes_a_killed_training_and_only_under_the_same_settings(run, tmp_path):
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    name = "nli/roberta/base/seed2"
    target, state, config = f"out/{name}/run.json", tmp_path / "out/resume" / name, {**run.config, "save_every": 0.1}
    shutil.rmtree(tmp_path / "out" / name)
    workflow = subprocess.Popen(command(tmp_path, config, target), cwd=tmp_path, start_new_session=True)
    wait_for(lambda: saved_at(state))
    os.killpg(workflow.pid, signal.SIGKILL)
    workflow.wait()
    succeed(tmp_path, config, "--unlock")
    shutil.copytree(state, tmp_path / "kept")

    succeed(tmp_path, config, target)
    assert json.loads((tmp_path / target).read_text())["resumed_at"] != []
    assert (tmp_path / f"out/{name}/logits.tsv").read_bytes() == (run.results / name / "logits.tsv").read_bytes()

    shutil.copytree(tmp_path / "kept", state)
    study = {**config["data_study"], "training_by_task": {"nli": {"weight_decay": 0.02}}}
    assert "Starting afresh" in succeed(tmp_path, {**config, "data_study": study}, target)
    assert json.loads((tmp_path / target).read_text())["resumed_at"] == []


STOPS = """
import os, signal
from nlilab.training.optimizer_steps import Stepper

take, steps = Stepper.take, []


def take_until_stopped(*arguments):
    take(*arguments)
    steps.append(None)
    if len(steps) == {}:
        os.kill(os.getpid(), signal.{})


Stepper.take = take_until_stopped
"""


@pytest.mark.full
@pytest.mark.parametrize(("stop", "attempts"), [("SIGTERM", 4), ("SIGKILL", 2)])
def test_only_attempts_without_progress_use_up_the_retries(run, tmp_path, stop, attempts):
    """After SIGTERM the state is saved, and after SIGKILL it is not."""
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    target, check = "out/nli/roberta/base/seed2/run.json", check_out(tmp_path) / "workflow/scripts/model_job.py"
    append(check, STOPS.format(60, stop))
    status, output = snakemake(tmp_path, run.config, target, "--retries", "1")
    assert (status == 0, output.count("Trying to restart") + 1) == (stop == "SIGTERM", attempts)
    if not status:
        assert json.loads((tmp_path / target).read_text())["resumed_at"] == [60, 120, 180]


CROWDED = """
from nlilab.errors import Crowded

with_a_share = running


def running(job):
    if job.options["gpu_jobs"] > 1:
        raise Crowded
    return with_a_share(job)
"""


@pytest.mark.full
def test_a_job_that_outgrows_its_share_of_a_gpu_starts_again_with_the_same_result(run, tmp_path):
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    append(check_out(tmp_path) / "workflow/scripts/model_job.py", CROWDED)
    logits = "transfer/roberta/base/seed1/rte/logits.tsv"
    shutil.rmtree(tmp_path / "out/receipts/transfer")
    output = succeed(tmp_path, run.config, f"out/{logits}", "--allowed-rules", "train_transfer", "--resources", "gpu=2")
    assert "will wait for a whole one" in output
    assert (tmp_path / "out" / logits).read_bytes() == (run.results / logits).read_bytes()

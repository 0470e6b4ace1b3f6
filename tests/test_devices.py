"""Sharing GPUs, running out of their memory, and what jobs ask for. tests/gpu has the tests on real ones."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

import long_jobs
import tiny
from nlilab.errors import InputError
from nlilab.mediation.sweep import sweep_pairs
from nlilab.training.devices import claim_device, device_type
from nlilab.training.heads import StockModel
from nlilab.training.loop import predict, train
from nlilab.wiring import requests
from nlilab.wiring.config import load_config
from running import ROOT, succeed


@pytest.fixture
def two_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")


def index_claimed():
    with claim_device() as device:
        return device.index


def test_each_job_has_a_gpu_of_its_own_and_a_third_waits(two_gpus):
    with ThreadPoolExecutor() as pool, claim_device() as first:
        with claim_device() as second:
            third = pool.submit(index_claimed)
            with pytest.raises(TimeoutError):
                third.result(timeout=1)
        assert (first.index, second.index, third.result(timeout=60)) == (0, 1, 1)


def test_a_gpu_is_the_same_under_another_number_but_not_in_another_slurm_job(two_gpus, monkeypatch):
    with claim_device():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,5")
        assert index_claimed() == 0
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
        assert index_claimed() == 1
        monkeypatch.setenv("SLURM_JOB_ID", "12")
        assert index_claimed() == 0


def test_a_device_that_is_asked_for_and_absent_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="device is cuda"):
        device_type("cuda")


def small_memory(pretrained, rows):
    """Make the model run out of memory for more than `rows` inputs, part of the way through its backward pass."""

    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    def check(module, inputs, output):
        if len(output) > rows:
            output.register_hook(fail) if output.requires_grad else fail()

    pretrained.model.bert.embeddings.register_forward_hook(check)


def test_out_of_memory_retries_with_smaller_steps_and_the_same_batch(tmp_path):
    folder = tiny.save("bert", tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)

    def outcome(rows):
        pretrained = long_jobs.classifier(folder)
        small_memory(pretrained, rows)
        model, items = StockModel(pretrained), long_jobs.items(pretrained, 50)
        history = train(model, pretrained, items, replace(long_jobs.SETTINGS, batch_size=11, clip_norm=100), 1)
        return history, predict(model, pretrained, items)

    (whole, expected), (split, found) = outcome(100), outcome(4)
    assert (whole.items_at_once, split.items_at_once) == (11, 3)
    assert split.losses == pytest.approx(whole.losses, abs=1e-4)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    with pytest.raises(InputError, match="out of memory even for one item"):
        outcome(0)


def test_a_sweep_out_of_memory_takes_fewer_pairs_at_once(encoders, tmp_path):
    def effects(rows):
        pretrained = long_jobs.classifier(encoders["bert"])
        small_memory(pretrained, rows)
        return sweep_pairs(long_jobs.pairs(pretrained, 20), pretrained, [3]).effects["layer3"]

    np.testing.assert_allclose(effects(2), effects(100), atol=1e-6)


@pytest.mark.parametrize(("visible", "threads"), [("", 8), ("0,1", 4)])
def test_a_model_job_takes_all_cores_or_its_gpus_share(tmp_path, monkeypatch, visible, threads):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    options = ["--dry-run", "--resources", "gpu=2", "--cores", "8", "--max-threads", "8"]
    output = succeed(tmp_path, {}, "out/models/binary", *options)
    assert re.findall(r"threads: (\d+)", output) == [str(threads)]


def test_requests_fit_the_job_grow_with_each_retry_and_keep_within_the_limits():
    slurm = {"partition": "cpu", "gpu_partition": "a100", "account": "lab", "max_minutes": 1440, "max_mem_mb": 18_000}
    config = load_config({"preset": "paper", "slurm": slurm}, ROOT / "config/presets")

    def asked(task):
        need = requests.task_training(config.data_study.training_by_task[task].settings, task)
        return requests.resources(config, need, model=True)

    cb, record, table = asked("cb"), asked("record"), requests.resources(config, (10, 1000))
    assert cb["runtime"](None, 1) < cb["runtime"](None, 2) < 60
    assert record["runtime"](None, 1) == 1440
    assert cb["mem_mb"](None, 1) < cb["mem_mb"](None, 2) < cb["mem_mb"](None, 3) == 18_000
    assert (cb["gpu"], cb["slurm_partition"], cb["slurm_account"]) == (1, "a100", "lab")
    assert ("gpu" in table, table["slurm_partition"]) == (False, "cpu")

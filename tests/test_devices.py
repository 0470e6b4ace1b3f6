"""Sharing GPUs, running out of their memory, and what jobs ask for. tests/gpu has the tests on real ones."""

import math
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import yaml
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import long_jobs
import tiny
from nlilab.errors import Crowded, InputError
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.models.encoding import collate
from nlilab.models.heads import StockModel, TaskModel
from nlilab.models.loading import load_encoder
from nlilab.runtime import devices
from nlilab.runtime.devices import claim_device, device_type, true_fp32, within_memory
from nlilab.runtime.gpu_locks import claim_one, cuda_names
from nlilab.runtime.onednn import fast_linear, linear
from nlilab.training.loop import train
from nlilab.training.optimizer_steps import Stepper
from nlilab.training.predictions import predict
from nlilab.wiring import requests, slurm
from nlilab.wiring.config import load_config
from planning import plan
from running import ROOT


@pytest.fixture
def two_gpus(monkeypatch, tmp_path):
    """The list of the shares of memory that jobs limit themselves to."""
    shares = []
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", lambda share, _: shares.append(share))
    monkeypatch.setattr(devices, "true_fp32", nullcontext)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    return shares


def index_claimed(jobs=1):
    with claim_device("auto", jobs) as device:
        return device.index


def test_each_job_has_a_gpu_of_its_own_and_a_third_waits(two_gpus):
    with ThreadPoolExecutor() as pool, claim_device() as first:
        with claim_device() as second:
            third = pool.submit(index_claimed)
            with pytest.raises(TimeoutError):
                third.result(timeout=1)
        assert (first.index, second.index, third.result(timeout=60)) == (0, 1, 1)


def test_more_jobs_than_gpus_share_them_evenly_and_one_that_needs_a_whole_gpu_is_not_passed(two_gpus):
    with ThreadPoolExecutor() as pool, ExitStack() as first, ExitStack() as rest:
        held = [stack.enter_context(claim_one(cuda_names(2), 5)) for stack in (first, rest, first, rest)]
        assert held == [(0, 1 / 3), (1, 1 / 3)] * 2
        assert (index_claimed(5), two_gpus) == (0, [1 / 3, 1])
        whole = pool.submit(index_claimed)
        assert not wait([whole], timeout=1).done
        assert not wait([small := pool.submit(index_claimed, 5)], timeout=1).done
        first.close()
        assert whole.result(timeout=60) == 0
        assert small.result(timeout=60) in (0, 1)


@pytest.mark.parametrize(("jobs", "error"), [(2, InputError), (4, Crowded)])
def test_a_job_that_outgrows_its_share_starts_again_and_is_never_split(two_gpus, jobs, error):
    sizes = []

    def work(size):
        sizes.append(size)
        raise torch.OutOfMemoryError

    with pytest.raises(error), claim_device("auto", jobs):
        within_memory(work, 4)
    assert sizes == ([4] if error is Crowded else [4, 2, 1])
    with pytest.raises(error), claim_device("auto", jobs):
        work(1)  # as when the model is moved there


@pytest.fixture
def card(monkeypatch, tmp_path):
    """Puts on the path an nvidia-smi that gives this answer."""

    def install(answer, status=0):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\nexit {status}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    return install


@pytest.mark.parametrize(
    ("answer", "built_for", "advice"),
    [
        ("NVIDIA A100-SXM4-40GB, 550.54.15", "13.0", "Install the cu126 build"),
        ("Tesla V100-SXM2-32GB, 580.65.06", "13.0", "Install the cu126 build"),
        ("NVIDIA H100 80GB HBM3, 580.65.06", None, "built without CUDA.*Install the cu130 build"),
        ("NVIDIA H100 80GB HBM3, 580.65.06", "13.0", "This build suits it"),
        ("NVIDIA B200, 570.86.10", "13.0", "Upgrade the driver to release 580"),
        ("Tesla T4, 470.82.01", "12.6", "Upgrade the driver"),
    ],
)
def test_a_card_that_torch_cannot_use_stops_the_run(card, monkeypatch, answer, built_for, advice):
    card(answer)
    monkeypatch.setattr(torch.version, "cuda", built_for)
    for wanted in ("auto", "cuda"):
        with pytest.raises(InputError, match=f"{answer.split(',')[0]}.*{advice}.*device: cpu"):
            device_type(wanted)
    assert device_type("cpu") == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device_type() == "cpu"


def test_a_driver_with_no_card_is_a_cpu_machine_and_a_broken_driver_is_not(card):
    card("No devices were found", status=6)
    assert device_type() == "cpu"
    card("Failed to initialize NVML: Driver/library version mismatch", status=18)
    with pytest.raises(InputError, match="Restart the machine"):
        device_type()


def test_a_card_that_torch_sees_and_has_no_kernels_for_stops_the_run(card, monkeypatch):
    card("Tesla V100-SXM2-32GB, 580.65.06")
    failure = RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore")
    monkeypatch.setattr(devices, "_rounds_products", Mock(side_effect=failure))
    with pytest.raises(InputError, match=r"no kernel image.*cu126"), true_fp32(torch.device("cuda")):
        pass


def test_fp32_keeps_its_digits_whatever_the_caller_has_set_and_the_settings_come_back(monkeypatch, request):
    products = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, products, "fp32_precision", products.fp32_precision))
    products.fp32_precision = "tf32"
    values = torch.rand(64, 64)
    with torch.autocast("cpu"):
        with true_fp32(values.device):
            assert torch.backends.cuda.matmul.fp32_precision == "ieee"
            torch.testing.assert_close(values @ values, (values.double() @ values.double()).float())
        assert (values @ values).dtype == torch.bfloat16
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"

    exact = torch.Tensor.__matmul__
    monkeypatch.setattr(torch.Tensor, "__matmul__", lambda a, b: exact(a.half().float(), b))  # TF32 has 10 bits too
    with pytest.raises(InputError, match="rounds fp32 products"), true_fp32(values.device):
        pass


class OneDevice(TorchDispatchMode):
    """As on a GPU, only a single number may come from elsewhere. Fake tensors alone let indices do so too."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [one for one in tree_leaves((arguments, options)) if isinstance(one, torch.Tensor) and one.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, f"{operation} mixes devices"
        return operation(*arguments, **(options or {}))


@pytest.mark.full
@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("head", ["summary", "choice", "span_mean", "span_attention"])
def test_a_step_keeps_to_its_device_and_reads_nothing_back(encoders, monkeypatch, family, head):
    """A fake tensor has a device and no values, so a step that waited for one would fail."""
    pretrained = load_encoder(encoders[family])
    items = long_jobs.with_spans_and_choices(long_jobs.items(pretrained, 4), head)
    model = TaskModel(pretrained, head, long_jobs.LABELS).train().to("meta")
    # Neither of these knows the meta device.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", Mock())
    with FakeTensorMode(allow_non_fake_inputs=True), OneDevice():
        for optimizer in ("adamw", "bert_adam"):
            stepper = Stepper(model, pretrained, replace(long_jobs.SETTINGS, optimizer=optimizer), bf16=False)
            stepper.take(items, 1e-3)
        assert {tensor.device.type for state in stepper.moments.values() for tensor in state.values()} == {"meta"}
        with pytest.raises(AssertionError, match="mixes devices"):
            model(collate(items, pretrained, torch.device("cpu")))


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
    with pytest.raises(InputError, match=r"device is cuda.*set device: cpu"):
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


def test_the_optimizers_state_is_made_before_a_batch_is_fitted_and_no_room_for_it_is_an_error(encoders, monkeypatch):
    pretrained = long_jobs.classifier(encoders["bert"])
    model = StockModel(pretrained)
    assert len(Stepper(model, pretrained, long_jobs.SETTINGS, bf16=False).moments) == len(list(model.parameters()))
    monkeypatch.setattr(torch, "zeros_like", Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory")))
    with pytest.raises(InputError, match=r"out of memory for the optimizer's state.*smaller encoder"):
        train(model, pretrained, long_jobs.items(pretrained, 8), long_jobs.SETTINGS, 1)


def test_a_sweep_out_of_memory_takes_fewer_pairs_at_once(encoders, tmp_path):
    def effects(rows):
        pretrained = long_jobs.classifier(encoders["bert"])
        small_memory(pretrained, rows)
        return sweep_pairs(long_jobs.pairs(pretrained, 20), pretrained, [3]).effects["layer3"]

    np.testing.assert_allclose(effects(2), effects(100), atol=1e-6)


@pytest.mark.parametrize(("visible", "threads"), [("", 8), ("0,1", 4)])
def test_a_model_job_takes_all_cores_or_its_gpus_share(tmp_path, monkeypatch, visible, threads):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    options = ["--resources", "gpu=2", "--cores", "8", "--max-threads", "8"]
    output = plan(tmp_path, {}, "out/models/binary", *options)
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


def test_by_default_a_job_asks_for_at_most_a_day_or_what_its_partition_allows(monkeypatch):
    config = load_config({"preset": "paper", "slurm": {"gpu_partition": "a,b"}}, ROOT / "config/presets")
    need = requests.task_training(config.data_study.training_by_task["record"].settings, "record")
    assert requests.resources(config, need, model=True)["runtime"](None, 3) == 1440 < need[0]
    listing = (
        "c*|up|infinite|1|(null)\na|up|12:00:00|9000|gpu:1\nb|up|1-00:00:00|500|gpu:2\nb|up|1-00:00:00|9500+|gpu:2"
    )
    monkeypatch.setattr(slurm, "_ask", lambda *_: listing)
    monkeypatch.setattr(slurm, "partitions", slurm.partitions.__wrapped__)
    for model, expected in {True: [720, 9000], False: [1440, math.ceil(need[1])]}.items():
        asked = requests.resources(config, need, model=model, partitions_called=slurm.named)
        assert [asked[name](None, 1) for name in ("runtime", "mem_mb")] == expected


def test_a_slurm_job_saves_several_times_within_its_limit(monkeypatch):
    monkeypatch.setattr(slurm, "_ask", lambda *_: "9:20\n")
    assert slurm.save_every(600) == 600
    monkeypatch.setenv("SLURM_JOB_ID", "12")
    assert (slurm.save_every(600), slurm.save_every(5)) == (140, 5)


def test_another_build_of_torch_reaches_make_and_each_conda_environment_that_has_torch(tmp_path):
    wanted = ["--extra-index-url https://download.pytorch.org/whl/cu126", "torch==2.13.0+cu126"]
    recipe = subprocess.check_output(["make", "--dry-run", "env", "TORCH_BUILD=cu126"], cwd=ROOT, text=True)
    assert all(part in recipe for part in wanted)
    plan(tmp_path, {"torch_build": "cu126"})
    copies = {path.name: yaml.safe_load(path.read_text()) for path in tmp_path.glob("cache/envs/cu126/*")}
    assert copies.keys() == {path.name for path in ROOT.glob("envs/*") if "torch" in path.read_text()}
    assert all(copy["dependencies"][-1]["pip"][-2:] == wanted for copy in copies.values())


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="this build of torch never takes that path")
def test_the_fast_linear_layer_gives_the_plain_ones_values_and_gradients(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(24, 40).requires_grad_(False), torch.randn(3, 7, 24, requires_grad=True)
    with fast_linear(torch.device("cpu")):
        fast, frozen = layer(values), layer(values.detach())
    plain = layer(values)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    torch.testing.assert_close([fast, frozen], [plain, plain])
    torch.testing.assert_close(*(torch.autograd.grad(one.square().sum(), values) for one in (fast, plain)))
    with torch.no_grad():
        alone = [linear(layer, values), linear(layer, values, gelu=True)]
        torch.testing.assert_close(alone, [plain, torch.nn.functional.gelu(plain)])

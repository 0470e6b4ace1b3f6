"""What only CUDA has: graphs, TF32 and shared GPUs. These too need only torch and transformers."""

import contextlib
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import long_jobs
import tiny
from nlilab.errors import Crowded, InputError
from nlilab.models.encoding import Input
from nlilab.models.heads import StockModel, TaskModel
from nlilab.models.loading import load_encoder
from nlilab.runtime.devices import claim_device
from nlilab.training import loop
from nlilab.training.graphs import Graphs
from nlilab.training.optimizer_steps import Stepper

HEADS = ("summary", "choice", "span_mean", "span_attention")


@unittest.skipUnless(torch.cuda.is_available(), "needs CUDA")
class OnCuda(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.bert = tiny.save("bert", self.scratch / "bert")

    def trained(self, folder, head, precision, optimizer="adamw"):
        torch.manual_seed(0)
        pretrained = load_encoder(folder)
        model = TaskModel(pretrained, head, long_jobs.LABELS)
        items = long_jobs.with_spans_and_choices(long_jobs.items(pretrained, 60), head)
        with claim_device("cuda") as device:
            settings = replace(long_jobs.SETTINGS, precision=precision, epochs=2, optimizer=optimizer)
            return loop.train(model.to(device), pretrained, items, settings, 1).losses

    def test_graphs_give_the_losses_of_plain_steps_to_the_last_digit(self):
        for family, head in [*((family, "summary") for family in tiny.FAMILIES), *(("bert", h) for h in HEADS[1:])]:
            folder = tiny.save(family, self.scratch / family)
            for kind in (("fp32", "adamw"), ("bf16", "adamw"), ("bf16", "bert_adam")):
                with self.subTest(family=family, head=head, kind=kind):
                    with self.assertNoLogs("nlilab.training.graphs"):
                        found = self.trained(folder, head, *kind)
                    with mock.patch.object(Graphs, "replay", return_value=None):
                        self.assertEqual(found, self.trained(folder, head, *kind))

    def test_a_model_that_cannot_be_recorded_trains_all_the_same(self):
        expected, forward = self.trained(self.bert, "summary", "bf16"), TaskModel.forward

        def reading_a_value(model, batch):
            batch.summary.max().item()
            return forward(model, batch)

        with mock.patch.object(TaskModel, "forward", reading_a_value), self.assertLogs("nlilab.training.graphs"):
            self.assertEqual(self.trained(self.bert, "summary", "bf16"), expected)

    def test_a_step_never_waits_for_the_device(self):
        with claim_device("cuda") as device:
            pretrained = long_jobs.classifier(self.bert, device)
            stepper = Stepper(StockModel(pretrained).train(), pretrained, long_jobs.SETTINGS, bf16=True)
            stepper.take(batch := long_jobs.items(pretrained, 8), 1e-3)
            self.addCleanup(torch.cuda.set_sync_debug_mode, "default")
            torch.cuda.set_sync_debug_mode("error")
            stepper.take(batch, 1e-3)
            with self.assertRaisesRegex(RuntimeError, "synchroniz"):
                stepper.losses()

    def test_effects_are_fp32_where_the_environment_asks_for_tf32(self):
        code = """
import sys, numpy as np, torch, long_jobs, tiny
from pathlib import Path
from nlilab.runtime.devices import claim_device
folder = tiny.save("bert", Path(sys.argv[1]), hidden_size=256, intermediate_size=512)
expected = long_jobs.sweep(folder, None)
def error(): return max(np.abs(v - expected[k]).max() for k, v in long_jobs.sweep(folder, None, "cuda").items())
with claim_device("cuda"): inside = error()
print(inside, error())"""
        environment = {**os.environ, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
        printed = subprocess.check_output([sys.executable, "-c", code, self.scratch / "wide"], env=environment)
        inside, outside = map(float, printed.split())
        self.assertLess(inside, 1e-5)
        if torch.cuda.get_device_capability() >= (8, 0):
            self.assertGreater(outside, 10 * inside)

    @contextlib.contextmanager
    def limited(self, spare):
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(
            (torch.cuda.memory_reserved() + spare) / torch.cuda.mem_get_info()[1]
        )
        yield
        torch.cuda.set_per_process_memory_fraction(1.0)

    def test_no_room_for_the_optimizer_is_a_clear_error(self):
        pretrained = long_jobs.classifier(tiny.save("bert", self.scratch / "big", intermediate_size=2**19), "cuda")
        with self.limited(2**27), self.assertRaisesRegex(InputError, "optimizer's state"):
            loop.train(StockModel(pretrained), pretrained, long_jobs.items(pretrained, 8), long_jobs.SETTINGS, 1)

    def test_a_job_that_outgrows_its_share_is_not_split(self):
        pretrained = long_jobs.classifier(self.bert, "cuda")
        long = Input(np.full(512, 5, np.int32), np.zeros(512, np.int8), (), False)
        items = [replace(item, inputs=(long,)) for item in long_jobs.items(pretrained, 2048)]
        with self.assertRaises(Crowded), claim_device("cuda", 2 * torch.cuda.device_count()), self.limited(2**29):
            loop.train(StockModel(pretrained), pretrained, items, replace(long_jobs.SETTINGS, batch_size=2048), 1)

"""Tests on a real CUDA or MPS device. They need only torch and transformers: `make test-gpu`.

NLILAB_TEST_DEVICE=cpu runs them without one.
"""

import copy
import itertools
import json
import os
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import architectures
import long_jobs
import tiny
from nlilab.doctor.trial_step import try_steps
from nlilab.explanation.mediation.directions import search, training_batches
from nlilab.explanation.mediation.passes import measured
from nlilab.explanation.mediation.patching import Groups, Singles, TokensAndHeads
from nlilab.explanation.mediation.screening import mean_activations
from nlilab.explanation.mediation.sites import Site
from nlilab.models.classifier import Classifier
from nlilab.models.encoding import Input
from nlilab.models.heads import StockModel
from nlilab.models.loading import with_tokenizer
from nlilab.models.predicting import score
from nlilab.models.prompted import Causal, EncoderDecoder
from nlilab.models.prompts import Prompt
from nlilab.runtime.devices import claim_device, describe, device_type
from nlilab.runtime.resume import Resume
from nlilab.training import loop
from nlilab.training.optimizer_steps import Stepper

KIND = os.environ.get("NLILAB_TEST_DEVICE") or (device_type() if device_type() != "cpu" else None)


@unittest.skipUnless(KIND, "needs a CUDA or MPS device")
class OnTheDevice(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.device = self.enterContext(claim_device(KIND))
        self.still = tiny.save("bert", self.scratch / "still", hidden_dropout_prob=0, attention_probs_dropout_prob=0)

    def test_fp32_training_follows_the_cpu(self):
        short = replace(long_jobs.SETTINGS, max_steps=20)
        found, expected = (long_jobs.training(self.still, None, short, device) for device in (self.device, "cpu"))
        np.testing.assert_allclose(found["losses"], expected["losses"], atol=1e-3)

    def test_bf16_training_learns(self):
        logits = long_jobs.training(self.still, None, replace(long_jobs.SETTINGS, precision="bf16"), self.device)[
            "logits"
        ]
        self.assertGreater((logits.argmax(axis=1) == np.arange(len(logits)) % 2).mean(), 0.95)

    def test_effects_equal_those_on_the_cpu(self):
        for family in ("bert", "roberta"):
            folder = tiny.save(family, self.scratch / family)
            found = long_jobs.sweep(folder, Resume(self.scratch, family), self.device)
            for name, expected in long_jobs.sweep(folder, Resume(self.scratch / "cpu", family)).items():
                np.testing.assert_allclose(found[name], expected, rtol=0, atol=1e-5)

    def test_the_screen_and_the_exact_patches_equal_those_on_the_cpu(self):
        def measure(folder, device):
            hooked, pairs = long_jobs.hooked_pairs(folder, device, 4)
            neurons = [
                {"effect": effect, "site": "feed_forward", "block": 1, "unit": unit}
                for unit, effect in enumerate(["indirect", "ablation"] * 2)
            ]
            singles = Singles(hooked, neurons, mean_activations(hooked, pairs))
            experiments = TokensAndHeads(hooked), singles, Groups(hooked, neurons, 1)
            exact = [pair["exact"] for experiment in experiments for pair in measured(experiment, pairs)]
            exact.append(
                search(hooked, training_batches(hooked, pairs, [range(4)]), Site("residual", 2), 1, 1)[:, 0].cpu()
            )
            return [*exact, *long_jobs.screen(folder, None, device).values()]

        for family in ("bert", "roberta"):
            folder = tiny.save(family, self.scratch / family)
            for found, expected in zip(measure(folder, self.device), measure(folder, "cpu"), strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)

    def test_scores_equal_those_on_the_cpu(self):
        pairs = [("the pilot " * count, "the red boat") for count in (1, 2, 2, 9)]
        for name in ("deberta-v2", "bart", "llama", "t5"):
            if prompted := {"llama": Causal, "t5": EncoderDecoder}.get(name):
                scorer = prompted(name, with_tokenizer(name, *architectures.language_model(name)), Prompt())
            else:
                scorer = Classifier(name, with_tokenizer(name, *architectures.build(name)))
            expected = score(copy.deepcopy(scorer), pairs).values
            scorer.model.to(self.device)
            np.testing.assert_allclose(score(scorer, pairs).values, expected, atol=1e-4, rtol=1e-5)
            self.assertTrue(scorer.shortcuts)

    def test_a_resumed_training_draws_the_same_dropout(self):
        folder, resume = tiny.save("bert", self.scratch / "bert"), Resume(self.scratch / "state", "a", every=0)
        short, step = replace(long_jobs.SETTINGS, max_steps=20), Stepper.take
        taken = itertools.count()

        def crash_at_ten(*arguments):
            if next(taken) == 10:
                raise ConnectionAbortedError
            step(*arguments)

        with mock.patch.object(Stepper, "take", crash_at_ten), self.assertRaises(ConnectionAbortedError):
            long_jobs.training(folder, resume, short, self.device)
        found, expected = (long_jobs.training(folder, state, short, self.device) for state in (resume, None))
        self.assertEqual(list(found["resumed_at"]), [10])
        np.testing.assert_allclose(found["losses"], expected["losses"], atol=1e-4 * (KIND == "mps"), rtol=0)

    @unittest.skipUnless(KIND == "cuda", "needs CUDA, to limit its memory")
    def test_a_batch_too_large_for_the_memory_is_split(self):
        pretrained = long_jobs.classifier(self.still, self.device)
        long = Input(np.full(512, 5, np.int32), np.zeros(512, np.int8), (), False)
        items = [replace(item, inputs=(long,)) for item in long_jobs.items(pretrained, 2048)]
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(2**29 / torch.cuda.mem_get_info()[1])
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)
        settings = replace(long_jobs.SETTINGS, batch_size=2048, epochs=2)
        history = loop.train(StockModel(pretrained), pretrained, items, settings, 1)
        self.assertEqual(len(history.losses), 2)
        self.assertLess(history.items_at_once, 2048)


@unittest.skipUnless(KIND, "needs a CUDA or MPS device")
class TheDoctor(unittest.TestCase):
    """It claims the device itself."""

    def test_it_takes_its_steps_with_every_family(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for family in tiny.FAMILIES:
            config = json.loads((tiny.save(family, scratch / family) / "config.json").read_bytes())
            self.assertIn(describe(torch.device(KIND)), try_steps(family, config, long_jobs.SETTINGS, KIND))

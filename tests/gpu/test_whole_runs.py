"""`explain` and the workflow on the device. Unlike the tests beside them, these need all of nlilab's dependencies."""

import json
import tarfile
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import nlilab
from nlilab.runtime.devices import device_type

KIND = device_type()


@unittest.skipUnless(KIND != "cpu" and find_spec("snakemake"), "needs a CUDA or MPS device, and nlilab installed")
class OnTheDevice(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_explain_gives_the_numbers_of_the_cpu_and_leaves_a_model_where_it_is(self):
        import planted

        planted.save(self.scratch, [41])
        tokenizer, tables = AutoTokenizer.from_pretrained(self.scratch), []
        only = ["neuron_effects", "mediation_positions", "not_neurons"]
        for place, asked in [("cpu", "cpu"), ("cpu", KIND), (KIND, "auto"), (KIND, "cpu")]:
            model = AutoModelForSequenceClassification.from_pretrained(self.scratch).to(place)
            tables.append(nlilab.explain(model, tokenizer=tokenizer, device=asked, max_pairs=60, only=only).tables)
            self.assertEqual(model.device.type, place)
        for other in tables[1:]:
            for name, column in {"neuron_effects": "direct", "mediation_positions": "share"}.items():
                np.testing.assert_allclose(other[name][column], tables[0][name][column], atol=1e-4)
            self.assertEqual(other["not_neurons"]["unit"][0], 41)

    def run_stored_project(self, results, *arguments):
        """Runs its config on the device, into a new results folder, which is returned."""
        import yaml

        from running import ROOT, succeed

        with tarfile.open(next(ROOT.glob("tests/stored/*.tar.xz"))) as stored:
            stored.extractall(self.scratch, filter="data")
        config = yaml.safe_load((self.scratch / "stored.yaml").read_text())
        succeed(self.scratch, config | {"results_dir": results, "device": KIND}, *arguments)
        return self.scratch / results

    def test_jobs_that_start_as_forks_can_use_it(self):
        out = self.run_stored_project("new", "nli_accuracy", "neuron_effects", "not_neurons")
        for record in ("nli/roberta/base/seed1/run.json", "sweeps/binary/negation/effects.json"):
            self.assertEqual(json.loads((out / record).read_text())["device"], KIND)

    @unittest.skipUnless(KIND == "cuda", "only CUDA GPUs are shared")
    def test_jobs_that_share_a_gpu_give_the_same_logits(self):
        logits = []
        for jobs in (1, 2 * torch.cuda.device_count()):
            out = self.run_stored_project(f"new{jobs}", "nli_accuracy", "--resources", f"gpu={jobs}")
            logits.append([path.read_bytes() for path in sorted(out.glob("nli/**/logits.tsv"))])
            shared = ["50% of its memory" in path.read_text() for path in out.glob("logs/nli/**/*.log")]
            self.assertEqual(set(shared), {jobs > 1})
        self.assertTrue(logits[0])
        self.assertEqual(*logits)

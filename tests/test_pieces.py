"""Examples are encoded once, for all the trainings that share them."""

import random
import shutil

import numpy as np
import pytest

from nlilab.data.releases.catalogue import TASKS
from nlilab.models.encoding import encode_examples
from nlilab.models.loading import load_encoder
from nlilab.tasks.task import load_task
from nlilab.training.pieces import load_pieces, save_pieces
from planning import plan
from running import jobs, succeed
from test_training import planted


def spelled(items):
    return [(item.label, [(one.ids, one.types, one.spans, one.cut) for one in item.inputs]) for item in items]


@pytest.mark.parametrize("name", ["nli", *TASKS])
def test_the_file_gives_back_what_was_encoded(name, encoders, tmp_path):
    task, pretrained, rng = load_task(name), load_encoder(encoders["bert"]), random.Random(0)
    sets = {
        part: encode_examples([planted(name, rng) for _ in range(count)], task, pretrained, 9)
        for part, count in {"train": 20, "self": 1, "mnli": 7}.items()
    }
    save_pieces(tmp_path / "one.npz", sets)
    found = load_pieces(tmp_path / "one.npz")
    assert list(found) == list(sets)
    np.testing.assert_equal(list(map(spelled, found.values())), list(map(spelled, sets.values())))


def test_each_set_is_encoded_once_and_without_a_gpu(tmp_path):
    output = plan(tmp_path, {"preset": "paper"})
    expected = {"encode_nli": 20, "encode_hypothesis_only": 10, "encode_transfer": 16, "encode_classifier": 2}
    assert {rule: count for rule, count in jobs(output, True).items() if rule.startswith("encode")} == expected
    for rule, has_gpu in {"encode_transfer": False, "train_transfer": True}.items():
        assert ("gpu=1" in output.split(f"rule {rule}:")[1].split("resources:")[1].splitlines()[0]) == has_gpu


@pytest.mark.full
def test_the_files_can_be_deleted_and_making_one_again_reruns_no_finished_training(run, tmp_path):
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake", "encoded"), dirs_exist_ok=True)
    assert jobs(plan(tmp_path, run.config)) == {}
    name = "hypothesis_only/roberta/base/seed2"
    shutil.rmtree(tmp_path / "out" / name)
    planned = jobs(succeed(tmp_path, run.config, f"out/{name}/run.json", "hypothesis_only"), encodings=True)
    assert (planned["encode_hypothesis_only"], planned["train_hypothesis_only"]) == (1, 1)
    assert (tmp_path / f"out/{name}/logits.tsv").read_bytes() == (run.results / name / "logits.tsv").read_bytes()

    def with_settings(**settings):
        study = run.config["data_study"]
        config = {**run.config, "data_study": {**study, "training": study["training"] | settings}}
        return jobs(plan(tmp_path, config, f"out/{name}/run.json"), encodings=True)

    assert with_settings(weight_decay=0.5) == {"train_hypothesis_only": 1}
    assert with_settings(max_length=9) == {"encode_hypothesis_only": 1, "train_hypothesis_only": 1}

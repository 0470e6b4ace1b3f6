from pathlib import Path

import pytest
import yaml

from nlilab.errors import InputError
from nlilab.explanation.options import WholeModel
from nlilab.wiring.config import load_config, save_config
from nlilab.wiring.schema import (
    Config,
    DataStudy,
    Figures,
    NeuronStudy,
    OwnDataset,
    PairSet,
    Slurm,
    Training,
)

CONFIG = Path(__file__).parent.parent / "config"


def load(**user):
    return load_config(user, CONFIG / "presets")


def test_the_paper_preset_has_the_papers_settings():
    config = load(preset="paper")
    by_task, neurons = config.data_study.training_by_task, config.neuron_study.training
    assert {(s.learning_rate, s.batch_size, s.max_length, s.length_rule, s.selection) for s in by_task.values()} == {
        (3e-6, 4, 128, "segment", "best")
    }
    assert {name: (s.epochs, s.validate_every) for name, s in by_task.items()} == {
        **dict.fromkeys(["nli", "hypothesis_only"], (4, 1000)),
        **dict.fromkeys(["boolq", "multirc", "rte", "wic"], (4, 500)),
        **{"cb": (10, 30), "copa": (10, 50), "wsc": (10, 70), "record": (2, 10_000)},
    }
    assert (neurons.learning_rate, neurons.batch_size, neurons.epochs, neurons.max_length) == (5e-5, 10, 3, 70)


def test_a_users_value_beats_every_value_of_the_preset():
    study = {"training": {"epochs": "7", "learning_rate": "3e-5"}, "training_by_task": {"wsc": {"epochs": 9}}}
    by_task = load(preset="paper", data_study=study).data_study.training_by_task
    assert [by_task[name].epochs for name in ("nli", "cb", "wsc")] == [7, 7, 9]
    assert (by_task["cb"].learning_rate, by_task["cb"].validate_every) == (3e-5, 30)


@pytest.mark.parametrize("null", [None, "null"])
def test_null_lifts_a_cap(null):
    assert load(preset="laptop", neuron_study={"max_pairs": null}).neuron_study.max_pairs is None


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"preset": "lapto"}, "unknown preset 'lapto'; did you mean 'laptop'"),
        ({"datadir": "x"}, "unknown key datadir; did you mean 'data_dir'"),
        ({"data_study": {"seed": [1]}}, "unknown key data_study.seed; did you mean 'seeds'"),
        ({"data_study": {"training": {"epoch": 1}}}, "unknown key data_study.training.epoch; did you mean 'epochs'"),
        ({"data_study": {"training_by_task": {"cb": {"epoch": 1}}}}, "training_by_task.cb.epoch; did you mean"),
        ({"data_study": {"training_by_task": {"RTE": {}}}}, "unknown value 'RTE'; did you mean 'rte'"),
        ({"data_study": {"datasets": ["edit-premise"]}}, "did you mean 'edit_premise'"),
        ({"data_study": {"seeds": [1, 1]}}, "data_study.seeds: 1 is listed twice"),
        ({"data_study": {"seeds": 3}}, "data_study.seeds: Input should be a valid list"),
        ({"data_study": "base"}, "data_study: Input should be a valid dictionary"),
        ({"neuron_study": {"layers": [4]}}, "neuron_study.layers"),
        ({"neuron_study": {"training": {"epochs": True}}}, "neuron_study.training.epochs: expected a number"),
        ({"figures": {"colours": "deep"}}, "unknown key figures.colours"),
        ({"figures": {"palette": ["red"]}}, "figures.palette: .* at least 4"),
        ({"slurm": {"max_minutes": "2h"}}, "slurm.max_minutes: Input should be a valid integer"),
        ({"revisions": {"roberta": "abc"}}, "revisions pins 'roberta', which no study uses"),
        ({"neuron_study": {"models": ["binray"]}}, "unknown value 'binray'; did you mean 'binary'"),
        ({"neuron_study": {"labels": {"a/b": ["x", "y"]}}}, "'a/b', which is not a checkpoint"),
        ({"neuron_study": {"whole_model": {"skip": ["publish"]}}}, "skip: unknown value 'publish'; did you mean"),
        ({"neuron_study": {"whole_model": {"pairs": 3}}}, "whole_model.pairs; did you mean 'max_pairs'"),
    ],
)
def test_a_bad_key_or_value_is_named(user, message):
    with pytest.raises(InputError, match=message):
        load(**user)


@pytest.mark.parametrize("preset", ["demo", "laptop", "paper"])
def test_a_saved_config_loads_as_the_same(preset, tmp_path):
    config = load(preset=preset)
    save_config(config, tmp_path / "config.yaml")
    assert load(**yaml.safe_load((tmp_path / "config.yaml").read_text())) == config


def test_every_key_is_documented():
    text = (CONFIG / "README.md").read_text(encoding="utf-8")
    keys = [
        key
        for section in (Config, DataStudy, Figures, NeuronStudy, OwnDataset, PairSet, Slurm, Training, WholeModel)
        for key in section.model_fields
    ]
    assert [key for key in keys if f"`{key}`" not in text] == []

"""The parts of `train` against slow and obvious versions of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

import tiny
from nlilab.data.sets.known_sets import training_splits
from nlilab.data.sets.set_reader import obtained_files, read_registered
from nlilab.models.encoding import collate, encode_examples
from nlilab.models.heads import StockModel
from nlilab.models.loading import load_classifier
from nlilab.outputs import Scoring, Tuning
from nlilab.tasks.nli import TASK
from nlilab.training.loop import train
from nlilab.training.losses import mean_loss_of
from nlilab.training.settings import Settings
from nlilab.tuning.results import training_effects
from nlilab.tuning.steps import STARTING_MODEL
from nlilab.tuning.tuned_model import TunedModel
from tunings import classifier, rows

LABELS = ("contradiction", "entailment", "neutral")


def items_for(pretrained, count=12):
    examples = rows(count).to_dict("records")
    examples[0]["premise"] *= 3
    return encode_examples(examples, TASK, pretrained, 64)


def test_the_loss_is_that_of_the_label_the_labels_or_the_probabilities():
    logits = np.random.default_rng(0).normal(size=(3, 3)) * 3
    targets = np.array([[0, 1, 0], [1, 0, 1], [0.2, 0.7, 0.1]])
    shares = softmax(logits, axis=1)
    distilled = 4 * entropy(np.sqrt(targets[2]), np.sqrt(shares[2]))
    losses = [-np.log(shares[0, 1]), -np.log(shares[1, 0] + shares[1, 2]), distilled]
    given = torch.tensor(logits, requires_grad=True)
    loss = mean_loss_of(given, torch.tensor(targets))
    loss.backward()
    assert loss.item() == pytest.approx(np.mean(losses))
    assert given.grad.isfinite().all()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_shortcuts_give_the_plain_models_gradients(tmp_path, family):
    pretrained = load_classifier(classifier(tmp_path, family, LABELS))
    batch = collate(items_for(pretrained), pretrained, torch.device("cpu"))
    outcomes = []
    for model in (StockModel(pretrained).eval(), TunedModel(pretrained, LABELS, has_dropout=False).train()):
        model.zero_grad()
        logits = model(batch)
        logits.square().sum().backward()
        outcomes.append([logits, *(weight.grad for weight in model.parameters() if weight.grad is not None)])
    torch.testing.assert_close(*outcomes, atol=1e-4, rtol=1e-4)


def test_a_batch_in_parts_takes_the_same_steps(tmp_path):
    folder = classifier(tmp_path, labels=LABELS)
    losses = []
    for tokens in (None, 50):
        pretrained = load_classifier(folder)
        items = [replace(item, target=np.array([1.0, 0, 1])) for item in items_for(pretrained)]
        model = TunedModel(pretrained, LABELS, has_dropout=False)
        settings = Settings(1e-3, 12, 4, 64, precision="fp32")
        losses.append(train(model, pretrained, items, settings, 1, tokens_at_once=tokens).losses)
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    assert losses[0][-1] < losses[0][0]


@pytest.mark.parametrize(
    ("name", "count"),
    [("scone", 6012), ("monli", 1002), ("cad", 8330), ("syntactic_augmentation", 1215), ("base", 8500)],
)
def test_the_training_splits_are_read_as_released(real_data, name, count):
    split = training_splits()[name].name
    with obtained_files(split, data_dir=real_data, download_missing=False, cache_dir="", mirror=None) as found:
        data = read_registered(split, *found)
    assert (len(data.examples), data.record["caveats"]) == (count, [])


def effects_of(before, after, categories):
    """`before` is [examples] and `after` [seeds, examples], of whether each is right."""
    examples = [
        {"id": str(row), "premise": str(row), "hypothesis": "", "label": LABELS[row % 3], "classes": 3}
        | {"columns": {"kind": str(row % categories)}}
        for row in range(len(before))
    ]
    record = {"caveats": [], "test_set": {"title": "it", "caveats": []}}
    scorings = []
    for seed, right in enumerate([before, *after]):
        answers = [LABELS[(row + (not is_right)) % 3] for row, is_right in enumerate(right)]
        table = pd.DataFrame({"row": range(len(right)), "predicted": answers, "cut": False})
        scorings.append(Scoring(f"seed {seed}" if seed else STARTING_MODEL, "it", record, table, examples))
    run = Tuning({"training_caveats": [], "rehearsed": {"rows": 0}, "head": {"is_new": False}})
    tidy, _ = training_effects.compute([run], scorings, ["kind"])
    return tidy


def test_a_training_that_changes_nothing_but_by_chance_gets_few_verdicts():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(30):
        right = rng.random((4, 400)) < rng.beta(2, 1, 400)
        tidy = effects_of(right[0], right[1:], categories=8)
        alarms += bool(tidy["worse"].any() or tidy["better"].any())
    assert alarms <= 2


def test_a_fall_in_a_category_that_is_too_small_to_test_is_named():
    before = np.ones(450, bool)
    before[1::2] = False
    after = before.copy()
    after[::30] = False
    after[1:60:2] = True
    first = next(training_effects.findings(effects_of(before, [after], categories=30)))
    assert first.text.startswith("Nothing is shown to have got worse on it. 30 sets or categories have too few")
    assert first.text.endswith('15 examples whose kind is "0", accuracy went from 100.0% to 0.0%.')
    assert (first.severity, first.number) == ("warning", -100)


def test_a_fall_that_the_correction_leaves_unclear_is_no_pass():
    before = np.arange(400) < 320
    after = before.copy()
    after[0:80:10] = False  # 8 of the 40 examples of one category
    after[321:329] = True
    tidy = effects_of(before, [after], categories=10)
    assert not tidy["worse"].any()
    first = next(training_effects.findings(tidy))
    assert first.text.startswith("Training may have made the model worse.")
    assert '40 examples whose kind is "0", accuracy fell from 80.0% to 60.0%' in first.text
    assert (first.severity, first.number) == ("warning", pytest.approx(-20))


def test_damage_is_reported_although_the_seeds_disagree_on_its_size():
    before = np.ones(400, bool)
    after = np.ones((3, 400), bool)
    after[0, :360:4] = False
    tidy = effects_of(before, after, categories=4)
    damaged = tidy.set_index("category").loc["0"]
    assert damaged["high"] > 0
    assert list(tidy.loc[tidy["worse"], "category"]) == ["all", "0"]
    first = next(training_effects.findings(tidy))
    assert "from 100.0% to 70.0% on average, and to 10.0% in the first seed" in first.text

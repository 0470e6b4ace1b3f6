"""The z-test, usable information and the easy and hard subsets, against independent values."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binomtest, chisquare
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss

from nlilab.data.releases.readers import protocol
from nlilab.data.words import tokens
from nlilab.papers.hypothesis_alone import easy_and_hard
from nlilab.papers.results.easy_hard import subset_accuracies
from nlilab.papers.results.usable_information import usable_information
from nlilab.stats.association import Dependence, z_tests

LABELS = ["entailment", "neutral", "contradiction"]


def z_of(examples):
    """With the rows taken as independent."""
    counter, rows = CountVectorizer(analyzer=tokens, binary=True), np.arange(len(examples))
    holds = sparse.csr_array(counter.fit_transform(example["hypothesis"] for example in examples))
    table = z_tests(holds, pd.Series([example["label"] for example in examples]), Dependence(rows < 0, rows, 0 * rows))
    return table.assign(word=counter.get_feature_names_out()[table["column"]])


def shuffled(examples, seed, labels=None):
    labels = random.Random(seed).sample(labels or [example["label"] for example in examples], len(examples))
    return [{**example, "label": label} for example, label in zip(examples, labels, strict=True)]


def test_z_counts_a_word_once_a_hypothesis_and_is_the_root_of_chi_squared():
    rows = [("no no", "contradiction")] * 24 + [("no", "entailment")] * 6 + [("yes", "entailment")] * 50
    table = z_of([{"premise": "", "hypothesis": text, "label": label} for text, label in [*rows, ("rare", "neutral")]])
    assert len(table) == 2 * 3
    (row,) = table.query("word == 'no' and label == 'contradiction'").itertuples()
    assert (row.count, row.total, row.chance) == (24, 30, pytest.approx(24 / 81))
    assert row.z**2 == pytest.approx(chisquare([24, 6], [30 * 24 / 81, 30 * 57 / 81]).statistic)
    assert row.adjusted_p == pytest.approx(6 * binomtest(24, 30, 24 / 81, alternative="greater").pvalue)


def test_z_finds_the_planted_words_and_none_once_the_labels_are_shuffled(corpus):
    examples = list(protocol(corpus / "new-protocols/base/train.tsv"))
    found = z_of(examples).query("significant").groupby("label")["word"].agg(set)
    assert "never" in found["contradiction"]
    assert "probably" in found["neutral"]
    assert not z_of(shuffled(examples, 0))["significant"].any()


def test_a_rare_label_shuffled_over_real_text_shows_no_artifact(real_data):
    examples = list(protocol(real_data / "new-protocols/base/train.tsv"))
    assert z_of(examples).query("significant and word == 'never'")["label"].item() == "contradiction"
    table = z_of(shuffled(examples, 0, ["entailment"] * 8480 + ["contradiction"] * 20))
    assert (table["z"] > table["critical_z"]).any(), "the normal curve alone would report some"
    assert not table["significant"].any()


def run_of(gold, probabilities):
    predictions = pd.DataFrame(np.log(probabilities) + 3, columns=[f"logit_{label}" for label in LABELS])
    predictions = predictions.assign(evaluation="self", checkpoint="selected", row=range(len(gold)), label=gold)
    run = {"encoder": {"name": "e"}, "dataset": "base", "seed": 1, "training_caveats": []}
    counts = dict(zip(LABELS, [4999, 2999, 1999], strict=True))
    return {**run, "training_labels": counts, "data": {"train": {}, "self": {"caveats": []}}}, predictions


def examples_of(gold):
    return [{"id": n, "premise": f"P{n // 2}", "hypothesis": "H", "label": label} for n, label in enumerate(gold)]


def test_usable_information_is_the_drop_in_log_loss_in_bits():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([2, 2, 2], 400)
    gold = [LABELS[rng.choice(3, p=row)] for row in probabilities]
    found = usable_information(*run_of(gold, probabilities), examples_of(gold))
    indices = [LABELS.index(label) for label in gold]
    expected = (log_loss(indices, [[0.5, 0.3, 0.2]] * 400) - log_loss(indices, probabilities)) / math.log(2)
    assert found["value"] == pytest.approx(expected, abs=1e-5)
    assert 0 < found["low"] < expected < found["high"]


def test_restarts_split_a_set_together_and_a_full_model_is_scored_on_each_part():
    gold = ["entailment", "neutral", "contradiction"]
    one = run_of(gold, [[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.8, 0.1, 0.1]])
    two = run_of(gold, [[0.3, 0.4, 0.3], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]])
    subsets, record = easy_and_hard(*zip(one, two, strict=True), examples_of(gold))
    assert list(subsets["subset"]) == ["easy", "easy", "hard"]
    assert subsets["pvi"][0] == pytest.approx((math.log2(0.8) + math.log2(0.3)) / 2 - math.log2(0.5), abs=1e-5)
    rows = [one.row for one in subset_accuracies(subsets, record, *two)]
    assert [(row["subset"], row["value"], row["examples"]) for row in rows] == [("easy", 50, 2), ("hard", 100, 1)]

"""An audit's model is tuned on the other folds before it judges a row."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import nlilab
from nlilab.tuning import folds
from tunings import CUES, QUICK, classifier, rows

NEW_CUES = {"entailment": "will", "neutral": "does", "contradiction": "not"}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """It knows the usual cues, and not the new ones."""
    start = classifier(tmp_path_factory.mktemp("start"))
    return nlilab.train(start, rows(480), test_on="none", **QUICK, out=tmp_path_factory.mktemp("judge")).model


@pytest.fixture
def flipped(monkeypatch):
    """A third of its rows have the new cues, and a twentieth of its labels are wrong."""
    monkeypatch.setattr(folds, "_LEARNING_RATE", 5e-3)
    table = rows(600)
    is_new = table.index % 9 < 3
    table.loc[is_new, "hypothesis"] = rows(600, cues=NEW_CUES)["hypothesis"]
    table["hypothesis"] += " " + table["premise"]
    table["wrong"] = table.index % 20 == 7
    next_label = dict(zip(CUES, np.roll(list(CUES), 1), strict=True))
    table.loc[table["wrong"], "label"] = table["label"].map(next_label)
    return table


def ranking(table, model, **options):
    given = table[["id", "premise", "hypothesis", "label"]]
    return nlilab.audit(given, model=model, **options).tables["suspect_labels"].set_index("id").loc[table["id"]]


def test_tuning_finds_more_wrong_labels_and_no_row_is_judged_by_a_model_that_saw_it(judge, flipped, monkeypatch):
    taught = []
    judged = []
    teach, score = folds.teach, folds.score

    def teaching(pretrained, lessons, *arguments, **options):
        taught.append({example["premise"] for example in lessons.taught_examples})
        return teach(pretrained, lessons, *arguments, **options)

    def scoring(scorer, pairs, *arguments):
        judged.append({premise for premise, _ in pairs})
        return score(scorer, pairs, *arguments)

    monkeypatch.setattr(folds, "teach", teaching)
    monkeypatch.setattr(folds, "score", scoring)
    tuned = ranking(flipped, judge)
    plain = ranking(flipped, judge, tune_model=False)
    assert len(taught) == 3
    assert not any(seen & asked for seen, asked in zip(taught, judged, strict=True))
    assert set().union(*judged) == set(flipped["premise"])
    precisions = [average_precision_score(flipped["wrong"], table["score"]) for table in (plain, tuned)]
    assert precisions[1] > precisions[0] + 0.1
    assert tuned["source"].iloc[0] == plain["source"].iloc[0] + ", tuned on the set's other folds"


def test_tuning_never_hides_that_a_sets_labels_are_mixed_up(judge, flipped):
    mixed_up = flipped.replace({"label": {"entailment": "contradiction", "contradiction": "entailment"}})
    table = ranking(mixed_up, judge)
    assert "tuned" not in table["source"].iloc[0]
    assert not table["judged"].any()

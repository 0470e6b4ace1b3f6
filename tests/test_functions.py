"""A user's function is called as its signature asks, and each answer is taken as it was given."""

from functools import partial

import pytest

import nlilab
from guessing import LABELS, labelled_set
from nlilab import InputError

SET = labelled_set().head(30)
GOLD = dict(zip(SET["hypothesis"], SET["label"], strict=True))
REUSED = {}


def refills(premise, hypothesis):
    REUSED.update({label: 0.8 if label == GOLD[hypothesis] else 0.1 for label in LABELS})
    return REUSED


def numbered(label):
    return f"LABEL_{LABELS.index(label)}"


TOP = [{"label": numbered(label), "score": 0.8} for label in SET["label"]]
ALL = [[{"label": numbered(name), "score": 0.8 if name == gold else 0.1} for name in LABELS] for gold in SET["label"]]
PERFECT = {
    "an optional hypothesis": lambda premise, hypothesis=None: GOLD[hypothesis],
    "two optional texts": lambda text="", text_pair="": GOLD[text_pair],
    "keywords": lambda *, premise, hypothesis: GOLD[hypothesis],
    "keywords, the hypothesis first": lambda *, claim, document: GOLD[claim],
    "keywords left by partial": partial(lambda gold, premise, hypothesis: gold[hypothesis], gold=GOLD),
    "one keyword": lambda premise, *, hypothesis: GOLD[hypothesis],
    "a list by keyword": lambda *, pairs: [GOLD[hypothesis] for _, hypothesis in pairs],
    "a list and an option": lambda pairs, context=None: [GOLD[hypothesis] for _, hypothesis in pairs],
    "one dict, filled again": refills,
    "one dict, yielded again": lambda pairs: (refills(*pair) for pair in pairs),
    "numbered answers of a function": {"model": lambda pairs: TOP, "labels": LABELS},
    "numbered answers, saved": {"model": TOP, "labels": LABELS},
    "numbered scores, saved": {"model": ALL, "labels": LABELS},
}


def scored(model):
    return nlilab.evaluate(model, SET, only="predictions").tables["predictions"]


@pytest.mark.parametrize("case", PERFECT)
def test_a_perfect_model_is_all_right(case):
    assert scored(PERFECT[case])["right"].all()


def test_one_dict_in_every_place_is_taken_only_as_a_constant_answer():
    with pytest.raises(InputError, match="only its last answer is left"):
        scored(lambda pairs: [refills(*pair) for pair in pairs])
    constant = dict(zip(LABELS, [0.1, 0.8, 0.1], strict=True))
    assert set(scored(lambda pairs: [constant] * len(pairs))["predicted"]) == {"neutral"}


def test_a_series_as_pandas_saves_it(tmp_path):
    SET["label"].rename("predicted").to_csv(tmp_path / "series.csv")
    assert scored(tmp_path / "series.csv")["right"].all()

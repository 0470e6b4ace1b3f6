"""Saved predictions reach the examples that they were made for, or are refused."""

import numpy as np
import pandas as pd
import pytest

import nlilab
from guessing import LABELS, labelled_set
from nlilab import InputError
from nlilab.data.sets.evaluation_sets import own_set
from nlilab.data.tables.given_table import open_table
from nlilab.evaluation.entries import given_models
from nlilab.evaluation.options import EvaluatedSet
from nlilab.evaluation.plans import set_reading
from nlilab.models.backend import Query, SetRole

SET = labelled_set().head(30)[["premise", "hypothesis", "label"]].assign(label=LABELS * 10)
NUMBERS = np.arange(len(SET))


def matched(saved, table, cap=None, **options):
    """The share of the scored examples that get their own gold label as their prediction, and the caveats."""
    test = own_set("set", open_table(table, "set", set_reading(EvaluatedSet(file="set.csv"), ""), "a set"))
    (plan,) = given_models({"model": saved, "name": "saved", **options})
    plan.backend.load_once()
    rows, _ = test.chosen(cap)
    found, record = plan.backend.predict_set(Query(test, rows, role=SetRole("set", is_only_set=True)))
    return np.mean(found["predicted"] == [test.examples[row]["label"] for row in rows]), record["caveats"]


def perfect(table, *columns, **others):
    return table[list(columns)].assign(predicted=table["label"].replace("-", "neutral"), **others)


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def unlabelled(table, *rows):
    return table.assign(label=table["label"].mask(table.index.isin(rows), "-"))


TRIPLES = SET.assign(id=[f"q{number // 3}" for number in NUMBERS], part=list("abc") * 10)
TWICE = SET.assign(id=[f"q{number % 29}" for number in NUMBERS])
ECHOED = SET.iloc[[0, *NUMBERS[:-1]]].assign(label=LABELS * 10)
CODED = SET.assign(code=NUMBERS[::-1] + 1)
REPEATED = SET.assign(premise="The same.", hypothesis="The same again.", id=NUMBERS)
WORKERS = SET.assign(WorkerId=[f"Annotator {1 + number % 2}" for number in NUMBERS], id=NUMBERS)
NAMED = SET.assign(uid=[f"u{number}" for number in NUMBERS])
SOURCED = SET.assign(source=[f"s{number}" for number in NUMBERS])
BOTH_WAYS = SET.assign(premise=SET["hypothesis"].to_numpy()[NUMBERS ^ 1])
UNDER_OTHER_NAMES = {"doc": SET["premise"], "claim": SET["hypothesis"]}
PROMPTS = "Given " + SET["premise"] + ", is " + SET["hypothesis"] + " true?"
RIGHT = {
    "texts of other names": (shuffled(perfect(SET, **UNDER_OTHER_NAMES)), SET),
    "texts of other names, renumbered": (shuffled(perfect(SET, **UNDER_OTHER_NAMES)).assign(id=NUMBERS + 1), SET),
    "one text of another name": (shuffled(perfect(SET, title=SET["hypothesis"].str.upper())), SET),
    "ids of another name": (shuffled(perfect(SET, key=NAMED["uid"])), NAMED),
    "another column of another name": (shuffled(perfect(SET, key=SOURCED["source"])), SOURCED),
    "shared ids and a text": (shuffled(perfect(TRIPLES, "id", "hypothesis")), TRIPLES),
    "shared ids and the gold label": (shuffled(perfect(TRIPLES, "id", "label")), TRIPLES),
    "shared ids and another column": (shuffled(perfect(TRIPLES, "id", "part")), TRIPLES),
    "a rare shared id, in the set's order": (perfect(TWICE, "id"), TWICE),
    "a rare shared text, in the set's order": (perfect(ECHOED, "premise", "hypothesis"), ECHOED),
    "ids as floats": (shuffled(perfect(SET, id=NUMBERS + 1.0)), SET),
    "a set's ids as floats": (shuffled(perfect(SET, id=NUMBERS)), SET.assign(id=NUMBERS * 1.0)),
    "ids of unlabelled rows": (shuffled(perfect(SET, id=NUMBERS + 1)), unlabelled(SET, 0, 7, 29)),
    "wrong ids beside the texts": (shuffled(perfect(SET, "premise", "hypothesis", id=NUMBERS)), SET),
    "one text": (shuffled(perfect(SET, "hypothesis")), SET),
    "a key of another name": (shuffled(perfect(CODED, "code")), CODED),
    "one text for several examples": (shuffled(perfect(REPEATED, "premise", "hypothesis", "id")), REPEATED),
    "other pseudonyms": (perfect(WORKERS, "id", WorkerId=WORKERS["WorkerId"].to_numpy()[::-1]), WORKERS),
    "the set's own dataset column": (perfect(TWICE, "id", dataset="snli"), TWICE.assign(dataset="snli")),
}
REFUSED = {
    "gold of another name": (shuffled(perfect(SET, y_true=SET["label"])), SET, "'y_true'.* gold labels"),
    "gold as numbers": (shuffled(perfect(SET, y=SET["label"].map(LABELS.index))), SET, "gold labels"),
    "gold as two classes": (shuffled(perfect(SET, y=SET["label"] == "entailment")), SET, "gold labels"),
    "renumbered, with such gold": (shuffled(perfect(SET, y=SET["label"])).assign(id=NUMBERS + 1), SET, "gold labels"),
    "row numbers of any name": (shuffled(perfect(SET, qid=NUMBERS)), SET, "'qid'.* row numbers"),
    "row numbers with a gap": (shuffled(perfect(SET, i=NUMBERS + 2).drop(5)), unlabelled(SET, 5), "row numbers"),
    "numbered ids of another name": (perfect(SET, i=NUMBERS * 9), SET.assign(id=NUMBERS[::-1] * 9), "{id: i}"),
    "a category of another name": (shuffled(perfect(SET, g=NUMBERS // 6)), SET.assign(h=NUMBERS // 6), "column 'h'"),
    "prompts": (shuffled(perfect(SET, prompt=PROMPTS)), SET, "'prompt'.* texts"),
    "texts that fit both ways": (
        shuffled(perfect(SET, a=BOTH_WAYS["premise"], b=SET["hypothesis"])),
        BOTH_WAYS,
        "texts",
    ),
    "shared ids": (perfect(TRIPLES, "id"), TRIPLES, "nothing tells which"),
    "a rare shared id, shuffled": (shuffled(perfect(TWICE, "id")), TWICE, "nothing tells which"),
    "a shared text": (perfect(REPEATED, "premise", "hypothesis")[::-1], REPEATED, "nothing tells which"),
    "ids from 0": (perfect(SET, id=NUMBERS), unlabelled(SET, 29), "numbered from 1"),
    "ids from 0, less the first": (perfect(SET, id=NUMBERS)[1:], unlabelled(SET, 0), "no prediction for the id '30'"),
    "ids from 1": (perfect(SET, id=NUMBERS + 1), unlabelled(SET.assign(id=NUMBERS), 0), "the id '30'"),
    "a count of the labelled rows": (perfect(SET.drop(5), id=NUMBERS[1:]), unlabelled(SET, 5), "the id '30'"),
    "ids of another column": (perfect(CODED, id=CODED["code"]), CODED, r"as in \{id: code\}"),
    "renumbered, with gold": (perfect(shuffled(SET), "label", id=NUMBERS + 1), SET, "differ in the gold label"),
    "renumbered, with a text": (perfect(shuffled(SET), "premise", id=NUMBERS + 1), SET, "differ in the premise"),
    "shuffled, with gold": (shuffled(perfect(SET, "label")), SET, "in order, .* differ in the gold label"),
    "shuffled, with a column": (shuffled(perfect(TRIPLES, "part")), TRIPLES, "differ in the part"),
    "shuffled, with an index": (shuffled(perfect(SET, index=NUMBERS)), SET, "not in the order"),
}


@pytest.mark.parametrize("case", RIGHT)
def test_perfect_predictions_are_all_right(case):
    assert matched(*RIGHT[case]) == (1, [])


@pytest.mark.parametrize("case", REFUSED)
@pytest.mark.parametrize("cap", [None, 3])
def test_a_match_that_would_be_a_guess_is_refused_even_for_a_sample(case, cap):
    saved, table, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        matched(saved, table, cap)


@pytest.mark.parametrize("table", [SET, BOTH_WAYS])
def test_columns_that_bear_out_the_order_or_say_nothing_of_it_are_no_obstacle(table):
    others = {
        "y_true": table["label"].map(LABELS.index),
        "i": NUMBERS,
        "other_model": ["neutral"] * 29 + ["entailment"],
    }
    others |= {"prompt": table["premise"] + " so " + table["hypothesis"], "tokens": NUMBERS % 7}
    assert matched(perfect(table, **others), table)[0] == 1
    assert matched(perfect(table, a=table["premise"], b=table["hypothesis"]), table)[0] == 1


@pytest.mark.parametrize("index", ["uid", "hypothesis", ["premise", "hypothesis"]])
def test_an_index_of_ids_or_texts_is_a_key(index):
    answers = shuffled(NAMED).set_index(index)["label"]
    assert nlilab.evaluate(answers, NAMED, only="predictions").tables["predictions"]["right"].all()


def test_an_index_of_names_is_a_key_in_files_too(tmp_path):
    table = SET.set_axis(list(NAMED["uid"]))
    table.to_csv(tmp_path / "set.csv")
    shuffled(perfect(table)).to_csv(tmp_path / "saved.csv")
    assert matched(tmp_path / "saved.csv", tmp_path / "set.csv") == (1, [])
    shuffled(SET).to_csv(tmp_path / "set.csv")
    perfect(shuffled(SET)).reset_index(drop=True).to_csv(tmp_path / "saved.csv")
    assert matched(tmp_path / "saved.csv", tmp_path / "set.csv")[0] == 1


def test_the_index_of_the_set_counts_too():
    with pytest.raises(InputError, match="has the index of mine in another order"):
        nlilab.evaluate(perfect(SET), {"mine": shuffled(SET)}, only="predictions")
    table = shuffled(NAMED).set_index("uid")
    for answers in (table["label"].sort_index(), perfect(SET, key=NAMED["uid"])):
        with pytest.raises(InputError, match="has the index of mine in another order"):
            nlilab.evaluate(answers, {"mine": table}, only="predictions")
    assert nlilab.evaluate(table["label"], table, only="predictions").tables["predictions"]["right"].all()


def test_several_sets_in_one_file_may_share_their_ids():
    sets = {"a": SET, "b": SET[::-1]}
    saved = pd.concat(perfect(table, id=NUMBERS + 1, dataset=name) for name, table in sets.items())
    found = nlilab.evaluate(shuffled(saved), sets, only="predictions").tables["predictions"]
    assert (len(found), found["right"].all()) == (60, True)


def test_a_series_is_not_taken_in_an_order_that_its_index_contradicts(tmp_path):
    SET.to_csv(tmp_path / "set.csv", index=False)
    for table in (SET, tmp_path / "set.csv"):
        with pytest.raises(InputError, match="is not in the order of mine"):
            nlilab.evaluate(shuffled(SET)["label"], {"mine": table}, only="predictions")
    for answers in (shuffled(SET)["label"], list(shuffled(SET)["label"])):
        assert nlilab.evaluate(answers, shuffled(SET), only="predictions").tables["predictions"]["right"].all()


def test_class_numbers_in_the_wrong_order_are_refused():
    numbers, wrong = SET["label"].map(LABELS.index), ["contradiction", "neutral", "entailment"]
    saved = SET[["premise", "hypothesis"]].assign(predicted=numbers)
    assert matched(saved, SET, labels=LABELS) == (1, [])
    with pytest.raises(InputError, match=r"Set it to \{0: entailment, 1: neutral, 2: contradiction\}"):
        matched(saved, SET, labels=wrong)
    with pytest.raises(InputError, match="reads a gold label as contradiction where set has entailment"):
        matched(saved.assign(predicted=0, label=numbers), SET, labels=wrong)
    with pytest.raises(InputError, match="its labels option is in the wrong order"):
        nlilab.evaluate({"model": lambda pairs: numbers, "labels": wrong}, SET, only="predictions")


def test_a_model_that_a_two_class_set_fools_keeps_its_score():
    table = SET.assign(label=["entailment", "not_entailment"] * 15)
    saved = table[["premise", "hypothesis"]].assign(predicted=[1, 0] * 15)
    share, (caveat,) = matched(saved, table, labels=["entailment", "not_entailment"])
    assert (share, caveat.startswith("label order")) == (0, True)


def test_probabilities_that_contradict_their_predictions_give_no_calibration():
    chances = {f"p_{label}": np.where(SET["label"] == label, 0.9, 0.05) for label in LABELS}
    sound = perfect(SET, "premise", "hypothesis", **chances)
    swapped = sound.rename(columns={"p_entailment": "p_contradiction", "p_contradiction": "p_entailment"})
    tied = sound.assign(**dict.fromkeys(chances, 0.33))
    result = nlilab.evaluate(
        {"sound": sound, "swapped": swapped, "tied": tied}, SET, only=["calibration", "predictions"]
    )
    errors = result.tables["calibration"].set_index("model")["ece"]
    assert errors.to_dict() == pytest.approx({"sound": 10, "tied": 200 / 3})
    assert result.tables["predictions"]["right"].all()
    (caveat,) = (caveat for caveat in result.caveats if "contradict its" in caveat)
    assert "swapped contradict its predictions: in 20 of 30 rows" in caveat
    with pytest.raises(InputError, match="contradict its predictions"):
        nlilab.audit(SET, model=swapped)


def test_two_examples_are_too_few_to_show_that_a_set_lacks_a_class():
    assert matched(pd.DataFrame({"predicted": ["entailment", "contradiction"]}), SET.head(2))[0] == 0.5

"""What a label in a user's table means: a class's number, its name, no label, or several labels."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset
from pyarrow import parquet

import nlilab
from crowds import open_data
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.errors import InputError

NLI = ["entailment", "neutral", "contradiction"]
STARS = ["1", "2", "3", "4", "5"]


def pairs(labels):
    return {
        "premise": [f"Premise {n}." for n in range(len(labels))],
        "hypothesis": ["It is."] * len(labels),
        "label": labels,
    }


@pytest.fixture
def labels_of(tmp_path):
    def labels_of(cells, names=None, labels=None, own=None):
        table = pa.table(pairs(cells))
        if names:
            features = {"label": {"_type": "ClassLabel", "names": names}, "scan": {"_type": "OfALaterVersion"}}
            table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
        parquet.write_table(table, path := tmp_path / "set.parquet")
        reading = Reading("", labels={str(key): name for key, name in (labels or {}).items()}, own_labels=own)
        return [example["label"] for example in read(path, reading).examples]

    return labels_of


@pytest.mark.parametrize("names", [STARS, STARS[::-1], ["-1", "0", "1", "2", "10"], ["+", "-", "yes", "true", "3"]])
def test_each_named_class_stays_itself_in_any_order_of_rows(labels_of, names):
    for cells in ([0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [2, 0, 4, 1, 3]):
        assert labels_of([*cells, -1], names, own=True) == [names[cell] for cell in cells]


def test_a_map_goes_by_names_that_are_numbers():
    data = Dataset.from_dict(pairs([0, 1, 2, -1])).class_encode_column("label")
    result = nlilab.evaluate(lambda premise, hypothesis: "entailment", data, labels={**dict(enumerate(NLI)), -1: None})
    assert list(result.tables["predictions"]["label"]) == NLI


@pytest.mark.parametrize(
    ("names", "labels", "expected"),
    [
        (NLI, dict(enumerate(NLI)), NLI),
        (NLI, {1: "not_entailment", 2: "not_entailment"}, ["entailment", "not_entailment", "not_entailment"]),
        (NLI, {1: None}, ["entailment", "contradiction"]),
        (NLI, {"entailment": "contradiction", "contradiction": "entailment"}, NLI[::-1]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], dict(enumerate(NLI[::-1])), NLI[::-1]),
        (["3", "1", "2"], {1: "entailment", 2: "neutral", 3: "contradiction"}, ["contradiction", *NLI[:2]]),
        (["very bad", "bad", "good"], {0: "bad"}, ["bad", "bad", "good"]),
    ],
)
def test_a_map_may_name_merge_or_drop_classes(labels_of, names, labels, expected):
    assert labels_of([0, 1, 2], names, labels, own="bad" in names or None) == expected


@pytest.mark.parametrize(
    ("names", "labels", "own", "message"),
    [
        (NLI, dict(enumerate(NLI[::-1])), None, "reads 0 as contradiction, but the set itself calls that class 'ent"),
        (["entailment", "not_entailment"], dict(enumerate(NLI)), None, "reads 1 as neutral"),
        (["REFUTES", "SUPPORTS"], {0: "entailment", 1: "contradiction"}, None, "calls that class 'REFUTES'"),
        (["neg", "pos"], {0: "positive", 1: "negative"}, True, "reads 0 as positive"),
        (["a", "b"], {0: "first", "a": "second"}, True, "reads 0 as first"),
        (STARS, {0: "bad", 1: "bad", 2: None, 3: "good", 4: "good"}, True, "has 0, and the set has no class of that"),
        (["1", "many"], {1: "one"}, True, "the name of one class and the number of 'many'"),
    ],
)
def test_a_map_that_contradicts_a_sets_own_names_is_refused(labels_of, names, labels, own, message):
    with pytest.raises(InputError, match=message):
        labels_of([0, 1], names, labels, own)


def test_a_class_beyond_the_names_is_refused(labels_of):
    with pytest.raises(InputError, match="row 2: it has the class 5, but the file names only classes 0 to 4"):
        labels_of([4, 5], STARS, own=True)


def test_a_map_that_contradicts_a_column_of_names_is_refused():
    table = pd.DataFrame({"text": ["Good.", "Bad."], "label": [1, 0], "label_text": ["pos", "neg"]})
    assert list(open_data(table, labels={0: "neg", 1: "pos"}).rows["label"]) == ["pos", "neg"]
    with pytest.raises(InputError, match="'label_text' may be the label"):
        open_data(table, labels={0: "pos", 1: "neg"})


def test_votes_take_the_names_of_their_classes():
    data = Dataset.from_dict({"text": ["Good.", "Bad."], "label": [4, 0], "votes": [[4, 4, 0], [0, 0]]})
    data = data.cast_column("label", ClassLabel(names=STARS)).cast_column("votes", [ClassLabel(names=STARS)])
    assert list(map(json.loads, open_data(data).rows["votes"])) == [{"1": 1, "5": 2}, {"1": 2}]


@pytest.mark.parametrize("own", [None, True])
@pytest.mark.parametrize(("cells", "first_key"), [([1, 2, 3], 0), ([0, 1, 2], 1)])
def test_a_map_that_counts_from_another_number_is_refused(labels_of, cells, first_key, own):
    with pytest.raises(InputError, match=f"its labels run from {cells[0]} to {cells[-1]}"):
        labels_of(cells, labels=dict(enumerate(NLI, first_key)), own=own)
    assert labels_of(cells, labels=dict(zip(cells, NLI, strict=True)), own=own) == NLI


@pytest.mark.parametrize("cells", [[0, 1, 2, -1], [-1, -1, 0], [0, 1] * 10 + [-1]])
def test_minus_one_is_a_question_where_it_may_mean_no_label(labels_of, cells):
    with pytest.raises(InputError, match="the label -1 may be a class, or may mark a row with no label"):
        labels_of(cells, own=True)
    assert labels_of(cells, labels={-1: None}, own=True) == [str(cell) for cell in cells if cell != -1]
    assert labels_of(cells, labels={-1: "-1"}, own=True) == list(map(str, cells))


@pytest.mark.parametrize("cells", [[-1, 1], [-1, 0, 1], [-2, -1, 0, 1, 2]])
def test_minus_one_is_a_class_on_a_scale_around_zero(labels_of, cells):
    assert labels_of(cells, own=True) == list(map(str, cells))


@pytest.mark.parametrize(
    "cells",
    [
        *(["joy", "anger", f"joy{mark}anger"] for mark in (",", ", ", ";", "|", "/", "+", " & ", " and ", " ", "\n")),
        ["joy, relief", "relief, joy"],
        ["joy; relief", "fear; joy"],
        ["anger", "joy,relief"],
        ["3", "10", "3,10"],
        [["joy"], ["joy", "relief"]],
        ["joy", "['joy', 'relief']"],
        ["joy", "('joy', 'relief')"],
    ],
    ids=str,
)
def test_several_labels_in_a_row_are_said_to_be_that(labels_of, cells):
    with pytest.raises(InputError, match="rows have several labels"):
        labels_of(cells, own=True)


def test_several_labels_are_refused_in_nli_too(labels_of):
    with pytest.raises(InputError, match="row 2: some rows have several labels"):
        labels_of(["entailment", "neutral,contradiction"])


@pytest.mark.parametrize(
    "cells",
    [
        ["World", "Sci/Tech", "Society & Culture", "Arts, Books and Film"],
        ["negative", "very negative", "not negative"],
        ["Yes, always", "Yes, sometimes", "No"],
        ["sport/tennis", "sport/golf", "sport"],
        ["Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)", "Other"],
        ["under 1,000", "over 1,000"],
    ],
    ids=str,
)
def test_a_class_may_have_a_separator_in_its_name(labels_of, cells):
    assert labels_of(cells, own=True) == cells


def test_a_map_says_that_a_joined_name_is_one_class(labels_of):
    assert labels_of(["no", "no, never"], labels={"no, never": "never"}, own=True) == ["no", "never"]

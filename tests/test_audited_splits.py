"""Which rows an audit and a filter take for training, and what counts as leaked from them."""

import pandas as pd
import pytest
from datasets import Dataset

import nlilab
import running
from crowds import crowd, open_data
from nlilab import InputError


def saved(folder, tables):
    for name, table in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.drop(columns=["worker", "note"]).to_csv(folder / name, index=False)
    return [folder / name for name in tables]


def splits_of(folder, names, purpose="filter", **options):
    files = saved(folder, {name: crowd(9, seed) for seed, name in enumerate(names)})
    rows = open_data(files, purpose=purpose, **options).rows
    return list(rows.groupby("source")["split"].first())


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        ("trainset.csv dev.csv test.csv", "train validation test"),
        ("myTrainData.csv devset.csv TEST-2.csv", "train validation test"),
        ("train/a.csv train/b.csv test/a.csv", "train train test"),
        ("heldout.csv trn.csv", "heldout.csv train"),
        ("train.csv contest.csv not_train.csv", "train contest.csv not_train.csv"),
        ("pilot.csv", "all"),
    ],
)
def test_names_that_say_which_file_is_for_training(tmp_path, names, splits):
    assert splits_of(tmp_path, names.split()) == splits.split()


@pytest.mark.parametrize(
    ("names", "purpose", "message"),
    [
        ("pilot.csv test.csv", "audit", 'nothing says which .* --train-split "pilot.csv"'),
        ("pilot.csv dev.csv", "filter", "nothing says which"),
        ("part1.csv part2.csv", "filter", "nothing says which"),
        ("train_and_dev.csv test.csv", "filter", "nothing says which"),
        ("dev.csv", "filter", "only a training split is filtered"),
        ("dev.csv test.csv", "filter", "only a training split is filtered"),
        ("test/examples.csv", "filter", "lies in a folder called test"),
        ("test/train.csv a/train.csv", "audit", "named as a training split, but lies in test"),
    ],
)
def test_names_that_leave_it_open_are_asked_about(tmp_path, names, purpose, message):
    with pytest.raises(InputError, match=message):
        splits_of(tmp_path, names.split(), purpose)
    assert len(splits_of(tmp_path, names.split(), "apply")) == len(names.split())


def test_train_split_names_files_or_a_pattern_of_them(tmp_path):
    names = ["part1.csv", "part2.csv", "dev.csv"]
    assert splits_of(tmp_path, names, train_split="part*") == ["train", "train", "validation"]
    assert splits_of(tmp_path, names, train_split=["part2.csv", "dev"]) == ["part1.csv", "train", "train"]
    with pytest.raises(InputError, match="there is no split 'part3"):
        splits_of(tmp_path, names, train_split="part3.csv")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda table: table.assign(split=["A", "B", "B"] * 3), "nothing says which of 'A' and 'B'"),
        (lambda table: table.assign(split=["", "", "test"] * 3), "nothing says which"),
        (lambda table: {"train": table.assign(split=["train", "train", "test"] * 3)}, "its split column has 'test'"),
        (lambda table: [table, table], "nothing says which of 'table 1' and 'table 2'"),
        (lambda table: {"pilot": table, "test": table}, "nothing says which"),
        (lambda table: Dataset.from_pandas(table, split="test"), "only a training split is filtered"),
    ],
)
def test_the_filter_cuts_nothing_that_may_be_held_out(data, message):
    with pytest.raises(InputError, match=message):
        nlilab.z_filter(data(crowd(9)))


def test_the_filter_copies_all_but_the_training_split_whole():
    table = crowd(240).assign(split=["main"] * 180 + ["extra"] * 30 + ["eval"] * 30)
    kept = nlilab.z_filter(table, train_split="main").data["split"].value_counts()
    assert (kept["extra"], kept["eval"]) == (30, 30)
    assert kept["main"] < 180


def leakage_of(result):
    return result.checks.set_index("check")["value"]["leakage"]


@pytest.mark.parametrize("edit", ["", " dob"])
def test_two_files_are_asked_about_just_if_the_direction_of_a_leak_matters(tmp_path, edit):
    large = crowd(60)
    copied = large[:6].assign(premise=large["premise"] + edit)
    files = saved(tmp_path, {"b.csv": copied, "a.csv": large, "c.csv": crowd(6, seed=1)})
    with pytest.raises(InputError, match=r"leaked rows is 10\.0% or 100\.0%"):
        nlilab.audit(files[:2])
    assert leakage_of(nlilab.audit(files[:2], train_split="a.csv")) == 100
    assert leakage_of(nlilab.audit(files[1:])) == 0


@pytest.mark.full
def test_the_command_asks_and_then_fails_the_leaked_test_set(tmp_path):
    saved(tmp_path, {"pilot.csv": crowd(60), "test.csv": crowd(60)[:3]})
    line = ["audit", "pilot.csv", "test.csv", "--out", "o", "--fail-above", "{leakage: 5}"]
    status, output = running.nlilab(tmp_path, *line)
    assert (status, '--train-split "pilot.csv"' in output) == (1, True)
    status, output = running.nlilab(tmp_path, *line, "--train-split", "pilot.csv")
    assert (status, "fails, with 100 against" in output) == (3, True)


def edited(rows, relabel):
    labels = rows["label"].map({"entailment": "neutral", "neutral": "contradiction", "contradiction": "entailment"})
    return rows.assign(
        premise=rows["premise"] + " dob", label=labels if relabel else rows["label"], id=rows["id"] + "'"
    )


def test_a_row_with_another_label_is_no_leak_and_a_small_test_split_is_named():
    train = crowd(60)
    test = pd.concat(
        [train[:2], edited(train[2:3], False), edited(train[3:7], True), train[9:10].assign(label="neutral")]
    )
    result = nlilab.audit({"train": train, "dev": crowd(90, seed=1), "test": test})
    counts = result.tables["repeated_rows"].set_index("measure")["count"]
    assert (counts["leaked"], counts["minimal pair"], counts["shared premise"]) == (3, 5, 3)
    assert result.checks.set_index("check")["finding"]["leakage"] == (
        "In the data, 3 of the 98 rows outside the first split (3.1%) have the label and the text, or nearly, of a row "
        "of an earlier split. In test it is 3 of 8 (37.5%). For 2 of the 3 the text is the same. "
        "5 rows have such a text but not its label: a minimal pair is no leak. "
        "For 1 of those the text is the very same, and they count under conflicts."
    )


@pytest.mark.parametrize(("relabel", "leaked"), [(True, 1), (False, 4)])
def test_where_labels_are_hidden_the_labelled_pairs_say_whether_a_small_edit_is_a_leak(relabel, leaked):
    train = crowd(60)
    test = pd.concat([train[:1], edited(train[1:4], False)]).drop(columns="label")
    result = nlilab.audit({"train": pd.concat([train, edited(train[30:], relabel)]), "test": test})
    assert leakage_of(result) == 100 * leaked / 4


@pytest.mark.parametrize("hidden", ["test", pytest.param("secret", marks=pytest.mark.full)])
def test_the_report_and_the_card_quote_a_few_rows_and_none_of_a_test_split(tmp_path, hidden):
    train, test = crowd(450, votes=True), crowd(150, seed=1, votes=True)
    test["hypothesis"] = [f"never z{number}z" for number in range(150)]  # shorter than any other example of "never"
    test["votes"] = [["contradiction"] * 5] * 150
    result = nlilab.audit({"train": train, hidden: test})
    assert result.tables["suspect_labels"]["split"][0] == hidden
    shared = result.save(tmp_path).read_text() + result.card
    assert not any(text in shared for text in [*test["hypothesis"], *test["premise"], *test["id"]])
    assert 0 < sum(text in shared for text in train["hypothesis"]) <= 20


@pytest.mark.full
def test_a_test_split_by_itself_is_not_quoted(tmp_path):
    test = crowd(240, votes=True)
    result = nlilab.audit(saved(tmp_path, {"test.csv": test}))
    assert "never" in set(result.tables["shortcut_phrases"]["phrase"])
    shared = result.save(tmp_path / "o").read_text() + result.card
    assert not any(text in shared for text in [*test["hypothesis"], *test["premise"]])

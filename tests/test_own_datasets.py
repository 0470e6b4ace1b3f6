"""From a user's examples to a data set: its held-out share, what is reported, the hub, and its config."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from datasets import ClassLabel, Dataset

from nlilab.data.tables import hub_sets
from nlilab.data.tables.opened_table import open_file
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.data.tables.training_set import split_and_save
from nlilab.errors import InputError
from nlilab.options.table_options import OwnDataset
from nlilab.storage import read_examples, read_table
from nlilab.wiring.config import load_config, save_config
from nlilab.wiring.grid import Grid
from running import ROOT

COLUMNS = ["premise", "hypothesis", "label"]
LABELS = ("entailment", "neutral", "contradiction")
ROWS = [(f"Premise {n}.", f"Hypothesis {label}.", label) for n in range(50) for label in LABELS]
PREMISES = [premise for premise, _, _ in ROWS]


@pytest.fixture
def split(tmp_path):
    def opened(name, rows):
        table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=COLUMNS)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return open_file(tmp_path / f"{name}.csv", Reading("datasets.mine"), name)

    def split(train, validation=None, share=0.1, seed=1, **columns):
        reading = OwnDataset(train="train.csv", columns=columns).readings("datasets.mine")["train"]
        paths = [tmp_path / name for name in ("a.jsonl", "b.jsonl", "remarks.tsv")]
        validation = None if validation is None else opened("dev", validation)
        notes = split_and_save("mine", opened("train", train), validation, share, seed, paths, reading)
        premises = [[example["premise"] for example in read_examples(path)] for path in paths[:2]]
        return SimpleNamespace(train=premises[0], held_out=premises[1], notes=notes, remarks=read_table(paths[2]))

    return split


def test_a_seeded_share_is_held_out_by_premise_whatever_the_order_of_the_rows(split):
    found = split(ROWS, share=0.2)
    assert (len(found.train), len(found.held_out)) == (120, 30)
    assert not set(found.train) & set(found.held_out)
    assert "30 of its 150 examples are kept from training, by premise (seed 1)" in found.notes[0]
    assert set(split(ROWS[::-1], share=0.2).held_out) == set(found.held_out)
    assert set(split(ROWS, share=0.2, seed=2).held_out) != set(found.held_out)


@pytest.mark.parametrize(("column", "named"), [("id", {}), ("group", {}), ("source", {"group": "source"})])
def test_translations_are_held_out_together(split, column, named):
    rows = [(f"{language} {n}", "It is.", LABELS[n % 3], n) for language in ("one", "two", "three") for n in range(40)]
    found = split(pd.DataFrame(rows, columns=[*COLUMNS, column]), share=0.2, **named)
    trained, held_out = ({premise.split()[1] for premise in part} for part in (found.train, found.held_out))
    assert (len(trained), len(held_out), trained & held_out) == (32, 8, set())


@pytest.mark.parametrize(
    "marks", [{"id": range(150)}, {"id": [n % 74 for n in range(150)]}, {"group": ["a", "b"] * 75}]
)
def test_ids_that_restart_and_a_column_of_conditions_change_no_split(split, marks):
    assert split(pd.DataFrame(ROWS, columns=COLUMNS).assign(**marks)).held_out == split(ROWS).held_out


def marked(**counts):
    """The rows, with a column of splits."""
    cells = [name for name, count in counts.items() for _ in range(count)]
    return pd.DataFrame(ROWS[: len(cells)], columns=COLUMNS).assign(split=cells)


def test_a_column_of_splits_is_followed_and_test_rows_are_in_neither_part(split):
    found = split(marked(train=90, dev=30, test=24, pilot=6))
    assert (found.train, found.held_out) == (PREMISES[:90], PREMISES[90:120])
    assert "keeps 60 of 150 examples from training: 30 as 'validation', 24 as 'test', 6 as 'pilot'" in found.notes[0]

    found = split(marked(train=120, test=30))
    assert sorted(found.train + found.held_out) == sorted(PREMISES[:120])
    assert set(found.held_out) == set(split(ROWS[:120]).held_out)

    found = split(marked(train=90, dev=30, test=30), marked(dev_a=3, dev_b=3, test=6))
    assert (found.train, found.held_out) == (PREMISES[:90], PREMISES[:6])
    assert len(split(marked(train=120, test=30), ROWS[:3], split=None).train) == 150


@pytest.mark.parametrize("validation", [{"test": 9}, {"train": 9}, {"easy": 3, "hard": 6}])
def test_files_whose_columns_set_nothing_apart_are_taken_whole(split, validation):
    found = split(marked(first=90, second=60), marked(**validation))
    assert (found.train, found.held_out) == (PREMISES, PREMISES[:9])


def test_a_column_of_splits_that_contradicts_the_config_is_a_question(split):
    with pytest.raises(InputError, match=r"150 as 'test'.* datasets\.mine\.columns to \{split: null\}"):
        split(marked(test=150))
    with pytest.raises(InputError, match="is given for validation, but its column of splits marks some rows for train"):
        split(ROWS, marked(train=90, dev=60))
    with pytest.raises(InputError, match="has no column 'slpit', which is named for the split"):
        split(marked(train=120, test=30), split="slpit")


def test_dropped_rows_duplicates_and_overlap_are_reported_and_only_the_first_are_removed(split):
    train = [*ROWS[:6], ("premise  0.", *ROWS[0][1:]), (*ROWS[0][:2], "neutral"), ("A.", "B.", "-")]
    found = split(train, [ROWS[0], ("Premise 1.", "New.", "neutral"), ROWS[9]])
    assert (len(found.train), len(found.held_out)) == (8, 3)
    assert [(Path(row.file).stem, row.place, row.finding) for row in found.remarks.itertuples()] == [
        ("train", "line 10", "no label"),
        ("train", "line 8", "an earlier example's text and the same label"),
        ("train", "line 9", "an earlier example's text and another label"),
        ("dev", "line 2", "a training example's text"),
        ("dev", "line 3", "a training example's premise"),
    ]
    assert [note.split(":")[0] for note in found.notes] == ["dropped", "duplicates", "overlap"]


@pytest.mark.parametrize(
    ("train", "validation", "message"),
    [
        (ROWS[:3], None, "has one premise, so"),
        ([*ROWS[:3], ("A.", "B.", "-")], None, r"has one premise \(dropped: it has 1 row with no label\)"),
        (ROWS[::3], None, "have the labels entailment. A set needs"),
        ([*ROWS, ("A.", "B.", "not_entailment")], ROWS, "either not_entailment or"),
        (ROWS[:2], ROWS[:3], r"dev\.csv, line 4: no training row has the label contradiction"),
    ],
)
def test_a_set_that_cannot_be_trained_on_is_refused(split, train, validation, message):
    with pytest.raises(InputError, match=message):
        split(train, validation)


def test_a_hub_set_keeps_the_names_of_its_labels(tmp_path, monkeypatch):
    """`datasets` reads a folder as it does a repository. Only the look-up of the commit is replaced."""
    table = Dataset.from_dict({"premise": ["A."], "hypothesis": ["B."], "label": [0]})
    table.cast_column("label", ClassLabel(names=LABELS[::-1])).to_parquet(tmp_path / "owner/set/test.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub_sets, "dataset_info", lambda name, revision: SimpleNamespace(sha="abc"))
    origin = hub_sets.download("owner/set:test", "train", None, tmp_path / "got.parquet")
    assert (origin["split"], origin["revision"]) == ("test", "abc")
    assert read(tmp_path / "got.parquet", Reading("")).examples[0]["label"] == "contradiction"
    with pytest.raises(InputError, match="its split 'train' could not be had"):
        hub_sets.download("owner/set", "train", None, tmp_path / "got.parquet")


def grid_of(user):
    return Grid(*(load_config(user, ROOT / "config/presets", preset_caps=caps) for caps in (True, False)))


def test_only_the_users_own_caps_apply_to_their_data_even_through_the_saved_config(tmp_path):
    pairs = ["negation", {"phenomenon": "negation", "dataset": "mine"}]
    user = {
        "results_dir": str(tmp_path),
        "datasets": {"mine": {"train": "owner/set"}},
        "neuron_study": {"pairs": pairs},
    }
    first = grid_of({**user, "data_study": {"training": {"max_validation_rows": 7}}})
    save_config(first.config, tmp_path / "saved.yaml", first.uncapped)
    for grid in (first, grid_of(yaml.safe_load((tmp_path / "saved.yaml").read_text()))):
        assert grid.datasets == ["base", "edit_premise", "mine"]
        assert [grid.training("nli", name).max_train_rows for name in ("base", "mine")] == [600, None]
        assert grid.training("nli", "mine").max_validation_rows == 7
        caps = [(grid.neurons(name).max_pairs, grid.neurons(name).whole_model.max_pairs) for name in grid.pairs]
        assert dict(zip(grid.pairs, caps, strict=True)) == {"negation": (48, 48), "negation_mine": (None, None)}


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"datasets": {"mine": "a.csv"}}, r"datasets\.mine: expected keys, as in \{train: a\.csv\}"),
        ({"datasets": {"mine": {"trian": "a.csv"}}}, "unknown key datasets.mine.trian; did you mean 'train'"),
        ({"datasets": {"mine": {"train": "a/b.csv"}}}, "datasets.mine.train: there is no file a/b.csv"),
        ({"datasets": {"mine": {"train": "a/b", "labels": {0: "entail"}}}}, "did you mean 'entailment'"),
        ({"datasets": {"mine": {"train": "a/b", "encoding": "ansi?"}}}, "unknown encoding"),
        ({"datasets": {"MNLI": {"train": "a/b"}}}, "that name is taken"),
        ({"datasets": {"a; rm": {"train": "a/b"}}}, "a name is part of file names"),
        ({"neuron_study": {"pairs": ["quantifier"]}}, "did you mean 'quantifier_swap'"),
        ({"neuron_study": {"pairs": ["tense.py"]}}, "there is no file tense.py"),
        ({"neuron_study": {"pairs": ["negation", "negation"]}}, "listed twice"),
        ({"neuron_study": {"pairs": [{"phenomenon": "negation", "data": "x"}]}}, "did you mean 'dataset'"),
        ({"neuron_study": {"pairs": [{"phenomenon": "negation", "dataset": "bass"}]}}, "did you mean 'base'"),
        ({"neuron_study": {"pairs": [{"file": "a/negation"}]}}, "give this one another name"),
    ],
)
def test_a_bad_entry_is_named(user, message):
    with pytest.raises(InputError, match=message):
        grid_of(user)

"""What `audit` and `z_filter` keep in their output folder, and what a second run does with it."""

import shutil
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest

import nlilab
from crowds import crowd, reviews
from nlilab import InputError
from nlilab.auditing import filtering, study, word_counts
from nlilab.reporting import figure

JUDGE = """
def predict(premise, hypothesis):
    print("judging")
    n = len(hypothesis) % 7 + {offset}
    return {{"entailment": 1 / (n + 2), "neutral": 1 / (n + 2), "contradiction": n / (n + 2)}}
"""


@pytest.fixture
def calls(monkeypatch):
    """How often each costly function has run."""
    counts = Counter()

    def count(module, name):
        function = getattr(module, name)

        def counted(*arguments, **options):
            counts[name] += 1
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, counted)

    count(study, "study")
    count(word_counts, "survey")
    count(filtering, "choose")
    return counts


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They follow from the tables, and take most of the time."""
    monkeypatch.setattr(figure, "draw", lambda *_: None)
    monkeypatch.setattr(figure, "encoded", lambda *_: b"")


@pytest.fixture
def data(tmp_path):
    """It has writers, votes in columns that bear their voters' ids, and texts that a table could garble."""
    rows = crowd(150, votes=True).assign(part=["train"] * 120 + ["test"] * 30, other=["test"] * 30 + ["train"] * 120)
    rows[["voter-ann", "voter-bob"]] = [votes[-2:] for votes in rows.pop("votes")]
    rows.loc[:6, "hypothesis"] = ["nan", "007", 'a "b"\tc', "one\ntwo", "one\rtwo", "None", "a\x00b"]
    rows.to_json(tmp_path / "set.jsonl", orient="records", lines=True)
    return tmp_path / "set.jsonl"


COLUMNS = {"split": "part", "votes": ["voter-ann", "voter-bob"]}


def shared_files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path: (folder / path).read_bytes() for path in paths if {"private", ".nlilab"}.isdisjoint(path.parts)}


def assert_same_files(folder, other):
    ours, theirs = shared_files(folder), shared_files(other)
    assert ours.keys() == theirs.keys()
    assert [path for path in ours if ours[path] != theirs[path] and path.suffix != ".xlsx"] == []


def interrupt(*arguments, **options):
    raise KeyboardInterrupt


def test_an_interrupted_audit_resumes_and_writes_what_an_unkept_one_does(data, tmp_path, calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(word_counts, "survey", interrupt)
        with pytest.raises(KeyboardInterrupt):
            nlilab.audit(data, columns=COLUMNS, out=tmp_path / "out")
    result = nlilab.audit(data, columns=COLUMNS, out=tmp_path / "out")
    assert calls == {"study": 1, "survey": 1}
    assert result.report == tmp_path / "out/report.html"

    nlilab.audit(data, columns=COLUMNS).save(tmp_path / "plain")
    assert_same_files(tmp_path / "out", tmp_path / "plain")
    secrets = [str(tmp_path).encode(), b"w-careless", b"voter-ann"]
    assert [path for path, text in shared_files(tmp_path / "out").items() if any(map(text.count, secrets))] == []


KILLED_WHILE_WRITING = """
import os, sys
import nlilab
from nlilab import storage

def write_half(path, table, write=storage.write_table):
    write(path, table[: len(table) // 2] if path.name == "words.tsv" else table)
    if path.name == "words.tsv":
        os._exit(9)

storage.write_table = write_half
nlilab.audit(sys.argv[1], columns={columns}, out=sys.argv[2])
"""


@pytest.mark.full
def test_a_killed_audit_reuses_what_was_finished_and_nothing_else(data, tmp_path, calls):
    script = KILLED_WHILE_WRITING.format(columns=COLUMNS)
    assert subprocess.run([sys.executable, "-c", script, data, tmp_path / "out"]).returncode == 9
    nlilab.audit(data, columns=COLUMNS, out=tmp_path / "out")
    assert calls == {"survey": 1}
    nlilab.audit(data, columns=COLUMNS).save(tmp_path / "plain")
    assert_same_files(tmp_path / "out", tmp_path / "plain")


@pytest.mark.parametrize("rows", [crowd(6), reviews(120)], ids=["a handful", "single texts"])
def test_other_sets_come_back_from_the_folder_as_they_were(rows, tmp_path):
    nlilab.audit(rows, out=tmp_path / "out")
    nlilab.audit(rows).save(tmp_path / "plain")
    assert_same_files(tmp_path / "out", tmp_path / "plain")


def test_adding_a_model_only_scores_it_and_an_edit_scores_it_again(data, tmp_path, calls, capsys):
    def audited(model=None):
        scores = nlilab.audit(data, columns=COLUMNS, model=model, out=tmp_path / "out").tables["suspect_labels"][
            "score"
        ]
        return list(scores), "judging" in capsys.readouterr().out

    script = tmp_path / "judge.py"
    script.write_text(JUDGE.format(offset=1))
    unjudged, _ = audited()
    judged, was_run = audited(f"{script}:predict")
    assert was_run
    assert judged != unjudged
    assert audited(f"{script}:predict") == (judged, False)
    assert [path for path, text in shared_files(tmp_path / "out").items() if str(tmp_path).encode() in text] == []
    script.write_text(JUDGE.format(offset=30))
    assert audited(f"{script}:predict")[0] != judged
    assert audited() == (unjudged, False)
    assert calls == {"study": 1, "survey": 1}


def relabel_a_row(path):
    path.write_text(path.read_text().replace('"label":"neutral"', '"label":"entailment"', 1))
    return {}


def damage_what_is_kept(path):
    for table in path.parent.glob("out/private/kept/*/data/*.tsv"):
        table.write_bytes(table.read_bytes()[:-200])
    return {}


@pytest.mark.parametrize(
    "change",
    [
        relabel_a_row,
        damage_what_is_kept,
        lambda _: {"columns": COLUMNS | {"split": "other"}},
        lambda _: {"columns": COLUMNS | {"annotator": None}},
        lambda _: {"columns": COLUMNS | {"group": "worker"}},
        lambda _: {"labels": {"neutral": "contradiction", "contradiction": "neutral"}},
        lambda _: {"train_split": ["train", "test"]},
        lambda _: {"nli": False},
        lambda _: {"name": "renamed"},
    ],
)
def test_nothing_that_is_kept_outlasts_what_it_was_made_from(data, tmp_path, change):
    nlilab.audit(data, columns=COLUMNS, out=tmp_path / "out")
    options = {"columns": COLUMNS} | change(data)
    nlilab.audit(data, **options, out=tmp_path / "out")
    nlilab.audit(data, **options).save(tmp_path / "plain")
    assert_same_files(tmp_path / "out", tmp_path / "plain")


def test_an_interrupted_filter_keeps_its_choice_until_the_seed_changes(data, tmp_path, calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(study, "study", interrupt)
        with pytest.raises(KeyboardInterrupt):
            nlilab.z_filter(data, columns=COLUMNS, out=tmp_path / "out")
    first = nlilab.z_filter(data, columns=COLUMNS, out=tmp_path / "out")
    assert calls == {"choose": 1, "study": 3, "survey": 2}
    shutil.copytree(tmp_path / "out", tmp_path / "first")

    second = nlilab.z_filter(data, columns=COLUMNS, seed=2, out=tmp_path / "out")
    assert calls == {"choose": 2, "study": 5, "survey": 3}
    assert list(second.removed["id"]) != list(first.removed["id"])
    nlilab.z_filter(data, columns=COLUMNS).save(tmp_path / "plain")
    assert_same_files(tmp_path / "first", tmp_path / "plain")


@pytest.mark.parametrize(("verb", "taken"), [("audit", "report.html"), ("z_filter", "data/set.jsonl")])
def test_a_folder_that_cannot_take_the_result_is_refused_before_any_work(data, tmp_path, calls, verb, taken):
    (tmp_path / "out/data").mkdir(parents=True)
    (tmp_path / "out" / taken).write_text("mine")
    with pytest.raises(InputError, match="nlilab has no record of writing"):
        getattr(nlilab, verb)(data, columns=COLUMNS, out=tmp_path / "out")
    assert not calls


def sure_of(labels):
    """Predictions that give each of these labels 0.9."""
    table = 0.05 + 0.85 * pd.get_dummies(labels).add_prefix("p_")
    return table.assign(predicted=labels)


def suspects(data, model):
    table = nlilab.audit(data, model=model).tables["suspect_labels"]
    assert table["judged"].all()
    return list(table.loc[table["suspect"], "id"])


@pytest.fixture
def flipped():
    """The rows with one wrong label, and the right labels."""
    rows = crowd(90)
    return rows.assign(label=rows["label"].mask(rows["id"] == "0-7e", "neutral")), rows["label"]


def test_a_table_of_predictions_is_matched_by_its_index(flipped):
    rows, right = flipped
    shuffled = sure_of(right).sample(frac=1, random_state=0)
    assert suspects(rows, shuffled.set_axis(rows["id"][shuffled.index].rename(None))) == ["0-7e"]
    assert suspects(rows.loc[shuffled.index], shuffled) == ["0-7e"]
    with pytest.raises(InputError, match="has the index of the data in another order"):
        suspects(rows.loc[shuffled.index], shuffled.sort_index())
    with pytest.raises(InputError, match="is not in the order of the data"):
        suspects(rows, shuffled)


def test_predictions_in_order_follow_the_table_and_not_its_splits(flipped):
    rows, right = flipped
    assert suspects(rows.assign(split=["test", "train"] * 45), sure_of(right)) == ["0-7e"]

"""Inputs on which an audit, a filter or a review could give a wrong result, or give someone away."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import nlilab
from crowds import LABELS, crowd, open_data
from nlilab import InputError
from nlilab.auditing.study import study_words
from nlilab.data.tables.opened_table import open_file
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.training_set import divide
from nlilab.reruns.job_requests import Request
from nlilab.wiring.private_values import with_placeholders, without_placeholders


def values(result):
    return result.checks.set_index("check")["value"]


def test_a_copy_with_another_label_is_a_conflict_and_no_leak():
    train = crowd(60)
    result = nlilab.audit({"train": train, "test": train[:9].assign(label=list(train["label"][1:10]))})
    assert values(result)["leakage"] == 0
    assert values(result)["conflicts"] == pytest.approx(100 * 18 / 69)


def test_words_that_could_not_be_tested_are_not_said_to_show_no_fault():
    result = nlilab.audit(crowd(18))
    assert "words" not in values(result)
    with pytest.raises(InputError, match="no word is in enough rows"):
        result.failures({"words": 0})


def test_a_pair_with_its_texts_swapped_is_neither_a_duplicate_nor_a_leak():
    premises = crowd(90)["premise"][::3] + " " + crowd(90, seed=1)["premise"][::3]
    rows = pd.DataFrame({"premise": premises, "hypothesis": premises + " dob", "label": LABELS * 10})
    swapped = rows.rename(columns={"premise": "hypothesis", "hypothesis": "premise"})
    near = rows[:1].assign(hypothesis=rows["hypothesis"][:1] + " dob")
    result = nlilab.audit({"train": pd.concat([rows, swapped[:10], near]), "test": swapped[10:]})
    counts = result.tables["repeated_rows"].set_index("measure")["count"]
    assert (counts["near-duplicate"], counts["leaked"]) == (1, 0)


def saved_text(folder):
    return "".join(path.read_text(errors="ignore") for path in folder.rglob("*") if path.is_file())


def test_results_name_neither_far_folders_nor_voters(tmp_path):
    voters = ["A0WORKER", "A1WORKER"]
    paths = [tmp_path / name for name in ("alice/x/train.csv", "bobby/y/train.csv", "carol/test/z/part.csv")]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        rows = crowd(30, seed=seed)
        rows.assign(**dict.fromkeys(voters, rows["label"])).to_csv(path, index=False)
    result = nlilab.audit(paths, columns={"votes": voters})
    text = saved_text(result.save(tmp_path / "out").parent)
    assert [name for name in ("alice", "bobby", "carol", *voters) if name in text] == []
    assert "y/train.csv" in text
    assert set(result.tables["data_overview"]["split"]) == {"train", "test"}


def test_a_review_is_refused_if_the_labels_are_read_otherwise_than_for_its_audit(tmp_path):
    rows = crowd(30)
    rows["label"] = rows["label"].map(LABELS.index)
    right, opposite = dict(enumerate(LABELS)), dict(enumerate(LABELS[::-1]))
    review = nlilab.audit(rows, labels=right).save(tmp_path / "out").parent / "review/review.json"
    tasks = json.loads(review.read_text())
    decided = next(task for task in tasks if task["data"]["label"] == LABELS[1])
    decided["annotations"] = [{"result": [{"from_name": "decision", "value": {"choices": [LABELS[0]]}}]}]
    review.write_text(json.dumps(tasks))
    assert (nlilab.apply_review(review, rows, labels=right).data["label"] == 0).sum() == 11
    with pytest.raises(InputError, match="same labels option as for the audit"):
        nlilab.apply_review(review, rows, labels=opposite)


def test_groups_that_chain_the_premises_are_asked_about():
    rows = crowd(300).assign(group=np.random.default_rng(0).integers(30, size=300))
    for columns in (None, {"group": "group"}):
        with pytest.raises(InputError, match=r"tie 300 of the 300 rows.*\{group: null\}"):
            nlilab.audit(rows, columns=columns)
    assert opened(rows, columns={"group": None})["group_link"].eq(-1).all()
    assert opened(rows.drop(columns="group").assign(id=rows["group"] % 5))["id_link"].eq(-1).all()


@pytest.mark.parametrize(("groups", "caveat"), [([0] * 120, "only 1 of the 20 groups"), ([*range(40)] * 3, None)])
def test_a_single_limit_never_passes_a_check_that_was_not_made(groups, caveat, caplog):
    result = nlilab.audit(crowd(120).assign(batch=sorted(groups)), columns={"group": "batch"})
    assert not any("only 0%" in sentence for sentence in result.caveats)
    if caveat:
        assert any(caveat in sentence for sentence in result.caveats)
        with pytest.raises(InputError, match="checks hypothesis, premise, overlap, since too few"):
            result.failures(99)
    else:
        assert result.failures(99) == []
        assert "leakage, contested, suspects" in caplog.text


def opened(data, **options):
    return open_data(data, **options).rows


def saved(rows, path):
    writers = {
        ".csv": partial(rows.to_csv, index=False),
        ".jsonl": partial(rows.to_json, orient="records", lines=True),
        ".parquet": rows.to_parquet,
        ".xlsx": partial(rows.to_excel, index=False),
    }
    writers[path.suffix](path)
    return path


def for_training(path):
    """The training examples, of a file that is also its own validation set."""
    file = open_file(path, Reading(""), "mine")
    return divide("mine", file, Reading(""), 0.1, 1, file).train.contents.examples


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_column_of_splits_is_known_by_its_values(tmp_path, ending):
    path = saved(crowd(60).assign(portion=["train"] * 45 + ["Test"] * 15), tmp_path / f"all.{ending}")
    for attempt in (nlilab.z_filter, nlilab.audit, for_training):
        with pytest.raises(InputError, match=r"15 as 'Test'.*\{split: portion\}"):
            attempt(path)
    assert opened(path, columns={"split": "portion"})["split"].eq("test").sum() == 15
    assert set(opened(path, columns={"split": None})["split"]) == {"all"}


def test_a_column_that_agrees_with_the_splits_or_has_a_stray_word_is_not_asked_about():
    train = crowd(60).assign(portion="train", noun=["test", "train", *["cat"] * 58])
    assert len(opened({"train": train, "test": crowd(30, seed=1).assign(portion="test")})) == 90


def translations():
    rows = crowd(180).drop(columns="id").assign(language=["en", "de", "fr"] * 60)
    rows["premise"] = crowd(540, seed=1)["premise"][::3].to_numpy()
    return rows.assign(label=np.random.default_rng(0).choice(LABELS, 60).repeat(3)), np.arange(60).repeat(3)


@pytest.mark.parametrize(
    ("column", "form"), [("example_id", "{}"), ("itemID", "{}"), ("id", "{}_{}"), ("doc_id", "{1}-{0}")]
)
def test_translations_are_linked_by_any_id(tmp_path, column, form):
    rows, examples = translations()
    rows[column] = list(map(form.format, examples, rows["language"]))
    assert list(pd.factorize(opened(rows)["group_link"])[0]) == list(examples)
    path = saved(rows, tmp_path / "train.csv")
    assert [example["group"] for example in for_training(path)] == list(examples)


def test_languages_that_nothing_links_are_asked_about():
    rows, _ = translations()
    rows = rows.assign(class_id=rows["label"].map(LABELS.index), batch_id=np.arange(180) % 30)
    with pytest.raises(InputError, match=r"3 languages.*\{group: null\}"):
        opened(rows)
    assert opened(rows, columns={"group": None})["group_link"].eq(-1).all()
    assert opened(rows.assign(language="en"))["group_link"].eq(-1).all()


def test_with_many_labels_a_word_keeps_only_its_clearest_and_its_significant_tests():
    rows = crowd(900).assign(label=[f"c{number % 25}" for number in range(900)])
    rows.loc[rows["label"].isin(["c0", "c1"]), "hypothesis"] += " cue"
    tests = study_words(opened(rows))[1].query("~phrase.str.contains(' ')")
    assert sorted(tests.query("phrase == 'cue' and significant")["label"]) == ["c0", "c1"]
    assert len(tests) == tests["phrase"].nunique() + 1 > 100


def test_the_saved_config_and_the_receipts_name_no_voter(tmp_path):
    def config(*voters):
        return {"datasets": {"pilot": {"columns": {"votes": list(voters)}}}}

    hidden = with_placeholders(config("A0WORKER"), tmp_path)
    assert without_placeholders(hidden, [tmp_path / "config.yaml"]) == config("A0WORKER")
    first, second = (Request("log", config(voter), [], []).settings for voter in ("A0WORKER", "A1WORKER"))
    assert "WORKER" not in f"{hidden} {first}"
    assert first != second

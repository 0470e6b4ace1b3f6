"""Inputs on which an audit, a filter or a review could give a wrong result, or give someone away."""

import json

import pandas as pd
import pytest

import nlilab
from crowds import LABELS, crowd
from nlilab import InputError


def values(result):
    return result.checks.set_index("check")["value"]


def test_a_copy_leaks_whatever_its_label():
    train = crowd(60)
    result = nlilab.audit({"train": train, "test": train[:9].assign(label=list(train["label"][1:10]))})
    assert values(result)["leakage"] == 100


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

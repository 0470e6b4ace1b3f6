"""A user's test set: whether it has two classes is declared and never guessed, and its workers stay unnamed."""

import numpy as np
import pandas as pd
import pytest

import nlilab
import running
from nlilab.errors import InputError
from nlilab.stats.run_rows import classes_of
from nlilab.storage import read_table

THIRD = {"contradiction": "neutral", "neutral": "contradiction"}


def set_without_a_label(other="contradiction"):
    """With answers that are right on its 30 entailments, and give the label that it lacks on 20 of the 30 others."""
    table = pd.DataFrame({"premise": [f"Premise {number}." for number in range(60)], "hypothesis": "Claim."})
    table["label"] = np.repeat(["entailment", other], 30)
    return table, list(np.repeat(["entailment", THIRD[other], other], [30, 20, 10]))


def accuracy(table):
    return list(table.query("by == 'all'")["value"].round(1))


@pytest.mark.parametrize("other", THIRD)
def test_the_label_that_a_set_lacks_is_wrong_unless_it_is_declared_to_have_two_classes(other):
    table, answers = set_without_a_label(other)

    def scored(sets, **options):
        return accuracy(
            nlilab.evaluate(answers, sets, only="challenge_accuracy", **options).tables["challenge_accuracy"]
        )

    assert scored(table, classes=3) == [66.7]
    assert scored(table, classes=2) == scored({"file": table, "classes": 2}) == [100]
    assert scored(table, labels={other: "not_entailment"}) == scored(table.replace(other, "not entailment")) == [100]


def test_undeclared_a_contradiction_means_that_and_a_neutral_is_asked_about_where_it_matters():
    table, answers = set_without_a_label("contradiction")
    assert accuracy(nlilab.evaluate(answers, table, only="challenge_accuracy").tables["challenge_accuracy"]) == [66.7]
    table, answers = set_without_a_label("neutral")
    with pytest.raises(InputError, match=r"20 of its neutral examples got the answer contradiction.*classes to 2"):
        nlilab.evaluate(answers, table)
    answers = ["contradiction"] * 6 + list(table["label"][6:])
    assert accuracy(nlilab.evaluate(answers, table, only="challenge_accuracy").tables["challenge_accuracy"]) == [90]


def test_a_declaration_that_cannot_hold_is_refused():
    table, answers = set_without_a_label()
    with pytest.raises(InputError, match="its classes can't be 3"):
        nlilab.evaluate(answers, table.replace("contradiction", "not_entailment"), classes=3)
    with pytest.raises(InputError, match="classes"):
        nlilab.evaluate(answers, table, classes=4)
    with pytest.raises(InputError, match="classes is an option of your own sets"):
        nlilab.evaluate(answers, "mnli", classes=2)
    with pytest.raises(InputError, match="takes no classes"):
        nlilab.evaluate(answers, {"file": "mnli", "classes": 2})


def test_a_ready_checkpoint_of_the_data_study_is_held_to_the_same_rule():
    def classes(set_labels, model_labels=("entailment", "neutral", "contradiction")):
        return classes_of({"labels": model_labels, "data": {"self": {"labels": set_labels}}})

    assert classes(["contradiction", "entailment"]) == (3,)
    assert classes(["entailment", "neutral"]) == (2, 3)
    assert classes(["entailment", "not_entailment"]) == (2,)
    assert classes(["contradiction", "entailment", "neutral"], ["entailment", "not_entailment"]) == (2,)


@pytest.mark.full
def test_the_command_and_the_workflow_take_the_declaration(tmp_path):
    table, answers = set_without_a_label()
    table.to_csv(tmp_path / "set.csv", index=False)
    table.assign(predicted=answers).to_csv(tmp_path / "saved.csv", index=False)
    options = ["--on", "set.csv", "--classes", "2", "--only", "challenge_accuracy", "--out", "command"]
    status, output = running.nlilab(tmp_path, "evaluate", "saved.csv", *options)
    assert status == 0, output
    assert accuracy(read_table(tmp_path / "command/tables/challenge_accuracy.tsv")) == [100]

    sets = ["set.csv", {"file": "set.csv", "name": "declared", "classes": 2}]
    config = {"evaluation": {"models": ["saved.csv"], "sets": sets}}
    running.succeed(tmp_path, config, "out/tables/challenge_accuracy.tsv")
    assert accuracy(read_table(tmp_path / "out/tables/challenge_accuracy.tsv")) == [66.7, 100]


def test_results_by_worker_name_no_worker(tmp_path):
    table, answers = set_without_a_label()
    table["WorkerId"] = np.repeat(["A1SECRETXYZ", "A2SECRETXYZ"], 30)
    result = nlilab.evaluate(answers, table, by="WorkerId", only=["challenge_accuracy", "predictions"])
    assert sorted(result.tables["challenge_accuracy"].query("by == 'WorkerId'")["value"].round(1)) == [33.3, 100]
    result.save(tmp_path)
    files = [
        path for path in tmp_path.rglob("*") if path.is_file() and "private" not in path.relative_to(tmp_path).parts
    ]
    assert len(files) > 4
    assert not [path.name for path in files if b"SECRET" in path.read_bytes()]

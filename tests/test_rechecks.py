"""Which stored results an upgrade doubts. test_stored_faults.py does the same on whole folders."""

import pytest
import yaml

from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.rechecks import count_misread
from nlilab.reruns.receipts import read_receipt, write_receipt
from nlilab.storage import write_examples, write_record
from nlilab.wiring.config import load_config, save_config
from nlilab.wiring.grid import Grid
from nlilab.wiring.messages import opening

ROWS = [
    {"id": str(number), "premise": "p", "hypothesis": f"h{number}", "label": "neutral", "columns": {"worker": "w1"}}
    for number in range(3)
]
LOCAL = {"local": True, "checksums": {"config.json": "0"}}
CLASSIFIER = {"kind": "classifier", "precision": "fp32", "encoder": LOCAL, "caveats": []}


@pytest.mark.parametrize(
    ("present", "count"),
    [
        (ROWS[::-1], 0),
        ([row | {"id": "other", "added": 1, "columns": {"worker": "Annotator 1"}} for row in ROWS], 0),
        ([ROWS[0] | {"label": "entailment"}, *ROWS[1:]], 1),
        (ROWS[:1], 2),
        (ROWS * 2, 3),
    ],
)
def test_only_what_a_model_sees_or_is_scored_against_counts_as_misread(tmp_path, present, count):
    write_examples(tmp_path / "stored.jsonl", ROWS)
    write_examples(tmp_path / "present.jsonl", present)
    assert count_misread(tmp_path / "stored.jsonl", tmp_path / "present.jsonl") == count


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (CLASSIFIER, None),
        (CLASSIFIER | {"precision": "bf16"}, "padding"),
        (CLASSIFIER | {"kind": "prompted", "prompt": {}}, "reused states"),
        (CLASSIFIER | {"encoder": LOCAL | {"checksums": {"config_sentence_transformers.json": "0"}}}, "default prompt"),
        (CLASSIFIER | {"encoder": {"local": False}}, "default prompt"),
        (CLASSIFIER | {"encoder": {"local": False}, "caveats": ["label order: it gets 5% right."]}, None),
    ],
)
def test_a_stored_scoring_runs_again_only_if_a_mended_fault_could_touch_it(tmp_path, record, cause):
    write_record(output := tmp_path / "scoring.json", record)
    ledger = Ledger(tmp_path)
    settings = {"model": {"backend": "checkpoint", "identity": {}}, "plan": {"role": None}, "max_examples": None}
    job = Request(str(tmp_path / "logs/evaluations/a/b.log"), {"step": "score_model", **settings}, [], [str(output)])
    ledger.close(job, [])
    assert ledger.reason_to_rerun(job) is None
    of_0_2 = {"format": 2, "step": "evaluate_model", "method": 1, "settings": {"entry": {}, "max_examples": None}}
    write_receipt(ledger.path(job), read_receipt(ledger.path(job)) | of_0_2)
    reason = ledger.reason_to_rerun(job)
    assert cause in reason if cause else reason is None


def settings_after(results, trainings, user=None):
    """`trainings` are the task and the changed settings of each finished one."""
    paper = load_config({"preset": "paper", "results_dir": str(results)}).data_study.training_by_task
    for number, (task, changes) in enumerate(trainings):
        settings = {key: value for key, value in (paper[task].model_dump() | changes).items() if value != "absent"}
        receipt = {"format": 2, "step": "train_task", "method": 1, "inputs": [], "code": {}}
        receipt["settings"] = {"run": {"task": task, "settings": settings}}
        write_receipt(results / f"receipts/transfer/{number}.json", receipt)
    config = load_config({"preset": "paper", "results_dir": str(results), "data_study": user})
    return config.data_study.training_by_task["nli"]


def optimizer_after(*arguments):
    return settings_after(*arguments).optimizer


@pytest.mark.parametrize(
    ("stored", "user", "expected"),
    [
        ([], None, ("jiant", "bert_adam")),
        ([{}], None, ("jiant", "bert_adam")),
        ([{"conventions": "absent"}], None, ("standard", "bert_adam")),
        ([{"conventions": "absent"}, {"conventions": "standard"}, {}], None, ("standard", "bert_adam")),
        ([{"conventions": "absent", "optimizer": "absent"}], None, ("standard", "adamw")),
        ([{"conventions": "absent"}], {"conventions": "jiant"}, ("jiant", "bert_adam")),
        ([{"conventions": "absent", "optimizer": "absent"}], {"conventions": "jiant"}, ("jiant", "bert_adam")),
    ],
)
def test_a_folder_keeps_the_conventions_of_its_trainings_unless_it_is_told_otherwise(tmp_path, stored, user, expected):
    settings = settings_after(tmp_path, [("nli", changes) for changes in stored], {"training": user})
    assert (settings.conventions, settings.optimizer) == expected


def test_the_note_on_other_conventions_gives_a_remedy_that_works_on_a_saved_config(tmp_path):
    settings_after(tmp_path, [("nli", {"conventions": "absent"})])
    save_config(load_config({"preset": "paper", "results_dir": str(tmp_path)}), tmp_path / "config.yaml")
    saved = yaml.safe_load((tmp_path / "config.yaml").read_text()) | {"results_dir": str(tmp_path / "new")}
    assert "set conventions: jiant under data_study.training. " in opening(Grid(load_config(saved)))

    saved["data_study"]["training"]["conventions"] = "jiant"
    config = load_config(saved)
    assert {training.conventions for training in config.data_study.training_by_task.values()} == {"jiant"}
    assert "Note" not in opening(Grid(config))
    saved["data_study"]["training_by_task"]["cb"]["conventions"] = "standard"
    assert "under data_study.training_by_task, for cb. " in opening(Grid(load_config(saved)))


def test_the_optimizer_is_the_one_that_keeps_most_of_a_folders_trainings(tmp_path):
    of_0_1, adamw = ("nli", {"optimizer": "absent", "conventions": "absent"}), {"optimizer": "adamw"}
    assert optimizer_after(tmp_path / "new", []) == "bert_adam"
    assert optimizer_after(tmp_path / "0.1", [of_0_1]) == "adamw"
    assert optimizer_after(tmp_path / "begun anew", [of_0_1, of_0_1, ("nli", {})]) == "adamw"
    assert optimizer_after(tmp_path / "told", [of_0_1], {"training": {"optimizer": "bert_adam"}}) == "bert_adam"
    assert optimizer_after(tmp_path / "another preset's", [("nli", adamw | {"epochs": 77})]) == "bert_adam"
    one_task = {"training_by_task": {"wic": adamw}}
    assert optimizer_after(tmp_path / "one task", [("wic", adamw)] * 3 + [("nli", {})], one_task) == "bert_adam"

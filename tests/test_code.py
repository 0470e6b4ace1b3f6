"""Which code a receipt names, and which edits and upgrades make it out of date."""

import ast
import json
import os
import sys
import time

import pytest

import nlilab
from nlilab.reruns import code, releases, summaries
from nlilab.reruns.accept import accept
from nlilab.reruns.code import LOADERS, Code
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations import old_receipts
from nlilab.reruns.receipts import read_receipt, recipe, write_receipt
from running import append

STEPS = """
from nlilab.shared import SIZE

def score(context: Context):
    from nlilab.models import family

@remade_by_upgrades
def count(context: Context):
    from nlilab import counting
"""
BERT = "nlilab/models/families/bert.py"
FILES = {
    "nlilab/verb/steps.py": STEPS,
    "nlilab/shared.py": "SIZE = 1\n",
    "nlilab/counting.py": "STEP = 1\n",
    "nlilab/models/family.py": "LOADS = True\n",
    BERT: "def width(config: dict) -> int:\n    return 1\n",
    "nlilab/tasks/wic.py": "TASK = 1\n",
}


def forget_the_release():
    for cached in (releases.released_files, releases.released, releases.release):
        cached.cache_clear()


def release():
    releases.RELEASED.write_text(Code().as_release())
    forget_the_release()


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A small released package in place of ours, as a process sees it that has yet to import it."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(code, "ROOT", tmp_path)
    monkeypatch.setattr(code, "PACKAGE", tmp_path / "nlilab")
    monkeypatch.setattr(releases, "RELEASED", tmp_path / "released.json")
    monkeypatch.setattr(nlilab, "IMPORTED_AT", time.time() + 3600)
    release()
    yield tmp_path
    forget_the_release()


def request(package, step):
    return Request(str(package / f"out/logs/{step}.log"), {"step": step}, [], [])


def finish(package, step, /, **as_stored):
    ledger, job = Ledger(package / "out"), request(package, step)
    ledger.close(job, [])
    write_receipt(ledger.path(job), read_receipt(ledger.path(job)) | as_stored)


def reason(package, step):
    return Ledger(package / "out").reason_to_rerun(request(package, step))


def test_released_code_is_never_parsed(package, monkeypatch):
    monkeypatch.setattr(code, "SUMMARIES", {})
    monkeypatch.setattr(code, "summarise", None)
    finish(package, "score")
    assert reason(package, "score") is None


def test_a_release_reruns_only_the_steps_that_are_declared_to_be_remade(package):
    finish(package, "score")
    finish(package, "count")
    append(package / "nlilab/shared.py")
    assert reason(package, "score") == reason(package, "count") == "code changed (nlilab/shared.py)"
    release()
    assert (reason(package, "score"), reason(package, "count")) == (None, "code changed (nlilab/shared.py)")


@pytest.mark.parametrize("step", ["score", "count"])
def test_what_else_a_command_has_imported_has_no_part_in_a_receipt(package, monkeypatch, step):
    append(package / "nlilab/tasks/wic.py")
    drafts = []
    for modules in ({}, dict.fromkeys(["nlilab.tasks.wic", "nlilab.counting", "nlilab.models.families.bert"])):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "modules", modules)
            drafts.append(Ledger(package / "out").draft(request(package, step), []))
    assert drafts[0] == drafts[1]
    assert recipe(drafts[0]) == recipe(drafts[1])
    assert (BERT in drafts[0]["code"], drafts[0]["edited"]) == (step == "score", [])


@pytest.mark.parametrize("change", [append, os.remove])
def test_a_file_that_a_step_can_load_by_name_is_watched(package, change):
    finish(package, "score")
    change(package / BERT)
    assert reason(package, "score") == f"code changed ({BERT})"
    assert Code().unreleased() == [BERT]


def test_a_notebook_that_may_run_the_code_from_before_an_edit_keeps_nothing_under_that_edit(package, monkeypatch):
    for name in FILES:
        os.utime(package / name, (1, 1))
    monkeypatch.setattr(nlilab, "IMPORTED_AT", 2)
    append(package / "nlilab/shared.py")
    finish(package, "score")
    assert reason(package, "score") == "code changed (nlilab/shared.py)"

    monkeypatch.setattr(nlilab, "IMPORTED_AT", time.time() + 1)  # a new process
    finish(package, "score")
    assert reason(package, "score") is None


def test_a_users_own_file_from_before_annotations_were_ignored_is_still_the_same(package):
    append(package / BERT)
    as_0_3_saw_it = summaries.digest(ast.parse((package / BERT).read_bytes()))
    assert as_0_3_saw_it != Code().digest(BERT)
    finish(package, "score", format=2, code={BERT: as_0_3_saw_it})
    assert reason(package, "score") is None
    append(package / BERT)
    assert reason(package, "score") == f"code changed ({BERT})"


def test_a_file_that_was_loaded_by_name_is_watched_where_it_is_now(package, monkeypatch):
    monkeypatch.setattr(old_receipts, "MOVED", {"nlilab/bert.py": BERT})
    finish(package, "score", format=2, code={"nlilab/bert.py": "as released"})
    assert reason(package, "score") is None
    append(package / BERT)
    assert reason(package, "score") == f"code changed ({BERT})"


def test_an_edit_to_a_file_that_has_since_moved_counts_until_it_is_accepted(package):
    then = {"format": 2, "code": {"nlilab/gone.py": "an edit"}}
    finish(package, "score", **then, edited=[], ran_with={"nlilab/gone.py": "as released"})
    assert reason(package, "score") is None
    finish(package, "score", **then, edited=["nlilab/gone.py"])
    assert reason(package, "score") == "code changed (nlilab/gone.py)"
    accept(package / "out", ["nlilab/gone.py"])
    assert reason(package, "score") is None


def test_a_step_that_was_renamed_and_reshaped_keeps_its_result(package, monkeypatch):
    successor = old_receipts.Successor("score", lambda old: {}, lambda old: old[1:], loads=("nlilab/models/families/",))
    finish(package, "score", format=2, step="old", method=3, settings={"gone": 1}, inputs=["0"], code={})
    assert reason(package, "score") == "another version of nlilab computed it differently"
    monkeypatch.setitem(old_receipts.SUCCESSORS, "old", successor)
    assert reason(package, "score") is None
    append(package / BERT)
    assert reason(package, "score") == f"code changed ({BERT})"


def test_each_file_that_a_kept_step_loads_modules_from_is_a_declared_loader():
    ours = Code()
    behind = set().union(*(ours.could_be_behind(step) for step in ours.scripts if ours.is_numbered(step)))
    loaders = {name for name in behind if b"import_module(" in ours.sources[name]}
    # One that is itself loaded by name can take more from its own folder.
    assert {name for name in loaders if not code.is_loaded_by_name(name)} <= set(LOADERS.values()) <= loaders


def test_the_summaries_in_the_release_are_those_of_the_files_that_they_stand_for():
    present = json.loads(Code().as_release())
    for name, file in releases.released_files().items():
        if name in present and present[name]["checksum"] == file["checksum"]:
            assert present[name]["digest"] == file["digest"], name

"""A command's folder holds one whole result, and nothing else in it is ever lost."""

import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

import nlilab
from crowds import crowd
from forks import run_python
from nlilab import InputError
from nlilab.output_folder import OutputFolder
from running import nlilab as command

FIRST = {"report.html": "first", "tables/both.tsv": "first", "tables/first.tsv": "first", "extra/deep/a.txt": "first"}
SECOND = {"report.html": "second", "tables/both.tsv": "second", "tables/second.tsv": "second"}
KILLED = """
import os, shutil, signal
from nlilab.output_folder import OutputFolder

countdown = iter(range({moves}, -1, -1))
shutil.move = lambda *paths: os.rename(*paths) if next(countdown) else os.kill(os.getpid(), signal.SIGKILL)
with OutputFolder(".").writing() as folder:
    (folder / "tables").mkdir()
    for name, text in {files}.items():
        (folder / name).write_text(text)
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def save(out, files, *options):
    with OutputFolder(out, *options).writing() as folder:
        fill(folder, files)


def held(out):
    files = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    return {name.as_posix(): (out / name).read_text("latin-1") for name in files if name.parts[0] != ".nlilab"}


def test_a_result_replaces_all_of_the_earlier_one_and_nothing_else(tmp_path):
    mine = {"notes.txt": "mine", "tables/mine.tex": "mine"}
    save(tmp_path, FIRST)
    fill(tmp_path, mine)
    save(tmp_path, SECOND)
    assert held(tmp_path) == SECOND | mine
    assert not (tmp_path / "extra").exists()


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        ("tables/both.tsv", "has been edited since"),
        ("tables/first.tsv", "has been edited since"),
        ("tables/second.tsv", "no record of writing"),
    ],
)
def test_an_edited_file_or_a_strangers_is_never_replaced(tmp_path, mine, message):
    save(tmp_path, FIRST)
    fill(tmp_path, {mine: "mine"})
    with pytest.raises(InputError, match=f"{mine}, which .*{message}"):
        save(tmp_path, SECOND)
    assert held(tmp_path) == FIRST | {mine: "mine"}
    (tmp_path / mine).unlink()
    save(tmp_path, SECOND)
    assert held(tmp_path) == SECOND


def test_a_refusal_counts_the_files_that_are_in_the_way(tmp_path):
    fill(tmp_path, FIRST)
    with pytest.raises(InputError, match=r"report.html, which .* other files .* \(1, such as tables/both.tsv\)"):
        save(tmp_path, SECOND)


def test_a_link_or_a_file_that_is_in_the_way_is_left_alone(tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InputError, match="no record of writing"):
        save(tmp_path, SECOND)
    (tmp_path / "report.html").unlink()
    fill(tmp_path, {"tables": "mine"})
    with pytest.raises(InputError, match="tables is a file"):
        save(tmp_path, SECOND)
    assert held(tmp_path) == {"tables": "mine"}


@pytest.mark.parametrize("name", ["tables/both.tsv", "tables/first.tsv"])
def test_an_input_is_neither_replaced_nor_removed_whatever_it_is_called(tmp_path, name):
    save(out := tmp_path / "out", FIRST)
    (tmp_path / "link.tsv").symlink_to(out / name)
    with pytest.raises(InputError, match="one of the files to read"):
        save(out, SECOND, "a report", [tmp_path / "link.tsv"])
    assert held(out) == FIRST


def test_a_report_does_not_replace_data(tmp_path):
    save(tmp_path, FIRST, "filtered data")
    with pytest.raises(InputError, match="holds filtered data"):
        save(tmp_path, SECOND)
    assert held(tmp_path) == FIRST


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    save(tmp_path, FIRST)
    with pytest.raises(InputError, match="No space left"), OutputFolder(tmp_path).writing() as folder:
        fill(folder, SECOND)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert held(tmp_path) == FIRST
    assert not list(tmp_path.rglob("second.tsv"))


@pytest.mark.parametrize("moves", range(len(FIRST) + len(SECOND)))
def test_ctrl_c_at_any_move_leaves_the_earlier_result(tmp_path, monkeypatch, moves):
    def move(source, target):
        if next(countdown) == 0:
            raise KeyboardInterrupt
        Path(source).rename(target)

    save(tmp_path, FIRST)
    countdown = iter(range(moves, -100, -1))
    monkeypatch.setattr(shutil, "move", move)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, SECOND)
    assert held(tmp_path) == FIRST


@pytest.mark.parametrize("moves", [0, 2, 5])
def test_a_kill_never_mixes_two_results_or_leaves_a_report_without_its_tables(tmp_path, moves):
    save(tmp_path, FIRST)
    (tmp_path / ".nlilab/killed.py").write_text(KILLED.format(moves=moves, files=SECOND))
    assert run_python(tmp_path, ".nlilab/killed.py")[0] != 0
    left = held(tmp_path)
    assert len(set(left.values())) == 1
    assert left == FIRST or "report.html" not in left
    save(tmp_path, SECOND)
    assert held(tmp_path) == SECOND


def test_a_review_that_people_wrote_in_stays_and_only_a_different_one_goes_beside_it(tmp_path, caplog):
    save(tmp_path, {"review.xlsx": "one"})
    fill(tmp_path, {"review.xlsx": "decided"})
    save(tmp_path, {"review.xlsx": "one"})
    assert held(tmp_path) == {"review.xlsx": "decided"}
    assert "review.xlsx has been written in" in caplog.text
    for rows in ("two", "three"):
        save(tmp_path, {"review.xlsx": rows})
        assert held(tmp_path) == {"review.xlsx": "decided", "review-2.xlsx": rows}
    fill(tmp_path, {"review-2.xlsx": "decided too"})
    save(tmp_path, {"review.xlsx": "four"})
    assert held(tmp_path) == {"review.xlsx": "decided", "review-2.xlsx": "decided too", "review-3.xlsx": "four"}


def test_an_audit_removes_the_tables_of_an_earlier_one_and_keeps_any_edit_to_its_review(tmp_path):
    nlilab.audit(crowd(60, votes=True)).save(tmp_path)
    assert (tmp_path / "tables/annotator_agreement.tsv").is_file()
    book = load_workbook(sheet := tmp_path / "review/review.xlsx")
    book.create_sheet("My notes")["A1"] = "no decision, but work all the same"
    book.save(sheet)
    edited = sheet.read_bytes()

    second = nlilab.audit(crowd(60, seed=1).drop(columns="worker"))
    second.save(tmp_path)
    assert {path.stem for path in tmp_path.glob("tables/*.tsv")} == set(second.tables)
    assert not (tmp_path / "private/annotators.tsv").exists()
    assert sheet.read_bytes() == edited
    assert (tmp_path / "review/review-2.xlsx").is_file()


def test_evaluate_refuses_to_replace_the_predictions_that_it_reads(tmp_path):
    test_set = crowd(30)
    test_set.to_csv(tmp_path / "set.csv", index=False)
    nlilab.evaluate({"A": list(test_set["label"])}, tmp_path / "set.csv", only="predictions").save(tmp_path / "o")
    before = held(tmp_path / "o")

    options = ["--on", "set.csv", "--max-examples", "10", "--out", "o"]
    status, output = command(tmp_path, "evaluate", "A=o/tables/predictions.tsv", *options)
    assert (status, "one of the files to read" in output) == (1, True)
    again = nlilab.evaluate({"A": tmp_path / "o/tables/predictions.tsv"}, tmp_path / "set.csv", only="predictions")
    with pytest.raises(InputError, match="one of the files to read"):
        again.save(tmp_path / "o")
    assert held(tmp_path / "o") == before
    assert len(pd.read_csv(tmp_path / "o/tables/predictions.tsv", sep="\t")) == 30


def test_a_command_refuses_a_folder_before_it_does_any_work(tmp_path):
    fill(tmp_path, {"o/tables/predictions.tex": "mine"})
    status, output = command(tmp_path, "evaluate", "absent.csv", "--on", "absent.csv", "--out", "o")
    assert (status, "predictions.tex, which nlilab has no record of writing" in output) == (1, True)


@pytest.mark.parametrize(("limit", "status"), [("0", 3), ("", 1), (" ", 1), ("{}", 1)])
def test_a_limit_of_zero_fails_and_an_empty_one_is_an_error(tmp_path, limit, status):
    rows = crowd(40).drop(columns="worker")
    rows.to_csv(tmp_path / "train.csv", index=False)
    rows.head(5).to_csv(tmp_path / "test.csv", index=False)
    assert command(tmp_path, "audit", "train.csv", "test.csv", "--fail-above", limit, "--out", "o")[0] == status

"""A function is scored again when a file that it read has changed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import running
from guessing import labelled_set
from nlilab.reruns.checksums import Checksums
from nlilab.reruns.opened_files import OpenedFiles, change_among_opened
from nlilab.storage import read_table


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("model/config.json", True),
        ("model/model.safetensors", True),
        ("optional.txt", True),
        ("cache.txt", False),
        ("model/notes.txt", False),
    ],
)
def test_what_counts_as_read(tmp_path, monkeypatch, name, counts):
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    for file in ("model/config.json", "model/model.safetensors", "cache.txt"):
        Path(file).write_text("first")
    opened, checksums, record = OpenedFiles(), Checksums(Path("store")), Path("opened.json")
    with opened.watching():
        Path("model/config.json").read_text()
        Path("cache.txt").write_text(Path("cache.txt").read_text())
        Path(pd.__file__).read_text()
        with pytest.raises(FileNotFoundError):
            Path("optional.txt").read_text()
    assert opened.save(record, [], checksums) == 3
    assert change_among_opened(record, checksums) is None
    Path(name).write_text("second")
    expected = f"a file that its function read changed ({name})" if counts else None
    assert change_among_opened(record, checksums) == expected


@pytest.mark.full
def test_the_workflow_scores_a_function_again_only_when_its_file_changes(tmp_path):
    folder, weights = tmp_path / "project", tmp_path / "outside.txt"
    folder.mkdir()
    labelled_set().head(10).to_csv(folder / "set.csv", index=False)
    (folder / "model.py").write_text(f"def predict(premise, hypothesis):\n    return open({str(weights)!r}).read()\n")
    config = {"corpus": "none", "evaluation": {"models": ["model.py:predict"], "sets": ["set.csv"]}}
    for answer in ("neutral", "entailment"):
        weights.write_text(answer)
        running.succeed(folder, config, "predictions")
        assert set(read_table(folder / "out/tables/predictions.tsv")["predicted"]) == {answer}
    (record,) = (folder / "out/private/opened").rglob("*.json")
    assert list(json.loads(record.read_text())) == [str(weights)]
    assert not [path for path in (folder / "out/receipts").rglob("*.json") if str(tmp_path) in path.read_text()]
    moved = shutil.move(folder, tmp_path / "moved")
    assert "evaluate_model" not in running.jobs(running.succeed(moved, config, "predictions", "--dry-run"))

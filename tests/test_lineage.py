"""The note that says which training made a model's folder, and on which rows."""

import shutil

import numpy as np
import pytest

from nlilab.errors import InputError
from nlilab.models.folders import LINEAGE, TRAINED_ROWS, model_files
from nlilab.models.lineage import Lineage, read_lineage, row_keys, write_lineage


def example(premise, hypothesis, label="entailment"):
    return {"premise": premise, "hypothesis": hypothesis, "label": label}


ROWS = [example("A dog runs.", "It moves."), example("A cat sits.", "It moves."), example("A dog runs.", "It moves.")]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(b"weights")
    write_lineage(folder, Lineage("abc", "mended", 2, ["ScoNe"], row_keys(ROWS)))
    return folder


def test_keys_ignore_case_spacing_and_labels_and_nothing_else():
    same = [example("A dog runs.", "It moves."), example(" a DOG\u00a0 runs.\n", "it moves.", "neutral")]
    others = [
        example("It moves.", "A dog runs."),
        example("A dog", "runs. It moves."),
        example("A dog runs", "It moves."),
    ]
    assert len(set(row_keys(same))) == 1
    assert len(set(row_keys(same + others))) == 4
    assert row_keys([]).shape == (0,)


def test_keys_stay_as_published_notes_have_them():
    # printf 'a dog runs.\nit moves.' | b2sum -l 64
    assert row_keys(ROWS[:1]).tobytes().hex() == "f9d7528501beeabc"


def test_a_note_travels_with_a_copy_and_holds_no_text(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    lineage = read_lineage(copy)
    assert (lineage.training, lineage.name, lineage.seed, lineage.trained_on) == ("abc", "mended", 2, ["ScoNe"])
    assert lineage.rows.tolist() == np.unique(row_keys(ROWS)).tolist()
    assert {file.name for file in model_files(copy)} == {"model.safetensors", LINEAGE, TRAINED_ROWS}
    assert not any(b"dog" in file.read_bytes() for file in copy.iterdir())


def test_a_note_about_other_weights_is_not_believed(folder, tmp_path):
    (folder / "model.safetensors").write_bytes(b"Weights")
    assert read_lineage(folder) is None
    assert read_lineage(tmp_path) is None


@pytest.mark.parametrize(
    ("name", "content"), [(LINEAGE, b"{"), (LINEAGE, b"{}"), (LINEAGE, b"[]"), (TRAINED_ROWS, b"")]
)
def test_a_damaged_note_is_refused_by_name(folder, name, content):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{LINEAGE}, which says what the model was trained on, can't be used"):
        read_lineage(folder)

"""With a folder, `evaluate` keeps each scoring as it finishes. A kept scoring is never stale."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import architectures
import nlilab
from guessing import LABELS, labelled_set
from nlilab import InputError
from nlilab.evaluation import scoring
from nlilab.models import loading, predicting
from nlilab.pipeline import runner

SET = labelled_set()[["id", "premise", "hypothesis", "label"]]
SCRIPT = """
from pathlib import Path
import helper

def predict(premise, hypothesis):
    return helper.SWAPS.get(ANSWER, ANSWER)

ANSWER = Path("answer.txt").read_text()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    architectures.save(architectures.build("bert"), tmp_path / "bert")
    SET.head(24).to_csv("a.csv", index=False)
    SET.tail(24).to_csv("b.csv", index=False)
    Path("rules.py").write_text(SCRIPT)
    Path("helper.py").write_text("SWAPS = {}")
    Path("answer.txt").write_text("neutral")
    return tmp_path


@pytest.fixture
def scored(folder, monkeypatch):
    """Evaluates into one folder, and gives the model and the set of each scoring that had to be made."""
    made, score = [], scoring.score

    def noting(context, model, test, *rest):
        made.append((model.name, test.record["title"]))
        return score(context, model, test, *rest)

    monkeypatch.setattr(scoring, "score", noting)

    def evaluate(models, sets="a.csv", **options):
        made.clear()
        evaluate.result = nlilab.evaluate(models, sets, out="out", only="predictions", **options)
        return list(made)

    return evaluate


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder, "tables").iterdir()}


def test_adding_a_model_or_a_set_scores_only_that_and_loads_no_other(scored, monkeypatch, caplog):
    assert scored("./bert") == [("bert", "a.csv")]
    assert "Reused" not in caplog.text
    with monkeypatch.context() as patched:
        patched.delattr(loading, "load_for_scoring")
        assert scored(["./bert", "rules.py:predict"], by="label") == [("rules.py:predict", "a.csv")]
    assert not scored.result.failed
    assert "Reused 1 of 2 scorings, which an earlier run had kept in out." in caplog.text
    assert scored(["./bert", "rules.py:predict"], ["b.csv", "a.csv"]) == [
        ("bert", "b.csv"),
        ("rules.py:predict", "b.csv"),
    ]


def test_any_change_to_a_model_or_a_set_scores_it_again(scored, folder):
    def is_scored_again(model="./bert", sets="a.csv", **options):
        return bool(scored({"m": model}, sets, **options))

    assert (is_scored_again(), is_scored_again()) == (True, False)
    assert not is_scored_again(prompt={"template": "{premise}, so {hypothesis}?"})
    model, tokenizer = architectures.build("bert")
    with torch.no_grad():
        model.classifier.bias[0] += 0.01
    architectures.save((model, tokenizer), folder / "bert")
    assert is_scored_again()
    SET.head(24).replace("neutral", "contradiction").to_csv("a.csv", index=False)
    assert is_scored_again()
    options = {}
    for change in ({"classes": 2}, {"max_examples": 9}, {"max_examples": 10}, {"precision": "bf16"}):
        options |= change
        assert is_scored_again(**options), change
    assert is_scored_again({"model": "./bert", "labels": LABELS[::-1]}, **options)
    assert is_scored_again({"model": "./bert", "labels": LABELS[::-1], "max_length": 9}, **options)


def test_a_change_to_a_prompt_or_its_examples_scores_it_again(scored, folder):
    architectures.save(architectures.language_model("t5"), folder / "t5")
    SET.head(1).to_csv("shots.csv", index=False)
    prompt = {"examples": "shots.csv"}
    assert [bool(scored("./t5", prompt=given)) for given in (None, prompt, prompt)] == [True, True, False]
    SET.tail(1).to_csv("shots.csv", index=False)
    assert scored("./t5", prompt=prompt)
    assert scored("./t5", prompt=prompt | {"template": "{premise}, so {hypothesis}?"})


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("rules.py", SCRIPT + "ANSWER = 'entailment'"),
        ("helper.py", "SWAPS = {'neutral': 'entailment'}"),
        ("answer.txt", "entailment"),
    ],
    ids=["script", "helper", "data"],
)
def test_a_function_is_scored_again_on_every_set_when_a_file_of_its_own_changes(scored, file, text):
    Path("other.py").write_text("def predict(premise, hypothesis):\n    return 'contradiction'\n")
    models, sets = {"mine": "rules.py:predict", "other": "other.py:predict"}, ["a.csv", "b.csv"]
    assert (len(scored(models, sets)), scored(models, sets)) == (4, [])
    Path(file).write_text(text)
    assert scored(models, sets) == [("mine", "a.csv"), ("mine", "b.csv")]
    assert set(scored.result.tables["predictions"].query("model == 'mine'")["predicted"]) == {"entailment"}


def test_a_module_that_an_earlier_function_imported_counts_for_a_later_one(scored, folder):
    (folder / "library").mkdir()
    (folder / "library/shared_rules.py").write_text("ANSWER = 'neutral'")
    sys.path.append(str(folder / "library"))
    Path("two.py").write_text("import shared_rules\ndef predict(premise, hypothesis):\n    return shared_rules.ANSWER")
    models = dict.fromkeys("ab", "two.py:predict")
    try:
        assert (len(scored(models)), scored(models)) == (2, [])
        (folder / "library/shared_rules.py").write_text("ANSWER = 'entailment'")
        assert len(scored(models)) == 2
    finally:
        sys.modules.pop("shared_rules", None)


def test_an_object_is_never_kept_and_a_failure_is_tried_again(scored):
    Path("answer.txt").unlink()
    models = {"object": lambda p, h: "neutral", "loaded": architectures.build("bert"), "broken": "rules.py:predict"}
    assert scored(models) == scored(models) == [(name, "a.csv") for name in models]
    assert list(scored.result.failed) == ["broken"]
    assert not list(Path("out/private/kept").rglob("*.json"))


def test_the_folder_is_checked_before_any_model_runs(scored):
    Path("out").mkdir()
    Path("out/report.html").write_text("someone else's")
    Path("rules.py").write_text(SCRIPT + "Path('ran').touch()")
    with pytest.raises(InputError, match="no record of writing"):
        scored("rules.py:predict")
    assert not Path("ran").exists()


def test_kept_scorings_give_the_same_files_and_show_no_path(folder):
    Path("mute.py").write_text(
        "from nlilab import Prediction\ndef predict(premise, hypothesis):\n"
        "    return Prediction(reason='007') if len(premise) % 2 else Prediction('neutral', score=1 / 3)"
    )
    arguments = [str(folder / "bert"), f"{folder}/mute.py:predict"], str(folder / "a.csv")
    only = ["predictions", "challenge_accuracy", "calibration", "model_switches"]
    nlilab.evaluate(*arguments, only=only).save("unkept")
    for _ in range(2):
        nlilab.evaluate(*arguments, only=only, out="out")
        assert files("out") == files("unkept")
    public = [path for path in Path("out").rglob("*") if path.is_file() and "private" not in path.parts]
    assert not [path for path in public if folder.name.encode() in path.read_bytes()]


@pytest.fixture
def batches(folder, monkeypatch):
    """A set of many batches, after each of which the state is saved. The list gets an item for each that is scored."""
    SET.to_csv("long.csv", index=False)
    monkeypatch.setattr(runner, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(predicting, "_PACKED_TOKENS", 256)
    saves, save = [], torch.save
    monkeypatch.setattr(torch, "save", lambda *arguments: saves.append(save(*arguments)))
    return saves


def on_long_set(out):
    return nlilab.evaluate("./bert", "long.csv", only="predictions", out=out)


def test_ctrl_c_in_a_long_set_is_a_keyboard_interrupt_and_the_next_run_goes_on_from_there(batches, monkeypatch):
    handler = signal.getsignal(signal.SIGINT)
    on_long_set("whole")
    whole, save = len(batches), torch.save
    batches.clear()

    def interrupting(*arguments):
        save(*arguments)
        if len(batches) == whole // 2:
            os.kill(os.getpid(), signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(torch, "save", interrupting)
        on_long_set("out")
    assert signal.getsignal(signal.SIGINT) is handler
    on_long_set("out")
    assert len(batches) == whole > 8
    assert files("out") == files("whole")


def test_it_works_in_another_thread(batches):
    with ThreadPoolExecutor() as pool:
        assert len(pool.submit(on_long_set, "out").result().tables["predictions"]) == len(SET)
    assert batches


KILLED = """
import os, signal, torch, nlilab
from nlilab.models import predicting
from nlilab.pipeline import runner

runner._SECONDS_BETWEEN_SAVES, predicting._PACKED_TOKENS = 0, 256
saves, save = [], torch.save
torch.save = lambda *given: saves.append(save(*given)) if len(saves) < 5 else os.kill(os.getpid(), signal.SIGKILL)
nlilab.evaluate("./bert", "long.csv", only="predictions", out="out")
"""


@pytest.mark.full
def test_a_killed_run_resumes_unless_the_model_has_changed(batches, folder):
    on_long_set("whole")
    whole = len(batches)
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == -signal.SIGKILL
    shutil.copytree("out", "copy")
    batches.clear()
    on_long_set("out")
    assert (len(batches), files("out")) == (whole - 5, files("whole"))

    model, tokenizer = architectures.build("bert")
    with torch.no_grad():
        model.classifier.bias[0] += 0.01
    architectures.save((model, tokenizer), folder / "bert")
    batches.clear()
    on_long_set("copy")
    assert len(batches) == whole

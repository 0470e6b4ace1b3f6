"""One model's failure costs no other's results, and a mistake that can be seen at once costs no time."""

import pytest

import nlilab
import running
from guessing import labelled_set
from nlilab import InputError
from nlilab.storage import read_table

SCRIPT = """
from pathlib import Path

def first(pairs):
    Path("ran").touch()
    return ["entailment"] * len(pairs)

def second(pairs):
    return ["neutral"] * len(pairs)

def quits(pairs):
    raise SystemExit

def broken(pairs):
    if not Path("mended").exists():
        raise RuntimeError("out of memory")
    return ["contradiction"] * len(pairs)
"""
MODELS = ["models.py:first", "models.py:broken", "models.py:second"]
SET = labelled_set().head(40)
SHARES = 100 * SET["label"].value_counts(normalize=True)
SPARED = {"models.py:first": SHARES["entailment"], "models.py:second": SHARES["neutral"]}
MISTAKES = {"models.py:secnod": "did you mean 'second'", "other_set.csv": "no prediction for any example of set.csv"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(SCRIPT)
    (tmp_path / "other_set.csv").write_text("premise,hypothesis,predicted\nOther.,Text.,neutral\n")
    SET.to_csv(tmp_path / "set.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def accuracies(table):
    return table.set_index("model")["value"].to_dict()


def test_the_other_models_and_sets_keep_their_results(folder):
    def picky(pairs):
        return ["neutral"] * len(SET)

    result = nlilab.evaluate([*MODELS, picky], {"few": SET.head(5), "all": SET}, only="challenge_accuracy")
    found = accuracies(result.tables["challenge_accuracy"].query("dataset == 'all'"))
    assert found == pytest.approx(SPARED | {"picky": SHARES["neutral"]})
    assert result.failed == {
        "models.py:broken": "RuntimeError: out of memory",
        "picky": "picky returned 40 answers for 5 pairs",
    }
    assert result.findings[:2] == [
        "The model models.py:broken failed on few and all: RuntimeError: out of memory.",
        "The model picky failed on few: picky returned 40 answers for 5 pairs.",
    ]


def test_a_failure_on_the_pairs_alone_says_so(folder):
    gold = dict(zip(SET["hypothesis"], SET["label"], strict=True))
    result = nlilab.evaluate({"strict": lambda premise, hypothesis: gold[hypothesis]}, SET)
    assert result.findings[0].startswith("The model strict failed on the negated pairs that come with nlilab: KeyError")
    assert accuracies(result.tables["challenge_accuracy"]) == {"strict": 100}


def test_an_exit_in_a_function_or_in_its_script_is_a_failure(folder):
    (folder / "quits.py").write_text("def predict(pairs): ...\nraise SystemExit('no key')")
    result = nlilab.evaluate(["models.py:first", "models.py:quits", "quits.py:predict"], SET, only="predictions")
    assert result.failed == {
        "models.py:quits": "models.py:quits called sys.exit()",
        "quits.py:predict": "quits.py called sys.exit('no key')",
    }
    assert len(result.tables["predictions"]) == len(SET)


def test_with_no_results_at_all_the_failure_is_raised(folder):
    with pytest.raises(RuntimeError, match="out of memory"):
        nlilab.evaluate("models.py:broken", SET)
    with pytest.raises(InputError, match="every model failed:\n  a: RuntimeError: out of memory\n  b: Runtime"):
        nlilab.evaluate(dict.fromkeys("ab", "models.py:broken"), SET)


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("sets", ["set.csv", {"set.csv": SET, "again": SET}], ids=["one set", "two"])
def test_a_mistake_is_caught_before_any_model_runs(folder, mistake, sets):
    with pytest.raises(InputError, match=MISTAKES[mistake]):
        nlilab.evaluate(["models.py:first", mistake], sets)
    assert not (folder / "ran").exists()


@pytest.mark.full
def test_the_command_saves_the_others_and_fails(folder):
    status, output = running.nlilab(
        folder, "evaluate", *MODELS, "--on", "set.csv", "--only", "challenge_accuracy", "--out", "out"
    )
    assert (status, "Error: models.py:broken failed" in output) == (1, True)
    assert accuracies(read_table("out/tables/challenge_accuracy.tsv")) == pytest.approx(SPARED)


def workflow(folder, models, *arguments, sets=("set.csv",)):
    section = {"models": models, "sets": list(sets)}
    return running.snakemake(
        folder, {"corpus": "none", "report_on": ["challenge_accuracy"], "evaluation": section}, *arguments
    )


@pytest.mark.full
def test_the_workflow_makes_the_others_tables_and_tries_only_the_failure_again(folder):
    status, output = workflow(folder, [*MODELS, "models.py:quits"], "report")
    assert "Error: models.py:quits failed on set.csv: models.py:quits called sys.exit()." in output
    assert (status, "Error: models.py:broken failed on set.csv: RuntimeError: out of memory." in output) == (1, True), (
        output
    )
    assert accuracies(read_table("out/tables/challenge_accuracy.tsv")) == pytest.approx(SPARED)
    assert (
        "The model models.py:broken failed on set.csv: RuntimeError: out of memory."
        in (folder / "out/report.html").read_text()
    )

    (folder / "mended").touch()
    status, output = workflow(folder, MODELS, "challenge_accuracy")
    assert (status, running.jobs(output)["evaluate_model"]) == (0, 1), output
    found = accuracies(read_table("out/tables/challenge_accuracy.tsv"))
    assert found == pytest.approx(SPARED | {"models.py:broken": SHARES["contradiction"]})


@pytest.mark.full
@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_workflow_too_catches_a_mistake_first(folder, mistake):
    sets = ["set.csv", {"file": "set.csv", "name": "again"}]
    status, output = workflow(folder, ["models.py:first", mistake], "evaluation", "--cores", "1", sets=sets)
    assert (status, MISTAKES[mistake] in output, (folder / "ran").exists()) == (1, True, False), output

"""A user's back end is one file in their project, and each kind of prediction reaches the tables as what it is."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import architectures
import nlilab
import running
from guessing import LABELS, labelled_set
from nlilab import InputError, Prediction, plugins
from nlilab.evaluation.entries import given_models, prepared
from nlilab.options.words import entry
from nlilab.storage import read_table

SET = labelled_set().head(60)[["id", "premise", "hypothesis", "label", "kind"]]
GOLD = dict(zip(SET["hypothesis"], SET["label"], strict=True))
REFUSED = SET["hypothesis"][::4].tolist()
PLUGIN = """
import nlilab


class Constant(nlilab.Backend):
    option_names = ("favours",)

    @classmethod
    def claims(cls, source, options):
        return "favours" in options

    def predict(self, pairs):
        chances = {"entailment": 0.1, "neutral": 0.1, "contradiction": 0.1, self.options["favours"]: 0.8}
        return [nlilab.Prediction(probabilities=chances) for _ in pairs]


nlilab.register(Constant)
"""
ENTRY = {"model": "steady", "favours": "neutral"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "_REGISTRATIONS", [])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGIN)
    SET.to_csv("set.csv", index=False)
    return tmp_path


def test_a_users_back_end_takes_options_of_its_own_beside_the_other_kinds(project):
    result = nlilab.evaluate([ENTRY, list(SET["label"])], SET, plugins="mine.py", only="predictions", out="out")
    found = result.tables["predictions"].groupby("model")
    assert list(found["right"].mean()) == [1, (SET["label"] == "neutral").mean()]
    assert "Constant" in result.report.read_text()
    with pytest.raises(InputError, match=r"favuors.*did you mean 'favours'"):
        nlilab.evaluate([{"model": "steady", "favuors": "neutral"}], SET)
    with pytest.raises(InputError, match="max_length is not an option of the back end Constant"):
        nlilab.evaluate(ENTRY | {"max_length": 9}, SET)


def test_a_users_back_end_ranks_an_audits_suspect_labels(project):
    plugins.load_plugins(["mine.py"])
    suspects = nlilab.audit(SET, model=ENTRY).tables["suspect_labels"]
    assert set(suspects["suggested"]) - {""} == {"neutral"}


@pytest.mark.full
def test_the_command_scores_a_users_back_end_again_once_its_file_is_edited(project):
    line = ["evaluate", "{model: steady, favours: neutral}", "--on", "set.csv", "--plugin", "mine.py"]
    line += ["--only", "predictions", "--out", "out"]
    assert running.nlilab(project, *line)[0] == 0
    assert "Reused 1 of 1 scoring" in running.nlilab(project, *line)[1]
    (project / "mine.py").write_text(PLUGIN.replace("0.1", "0.2").replace("0.8", "0.6"))
    assert "Reused" not in running.nlilab(project, *line)[1]
    np.testing.assert_allclose(read_table("out/tables/predictions.tsv")["p_neutral"], 0.6)


@pytest.mark.full
def test_the_workflow_runs_a_users_back_end_and_again_only_its_jobs_once_its_file_is_edited(project):
    (project / "rules.py").write_text("def predict(premise, hypothesis):\n    return 'neutral'\n")
    section = {"models": [ENTRY, "rules.py:predict"], "sets": ["set.csv"]}
    config = {"corpus": "none", "plugins": ["mine.py"], "evaluation": section}
    assert running.jobs(running.succeed(project, config, "predictions"))["evaluate_model"] == 2
    (project / "mine.py").write_text(PLUGIN.replace("0.1", "0.2").replace("0.8", "0.6"))
    assert running.jobs(running.succeed(project, config, "predictions"))["evaluate_model"] == 1
    found = read_table("out/tables/predictions.tsv").query("model == 'steady'")
    np.testing.assert_allclose(found["p_neutral"], 0.6)


def test_planning_imports_nothing_large():
    code = "import sys, nlilab.evaluation.steps; from nlilab.models.backend_choice import all_backends; "
    code += "assert len(all_backends()) >= 6; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "pandas", "pydantic", "numpy"} & set(imported) == set()


def test_a_job_imports_only_the_back_end_that_it_runs():
    code = "import sys; from nlilab.evaluation import scoring, steps; steps.backend_named('function'); "
    imported = subprocess.check_output([sys.executable, "-c", code + "print(*sys.modules)"], text=True).split()
    assert [name for name in imported if name.startswith("nlilab.models.backends.")] == [
        "nlilab.models.backends.function"
    ]


def test_every_kind_turns_pairs_into_predictions():
    models = {
        "classifier": architectures.build("bert"),
        "prompted": architectures.language_model("t5"),
        "function": lambda premise, hypothesis: GOLD[hypothesis],
        "saved": SET.rename(columns={"label": "predicted"}),
    }
    pairs = list(zip(SET["premise"], SET["hypothesis"], strict=True))[:3]
    found = {plan.name: list(prepared(plan, "cpu").predict(pairs)) for plan in given_models(models)}
    assert found["function"] == found["saved"] == [Prediction(label=label) for label in SET["label"][:3]]
    for kind in ("classifier", "prompted"):
        assert [sum(prediction.probabilities.values()) for prediction in found[kind]] == pytest.approx([1] * 3)


def refuses_some(premise, hypothesis):
    """It is right, with a probability of 0.8, wherever it answers. Of the bundled pairs it answers the originals."""
    if hypothesis in REFUSED or (hypothesis not in GOLD and ("n't" in premise or " not " in premise)):
        return Prediction(reason="refused")
    gold = GOLD.get(hypothesis, "entailment")
    return Prediction(probabilities={label: 0.8 if label == gold else 0.1 for label in LABELS})


@pytest.mark.parametrize("classes", [2, 3])
def test_no_answer_is_counted_shown_and_wrong_and_is_never_a_label(classes):
    result = nlilab.evaluate(refuses_some, SET, classes=classes)
    whole = result.tables["challenge_accuracy"].iloc[0]
    assert (whole["value"], whole["unanswered"], whole["classes"]) == (75, 15, classes)
    assert any("no label for 15 of the 60 inputs of the data (refused: 15)" in caveat for caveat in result.caveats)
    assert "no answer" in result.findings[0]

    rows = result.tables["predictions"].set_index("hypothesis")
    assert rows.loc[REFUSED, ["predicted", "no_answer", "right"]].drop_duplicates().to_numpy().tolist() == [
        ["", "refused", False]
    ]
    assert rows.loc[REFUSED, "confidence"].isna().all()
    calibration = result.tables["calibration"].iloc[0]
    assert (calibration["examples"], calibration["accuracy"]) == (45, 100)
    assert 0.02 <= round(calibration["brier"], 6) <= 0.08
    assert not result.tables["model_switches"]["value"].gt(0).any()


def test_a_model_that_never_answers_has_not_collapsed(tmp_path):
    result = nlilab.evaluate({"mute": lambda pairs: [Prediction(reason="NA")] * len(pairs)}, SET, out=tmp_path)
    assert result.tables["challenge_accuracy"][["value", "one_answer"]].to_numpy().tolist() == [[0, False]]
    assert set(result.tables["predictions"]["no_answer"]) == {"NA"}
    assert list(result.tables["model_switches"]["count"]) == [0, 0]
    assert "the same answer" not in str(result)


def test_the_columns_for_those_are_there_only_if_they_are_needed():
    tables = nlilab.evaluate(lambda p, h: Prediction(label=GOLD.get(h, "neutral")), SET.assign(score="own")).tables
    assert "unanswered" not in tables["challenge_accuracy"]
    assert "no_answer" not in tables["predictions"]
    assert set(tables["predictions"]["score"]) == {"own"}


def scores(premise, hypothesis):
    return Prediction(score=len(hypothesis) / 7)


def test_a_score_is_kept_and_never_becomes_a_label(tmp_path):
    result = nlilab.evaluate([scores, list(SET["label"])], SET.assign(score="own"), out=tmp_path)
    rows = result.tables["predictions"].query("model == 'scores'")
    assert list(rows["score"]) == list(SET["hypothesis"].str.len() / 7)
    assert (set(rows["predicted"]), set(rows["its score"]), rows["right"].isna().all()) == ({""}, {"own"}, True)
    for name in ("challenge_accuracy", "model_comparison"):
        assert "scores" not in set(result.tables[name]["model"])
    assert "Not made: model_switches, since no model gives labels for the pairs." in result.caveats
    assert "Not available: the accuracy of scores on the data, since it gives only scores." in result.caveats
    alone = nlilab.evaluate(scores, SET, out=tmp_path / "alone")
    assert list(alone.tables) == ["predictions"]
    assert "Not made: model_comparison, since no model gives labels." in alone.caveats


def test_the_refusals_of_a_model_that_gives_only_scores_are_counted():
    def shy(premise, hypothesis):
        return Prediction(reason="refused") if hypothesis in REFUSED else Prediction(score=1)

    caveat = "No answer: shy gave no score for 15 of the 60 inputs of the data (refused: 15)."
    assert caveat in nlilab.evaluate(shy, SET).caveats


@pytest.mark.full
def test_the_workflow_reports_on_a_model_that_gives_only_scores(project):
    (project / "lengths.py").write_text(
        "import nlilab\ndef predict(premise, hypothesis):\n    return nlilab.Prediction(score=len(premise))\n"
    )
    section = {"models": ["lengths.py:predict"], "sets": ["set.csv"]}
    running.succeed(
        project, {"corpus": "none", "report_on": ["evaluation"], "evaluation": section}, "evaluation", "report"
    )
    assert list(read_table("out/tables/predictions.tsv")["score"]) == list(SET["premise"].str.len())
    assert "no model gives labels" in (project / "out/tables/challenge_accuracy.md").read_text()


def test_a_model_that_refuses_the_edits_is_not_said_to_find_no_entailment():
    def sure(premise, hypothesis):
        return "entailment"

    def shy(premise, hypothesis):
        return Prediction(reason="refused") if "not" in premise else "entailment"

    pairs = pd.DataFrame({"premise": [f"Dog {number} runs." for number in range(20)], "hypothesis": "A dog runs."})
    pairs["edited_premise"] = pairs["premise"].str.replace("runs", "does not run")
    (finding,) = nlilab.evaluate([sure, shy], SET, pairs=pairs, only="model_switches").all_findings
    assert "shy has no pair in which it calls the original entailed and also answers the edit" in finding.text
    assert "No original" not in finding.text


@pytest.fixture
def numbering(project):
    """A back end that gives the gold label's place in LABELS."""
    numbers = {hypothesis: list(LABELS).index(label) for hypothesis, label in GOLD.items()}
    plugin = PLUGIN.replace('"favours",', '"labels",').replace('"favours" in options', 'source == "numbers"')
    plugin = plugin[: plugin.index("        chances")] + f"        return [{numbers}[pair[1]] for pair in pairs]\n"
    (project / "mine.py").write_text(plugin + "nlilab.register(Constant)")
    plugins.load_plugins(["mine.py"])


def test_a_back_ends_labels_are_checked_as_a_functions_are(numbering):
    result = nlilab.evaluate({"model": "numbers", "labels": list(LABELS)}, SET, only="predictions")
    assert result.tables["predictions"]["right"].all()
    with pytest.raises(InputError, match="labels option is in the wrong order"):
        nlilab.evaluate({"model": "numbers", "labels": list(LABELS)[::-1]}, SET, only="predictions")


def test_a_model_with_options_can_be_named_on_the_command_line():
    assert entry("A={model: steady, favours: neutral}", "model") == ENTRY | {"name": "A"}


def test_labels_and_reasons_can_be_mixed_with_plain_answers():
    answers = [Prediction(reason="key=abc123"), Prediction(label="Neutral", score=2, cut=True), *SET["label"][2:]]
    rows = nlilab.evaluate(lambda pairs: answers, SET, only="predictions").tables["predictions"]
    assert list(rows["predicted"]) == ["", "neutral", *SET["label"][2:]]
    assert (list(rows["cut"][:3]), rows["no_answer"][0]) == ([False, True, False], "key=...")
    pd.testing.assert_series_equal(rows["score"].dropna(), pd.Series({1: 2.0}), check_names=False, check_index=False)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda h: Prediction(), "or else the reason"),
        (lambda h: Prediction(label="neutral", reason="refused"), "or else the reason"),
        (lambda h: Prediction(label="neutral", probabilities={"entailment": 1}), "not both"),
        (lambda h: Prediction(score=float("nan")), "finite"),
        (lambda h: Prediction(label="maybe"), "unknown label 'maybe'"),
        (lambda h: Prediction(probabilities=dict.fromkeys(LABELS, 0.9)), "not probabilities"),
        (lambda h: "neutral" if h in REFUSED else refuses_some("", h), "only a label for others"),
    ],
)
def test_a_prediction_that_makes_no_sense_is_refused(answer, message):
    with pytest.raises(InputError, match=message):
        nlilab.evaluate(lambda premise, hypothesis: answer(hypothesis), SET)


def test_the_manuals_back_end_runs(project):
    section = (running.ROOT / "docs/extending.md").read_text(encoding="utf-8").split("## A back end\n")[1]
    Path("overlap.py").write_text(section.split("```python\n")[1].split("```")[0])
    models = {"strict": "overlap", "lax": {"model": "overlap", "threshold": 0}}
    rows = nlilab.evaluate(models, SET, plugins="overlap.py", only="predictions").tables["predictions"]
    assert list(rows["predicted"].eq("entailment")) == list(rows["score"].eq(1) | rows["model"].eq("lax"))
    assert rows["predicted"].nunique() == 2


def test_a_job_that_matches_saved_predictions_needs_no_torch_and_no_pydantic(project):
    SET.rename(columns={"label": "predicted"}).to_csv("saved.csv", index=False)
    code = "import sys; from nlilab.evaluation import scoring, steps; "
    code += "model = steps.backend_named('saved')('saved', 'saved.csv', {}); "
    code += f"list(model.predict([{(SET['premise'][0], SET['hypothesis'][0])}])); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "transformers", "pydantic", "yaml"} & set(imported) == set()

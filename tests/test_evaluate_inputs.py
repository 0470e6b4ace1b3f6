"""Each form that a model or a set can take in `nlilab.evaluate`, and those that it refuses."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf

import architectures
import nlilab
from guessing import LABELS, guesser, labelled_set
from nlilab import InputError


@pytest.fixture(scope="module")
def table():
    return labelled_set()


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx", "parquet"])
def test_a_sets_columns_are_the_same_in_every_format(table, tmp_path, ending):
    table = table.assign(level=[1.0, 2.0, None] * 80, hard=[True, False] * 120, model="theirs").drop(columns="kind")
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    writers["jsonl"] = lambda path: table.to_json(path, orient="records", lines=True)
    writers[ending](path := tmp_path / f"set.{ending}")
    tables = nlilab.evaluate(lambda *pair: ["neutral"] * len(pair[0]), path, ["level", "hard"]).tables
    assert list(tables["challenge_accuracy"]["category"]) == ["all", "1", "2", "(empty)", "False", "True"]
    assert set(tables["predictions"]["its model"]) == {"theirs"}


def test_saved_predictions_are_matched_by_text_by_id_or_in_order(table):
    predicted = table.assign(predicted=guesser(table, 1, 0)[0].idxmax(axis=1).to_numpy())
    shuffled = predicted.sample(frac=1, random_state=0)
    models = {
        "text": shuffled[["premise", "hypothesis", "predicted"]],
        "id": {"model": shuffled[["id"]].assign(pred=shuffled["predicted"].map(LABELS.index)), "labels": LABELS},
        "order": list(predicted["predicted"]),
    }
    result = nlilab.evaluate(models, table, max_examples=50)
    for _, rows in result.tables["predictions"].groupby("model"):
        assert list(rows["predicted"]) == list(predicted.set_index("id")["predicted"][rows["id"]])
        assert len(rows) == 50
    assert [caveat for caveat in result.caveats if "order" in caveat] == [
        "Matched by order: order has no ids or texts, so it is taken to be in the order of the data."
    ]


@pytest.mark.parametrize("header", ["p_{}".format, lambda label: f"P_{label.upper()}", "P {}".format])
def test_saved_probabilities_are_found_however_their_columns_are_written(table, header):
    chances = {"contradiction": 0.1, "neutral": 0.7, "entailment": 0.2}
    saved = table[["id"]].assign(pred="neutral", **{header(label): value for label, value in chances.items()})
    found = nlilab.evaluate({"saved": saved}, table, only="predictions").tables["predictions"]
    assert found[[f"p_{label}" for label in chances]].mean().tolist() == pytest.approx(list(chances.values()))
    with pytest.raises(InputError, match="probabilities for contradiction, neutral, entailment, entailment"):
        nlilab.evaluate({"saved": saved.assign(p_entails=0.0)}, table)


def neutral(pairs):
    return ["neutral"] * len(pairs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: ([neutral, neutral], t), "two of the models are called 'neutral'"),
        (lambda t: (neutral, t, "knid"), "no set has a column 'knid'"),
        (lambda t: (neutral, "hnas"), "did you mean 'hans'"),
        (lambda t: (lambda pairs: ["neutral"], t), "1 answers for 240 pairs"),
        (lambda t: (lambda p, h: 1, t), "numbers with no names"),
        (lambda t: (lambda p, h: None, t), "no label"),
        (lambda t: (lambda p, h: [0.2, 0.8], t), "a dict with a probability for each label"),
        (lambda t: (lambda p, h: dict.fromkeys(LABELS, 2.0), t), "not probabilities"),
        (lambda t: (t, t), "no column for the predicted"),
        (lambda t: (t.assign(pred="neutral")[1:], t), "no prediction for 1 of the 240 examples"),
        (lambda t: (t.assign(pred="neutral", id=t["id"] + "0")[["id", "pred"]], t), "no example of .* has that id"),
        (lambda t: (t.assign(pred="neutral")[["id", "pred"]], {"a": t, "b": t}), "needs a column called dataset"),
        (lambda t: (t.assign(pred="neutral", premise="Other."), t), "no prediction for any example"),
        (lambda t: ([["neutral"] * 239], t), "239 predictions, and .* has 240"),
        (lambda t: ({"model": neutral, "max_length": 9}, t), "max_length is not an option of a function"),
        (lambda t: ({"model": "a/b", "prompt": {"words": {"entailment": True}}}, t), "put the word in quotes"),
        (lambda t: ({"model": "a/b", "prompt": {"tempalte": ""}}, t), "did you mean 'template'"),
        (lambda t: (architectures.build("bert")[0], t), "needs its tokenizer"),
        (lambda t: (architectures.build("bert", tf.AutoModel), t), "LABEL_0|can't be run"),
    ],
)
def test_input_that_cannot_be_used_says_why(table, change, message):
    with pytest.raises(InputError, match=message):
        nlilab.evaluate(*change(table))


def test_a_loaded_model_is_scored_where_it_is_and_left_as_it_was(table, tmp_path):
    model, tokenizer = parts = architectures.build("gpt2")
    folder, before = architectures.save(parts, tmp_path), copy.deepcopy((model.state_dict(), model.config.to_dict()))
    model.train().transformer.h[0].eval()
    modes, calls = [module.training for module in model.modules()], []
    model.register_forward_hook(lambda *_: calls.append(torch.is_grad_enabled()))
    models = {"loaded": (model, tokenizer), "saved": folder, "cut": {"model": folder, "max_length": 12}}
    result = nlilab.evaluate(models, table)
    loaded, saved, cut = (rows for _, rows in result.tables["predictions"].groupby("model", sort=False))
    np.testing.assert_allclose(loaded["p_neutral"], saved["p_neutral"], atol=1e-6)
    assert (set(calls), [module.training for module in model.modules()]) == ({False}, modes)
    assert model.config.to_dict() == before[1]
    torch.testing.assert_close(model.state_dict(), before[0], atol=0, rtol=0)

    too_long = sum(
        len(tokenizer(*pair).input_ids) > 12 for pair in zip(table["premise"], table["hypothesis"], strict=True)
    )
    assert list(result.tables["challenge_accuracy"]["cut"]) == [0, 0, too_long] == [0, 0, cut["cut"].sum()]
    assert f"Cut: for cut, {too_long} inputs of the data were cut to 12 tokens." in result.caveats


def test_bf16_is_recorded_and_near_fp32(table, tmp_path):
    parts = architectures.build("deberta-v2")
    models = {"loaded": parts, "saved": architectures.save(parts, tmp_path)}
    exact, rounded = (nlilab.evaluate(models, table, precision=one).tables for one in ("fp32", "bf16"))
    assert [set(one["challenge_accuracy"]["precision"]) for one in (exact, rounded)] == [{"fp32"}, {"bf16"}]
    gaps = (exact["predictions"]["p_neutral"] - rounded["predictions"]["p_neutral"]).abs()
    assert gaps.groupby(exact["predictions"]["model"]).max().between(1e-4, 0.1).all()


@pytest.mark.full
def test_a_real_checkpoint_gives_the_known_scores_and_a_wrong_label_order_is_caught(real_data):
    name = "cross-encoder/nli-MiniLM2-L6-H768"
    negated = pd.read_json(real_data / "challenge/monli/nmonli_test.jsonl", lines=True)
    sets = {"negated": negated, "nan_nli": "nan_nli"}
    result = nlilab.evaluate(name, sets, classes=2, data_dir=real_data, only="challenge_accuracy")
    assert list(result.tables["challenge_accuracy"].query("by == 'all'")["value"].round(1)) == [1.5, 64.3]
    assert not [caveat for caveat in result.caveats if "order" in caveat]
    with pytest.raises(InputError, match="if its outputs were contradiction, entailment, neutral"):
        nlilab.evaluate({"model": name, "labels": LABELS}, negated.head(4), only="model_comparison")
    swapped = {"model": name, "labels": ["neutral", "entailment", "contradiction"]}
    with pytest.raises(InputError, match=r"labelled examples right.* outputs were contradiction, entailment, neutral"):
        nlilab.evaluate(swapped, "mnli_mismatched", data_dir=real_data, max_examples=60, only="model_comparison")


@pytest.mark.full
def test_the_command_takes_several_models_sets_and_columns(table, tmp_path):
    table.to_csv(tmp_path / "a.csv", index=False)
    table.head(40).to_json(tmp_path / "b.json", orient="records")
    table.assign(predicted=table["label"]).to_csv(tmp_path / "saved.tsv", sep="\t")
    (tmp_path / "rules.py").write_text("def predict(premise, hypothesis):\n    return 'neutral'\n")
    (tmp_path / "prompt.yaml").write_text("template: '{premise}, so {hypothesis}?'\nexamples: examples.csv\n")
    table.head(1).to_csv(tmp_path / "examples.csv")
    architectures.save(architectures.language_model("llama", chat=True), tmp_path / "llama")
    line = "evaluate Oracle=saved.tsv rules.py:predict ./llama --on a.csv B=b.json --by kind label --prompt prompt.yaml"
    command = [sys.executable, "-c", "from nlilab.cli.main import main; main()", *line.split(), "--out", "out"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Oracle is best on a.csv (100.0%) and B (100.0%)" in printed
    found = pd.read_csv(tmp_path / "out/tables/challenge_accuracy.tsv", sep="\t")
    assert (list(found["model"].unique()), set(found["by"])) == (
        ["Oracle", "rules.py:predict", "llama"],
        {"all", "kind", "label"},
    )
    assert f"{table['premise'][0]}, so the boat 0?" in (tmp_path / "out/report.html").read_text()


def accuracy_of(model, table):
    row = nlilab.evaluate(model, table, only="challenge_accuracy").tables["challenge_accuracy"].iloc[0]
    return row["value"], row["classes"]


def test_a_model_has_two_classes_or_three_and_never_a_mixture(table):
    gold = table["label"].tolist()
    assert accuracy_of(gold, table) == (100, 3)
    two = {"model": [int(label == "entailment") for label in gold], "labels": ["contradiction", "entailment"]}
    assert accuracy_of(two, table) == (100, 2)
    with pytest.raises(InputError, match=r"mix two classes with three: .*not_entailment \(1\)"):
        accuracy_of(["not_entailment", *gold[1:]], table)


def test_predictions_for_unlabelled_rows_a_pipelines_answers_and_arguments_in_another_order(table):
    saved, right = (
        table[["id"]].assign(pred=table["label"]),
        dict(zip(table["hypothesis"], table["label"], strict=True)),
    )
    assert accuracy_of(saved, table.assign(label=["-", *table["label"][1:]])) == (100, 3)
    assert accuracy_of(lambda hypothesis, premise: {"label": right[hypothesis], "score": 0.6}, table) == (100, 3)

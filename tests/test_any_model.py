"""`explain` and the workflow on other families, on prompted models, on single texts and on edits of the hypothesis."""

import numpy as np
import pandas as pd
import pytest
import torch

import architectures
import long_jobs
import nlilab
from nlilab.errors import InputError
from nlilab.explanation.given_pairs import open_pairs
from nlilab.pairs.sets import edited_pairs, hypothesis_first, turned, turned_reason
from running import succeed

PAIRS = pd.DataFrame(long_jobs.rows(10))
TEXTS = PAIRS.rename(columns={"premise": "text", "edited_premise": "edited_text"}).drop(columns="hypothesis")
SMALL = {"steps": 2, "verified": 1, "summed": 1, "random_groups": 1, "largest_probe": 2}


@torch.no_grad()
def probabilities(parts, label, *texts):
    return parts[0](**parts[1](*map(list, texts), padding=True, return_tensors="pt")).logits.softmax(-1)[:, label]


def sentiment(name="distilbert"):
    return architectures.build(name, id2label={0: "NEGATIVE", 1: "POSITIVE"})


@pytest.mark.parametrize(
    ("name", "prompted"), [("bart", False), pytest.param("t5", True, marks=pytest.mark.full), ("llama", True)]
)
def test_every_result_is_made_but_the_top_layers(name, prompted, tmp_path):
    model, tokenizer = architectures.language_model(name) if prompted else architectures.build(name)
    result = nlilab.explain(model, PAIRS, tokenizer=tokenizer, only="all", whole_model=SMALL)
    assert {"not_neurons", "negation_probes", "mediation_directions"} < set(result.tables)
    assert "neuron_effects" not in result.tables
    assert any("pooler ends in a tanh" in caveat for caveat in result.caveats)
    heads = result.tables["mediation_layers"].query("mediator == 'head'")
    expected = {"head": [1, 2]} if name == "llama" else {"head": [1, 2, 3, 4], "cross_head": [3, 4]}
    assert heads.groupby("site")["block"].unique().map(list).to_dict() == expected
    if name == "t5":
        assert result.save(tmp_path).is_file()
    with pytest.raises(InputError, match="pooler ends in a tanh"):
        nlilab.explain(model, PAIRS, tokenizer=tokenizer, only="neuron_effects")


@pytest.mark.parametrize("name", ["distilbert", "bert"])
def test_any_classifier_of_single_texts_for_the_label_that_is_named(name):
    model, tokenizer = parts = sentiment(name)
    only = ["negation_switches", "mediation_positions", "pair_examples", *["neuron_effects"] * (name == "bert")]
    result = nlilab.explain(model, TEXTS.assign(label="good"), tokenizer=tokenizer, label="negative", only=only)
    before, after = (probabilities(parts, 0, TEXTS[column]) for column in TEXTS)
    assert result.tables["mediation_positions"]["total"][0] == pytest.approx((after - before).mean().item(), abs=1e-6)
    shown = result.tables["pair_examples"]
    np.testing.assert_allclose(shown["edited"], probabilities(parts, 0, shown["edited_premise"]), atol=1e-5)
    assert "predicts NEGATIVE" in result.findings[0]
    assert "entail" not in " ".join(result.findings)
    for options, message in [({}, "with the label option"), ({"label": "good"}, "NEGATIVE, POSITIVE")]:
        with pytest.raises(InputError, match=message):
            nlilab.explain(model, TEXTS, tokenizer=tokenizer, **options)


def test_an_edit_of_the_hypothesis_or_of_both():
    model, tokenizer = parts = architectures.build("deberta-v2")
    both = PAIRS.assign(edited_hypothesis=["not red", ""] * 5)
    for table in (both, both.drop(columns="edited_premise").assign(edited_hypothesis="not red")):
        result = nlilab.explain(model, table, tokenizer=tokenizer, only="mediation_positions")
        edited = table.get("edited_premise", table["premise"]), table["edited_hypothesis"].replace("", "red")
        change = probabilities(parts, 1, *edited) - probabilities(parts, 1, table["premise"], table["hypothesis"])
        assert result.tables["mediation_positions"]["total"][0] == pytest.approx(change.mean().item(), abs=1e-6)
    with pytest.raises(InputError, match="single texts"):
        nlilab.explain(model, TEXTS, tokenizer=tokenizer)
    with pytest.raises(InputError, match="every edited_hypothesis is the same as its hypothesis"):
        nlilab.explain(model, table.assign(edited_hypothesis="red"), tokenizer=tokenizer)


def test_an_apostrophe_that_changes_its_style_within_a_pair_is_refused():
    curly = "Ann\N{RIGHT SINGLE QUOTATION MARK}s"
    edits = [f"{curly} dog did not run.", "Ann's dog did not run.", f"{curly} dog didn't run."]
    table = pd.DataFrame({"premise": f"{curly} dog ran.", "hypothesis": "It moved.", "edited_premise": edits})
    with pytest.raises(InputError, match=r"mine, row 1: a word has a curly apostrophe .*\(rows like it: 1\)"):
        open_pairs(table, "mine", {})


def test_a_phenomenon_can_edit_the_hypothesis():
    example = {"id": "1", "premise": "A.", "hypothesis": "B.", "parse": "(of A)"}
    (pair,), _ = edited_pairs([hypothesis_first(example)], lambda one: f"Not {one['premise']}{one['parse']}")
    assert turned(pair) == example | {"parse": "", "edited_premise": "A.", "edited_hypothesis": "Not B."}
    assert turned_reason("a premise like its hypothesis") == "a hypothesis like its premise"


@pytest.mark.full
def test_the_workflow_takes_any_family_beside_a_bert(tmp_path):
    architectures.save(architectures.language_model("t5"), tmp_path / "asked")
    architectures.save(architectures.build("bert"), tmp_path / "bert")
    PAIRS.drop(columns="edited_premise").assign(label="entailment").to_csv(tmp_path / "mine.csv", index=False)
    (tmp_path / "never.py").write_text('NAME = "denial"\ndef edit(example):\n    return "never " + example["premise"]')
    pairs = [{"phenomenon": "never.py", "dataset": "mine.csv", "edit": "hypothesis"}]
    options = {"asked": {"prompt": {"template": "{hypothesis}? {premise}"}}, "bert": {"label": "neutral"}}
    study = {"models": ["asked", "bert"], "pairs": pairs, "options": options, "whole_model": SMALL}
    wanted = ["negation_switches", "pair_examples", "neuron_effects", "activations_asked", "mediation_positions"]
    succeed(tmp_path, {"neuron_study": study, "report_on": wanted}, "report")

    def table(name):
        return pd.read_csv(tmp_path / f"out/tables/{name}.tsv", sep="\t")

    assert set(table("pair_examples")["edited_hypothesis"]) == {"never red"}
    assert set(table("mediation_positions")["model"]) == {"asked", "bert"}
    assert table("neuron_effects")[["model", "target", "phenomenon"]].drop_duplicates().values.tolist() == [
        ["bert", "neutral", "denial of the hypothesis"]
    ]
    assert "the top layers of asked" in (tmp_path / "out/report.html").read_text(encoding="utf-8")

"""`audit` and `explain`: the workflow's numbers, from whatever form the user's data and model are in."""

import copy
import threading

import pandas as pd
import pytest
import torch
from datasets import ClassLabel, Dataset
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import nlilab
import planted
from nlilab import InputError
from nlilab.data.releases.descriptions import LABELS
from nlilab.data.releases.readers import protocol
from nlilab.storage import read_table
from running import jobs, succeed
from test_report import MARKUP, opened

ABOUT = ["dataset", "model", "pairs", "encoder", "caveats", "accuracy_caveats"]
"""Columns that name things, which a user may name otherwise."""


def assert_same_numbers(ours, theirs):
    assert list(ours) == list(theirs)
    ours, theirs = (table.drop(columns=ABOUT, errors="ignore").reset_index(drop=True) for table in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5, check_dtype=False)


@pytest.fixture(scope="module")
def table(corpus):
    return pd.DataFrame(protocol(corpus / "new-protocols/base/train.tsv"))[["premise", "hypothesis", "label"]]


@pytest.fixture(scope="module")
def audited(table):
    return nlilab.audit(table)


def test_an_audit_has_the_workflows_numbers_for_every_row(run, audited):
    for name in ("word_label_z", "word_label_pmi", "text_statistics"):
        assert_same_numbers(
            audited.tables[name], read_table(run.results / f"tables/{name}.tsv").query("dataset == 'base'")
        )
    assert audited.tables["text_statistics"]["examples"][0] == 1200


def test_it_finds_the_planted_artifact_with_its_count(audited, table):
    count = table["hypothesis"].str.contains("never").sum()
    finding = " ".join(audited.findings)
    assert f'"never": 100% of the {count} hypotheses that hold it have the label contradiction' in finding


def test_shuffled_labels_give_no_artifact(table):
    shuffled = table.assign(label=table["label"].sample(frac=1, random_state=0).to_numpy())
    checks = nlilab.audit(shuffled).checks.set_index("check")["value"]
    assert list(checks[["words", "hypothesis", "premise", "overlap"]]) == [0] * 4


def test_every_form_of_the_data_gives_the_same_tables_and_is_left_as_it_was(audited, table, tmp_path):
    table.to_csv(tmp_path / "base.csv", index=False)
    numbered = table.assign(label=table["label"].map(LABELS[::-1].index))
    typed = table.astype({"label": "category", "premise": "string"}).set_axis([7] * len(table)).assign(more=pd.NA)
    before = typed.copy(deep=True)
    forms = [
        (tmp_path / "base.csv", {}),
        (typed, {}),
        (Dataset.from_pandas(numbered).cast_column("label", ClassLabel(names=LABELS[::-1])), {}),
        (
            numbered.rename(columns={"premise": 0}),
            {"labels": dict(enumerate(LABELS[::-1])), "columns": {"premise": "0"}},
        ),
    ]
    for data, options in forms:
        assert_same_numbers(nlilab.audit(data, **options).tables["word_label_z"], audited.tables["word_label_z"])
    pd.testing.assert_frame_equal(typed, before)


def test_a_set_on_the_hub_is_read_with_its_revision(audited, table, monkeypatch):
    monkeypatch.setattr(
        "nlilab.data.tables.hub_sets.dataset_info", lambda name, revision: type("Info", (), {"sha": "abc"})
    )
    monkeypatch.setattr(
        "nlilab.data.tables.hub_sets.load_dataset", lambda name, split, **_: {"dev": Dataset.from_pandas(table)}[split]
    )
    result = nlilab.audit("lab/set:dev")
    assert_same_numbers(result.tables["word_label_pmi"], audited.tables["word_label_pmi"])
    assert "In lab/set:dev," in result.findings[0]


def test_rows_that_are_dropped_are_counted_and_placed(table):
    holes = table.set_axis(table.index + 100).astype("string")
    holes.loc[105, "label"] = holes.loc[107, "hypothesis"] = pd.NA
    result = nlilab.audit(holes)
    assert "Dropped: the data has 1 row with no hypothesis and 1 row with no label." in result.caveats
    assert list(result.remarks.query("finding.str.startswith('no ')")["place"]) == ["row 105", "row 107"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.assign(label=[0, 1, 2] * 400), {}, "row 0: the labels are numbers.*Set the labels option"),
        (lambda table: table.drop(columns="premise"), {}, "no column for the premise.*the columns option"),
        (lambda table: table.assign(label="neutral"), {}, "every example of the data has the label neutral"),
        (lambda table: table[:0], {}, "holds no examples"),
        (lambda table: table, {"labels": {"neutral": "maybe"}}, "labels: .*got 'maybe'"),
        (lambda table: table, {"name": "base"}, "one of the papers' data sets"),
        (lambda table: "absent.csv", {}, "there is no file absent.csv"),
    ],
)
def test_data_that_cannot_be_audited(table, change, options, message):
    with pytest.raises(InputError, match=message):
        nlilab.audit(change(table), **options)


def test_the_report_is_about_the_users_work_alone_and_keeps_their_text_as_text(browser, table, tmp_path):
    result = nlilab.audit(table.assign(premise=MARKUP + table["premise"]), name=MARKUP)
    page = opened(browser, result.save(tmp_path), 360)
    assert page.locator("h1").inner_text() == f"Audit of {MARKUP}"
    assert page.locator("h2").first.inner_text() == "Findings"
    assert page.locator(".findings li").all_inner_texts() == result.findings
    assert (page.locator("img").count(), page.locator(".badge, .grid, #claims").count()) == (1, 0)
    page.set_content(result._repr_html_())
    assert page.locator("li").all_inner_texts() == result.findings
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True]


@pytest.mark.full
def test_what_is_saved_can_be_redrawn_by_the_workflow_but_never_replaces_its_results(audited, run, tmp_path):
    audited.save(tmp_path / "out")
    assert jobs(succeed(tmp_path, {"redraw": True}, "word_label_z"))["render_figure"] == 1
    with pytest.raises(InputError, match="holds a workflow's results"):
        audited.save(run.results)


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    planted.save(folder := tmp_path_factory.mktemp("api") / "ready", [41])
    return folder


@pytest.fixture(scope="module")
def explained(ready):
    return nlilab.explain(ready, name="mine", only="all")


@pytest.mark.full
def test_explain_has_the_workflows_numbers(ready, tmp_path):
    sizes = {"verified": 2, "summed": 2, "random_groups": 1, "largest_probe": 2, "max_pairs": 40, "steps": 8}
    study = {"models": [str(ready)], "pairs": ["negation"], "whole_model": sizes}
    succeed(tmp_path, {"neuron_study": study}, "neuron_study")
    result = nlilab.explain(ready, tmp_path / "out/pairs/negation.tsv", phenomenon="negation", whole_model=sizes)
    assert len(result.tables) == 15
    for name, table in result.tables.items():
        # The workflow names a model's own files after the end of its path, and a digest of all of it.
        (path,) = tmp_path.glob(f"out/tables/{name.replace('ready', 'ready-????????')}.tsv")
        theirs = read_table(path)
        # Only the workflow scores the model on MNLI.
        assert_same_numbers(table, theirs.assign(accuracy=float("nan")) if name == "negation_switches" else theirs)


@pytest.mark.full
def test_it_names_the_planted_neuron_on_the_bundled_pairs_and_says_who_wrote_them(explained, tmp_path):
    assert "(feed-forward, block 1, unit 41) carries" in " ".join(explained.findings)
    assert "the top 1 of the 128 feed-forward neurons carries 100%" in " ".join(explained.findings)
    assert explained.tables["negation_switches"]["pair_count"].item() == 200
    assert any(caveat.startswith("Model-written") for caveat in explained.caveats)
    text = explained.save(tmp_path).read_text(encoding="utf-8")
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == set(explained.figures) > {"activations_mine"}
    assert ("not run" in text, "MNLI" in text, text.count("<img")) == (False, False, len(explained.figures))


@pytest.mark.full
def test_a_loaded_model_gives_the_same_numbers_and_is_left_as_it_was(explained, ready):
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(ready), AutoTokenizer.from_pretrained(ready)
    model.double().train().bert.pooler.eval()
    model.classifier.bias.requires_grad_(False)
    model.classifier.weight.grad = torch.ones_like(model.classifier.weight)

    def state():
        parameters = [(p.tolist(), p.dtype, p.requires_grad, p.grad is None) for p in model.parameters()]
        modules = [(part.training, len(part._forward_hooks), len(part._forward_pre_hooks)) for part in model.modules()]
        settings = copy.deepcopy(model.config.to_dict()), tokenizer.model_max_length, torch.get_num_threads()
        return parameters, modules, settings, model.classifier.weight.grad.tolist(), torch.get_rng_state().tolist()

    before = state()
    with torch.inference_mode():
        result = nlilab.explain(model, tokenizer=tokenizer, only=["neuron_effects", "screen_agreement"])
    assert state() == before
    assert list(result.tables) == ["neuron_effects", "screen_agreement"]
    for name, table in result.tables.items():
        assert_same_numbers(table, explained.tables[name])


def test_it_runs_outside_the_main_thread_and_makes_what_it_can_of_three_pairs(ready, table):
    pairs, results = table[:3].assign(edited_premise="not " + table["premise"]), []
    thread = threading.Thread(target=lambda: results.append(nlilab.explain(ready, pairs)))
    thread.start()
    thread.join()
    assert "negation_switches" in results[0].tables
    assert "not_neurons" not in results[0].tables
    assert "needs 4 premises or more" in results[0].caveats[-1]


def test_labels_that_contradict_the_models_own_are_flagged_in_the_finding(ready):
    orders = ["neutral", "entailment", "contradiction"], ["entailment", "neutral", "contradiction"]
    same, moved = (nlilab.explain(ready, labels=order, only="negation_switches", max_pairs=5) for order in orders)
    assert ["Caveat: label order," in result.findings[0] for result in (same, moved)] == [False, True]


def test_models_that_cannot_be_explained(ready, encoders, table):
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(ready), AutoTokenizer.from_pretrained(ready)
    adapted = copy.deepcopy(model)
    adapted.bert.encoder.layer[-1].attention.self.query.lora = torch.nn.Linear(2, 2)
    numbered = table.assign(edited_premise="not", label=0)
    for arguments, options, message in [
        ([model], {}, "needs its tokenizer"),
        ([model], {"tokenizer": AutoTokenizer.from_pretrained(encoders["roberta"])}, "the tokenizer is not that of"),
        ([encoders["bert"]], {}, "has not been trained to classify"),
        (["./absent"], {}, "there is no model folder ./absent"),
        ([ready, table.assign(edited_premise=table["premise"])], {}, "the same as its premise"),
        ([AutoModel.from_pretrained(ready)], {"tokenizer": tokenizer}, "a BertModel can't be explained"),
        ([adapted], {"tokenizer": tokenizer}, "with any adapter merged"),
        ([ready], {"only": "neuron_efects"}, "did you mean 'neuron_effects'"),
        ([ready], {"device": "gpu"}, "device is 'gpu'"),
        ([ready], {"whole_model": {"verifed": 1}}, "did you mean 'verified'"),
        ([ready, table], {}, "no column for the edited_premise"),
        ([ready, numbered], {}, "Set the pair_labels option"),
    ]:
        with pytest.raises(InputError, match=message):
            nlilab.explain(*arguments, **options)

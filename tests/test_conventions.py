"""`conventions: jiant`, against values that are worked out here from the description of Bowman et al.'s code."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from sklearn.metrics import accuracy_score, f1_score
from transformers import AutoTokenizer

import tiny
from nlilab.data.releases.catalogue import TASKS, task_file
from nlilab.models.encoding import collate, encode, encode_examples
from nlilab.models.heads import TaskModel
from nlilab.models.loading import load_encoder, save
from nlilab.models.trained_scorer import TrainedScorer
from nlilab.tasks.task import Item, Segment, load_task
from nlilab.training import run as training_run
from nlilab.training.loop import batch_order
from nlilab.training.predictions import predict
from nlilab.wiring.config import load_config
from nlilab.wiring.requests import workload
from test_training import SETTINGS, planted

CPU = torch.device("cpu")
JIANT = replace(SETTINGS, conventions="jiant", selection="best")


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    config = load_config({"preset": "paper", "results_dir": str(tmp_path_factory.mktemp("new"))})
    return {task: training.settings for task, training in config.data_study.training_by_task.items()}


def one_input(pretrained, conventions, *segments, max_length=128):
    (item,) = encode([Item([segments], "")], pretrained, max_length, "segment", conventions)
    return item.inputs[0]


def tokens(pretrained, ids):
    return pretrained.tokenizer.convert_ids_to_tokens(ids.tolist())


def test_every_training_of_the_paper_preset_follows_jiant(paper):
    assert {settings.conventions for settings in paper.values()} == {"jiant"}


def test_each_of_robertas_segments_starts_with_a_space(encoders):
    roberta = load_encoder(encoders["roberta"])
    segments = Segment("  red boat "), Segment("blue door")
    expected = ["<s>", "Ġred", "Ġboat", "</s>", "</s>", "Ġblue", "Ġdoor", "</s>"]
    assert tokens(roberta, one_input(roberta, "jiant", *segments).ids) == expected
    assert tokens(roberta, one_input(roberta, "standard", *segments).ids)[:5] == ["<s>", "r", "e", "d", "Ġboat"]


@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_the_other_families_get_no_other_pieces(encoders, family):
    pretrained = load_encoder(encoders[family])
    ids = [one_input(pretrained, name, Segment("red boat"), Segment("?!")).ids for name in ("standard", "jiant")]
    np.testing.assert_array_equal(*ids)


@pytest.mark.parametrize("lead", ["", "  "])
def test_a_target_span_keeps_its_word_after_the_space(encoders, lead):
    roberta = load_encoder(encoders["roberta"])
    spans = tuple((len(lead) + start, len(lead) + end) for start, end in [(0, 3), (4, 8), (8, 9)])
    row = one_input(roberta, "jiant", Segment(f"{lead}red boat, door", spans=spans))
    assert [tokens(roberta, row.ids[span]) for span in row.spans] == [["Ġred"], ["Ġboat"], [","]]


@pytest.mark.full
def test_the_real_tasks_have_the_ids_of_segments_that_are_tokenized_apart(real_data, encoders):
    """With RoBERTa's own vocabulary. jiant tokenizes each text by itself, after a space, and joins the pieces."""
    tokenizer = AutoTokenizer.from_pretrained("cross-encoder/nli-MiniLM2-L6-H768")
    roberta = replace(load_encoder(encoders["roberta"]), tokenizer=tokenizer)

    def ids(text):
        return tokenizer(f" {text.strip()}", add_special_tokens=False)["input_ids"]

    def rows_and_items(name):
        path, task = real_data / task_file(name, "validation"), load_task(name, "jiant")
        items = encode_examples(task.read(path), task, roberta, 128, "segment", "jiant")
        return zip(map(json.loads, path.read_text().splitlines()), items, strict=True)

    questions = {"cause": "What was the cause of this?", "effect": "What happened as a result?"}
    for row, item in rows_and_items("copa"):
        start = [0, *ids(row["premise"]), 2, 2, *ids(questions[row["question"]])]
        expected = [[*start, *ids(row[choice]), 2] for choice in ("choice1", "choice2")]
        assert [choice.ids.tolist() for choice in item.inputs] == expected
    for row, item in rows_and_items("boolq"):
        assert item.inputs[0].ids.tolist() == [0, *ids(row["passage"])[:126], 2, 2, *ids(row["question"]), 2]
    for row, item in rows_and_items("wic"):
        (both,) = item.inputs
        assert both.ids.tolist() == [0, *ids(row["sentence1"]), 2, 2, *ids(row["sentence2"]), 2]
        words = [row[f"sentence{number}"][row[f"start{number}"] : row[f"end{number}"]] for number in (1, 2)]
        assert [tokenizer.decode(both.ids[span]).strip() for span in both.spans] == words


def test_xlnets_separators_are_a_segment_of_their_own(encoders):
    xlnet, bert = (load_encoder(encoders[family]) for family in ("xlnet", "bert"))
    pair = Segment("red boat"), Segment("door")
    assert tokens(xlnet, one_input(xlnet, "jiant", *pair).ids) == ["▁red", "▁boat", "<sep>", "▁door", "<sep>", "<cls>"]
    assert one_input(xlnet, "jiant", *pair).types.tolist() == [0, 0, 3, 1, 3, 2]
    assert one_input(xlnet, "jiant", pair[0]).types.tolist() == [0, 0, 3, 2]
    assert one_input(xlnet, "standard", *pair).types.tolist() == [0, 0, 0, 1, 1, 2]
    assert one_input(bert, "jiant", *pair).types.tolist() == [0, 0, 0, 0, 1, 1]


def shares_dropped(folder, name, conventions):
    """In training: the share of zeros among the values that enter the head, and among those that enter its end."""
    torch.manual_seed(0)
    rng, task, pretrained = random.Random(0), load_task(name), load_encoder(folder)
    model = TaskModel(pretrained, task.head, task.labels, conventions).train()
    shares = []
    for module in (model.head, model.head.output[-1]):
        module.register_forward_pre_hook(lambda _, inputs: shares.append((inputs[0] == 0).float().mean().item()))
    items = encode_examples([planted(name, rng) for _ in range(600)], task, pretrained, 48)
    model(collate(items, pretrained, CPU))
    return shares


@pytest.mark.parametrize(
    ("family", "name", "standard", "jiant"),
    [
        ("xlnet", "nli", [0.1, 0.19], [0.1, 0.1]),
        ("roberta", "nli", [0, 0.1], [0.1, 0.1]),
        # The projection mixes the dropped values with the others.
        ("roberta", "wsc", [0, 0.1], [0.1, 0]),
        ("xlnet", "wsc", [0.1, 0.1], [0.1, 0]),
    ],
)
def test_dropout_comes_once_and_before_the_head(encoders, family, name, standard, jiant):
    assert shares_dropped(encoders[family], name, "standard") == pytest.approx(standard, abs=0.01)
    assert shares_dropped(encoders[family], name, "jiant") == pytest.approx(jiant, abs=0.01)


@pytest.mark.parametrize("name", ["cb", "boolq", "rte"])
def test_the_scores_that_choose_a_checkpoint(name):
    rng, labels = random.Random(0), load_task(name).labels
    gold, given = (rng.choices(labels, weights=range(1, len(labels) + 1), k=50) for _ in range(2))
    accuracy, macro_f1 = accuracy_score(gold, given), f1_score(gold, given, average="macro")
    expected = {"standard": accuracy, "jiant": accuracy}
    if name == "cb":
        expected = {"standard": (accuracy + macro_f1) / 2, "jiant": macro_f1}
    if name == "boolq":
        expected["jiant"] = (accuracy + f1_score(gold, given, pos_label="yes")) / 2
    examples, decisions = [{"label": label} for label in gold], [[label] for label in given]
    scores = {manner: load_task(name, manner).selection_score(examples, decisions) for manner in expected}
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize(
    ("task", "items", "steps"),
    [("nli", 8500, 9000), ("cb", 250, 630), ("copa", 400, 1000), ("rte", 2490, 2500), ("wsc", 554, 1400)],
)
def test_the_steps_are_rounded_up_to_a_check(paper, task, items, steps):
    assert paper[task].planned_steps(items) == workload(paper[task], items, 100, [1, 1]).steps == steps


def test_steps_are_not_rounded_without_checks_or_before_the_first(paper):
    assert replace(paper["nli"], conventions="standard").planned_steps(8500) == 8500
    assert replace(paper["nli"], selection="final").planned_steps(8500) == 8500
    assert paper["nli"].planned_steps(200) == 200


def test_the_added_steps_start_another_epoch():
    items = [[0] * length for length in range(1, 41)]
    settings = replace(JIANT, batch_size=4, epochs=2, validate_every=12)
    rounded, longer = (list(batch_order(items, s, 1)) for s in (settings, replace(SETTINGS, batch_size=4, epochs=3)))
    np.testing.assert_array_equal(rounded, longer[:24])


@pytest.mark.parametrize(("conventions", "checked", "steps"), [("standard", 40, 10), ("jiant", 8, 12)])
def test_records_checks_count_candidates_and_read_whole_queries(encoders, monkeypatch, conventions, checked, steps):
    """Each query has four candidates."""
    sizes = []

    def counting(model, pretrained, items, resume=None):
        sizes.append(len(items))
        return predict(model, pretrained, items, resume)

    monkeypatch.setattr(training_run, "predict", counting)
    rng, task, pretrained = random.Random(0), load_task("record"), load_encoder(encoders["bert"])
    examples = [planted("record", rng) for _ in range(40)]
    settings = replace(JIANT, conventions=conventions, epochs=1, validate_every=4, selection_rows=10)
    model = TaskModel(pretrained, task.head, task.labels, conventions)
    record = training_run.run(model, pretrained, task, examples, {"self": examples}, settings, 1).record
    assert list(record["selection_scores"]) == [4, 8, steps]
    assert sizes[:4] == [checked, checked, checked, 160]


def test_records_checks_are_a_small_part_of_its_work(paper):
    """A prediction is about a third of the arithmetic of training on an item."""
    work = workload(paper["record"], 100_730, 10_000, [12, 12])
    assert work.checked == 61 * 5000
    assert work.checked / (work.checked + 3 * work.trained) < 0.05


@pytest.mark.parametrize("family", tiny.FAMILIES[1:])
@pytest.mark.parametrize("conventions", [None, "jiant"])
def test_a_kept_model_is_fed_as_it_was_trained(encoders, tmp_path, family, conventions):
    """None stands for a record from before the setting."""
    task, pretrained = load_task("nli"), load_encoder(encoders[family])
    model = TaskModel(pretrained, task.head, task.labels, conventions or "standard")
    save(pretrained, tmp_path)
    save_file(model.head.state_dict(), tmp_path / "head.safetensors", {"labels": json.dumps(task.labels)})
    settings = {"max_length": 48, "length_rule": "segment"} | ({"conventions": conventions} if conventions else {})
    scorer = TrainedScorer("kept", tmp_path, {"task": "nli", "settings": settings})
    scorer.model.eval()
    with torch.no_grad():
        scored = scorer.scores(scorer.encode([("red boat", "blue door")])).numpy()

    def logits(manner):
        example = {"premise": "red boat", "hypothesis": "blue door", "label": "neutral"}
        return predict(model, pretrained, encode_examples([example], task, pretrained, 48, "segment", manner))

    same, other = ("jiant", "standard") if conventions else ("standard", "jiant")
    np.testing.assert_allclose(scored, logits(same), atol=1e-5)
    assert not np.allclose(scored, logits(other), atol=1e-5)


def test_only_these_tasks_have_another_form():
    assert [name for name in TASKS if load_task(name, "jiant") is not load_task(name)] == ["boolq", "cb", "copa"]

import copy
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import Trainer, TrainingArguments

import tiny
from nlilab.data.releases.catalogue import TASKS
from nlilab.errors import InputError
from nlilab.models.encoding import collate, encode
from nlilab.models.heads import StockModel, TaskModel
from nlilab.models.loading import load_encoder, new_classifier
from nlilab.models.snapshots import resolve
from nlilab.runtime.devices import claim_device
from nlilab.tasks.task import load_task
from nlilab.training.loop import batch_order, train
from nlilab.training.run import run
from nlilab.training.settings import Settings

SETTINGS = Settings(learning_rate=5e-3, batch_size=16, epochs=8, max_length=48, precision="fp32")
CUES = ("red", "blue", "never")


def planted(name, rng):
    """An example whose label follows from a cue word, placed where only the right reading of the task finds it."""

    def words(*middle):
        return " ".join([*rng.choices(tiny.scenes.THINGS, k=rng.randrange(1, 4)), *middle, "door"])

    labels = load_task(name).labels
    label = rng.randrange(len(labels))
    cue, example = CUES[label], {"label": labels[label]}
    if name == "boolq":
        return example | {"passage": words(), "question": words(cue)}
    if name == "copa":
        return example | {"premise": words(), "question": "at", "choices": [words(cue), words(CUES[1 - label])]}
    if name == "multirc":
        truths = rng.choices((0, 1), k=3)
        answers = {"answers": [words(CUES[t]) for t in truths], "labels": [labels[t] for t in truths]}
        return {"passage": words(), "question": words(), **answers}
    if name == "record":
        entities = rng.sample(["red", *rng.sample(tiny.scenes.PEOPLE, 3)], 4)
        return {"passage": words(), "query": words("@placeholder"), "entities": entities, "answers": ["red"]}
    if name in ("wic", "wsc"):
        # Both cues are in the text: only the span says which one counts.
        text = words(*rng.sample(CUES[:2], 2))
        spans = [(text.index(cue), text.index(cue) + len(cue)), (len(text) - 4, len(text))]
        return example | {"text": text, "sentences": [text, text], "spans": spans}
    return example | {"premise": words(), "hypothesis": words(cue)}


def trained(name, folder, settings=SETTINGS, seed=1, flip=False):
    torch.manual_seed(seed)
    rng, task, pretrained = random.Random(0), load_task(name), load_encoder(folder)
    examples, held_out = ([planted(name, rng) for _ in range(count)] for count in (160, 60))
    if flip:
        held_out = [{**example, "label": task.labels[1 - task.labels.index(example["label"])]} for example in held_out]
    model = TaskModel(pretrained, task.head, task.labels)
    outcome = run(model, pretrained, task, examples, {"self": held_out}, settings, seed)
    scores = {
        checkpoint: task.metrics(held_out, task.decisions(held_out, logits["self"], task.labels))
        for checkpoint, logits in outcome.logits.items()
    }
    return scores, outcome


@pytest.mark.parametrize(
    "family", ["bert", *(pytest.param(name, marks=pytest.mark.full) for name in tiny.FAMILIES[1:])]
)
@pytest.mark.parametrize("name", ["nli", "hypothesis_only", *TASKS])
def test_every_head_learns_a_planted_signal(name, family, encoders):
    scores, _ = trained(name, encoders[family])
    assert min(scores["final"].values()) >= 0.95


def test_a_hypothesis_only_input_holds_no_premise():
    (item,) = load_task("hypothesis_only").items({"premise": "A.", "hypothesis": "B.", "label": "neutral"})
    assert [[segment.text for segment in segments] for segments in item.inputs] == [["B."]]


def test_the_best_checkpoint_is_selected_and_the_final_one_kept(encoders):
    # With the validation labels flipped, learning makes the score worse.
    scores, outcome = trained("rte", encoders["bert"], replace(SETTINGS, selection="best", validate_every=2), flip=True)
    by_step = outcome.record["selection_scores"]
    assert scores["selected"]["accuracy"] == max(by_step.values()) == by_step[outcome.record["selected_step"]]
    assert scores["final"]["accuracy"] == by_step[80] < 0.05 < scores["selected"]["accuracy"]


def test_a_seed_fixes_a_run(encoders):
    short = replace(SETTINGS, max_steps=5)
    first, again, other = (
        trained("rte", encoders["bert"], short, seed)[1].logits["final"]["self"] for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_divergence_stops_the_run(encoders):
    with pytest.raises(InputError, match="not finite"):
        trained("rte", encoders["bert"], replace(SETTINGS, learning_rate=1e30))


def test_the_loop_gives_the_losses_of_transformers_trainer(tmp_path):
    folder = tiny.save("bert", tmp_path / "bert", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    task, rng = load_task("nli"), random.Random(0)
    # A strong decay and a low clipping norm, so that a mistake in either would show.
    settings = replace(SETTINGS, epochs=3, weight_decay=2.0, clip_norm=0.5)
    pretrained = new_classifier(folder, task.labels)
    items = encode([task.items(planted("nli", rng))[0] for _ in range(150)], pretrained, 48, "total")
    batches = [
        collate([items[index] for index in batch], pretrained, torch.device("cpu")).inputs
        | {"labels": torch.tensor([task.labels.index(items[index].label) for index in batch])}
        for batch in batch_order(items, settings, seed=1)
    ]

    class SameBatches(Trainer):
        def get_train_dataloader(self):
            return torch.utils.data.DataLoader(batches, batch_size=None)

    arguments = TrainingArguments(
        tmp_path / "trainer",
        max_steps=len(batches),
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        warmup_steps=settings.warmup,
        max_grad_norm=settings.clip_norm,
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = SameBatches(copy.deepcopy(pretrained.model), arguments, train_dataset=batches)
    trainer.train()
    expected = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    losses = train(StockModel(pretrained), pretrained, items, settings, seed=1).losses
    assert losses == pytest.approx(expected, abs=1e-4)
    assert losses[-1] < losses[0] - 0.05


def test_bert_adam_gives_the_weights_of_its_formulas(tmp_path):
    folder = tiny.save("bert", tmp_path / "bert", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    task, rng, limit = load_task("nli"), random.Random(0), 0.02
    settings = replace(SETTINGS, optimizer="bert_adam", learning_rate=1e-3, epochs=1, warmup=0, clip_norm=limit)
    pretrained = new_classifier(folder, task.labels)
    items = encode([task.items(planted("nli", rng))[0] for _ in range(160)], pretrained, 48, "total")
    plain, clipped = copy.deepcopy(pretrained.model), set()
    means, squares = ({name: torch.zeros_like(weight) for name, weight in plain.named_parameters()} for _ in range(2))
    for done, indices in enumerate(batch_order(items, settings, seed=1)):
        batch = [items[index] for index in indices]
        labels = torch.tensor([task.labels.index(item.label) for item in batch])
        plain.zero_grad()
        plain(**collate(batch, pretrained, torch.device("cpu")).inputs, labels=labels).loss.backward()
        clipped.add(("whole", bool(torch.nn.utils.clip_grad_norm_(plain.parameters(), 5 * limit) > 5 * limit)))
        for name, weight in plain.named_parameters():
            clipped.add(("tensor", bool(torch.nn.utils.clip_grad_norm_(weight, limit) > limit)))
            means[name] = 0.9 * means[name] + 0.1 * weight.grad
            squares[name] = 0.999 * squares[name] + 0.001 * weight.grad**2
            decay = 0 if "bias" in name or "LayerNorm" in name else 0.01 * weight.data
            weight.data -= 1e-3 * (1 - done / 10) * (means[name] / (squares[name].sqrt() + 1e-6) + decay)

    train(StockModel(pretrained), pretrained, items, settings, seed=1)
    assert clipped >= {("whole", True), ("tensor", True), ("tensor", False)}
    torch.testing.assert_close(pretrained.model.state_dict(), plain.state_dict(), atol=2e-5, rtol=0)


def test_an_encoder_with_missing_weights_is_refused(encoders, tmp_path):
    folder = shutil.copytree(encoders["bert"], tmp_path / "bert")
    weights = load_file(folder / "model.safetensors")
    save_file({name: value for name, value in weights.items() if ".1." not in name}, folder / "model.safetensors")
    with pytest.raises(InputError, match="lacks 16 of the model's weights"):
        load_encoder(folder)


def test_an_encoder_with_no_tokenizer_is_refused(encoders, tmp_path):
    folder = shutil.copytree(encoders["bert"], tmp_path / "bert", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    with pytest.raises(InputError, match="no tokenizer"):
        load_encoder(folder)


def test_a_folder_is_identified_by_its_content(encoders, tmp_path):
    folder = shutil.copytree(encoders["bert"], tmp_path / "bert")

    def revision(path):
        return resolve(str(path), None, patched=True)["revision"]

    assert revision(folder) == revision(encoders["bert"])
    tiny.save("bert", folder, hidden_dropout_prob=0)
    assert revision(folder) != revision(encoders["bert"])


def test_unsupported_encoders_are_refused(encoders, tmp_path):
    with pytest.raises(InputError, match="needs a BERT or a RoBERTa"):
        resolve(str(encoders["xlnet"]), None, patched=True)
    assert resolve(str(encoders["xlnet"]), None, patched=False)["local"]


def test_a_pinned_revision_is_the_one_used(encoders, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    repository, old, new = tmp_path / "hub/models--lab--tiny", "a" * 40, "b" * 40
    for revision in (old, new):
        shutil.copytree(encoders["bert"], repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(new)
    assert [resolve("lab/tiny", pin, patched=False)["revision"] for pin in (None, old)] == [new, old]
    with pytest.raises(InputError, match="could not be downloaded at revision ccc"):
        resolve("lab/tiny", "c" * 40, patched=False)


def test_a_bf16_training_uses_its_new_weights_inside_another_autocast(encoders):
    settings = replace(SETTINGS, precision="bf16", max_steps=12)
    alone = trained("rte", encoders["bert"], settings)[1].record
    with claim_device("cpu"):
        assert trained("rte", encoders["bert"], settings)[1].record["mean_losses"] == alone["mean_losses"]

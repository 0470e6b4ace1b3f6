"""A small training, sweep and screen that can resume, for the tests to stop. Needs only torch and transformers."""

import random
from dataclasses import replace

import numpy as np
import torch

import tiny
from nlilab.explanation.mediation.alignment import align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.screening import screen as screen_pairs
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs
from nlilab.models.encoding import encode
from nlilab.models.heads import StockModel
from nlilab.models.loading import new_classifier
from nlilab.models.subjects import Subject
from nlilab.tasks.task import Item, Segment
from nlilab.training.loop import train
from nlilab.training.predictions import predict
from nlilab.training.settings import Settings

LABELS = ("entailment", "not_entailment")
SETTINGS = Settings(learning_rate=2e-3, batch_size=8, epochs=4, max_length=48, precision="fp32", validate_every=7)


def sentences(count, longest=12):
    rng = random.Random(0)
    return [" ".join(rng.choices(tiny.WORDS, k=rng.randrange(2, longest))) for _ in range(count)]


def classifier(folder, device="cpu"):
    torch.manual_seed(0)
    pretrained = new_classifier(folder, LABELS)
    pretrained.tokenizer.model_max_length = 48
    pretrained.model.to(device)
    return pretrained


def items(pretrained, count=200):
    """The label is whether the text holds "never"."""
    made = [
        Item([[Segment(f"{text} never" if index % 2 else text.replace("never", "red"))]], LABELS[index % 2])
        for index, text in enumerate(sentences(count))
    ]
    return encode(made, pretrained, 48, "total")


def with_spans_and_choices(items, head):
    def changed(one):
        return (replace(one, spans=(np.array([1]), np.array([1, 2]))),) * (2 if head == "choice" else 1)

    return [replace(item, inputs=changed(item.inputs[0])) for item in items]


def rows(count=400):
    return [{"premise": text, "edited_premise": f"not {text}", "hypothesis": "red"} for text in sentences(count)]


def pairs(pretrained, count=400):
    return encode_pairs(rows(count), pretrained)


def training(folder, resume, settings=SETTINGS, device="cpu"):
    """All that the training leaves, as arrays."""
    pretrained = classifier(folder, device)
    model, examples = StockModel(pretrained), items(pretrained)

    def score():  # it falls as the model learns, so the best weights are early ones
        return -float(np.abs(predict(model, pretrained, examples[:8])).mean())

    history = train(model, pretrained, examples, settings, 1, score, resume, followed=True)
    best = {f"best {name}": weight.numpy() for name, weight in (history.best_weights or {}).items()}
    found = {"losses": history.losses, "scores": list(history.scores.values()), "resumed_at": history.resumed_at}
    found["epochs"] = [logits.numpy() for logits in history.epochs]
    return {"logits": predict(model, pretrained, examples), **best, **{k: np.array(v) for k, v in found.items()}}


def sweep(folder, resume, device="cpu"):
    pretrained = classifier(folder, device)
    return {
        name: np.array(values)
        for name, values in sweep_pairs(pairs(pretrained), pretrained, [1, 3], resume).effects.items()
    }


def hooked_pairs(folder, device, count=400):
    subject = Subject("tiny", classifier(folder, device))
    aligned = [align(row, subject) for row in rows(count)]
    return checked(subject, aligned), aligned


def screen(folder, resume, device="cpu"):
    hooked, aligned = hooked_pairs(folder, device)
    return screen_pairs(hooked, aligned, np.arange(len(aligned)) % 3 == 0, resume)


def attempt(job, folder, resume, output, started):
    """The body of a child process."""
    torch.set_num_threads(1)
    started.set()
    np.savez(output, **job(folder, resume))

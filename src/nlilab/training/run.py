"""One run: train a model on a task, choose its checkpoint, and predict on the evaluation sets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn

from nlilab.models.digests import weights_digest
from nlilab.models.encoding import Encoded, encode_examples
from nlilab.models.loading import Pretrained
from nlilab.records import Example
from nlilab.runtime.resume import Resume
from nlilab.tasks.task import Task
from nlilab.training.loop import predict, train
from nlilab.training.settings import Settings

_LOSS_POINTS = 100


@dataclass(frozen=True)
class Outcome:
    logits: dict[str, dict[str, np.ndarray]]
    """By checkpoint (`selected`, `final`), then by evaluation set: [items, labels]."""
    record: dict[str, Any]


def run(
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    examples: Sequence[Example],
    evaluations: Mapping[str, Sequence[Example]],
    settings: Settings,
    seed: int,
    resume: Resume | None = None,
    pieces: Mapping[str, Sequence[Encoded]] | None = None,
) -> Outcome:
    """Leaves the selected checkpoint in `model`. Selection reads the evaluation set named `self`.

    `pieces` are the sets if they are already encoded, with the examples as `train`.
    """
    pieces = pieces or {
        name: encode_examples(part, task, pretrained, settings.max_length, settings.length_rule)
        for name, part in {"train": examples, **evaluations}.items()
    }
    training, tests = pieces["train"], {name: pieces[name] for name in evaluations}
    held_out = evaluations["self"][: settings.selection_rows]
    held_out_items = tests["self"][: sum(len(task.items(example)) for example in held_out)]

    def score() -> float:
        decisions = task.decisions(held_out, predict(model, pretrained, held_out_items), model.labels)
        return fmean(task.metrics(held_out, decisions).values())

    def predict_all() -> dict[str, np.ndarray]:
        return {name: predict(model, pretrained, items) for name, items in tests.items()}

    start = weights_digest(model.encoder)
    history = train(
        model, pretrained, training, settings, seed, score if settings.selection == "best" else None, resume
    )
    selected = final = predict_all()
    if history.best_weights:
        model.load_state_dict(history.best_weights)
        selected = predict_all()

    steps = len(history.losses)
    record = {
        "seed": seed,
        "settings": asdict(settings),
        "device": next(model.parameters()).device.type,
        "threads": torch.get_num_threads(),
        "precision": "bf16" if history.bf16 else "fp32",
        "training_labels": dict(sorted(Counter(item.label for item in training).items())),
        "steps": steps,
        "planned_steps": history.planned_steps,
        "resumed_at": history.resumed_at,
        "items_at_once": history.items_at_once,
        "selected_step": history.best_step or steps,
        "selection_scores": history.scores,
        "mean_losses": [float(part.mean()) for part in np.array_split(history.losses, min(steps, _LOSS_POINTS))],
        "share_of_inputs_cut": {
            name: fmean(any(one.cut for one in item.inputs) for item in items)
            for name, items in {"train": training, **tests}.items()
        },
        "start_weights": start,
        "end_weights": weights_digest(model.encoder),
    }
    return Outcome({"selected": selected, "final": final}, record)

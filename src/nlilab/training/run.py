"""One run: train a model on a task, choose its checkpoint, and predict on the evaluation sets."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn

from nlilab.examples import TaskExample
from nlilab.models.digests import weights_digest
from nlilab.models.encoding import Encoded, encode_examples
from nlilab.models.loading import Pretrained
from nlilab.runtime.resume import Resume
from nlilab.tasks.task import Task
from nlilab.training.loop import train
from nlilab.training.predictions import predict
from nlilab.training.settings import Settings

_LOSS_POINTS = 100
"""The record has the mean loss over this many stretches of the training."""


@dataclass(frozen=True)
class Outcome:
    logits: dict[str, dict[str, np.ndarray]]
    """By checkpoint (`selected`, `final`), then by evaluation set: [items, labels]."""
    record: dict[str, Any]
    """The part of the run's record that the training itself gives."""


def mean_losses(losses: Sequence[float]) -> list[float]:
    stretches = np.array_split(losses, min(len(losses), _LOSS_POINTS))
    return [float(stretch.mean()) for stretch in stretches]


def _share_cut(items: Sequence[Encoded]) -> float:
    return fmean(any(choice.cut for choice in item.inputs) for item in items)


def checked_examples(task: Task, validation: Sequence[TaskExample], settings: Settings) -> Sequence[TaskExample]:
    """Those that a check reads. jiant's limit counts items, such as ReCoRD's candidates, and not examples."""
    examples = validation[: settings.selection_rows]
    if settings.conventions != "jiant":
        return examples
    items_so_far = list(accumulate(len(task.items(example)) for example in examples))
    whole_examples = bisect_right(items_so_far, settings.selection_rows)
    return examples[: max(whole_examples, 1)]


def run(
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    examples: Sequence[TaskExample],
    evaluations: Mapping[str, Sequence[TaskExample]],
    settings: Settings,
    seed: int,
    resume: Resume | None = None,
    pieces: Mapping[str, Sequence[Encoded]] | None = None,
) -> Outcome:
    """Train, and leave the selected checkpoint in `model`. Selection reads the evaluation set named `self`.

    `pieces` are the sets if they are already encoded, with the examples as `train`.
    """
    if not pieces:
        pieces = {
            name: encode_examples(
                part, task, pretrained, settings.max_length, settings.length_rule, settings.conventions
            )
            for name, part in {"train": examples, **evaluations}.items()
        }
    training = pieces["train"]
    tests = {name: pieces[name] for name in evaluations}
    held_out = checked_examples(task, evaluations["self"], settings)
    held_out_item_count = sum(len(task.items(example)) for example in held_out)
    held_out_items = tests["self"][:held_out_item_count]

    def score() -> float:
        decisions = task.decisions(held_out, predict(model, pretrained, held_out_items), model.labels)
        return task.selection_score(held_out, decisions)

    def predict_all(checkpoint: str) -> dict[str, np.ndarray]:
        # Another attempt may take the last steps again, and on another device they can end in other weights.
        of_weights = resume and resume.part(checkpoint).under(weights_digest(model))
        return {
            name: predict(model, pretrained, items, of_weights and of_weights.part(name))
            for name, items in tests.items()
        }

    start_weights = weights_digest(model.encoder)
    selection_score = score if settings.selection == "best" else None
    history = train(model, pretrained, training, settings, seed, selection_score, resume)
    final = predict_all("final")
    selected = final
    if history.best_weights:
        model.load_state_dict(history.best_weights)
        selected = predict_all("selected")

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
        "mean_losses": mean_losses(history.losses),
        "share_of_inputs_cut": {name: _share_cut(items) for name, items in {"train": training, **tests}.items()},
        "start_weights": start_weights,
        "end_weights": weights_digest(model.encoder),
    }
    return Outcome({"selected": selected, "final": final}, record)

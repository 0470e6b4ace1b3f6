"""The training loop: linear warm-up and decay, selection and resuming."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np
import torch
from torch import nn

from nlilab.models.encoding import Encoded, epoch_batches
from nlilab.models.loading import Pretrained
from nlilab.progress import progress
from nlilab.runtime import freed_memory
from nlilab.runtime.devices import uses_bf16
from nlilab.runtime.resume import Resume, State, optionally_saving
from nlilab.training.optimizer_steps import Moments, Stepper
from nlilab.training.predictions import predict
from nlilab.training.settings import Settings

log = logging.getLogger(__name__)
_READ_EVERY = 100
"""Steps between looks at the losses, each of which waits for the device."""


@dataclass
class History:
    """What has happened in a training so far. It is part of the state to resume from."""

    planned_steps: int
    """How many steps the epochs would take, before `max_steps` caps them."""
    bf16: bool
    items_at_once: int
    """The batch size, or less if a batch had to be split to fit in memory."""
    losses: list[float] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)
    """The selection score, by step."""
    best_step: int | None = None
    best_weights: dict[str, torch.Tensor] | None = None
    """None when the last step is the best."""
    resumed_at: list[int] = field(default_factory=list)
    epochs: list[torch.Tensor] = field(default_factory=list)
    """If they are `followed`: the logits [items, labels] of the training items after each epoch."""


def _rate_factor(done: int, steps: int, warmup: float) -> float:
    """The share of the full learning rate after `done` steps. It rises from 0 to 1, and then falls to 0."""
    warmup_steps = math.ceil(warmup * steps)
    if done < warmup_steps:
        return done / warmup_steps
    return (steps - done) / max(1, steps - warmup_steps)


def batch_order(items: Sequence[Encoded], settings: Settings, seed: int) -> Iterator[np.ndarray]:
    """The indices of each planned step's items. The last steps can reach into one more epoch."""
    lengths = np.array([len(item) for item in items])
    batches = (batch for epoch in count() for batch in epoch_batches(lengths, settings.batch_size, seed, epoch))
    return islice(batches, settings.planned_steps(len(items)))


def _generator(device: torch.device) -> torch.Generator:
    """What dropout draws from."""
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index]
    if device.type == "mps":
        return torch.mps._get_default_mps_generator()
    return torch.default_generator


def _restore(model: nn.Module, device: torch.device, saved: State) -> tuple[History, Moments]:
    """Put the model and the random generator back as they were. It empties `saved`, so that its memory is freed."""
    model.load_state_dict(saved.pop("model"))
    _generator(device).set_state(saved.pop("random"))
    history = History(**saved.pop("history"))
    history.resumed_at.append(len(history.losses))
    return history, saved.pop("optimizer")["state"]


def _note_score(history: History, model: nn.Module, step: int, score: float, *, is_last: bool) -> None:
    """Keep the score, and the weights too if it is the best so far."""
    history.scores[step] = score
    if history.best_step is None or score > history.scores[history.best_step]:
        history.best_step = step
        history.best_weights = None  # first, so that two copies are never held at once
        if not is_last:
            history.best_weights = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def train(
    model: nn.Module,
    pretrained: Pretrained,
    items: Sequence[Encoded],
    settings: Settings,
    seed: int,
    score: Callable[[], float] | None = None,
    resume: Resume | None = None,
    followed: bool = False,
    *,
    description: str = "training",
    tokens_at_once: int | None = None,
    batches: Sequence[np.ndarray] = (),
) -> History:
    """Train in place. With `score`, also keep the weights that scored highest; the earliest wins a tie.

    If the items are `followed`, the history has their logits after each epoch. A batch with more than `tokens_at_once`
    is taken in parts. `batches` are the indices of each step's items, if not every epoch has all of them.
    """
    device = next(model.parameters()).device
    steps_an_epoch = math.ceil(len(items) / settings.batch_size)
    planned = len(batches) or settings.planned_steps(len(items))
    steps = min(planned, settings.max_steps or planned)
    history = History(planned, uses_bf16(settings.precision, device), settings.batch_size)
    moments = None
    if resume:
        resume = resume.under(history.bf16)
        if saved := resume.load():
            history, moments = _restore(model, device, saved)
            log.info("Resuming after step %d of %d.", len(history.losses), steps)
    stepper = Stepper(model, pretrained, settings, history.bf16, moments, tokens_at_once)
    del moments  # the stepper has its own copy, on the device
    stepper.items_at_once = history.items_at_once

    def read_losses() -> None:
        history.losses += stepper.losses(len(history.losses))
        history.items_at_once = stepper.items_at_once

    def state() -> State:
        read_losses()
        return {
            "model": model.state_dict(),
            "optimizer": {"state": stepper.moments},
            "history": vars(history),
            "random": _generator(device).get_state(),
        }

    done = len(history.losses)
    remaining_batches = islice(batches or batch_order(items, settings, seed), done, steps)
    model.train()
    with optionally_saving(resume, state) as between_steps, freed_memory.kept_for_reuse():
        for step, indices in enumerate(progress(remaining_batches, steps, description, done), done + 1):
            rate = settings.learning_rate * _rate_factor(step - 1, steps, settings.warmup)
            stepper.take([items[index] for index in indices], rate)
            is_last = step == steps
            if is_last or step % _READ_EVERY == 0:
                read_losses()
            if score and (is_last or step % settings.validate_every == 0):
                read_losses()
                _note_score(history, model, step, score(), is_last=is_last)
                log.info("step %d of %d: validation score %.4f", step, steps, history.scores[step])
                model.train()
            if followed and (is_last or step % steps_an_epoch == 0):
                history.epochs.append(torch.from_numpy(predict(model, pretrained, items)))
                model.train()
            between_steps()
    return history

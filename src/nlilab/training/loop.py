"""The training loop: linear warm-up and decay, selection and resuming. Also prediction."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import nn

from nlilab.errors import InputError
from nlilab.models.encoding import Encoded, collate, epoch_batches, in_length_order
from nlilab.models.loading import Pretrained
from nlilab.progress import progress
from nlilab.runtime.devices import uses_bf16, within_memory
from nlilab.runtime.onednn import fast_linear
from nlilab.runtime.resume import Resume, State
from nlilab.training.optimizer_steps import Stepper
from nlilab.training.padding import alone, padding_is_harmless
from nlilab.training.settings import Settings

log = logging.getLogger(__name__)
PREDICTION_BATCH = 32
_READ_EVERY = 100
"""Steps between looks at the losses, each of which waits for the device."""


@dataclass
class History:
    planned_steps: int
    """Before max_steps."""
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
    warm = math.ceil(warmup * steps)
    return done / warm if done < warm else (steps - done) / max(1, steps - warm)


def batch_order(items: Sequence[Encoded], settings: Settings, seed: int) -> Iterator[np.ndarray]:
    lengths = np.array([len(item) for item in items])
    for epoch in range(settings.epochs):
        yield from epoch_batches(lengths, settings.batch_size, seed, epoch)


def _generator(device: torch.device) -> torch.Generator:
    """What dropout draws from."""
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index]
    return torch.mps._get_default_mps_generator() if device.type == "mps" else torch.default_generator


def train(
    model: nn.Module,
    pretrained: Pretrained,
    items: Sequence[Encoded],
    settings: Settings,
    seed: int,
    score: Callable[[], float] | None = None,
    resume: Resume | None = None,
    followed: bool = False,
) -> History:
    """Train in place. With `score`, also keep the weights that scored highest; the earliest wins a tie."""
    device = next(model.parameters()).device
    planned = settings.epochs * math.ceil(len(items) / settings.batch_size)
    steps = min(planned, settings.max_steps or planned)
    history = History(planned, uses_bf16(settings.precision, device), settings.batch_size)
    resume = resume and resume.under(history.bf16)
    if saved := (resume and resume.load()) or {}:
        model.load_state_dict(saved.pop("model"))
        _generator(device).set_state(saved.pop("random"))
        history = History(**saved.pop("history"))
        history.resumed_at.append(len(history.losses))
        log.info("Resuming after step %d of %d.", len(history.losses), steps)
    stepper = Stepper(model, pretrained, settings, history.bf16, saved.pop("optimizer", {}).get("state"))
    stepper.items_at_once = history.items_at_once

    def catch_up() -> None:
        history.losses += stepper.losses(len(history.losses))
        history.items_at_once = stepper.items_at_once

    def state() -> State:
        catch_up()
        parts = {"model": model.state_dict(), "optimizer": {"state": stepper.moments}, "history": vars(history)}
        return {**parts, "random": _generator(device).get_state()}

    done = len(history.losses)
    batches = progress(islice(batch_order(items, settings, seed), done, steps), steps, "training", done)
    model.train()
    with resume.saving(state) if resume else nullcontext(lambda: None) as between_steps:
        for step, indices in enumerate(batches, done + 1):
            rate = settings.learning_rate * _rate_factor(step - 1, steps, settings.warmup)
            stepper.take([items[index] for index in indices], rate)
            if step % _READ_EVERY == 0 or step == steps:
                catch_up()
            if score and (step % settings.validate_every == 0 or step == steps):
                catch_up()
                history.scores[step] = score()
                log.info("step %d of %d: validation score %.4f", step, steps, history.scores[step])
                if history.best_step is None or history.scores[step] > history.scores[history.best_step]:
                    history.best_step, history.best_weights = step, None
                    if step < steps:
                        history.best_weights = {k: v.to("cpu", copy=True) for k, v in model.state_dict().items()}
                model.train()
            if followed and (step % (planned // settings.epochs) == 0 or step == steps):
                history.epochs.append(torch.from_numpy(predict(model, pretrained, items)))
                model.train()
            between_steps()
    return history


@torch.inference_mode()
def predict(model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> np.ndarray:
    """Logits [items, labels], in fp32 whatever the training used. They are those that each input gets alone."""
    device = next(model.parameters()).device
    model.eval()
    logits = np.empty((len(items), len(model.labels)), dtype=np.float32)

    def fill(indices: np.ndarray, size: int) -> None:
        for start in range(0, len(indices), size):
            part = indices[start : start + size]
            logits[part] = model(collate([items[index] for index in part], pretrained, device)).cpu().numpy()

    size = PREDICTION_BATCH
    batches = in_length_order(np.array([len(item) for item in items]), size)
    for indices in progress(batches, len(batches), "predicting"):
        with fast_linear(device):
            _, size = within_memory(partial(fill, indices), size)
    if not np.isfinite(logits).all():
        raise InputError(
            "the model's logits are not finite. Its weights are damaged, or its learning_rate was too high"
        )
    if not padding_is_harmless(model, pretrained, items, batches, logits):
        log.info("This model's outputs depend on its padding, so each input is run alone, more slowly.")
        return np.stack([alone(model, pretrained, item) for item in progress(items, len(items), "predicting")])
    return logits

"""The training loop: AdamW, linear warm-up and decay, and clipping."""

import logging
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from nlilab.encoders.loading import Pretrained
from nlilab.errors import InputError
from nlilab.training.batching import collate, epoch_batches, in_length_order
from nlilab.training.devices import uses_bf16
from nlilab.training.encoding import Encoded
from nlilab.training.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")
_PREDICTION_BATCH = 32


@dataclass
class History:
    planned_steps: int
    """Before max_steps."""
    bf16: bool
    losses: list[float] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)
    """The selection score, by step."""
    best_step: int | None = None
    best_weights: dict[str, torch.Tensor] | None = None
    """None when the last step is the best."""


def progress(steps: Iterable[T], total: int, description: str) -> Iterable[T]:
    """A progress bar, redrawn rarely when it goes to a file."""
    return tqdm(steps, description, total, mininterval=0.5 if sys.stderr.isatty() else 30, leave=False)


def _optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    norms = {id(p) for module in model.modules() if isinstance(module, nn.LayerNorm) for p in module.parameters()}
    decayed: list[nn.Parameter] = []
    exempt: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        (exempt if "bias" in name or id(parameter) in norms else decayed).append(parameter)
    groups = [
        {"params": decayed, "weight_decay": settings.weight_decay},
        {"params": exempt, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)


def _rate_factor(done: int, steps: int, warmup: float) -> float:
    warm = math.ceil(warmup * steps)
    return done / warm if done < warm else (steps - done) / max(1, steps - warm)


def batch_order(items: Sequence[Encoded], settings: Settings, seed: int) -> Iterator[np.ndarray]:
    lengths = np.array([len(item) for item in items])
    for epoch in range(settings.epochs):
        yield from epoch_batches(lengths, settings.batch_size, seed, epoch)


def train(
    model: nn.Module,
    pretrained: Pretrained,
    items: Sequence[Encoded],
    settings: Settings,
    seed: int,
    score: Callable[[], float] | None = None,
) -> History:
    """Train in place. With `score`, also keep the weights that scored highest; the earliest wins a tie."""
    device = next(model.parameters()).device
    planned = settings.epochs * math.ceil(len(items) / settings.batch_size)
    steps = min(planned, settings.max_steps or planned)
    history = History(planned, uses_bf16(settings.precision, device))
    optimizer = _optimizer(model, settings)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: _rate_factor(done, steps, settings.warmup))
    targets = torch.tensor([model.labels.index(item.label) for item in items])

    model.train()
    batches = islice(batch_order(items, settings, seed), steps)
    for step, indices in enumerate(progress(batches, steps, "training"), 1):
        with torch.autocast(device.type, torch.bfloat16, enabled=history.bf16):
            logits = model(collate([items[index] for index in indices], pretrained, device))
        loss = nn.functional.cross_entropy(logits.float(), targets[indices].to(device))
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), settings.clip_norm)
        if not (loss + norm).isfinite():
            raise InputError(f"the loss or its gradient is not finite at step {step}; try a lower learning_rate")
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        history.losses.append(loss.item())

        if score and (step % settings.validate_every == 0 or step == steps):
            history.scores[step] = score()
            log.info("step %d of %d: validation score %.4f", step, steps, history.scores[step])
            if history.best_step is None or history.scores[step] > history.scores[history.best_step]:
                history.best_step, history.best_weights = step, None
                if step < steps:
                    history.best_weights = {k: v.to("cpu", copy=True) for k, v in model.state_dict().items()}
            model.train()
    return history


@torch.inference_mode()
def predict(model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> np.ndarray:
    """Logits [items, labels], in fp32 whatever the training used."""
    device = next(model.parameters()).device
    model.eval()
    logits = np.empty((len(items), len(model.labels)), dtype=np.float32)
    batches = in_length_order(np.array([len(item) for item in items]), _PREDICTION_BATCH)
    for indices in progress(batches, len(batches), "predicting"):
        logits[indices] = model(collate([items[index] for index in indices], pretrained, device)).cpu().numpy()
    if not np.isfinite(logits).all():
        raise InputError("the model's logits are not finite; try a lower learning_rate")
    return logits

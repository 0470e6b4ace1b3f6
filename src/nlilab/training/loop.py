"""The training loop: AdamW, linear warm-up and decay, and clipping."""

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
from nlilab.models.loading import Pretrained
from nlilab.progress import progress
from nlilab.training.devices import uses_bf16, within_memory
from nlilab.training.dropout import CpuDropout
from nlilab.training.encoding import Encoded, collate, epoch_batches, in_length_order
from nlilab.training.resume import Resume, State
from nlilab.training.settings import Settings

log = logging.getLogger(__name__)
PREDICTION_BATCH = 32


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


def new_optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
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


def _backward(
    model: nn.Module, pretrained: Pretrained, batch: Sequence[Encoded], bf16: bool, size: int
) -> torch.Tensor:
    """Leave in `model` the gradient of the batch's mean loss, taken `size` items at a time, and return that loss."""
    device = next(model.parameters()).device
    model.zero_grad()
    total = torch.zeros((), device=device)
    for start in range(0, len(batch), size):
        part = batch[start : start + size]
        dropout = CpuDropout() if device.type == "cpu" else nullcontext()
        with dropout, torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = model(collate(part, pretrained, device))
        targets = torch.tensor([model.labels.index(item.label) for item in part], device=device)
        loss = nn.functional.cross_entropy(logits.float(), targets) * (len(part) / len(batch))
        loss.backward()
        total += loss.detach()
    return total


def take_step(
    model: nn.Module,
    pretrained: Pretrained,
    optimizer: torch.optim.Optimizer,
    batch: Sequence[Encoded],
    clip_norm: float,
    history: History,
) -> None:
    backward = partial(_backward, model, pretrained, batch, history.bf16)
    loss, history.items_at_once = within_memory(backward, history.items_at_once)
    norm = nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
    if not (loss + norm).isfinite():
        raise InputError(
            f"the {'gradient' if loss.isfinite() else 'loss'} is not finite at step {len(history.losses) + 1}: "
            f"the training diverged. Try a lower learning_rate{', or precision: fp32' if history.bf16 else ''}"
        )
    optimizer.step()
    optimizer.zero_grad()
    history.losses.append(loss.item())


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
) -> History:
    """Train in place. With `score`, also keep the weights that scored highest; the earliest wins a tie."""
    device = next(model.parameters()).device
    planned = settings.epochs * math.ceil(len(items) / settings.batch_size)
    steps = min(planned, settings.max_steps or planned)
    history = History(planned, uses_bf16(settings.precision, device), settings.batch_size)
    optimizer = new_optimizer(model, settings)

    def state() -> State:
        parts = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "history": vars(history)}
        return {**parts, "random": _generator(device).get_state()}

    resume = resume and resume.under(history.bf16)
    if resume and (saved := resume.load()):
        model.load_state_dict(saved.pop("model"))
        optimizer.load_state_dict(saved.pop("optimizer"))
        _generator(device).set_state(saved.pop("random"))
        history = History(**saved.pop("history"))
        history.resumed_at.append(len(history.losses))
        log.info("Resuming after step %d of %d.", len(history.losses), steps)

    done = len(history.losses)
    batches = progress(islice(batch_order(items, settings, seed), done, steps), steps, "training", done)
    model.train()
    with resume.saving(state) if resume else nullcontext(lambda: None) as between_steps:
        for step, indices in enumerate(batches, done + 1):
            for group in optimizer.param_groups:
                group["lr"] = settings.learning_rate * _rate_factor(step - 1, steps, settings.warmup)
            take_step(model, pretrained, optimizer, [items[index] for index in indices], settings.clip_norm, history)
            if score and (step % settings.validate_every == 0 or step == steps):
                history.scores[step] = score()
                log.info("step %d of %d: validation score %.4f", step, steps, history.scores[step])
                if history.best_step is None or history.scores[step] > history.scores[history.best_step]:
                    history.best_step, history.best_weights = step, None
                    if step < steps:
                        history.best_weights = {k: v.to("cpu", copy=True) for k, v in model.state_dict().items()}
                model.train()
            between_steps()
    return history


@torch.inference_mode()
def predict(model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> np.ndarray:
    """Logits [items, labels], in fp32 whatever the training used."""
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
        _, size = within_memory(partial(fill, indices), size)
    if not np.isfinite(logits).all():
        raise InputError(
            "the model's logits are not finite. Its weights are damaged, or its learning_rate was too high"
        )
    return logits

"""One step of AdamW or BertAdam, with clipping. The host never waits for the device, until it asks for the losses."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial

import torch
from torch import nn

from nlilab.errors import InputError
from nlilab.models.encoding import Batch, Encoded, collate, to_device
from nlilab.models.loading import Pretrained
from nlilab.runtime.devices import is_out_of_memory, within_memory
from nlilab.training.dropout import CpuDropout
from nlilab.training.graphs import Graphs, repeatable
from nlilab.training.losses import mean_loss_of, targets_of
from nlilab.training.settings import Settings

Moments = dict[int, dict[str, torch.Tensor]]
"""Adam's state for each parameter, by the parameter's number."""

_WIDTH_STEP = 16
"""On a GPU a batch is padded to a multiple of this, so that a training has few shapes."""

_LONG_AGO = 1e6
"""From this step on, Adam's bias correction is exactly 1. So AdamW that starts here makes BertAdam's update."""


def _clip_like_jiant(weights: Iterable[nn.Parameter], limit: float) -> torch.Tensor:
    """Clip the whole gradient to five times the limit, then each tensor's to the limit. Returns the norm before."""
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    norms = torch.stack(torch._foreach_norm(gradients))
    total_norm = norms.norm()
    whole_factor = (5 * limit / (total_norm + 1e-6)).clamp(max=1)
    tensor_factors = (limit / (whole_factor * norms + 1e-6)).clamp(max=1)
    torch._foreach_mul_(gradients, (whole_factor * tensor_factors).unbind())
    return total_norm


def _new_optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """AdamW, with no weight decay for biases and layer norms."""
    layer_norms = (module for module in model.modules() if isinstance(module, nn.LayerNorm))
    in_layer_norms = {id(parameter) for norm in layer_norms for parameter in norm.parameters()}
    decayed: list[nn.Parameter] = []
    exempt: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        if "bias" in name or id(parameter) in in_layer_norms:
            exempt.append(parameter)
        else:
            decayed.append(parameter)
    groups = [
        {"params": decayed, "weight_decay": settings.weight_decay},
        {"params": exempt, "weight_decay": 0.0},
    ]
    epsilon = 1e-6 if settings.optimizer == "bert_adam" else 1e-8
    return torch.optim.AdamW(groups, lr=settings.learning_rate, eps=epsilon, fused=True)


def _in_parts(items: Sequence[Encoded], most_items: int, most_tokens: int | None) -> list[list[Encoded]]:
    """In their order. The tokens of a part include its padding."""
    parts: list[list[Encoded]] = [[]]
    width = 0
    for item in items:
        width = max(width, len(item))
        count = len(parts[-1]) + 1
        if count > 1 and (count > most_items or count * width > (most_tokens or math.inf)):
            parts.append([])
            width = len(item)
        parts[-1].append(item)
    return parts


class Stepper:
    """Takes a model's training steps, on a GPU as CUDA graphs where it can."""

    def __init__(
        self,
        model: nn.Module,
        pretrained: Pretrained,
        settings: Settings,
        bf16: bool,
        moments: Moments | None = None,
        tokens_at_once: int | None = None,
    ) -> None:
        """`moments` are those of an earlier stepper, to go on from."""
        self._model = model
        self._pretrained = pretrained
        self._clip_norm = settings.clip_norm
        self._bf16 = bf16
        self._tokens_at_once = tokens_at_once
        self._device = next(model.parameters()).device
        self._bert_adam = settings.optimizer == "bert_adam"
        self._on_cuda = self._device.type == "cuda"
        self.items_at_once = settings.batch_size
        """Less than the batch size once a batch has had to be split to fit in memory."""
        self._unread: list[torch.Tensor] = []
        """The loss and the gradient's norm of each step since `losses` was called, still on the device."""
        # On a GPU the rate is a tensor, since a graph would keep a plain number for good.
        self._rate = torch.zeros((), device=self._device) if self._on_cuda else 0.0
        self._graphs = Graphs(self._gradient, self._update) if self._on_cuda else None
        self._optimizer = _new_optimizer(model, settings)
        try:
            self._make_moments(moments or {})
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            needed = 4 * sum(parameter.nbytes for parameter in model.parameters()) / 1e9
            raise InputError(
                f"the GPU is out of memory for the optimizer's state. Training this model takes {needed:.1f} GB before "
                f"any batch. Free the GPU of other programs, or use a smaller encoder or a larger GPU.\n{error}"
            ) from error

    def _make_moments(self, saved: Moments) -> None:
        """torch would make them in the first step, after the batch had been fitted into the memory that they need."""
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": saved})
        for weight in self._model.parameters():
            if weight.requires_grad and weight not in self._optimizer.state:
                zeros = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
                step = torch.full((), _LONG_AGO if self._bert_adam else 0.0, device=weight.device)
                self._optimizer.state[weight] = {"step": step, **zeros}

    @property
    def moments(self) -> Moments:
        return self._optimizer.state_dict()["state"]

    def _tensors(self, items: Sequence[Encoded]) -> tuple[Batch, torch.Tensor]:
        """The batch, and its targets."""
        width = max(map(len, items))
        if self._on_cuda:  # always with some padding, since transformers takes another path for a batch with none
            limit = self._pretrained.family.longest_input(self._pretrained.model.config)
            next_multiple = width - width % _WIDTH_STEP + _WIDTH_STEP
            width = int(min(next_multiple, limit))
        targets = targets_of(items, self._model.labels)
        return collate(items, self._pretrained, self._device, width), to_device(targets, self._device)

    def _gradient(self, parts: Sequence[tuple[Batch, torch.Tensor]]) -> torch.Tensor:
        """Leave in the model the clipped gradient of the mean loss. Returns that loss, and the gradient's norm."""
        self._model.zero_grad()
        mean_loss = torch.zeros((), device=self._device)
        items = sum(batch.items for batch, _ in parts)
        for batch, targets in parts:
            # XLNet in transformers 5.17 would make a mask on the host, and a graph can't record the copy from there.
            mode = CpuDropout() if self._device.type == "cpu" else self._device
            # Inside any other autocast, a cache would outlast the step, and go on giving the weights of the first.
            with mode, torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16, cache_enabled=False):
                logits = self._model(batch)
            loss = mean_loss_of(logits.float(), targets) * (batch.items / items)
            loss.backward()
            mean_loss += loss.detach()
        clip = _clip_like_jiant if self._bert_adam else nn.utils.clip_grad_norm_
        norm = clip(self._model.parameters(), self._clip_norm)
        return torch.stack([mean_loss, norm])

    def _update(self) -> None:
        for group in self._optimizer.param_groups:
            group.update(lr=self._rate, capturable=bool(self._graphs))
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _gradient_in_parts(self, items: Sequence[Encoded], size: int) -> torch.Tensor:
        return self._gradient([self._tensors(part) for part in _in_parts(items, size, self._tokens_at_once)])

    def _step_as_graph(self, items: Sequence[Encoded]) -> torch.Tensor | None:
        """Take the step as a CUDA graph. None says that it was not taken, and that no later one will be tried."""
        if not self._graphs:
            return None
        if len(items) <= self.items_at_once:
            outcome = self._graphs.replay(*self._tensors(items))
            if outcome is not None:
                return outcome
        self._graphs = None
        self._model.zero_grad()
        torch.cuda.empty_cache()
        return None

    def take(self, items: Sequence[Encoded], rate: float) -> None:
        """Take one step on a batch, at this learning rate."""
        if isinstance(self._rate, torch.Tensor):
            self._rate.fill_(rate)
        else:
            self._rate = rate
        with repeatable() if self._on_cuda else nullcontext():
            outcome = self._step_as_graph(items)
            if outcome is None:
                outcome, self.items_at_once = within_memory(partial(self._gradient_in_parts, items), self.items_at_once)
                self._update()
        self._unread.append(outcome)

    def losses(self, done: int = 0) -> list[float]:
        """The losses of the steps since the last call, which came after `done` others. It waits for the device."""
        if not self._unread:
            return []
        outcomes = torch.stack(self._unread).cpu().tolist()
        self._unread.clear()
        for step, (loss, norm) in enumerate(outcomes, done + 1):
            if not math.isfinite(loss):
                raise self._diverged("loss", step)
            if not math.isfinite(norm):
                raise self._diverged("gradient", step)
        return [loss for loss, _ in outcomes]

    def _diverged(self, quantity: str, step: int) -> InputError:
        advice = "Try a lower learning_rate"
        if self._bf16:
            advice += ", or precision: fp32"
        return InputError(f"the {quantity} is not finite at step {step}: the training diverged. {advice}")

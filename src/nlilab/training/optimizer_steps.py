"""One step of AdamW or BertAdam, with clipping. The host never waits for the device, until it asks for the losses."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn

from nlilab.errors import InputError
from nlilab.models.encoding import Batch, Encoded, collate, to_device
from nlilab.models.loading import Pretrained
from nlilab.runtime.devices import is_out_of_memory, within_memory
from nlilab.training.dropout import CpuDropout
from nlilab.training.graphs import Graphs, repeatable
from nlilab.training.settings import Settings

_WIDTH_STEP = 16
"""On a GPU a batch is padded to a multiple of this, so that a training has few shapes."""

_LONG_AGO = 1e6
"""From this step on, Adam's bias correction is exactly 1. So AdamW that starts here makes BertAdam's update."""


def _clip_like_jiant(weights: Iterable[nn.Parameter], limit: float) -> torch.Tensor:
    """The whole gradient to five times the limit, and then each tensor's to the limit. Returns the norm before."""
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    norms = torch.stack(torch._foreach_norm(gradients))
    whole = (5 * limit / ((total := norms.norm()) + 1e-6)).clamp(max=1)
    torch._foreach_mul_(gradients, (whole * (limit / (whole * norms + 1e-6)).clamp(max=1)).unbind())
    return total


def _new_optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    norms = {id(p) for module in model.modules() if isinstance(module, nn.LayerNorm) for p in module.parameters()}
    decayed: list[nn.Parameter] = []
    exempt: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        (exempt if "bias" in name or id(parameter) in norms else decayed).append(parameter)
    groups = [
        {"params": decayed, "weight_decay": settings.weight_decay},
        {"params": exempt, "weight_decay": 0.0},
    ]
    epsilon = 1e-6 if settings.optimizer == "bert_adam" else 1e-8
    return torch.optim.AdamW(groups, lr=settings.learning_rate, eps=epsilon, fused=True)


class Stepper:
    def __init__(
        self,
        model: nn.Module,
        pretrained: Pretrained,
        settings: Settings,
        bf16: bool,
        moments: dict[int, Any] | None = None,
    ) -> None:
        """`moments` are those of an earlier stepper, to go on from."""
        self._model, self._pretrained, self._clip_norm, self._bf16 = model, pretrained, settings.clip_norm, bf16
        self._device, self._bert_adam = next(model.parameters()).device, settings.optimizer == "bert_adam"
        self._on_cuda = self._device.type == "cuda"
        self.items_at_once = settings.batch_size
        """Less than the batch size once a batch has had to be split to fit in memory."""
        self._unread: list[torch.Tensor] = []
        # A graph would keep a plain number for good.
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

    def _make_moments(self, saved: dict[int, Any]) -> None:
        """Now, and not in the first step as torch would, so that the first batch is fitted into the memory left."""
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": saved})
        for weight in self._model.parameters():
            if weight not in self._optimizer.state:
                zeros = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
                step = torch.full((), _LONG_AGO if self._bert_adam else 0.0, device=weight.device)
                self._optimizer.state[weight] = {"step": step, **zeros}

    @property
    def moments(self) -> dict[int, Any]:
        return self._optimizer.state_dict()["state"]

    def _tensors(self, items: Sequence[Encoded]) -> tuple[Batch, torch.Tensor]:
        width = longest = max(map(len, items))
        if self._on_cuda:  # always with some padding, since transformers takes another path for a batch with none
            limit = self._pretrained.family.longest_input(self._pretrained.model.config)
            width = int(min(longest - longest % _WIDTH_STEP + _WIDTH_STEP, limit))
        targets = torch.tensor([self._model.labels.index(item.label) for item in items])
        return collate(items, self._pretrained, self._device, width), to_device(targets, self._device)

    def _gradient(self, parts: Sequence[tuple[Batch, torch.Tensor]]) -> torch.Tensor:
        """Leave in the model the clipped gradient of the mean loss. Returns that loss, and the gradient's norm."""
        self._model.zero_grad()
        total, items = torch.zeros((), device=self._device), sum(batch.items for batch, _ in parts)
        for batch, targets in parts:
            # XLNet in transformers 5.17 would make a mask on the host, and a graph can't record the copy from there.
            place = CpuDropout() if self._device.type == "cpu" else self._device
            # Inside any other autocast, a cache would outlast the step, and go on giving the weights of the first.
            with place, torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16, cache_enabled=False):
                logits = self._model(batch)
            loss = nn.functional.cross_entropy(logits.float(), targets) * (batch.items / items)
            loss.backward()
            total += loss.detach()
        clip = _clip_like_jiant if self._bert_adam else nn.utils.clip_grad_norm_
        return torch.stack([total, clip(self._model.parameters(), self._clip_norm)])

    def _update(self) -> None:
        for group in self._optimizer.param_groups:
            group.update(lr=self._rate, capturable=bool(self._graphs))
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _in_parts(self, items: Sequence[Encoded], size: int) -> torch.Tensor:
        return self._gradient([self._tensors(items[start : start + size]) for start in range(0, len(items), size)])

    def _replayed(self, items: Sequence[Encoded]) -> torch.Tensor | None:
        if not self._graphs:
            return None
        outcome = self._graphs.replay(*self._tensors(items)) if len(items) <= self.items_at_once else None
        if outcome is None:
            self._graphs = None
            self._model.zero_grad()
            torch.cuda.empty_cache()
        return outcome

    def take(self, items: Sequence[Encoded], rate: float) -> None:
        self._rate = self._rate.fill_(rate) if isinstance(self._rate, torch.Tensor) else rate
        with repeatable() if self._on_cuda else nullcontext():
            if (outcome := self._replayed(items)) is None:
                outcome, self.items_at_once = within_memory(partial(self._in_parts, items), self.items_at_once)
                self._update()
        self._unread.append(outcome)

    def losses(self, done: int = 0) -> list[float]:
        """Those of the steps since it was last called, which came after `done` others. It waits for the device."""
        outcomes = torch.stack(self._unread).cpu() if self._unread else torch.empty(0, 2)
        self._unread.clear()
        for index, which in (~outcomes.isfinite()).nonzero().tolist():
            raise InputError(
                f"the {('loss', 'gradient')[which]} is not finite at step {done + index + 1}: the training diverged. "
                f"Try a lower learning_rate{', or precision: fp32' if self._bf16 else ''}"
            )
        return outcomes[:, 0].tolist()

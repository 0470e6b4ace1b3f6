"""A classifier in OpenVINO, as the peer of nlilab's scoring: exported through ONNX, and run on sorted batches."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from nlilab.models.loading import Pretrained
from nlilab.models.scorer import PROBES, Pair

_PRECISIONS = {"fp32": "f32", "bf16": "bf16"}


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def export(pretrained: Pretrained, file: Path) -> None:
    """For a model that takes no segment ids, as RoBERTa and DeBERTa-v3 don't."""
    names = ["input_ids", "attention_mask"]
    example = pretrained.tokenizer(PROBES, padding=True, return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Logits(pretrained.model).eval(),
            tuple(example[name] for name in names),
            file,
            input_names=names,
            dynamic_axes={name: {0: "inputs", 1: "positions"} for name in names},
            dynamo=False,
        )


class OpenVino:
    def __init__(self, pretrained: Pretrained, exported: Path, precision: str) -> None:
        os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # importing it would send a usage report
        import openvino

        settings = {
            "INFERENCE_PRECISION_HINT": _PRECISIONS[precision],
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        }
        self._model = openvino.Core().compile_model(exported, "CPU", settings)
        self._tokenizer = pretrained.tokenizer

    def logits(self, pairs: Sequence[Pair], batch_size: int) -> np.ndarray:
        """[pairs, labels]. The pairs are sorted by their number of tokens, which pads less than their characters do."""
        ids = self._tokenizer(list(pairs), truncation=True, max_length=512)["input_ids"]
        order = np.argsort([-len(row) for row in ids])
        batches = []
        for start in range(0, len(order), batch_size):
            rows = [ids[index] for index in order[start : start + batch_size]]
            padded = self._tokenizer.pad({"input_ids": rows}, return_tensors="np")
            batches.append(self._model(dict(padded))[0])
        return np.concatenate(batches)[np.argsort(order)]

"""Where a model's weights go, and in what precision. A large model keeps its own, and is never held whole in memory."""

from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from nlilab.models.folders import needed_weights, read_json

LARGE = 2_000_000_000
"""Parameters. So many take 8 GB in fp32."""
_BYTES_OF = {"bfloat16": 2, "float16": 2}
_SHARE_FOR_WEIGHTS = 0.8
"""Of a GPU's free memory. The rest is for the batches."""
_OFF_ANY_GPU = ("cpu", "disk")


def keeps_its_own_form(folder: Path) -> bool:
    """Whether the model in it is large, or was saved quantized."""
    config = read_json(folder / "config.json")
    if config.get("quantization_config"):
        return True
    saved_as = config.get("dtype") or config.get("torch_dtype") or ""
    size = sum(file.stat().st_size for file in needed_weights(folder) if file.is_file())
    return size / _BYTES_OF.get(saved_as, 4) >= LARGE


def loading_options(device: torch.device) -> dict[str, Any]:
    """For `from_pretrained`. On CUDA the weights fill the named GPU, or else all, and the rest stay in main memory."""
    if device.type != "cuda":
        return {"device_map": {"": device}}
    from accelerate.utils import get_max_memory

    free = get_max_memory()
    gpus = range(torch.cuda.device_count()) if device.index is None else [device.index]
    room = {gpu: int(_SHARE_FOR_WEIGHTS * free[gpu]) for gpu in gpus if gpu in free}
    return {"device_map": "sequential", "max_memory": {**room, "cpu": free["cpu"]}}


def _places(model: PreTrainedModel) -> list[str | int | torch.device]:
    """Where accelerate has put the parts of a model. It is empty for a model that lies on one device."""
    return list(dict.fromkeys((getattr(model, "hf_device_map", None) or {}).values()))


def input_device(model: PreTrainedModel) -> torch.device:
    """Where its inputs go. An offloaded weight is on no device until it is used."""
    places = _places(model)
    if not places:
        return model.device
    return torch.device(next((place for place in places if str(place) not in _OFF_ANY_GPU), "cpu"))


def is_offloaded(model: PreTrainedModel) -> bool:
    return any(weight.is_meta for weight in model.parameters())


def quantizer_of(model: PreTrainedModel) -> str | None:
    """The name of its method, such as bitsandbytes."""
    method = getattr(model, "quantization_method", None)
    return getattr(method, "value", method)


def has_plain_weights(model: PreTrainedModel) -> bool:
    """If not, code outside the model unpacks or fetches its weights as it runs, and they must not be converted."""
    return not is_offloaded(model) and not quantizer_of(model)


def describe_places(model: PreTrainedModel) -> str:
    """As in "cuda", or "cuda:0 + cuda:1 + cpu"."""
    places = [f"cuda:{place}" if isinstance(place, int) else str(place) for place in _places(model)]
    if len(places) > 1 or "disk" in places:
        return " + ".join(places)
    return input_device(model).type

"""Merge an adapter, such as a LoRA, into its base model. Patching reads the weights directly, and would miss it."""

import os
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
)

from nlilab.errors import InputError
from nlilab.models.folders import ADAPTER, VOCABULARIES, Adapted, ModelFiles, model_files, read_json

if TYPE_CHECKING:
    from peft import PeftModel

_OUTPUT_LAYERS = (
    "classifier.weight",
    "classifier.out_proj.weight",
    "head.out_proj.weight",
    "logits_proj.weight",
    ".score.weight",
)
_LANGUAGE_MODELS = {"CAUSAL_LM": AutoModelForCausalLM, "SEQ_2_SEQ_LM": AutoModelForSeq2SeqLM}


def merge(model: "PeftModel", name: str) -> PreTrainedModel:
    """From a PeftModel to the plain model inside it, which is changed."""
    if model.active_peft_config.is_prompt_learning:
        raise InputError(f"{name} is a learned prompt, which can't be merged into its model as a LoRA can")
    return model.merge_and_unload(safe_merge=True)


def _merged_config(adapter: Path, base: Path, weights: Mapping[str, torch.Tensor]) -> PreTrainedConfig:
    """The adapter's own config if it has one, or else the base's, with as many labels as the adapter has outputs."""
    config = AutoConfig.from_pretrained(adapter if (adapter / "config.json").exists() else base)
    for key, tensor in weights.items():
        if key.endswith(_OUTPUT_LAYERS) and len(tensor) != config.num_labels:
            config.num_labels = len(tensor)
    return config


def _model_class(adapter: Path, config: PreTrainedConfig, weights: Mapping[str, torch.Tensor]) -> type[PreTrainedModel]:
    """What the adapter was trained on: a language model, a classifier or a bare encoder."""
    task_type = read_json(adapter / ADAPTER).get("task_type", "")
    if task_type in _LANGUAGE_MODELS:
        return _LANGUAGE_MODELS[task_type]
    classifier = MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[type(config)]
    has_head = any(f".{classifier.base_model_prefix}." in key or key.endswith(_OUTPUT_LAYERS) for key in weights)
    return classifier if has_head else MODEL_MAPPING[type(config)]


def _save_merged(adapter: Path, base: Path, destination: Path) -> None:
    import peft  # slow to import

    weights = peft.load_peft_weights(str(adapter), "cpu")
    config = _merged_config(adapter, base, weights)
    model, report = _model_class(adapter, config, weights).from_pretrained(
        base, config=config, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = peft.PeftModel.from_pretrained(model, str(adapter), torch_device="cpu")
    placed = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    unplaced = sorted(key for key in weights if key not in placed and "embeddings" not in key)
    if unplaced:
        raise ValueError(f"that has no place for {unplaced[0]}")

    # What neither of the two holds has started at random. It is left out, so that loading the result finds it absent.
    not_in_base = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    random_keys = not_in_base - {key.removeprefix("base_model.model.") for key in weights}
    model = merge(adapted, str(adapter))
    trained_weights = {key: tensor for key, tensor in model.state_dict().items() if key not in random_keys}
    model.save_pretrained(destination, state_dict=trained_weights)

    has_tokenizer = any((adapter / name).exists() for name in VOCABULARIES)
    tokenizer = AutoTokenizer.from_pretrained(adapter if has_tokenizer else base, config=config)
    tokenizer.save_pretrained(destination)


def _link_without_adapter(folder: Path, destination: Path) -> None:
    """transformers would itself attach, unmerged, an adapter that lies beside the weights."""
    destination.mkdir()
    for file in model_files(folder):
        if file.name.startswith("adapter_"):
            continue
        if os.name == "posix":
            (destination / file.name).symlink_to(file.resolve())
        else:
            shutil.copy(file, destination)


@contextmanager
def as_one_folder(files: ModelFiles) -> Iterator[Path]:
    """The model's own folder, or a temporary one with its adapter merged."""
    if isinstance(files, Path):
        if not (files / ADAPTER).exists():
            yield files
            return
        files = Adapted(base=files, adapter=files)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        base = Path(scratch, "base")
        merged = Path(scratch, "merged")
        _link_without_adapter(files.base, base)
        try:
            with torch.random.fork_rng(devices=[]):
                _save_merged(files.adapter, base, merged)
        except (RuntimeError, SafetensorError, UserWarning, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"the adapter {files.adapter} can't be applied to {files.base}: {cause}") from error
        yield merged

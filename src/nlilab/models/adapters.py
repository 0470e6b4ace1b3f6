"""Merge an adapter, such as a LoRA, into its base model. Patching reads the weights directly, and would miss it."""

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from nlilab.errors import InputError
from nlilab.models.folders import ADAPTER, VOCABULARIES, Adapted, ModelFiles, model_files, read_json

_OUTPUT_LAYERS = (
    "classifier.weight",
    "classifier.out_proj.weight",
    "head.out_proj.weight",
    "logits_proj.weight",
    ".score.weight",
)
_LANGUAGE_MODELS = {"CAUSAL_LM": AutoModelForCausalLM, "SEQ_2_SEQ_LM": AutoModelForSeq2SeqLM}


def merge(model: Any, name: str) -> Any:
    """From a PeftModel to the plain model inside it, which is changed."""
    if model.active_peft_config.is_prompt_learning:
        raise InputError(f"{name} is a learned prompt, which can't be merged into its model as a LoRA can")
    return model.merge_and_unload(safe_merge=True)


def _apply(source: Adapted, base: Path, destination: Path) -> None:
    import peft  # slow to import

    weights = peft.load_peft_weights(str(source.adapter), "cpu")
    config = AutoConfig.from_pretrained(source.adapter if (source.adapter / "config.json").exists() else base)
    for key in (key for key in weights if key.endswith(_OUTPUT_LAYERS) and len(weights[key]) != config.num_labels):
        config.num_labels = len(weights[key])
    if not (kind := _LANGUAGE_MODELS.get(read_json(source.adapter / ADAPTER).get("task_type", ""))):
        classifier = MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[type(config)]
        has_head = any(f".{classifier.base_model_prefix}." in key or key.endswith(_OUTPUT_LAYERS) for key in weights)
        kind = classifier if has_head else MODEL_MAPPING[type(config)]
    model, report = kind.from_pretrained(
        base, config=config, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = peft.PeftModel.from_pretrained(model, str(source.adapter), torch_device="cpu")
    placed = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    for key in sorted(key for key in weights.keys() - placed.keys() if "embeddings" not in key):
        raise ValueError(f"that has no place for {key}")
    # What neither of the two holds has started at random. It is left out, so that loading the result finds it absent.
    absent = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    absent -= {key.removeprefix("base_model.model.") for key in weights}
    model = merge(adapted, str(source.adapter))
    model.save_pretrained(destination, state_dict={k: v for k, v in model.state_dict().items() if k not in absent})
    has_tokenizer = any((source.adapter / name).exists() for name in VOCABULARIES)
    AutoTokenizer.from_pretrained(source.adapter if has_tokenizer else base, config=config).save_pretrained(destination)


@contextmanager
def as_one_folder(source: ModelFiles) -> Iterator[Path]:
    """The model's own folder, or a temporary one with its adapter merged."""
    if isinstance(source, Path):
        if not (source / ADAPTER).exists():
            yield source
            return
        source = Adapted(source, source)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # transformers would itself attach, unmerged, an adapter that lies beside the weights.
        (base := Path(scratch, "base")).mkdir()
        for file in (file for file in model_files(source.base) if not file.name.startswith("adapter_")):
            (base / file.name).symlink_to(file.resolve()) if os.name == "posix" else shutil.copy(file, base)
        try:
            with torch.random.fork_rng(devices=[]):
                _apply(source, base, merged := Path(scratch, "merged"))
        except (RuntimeError, SafetensorError, UserWarning, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"the adapter {source.adapter} can't be applied to {source.base}: {cause}") from error
        yield merged

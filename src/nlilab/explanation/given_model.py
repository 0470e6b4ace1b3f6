"""Take in the model that a user names or hands over. A loaded one is copied, so that theirs is left as it was."""

import os
from collections.abc import Mapping
from pathlib import Path

import torch
from transformers import PreTrainedModel

from nlilab.errors import InputError
from nlilab.examples import both_inputs
from nlilab.explanation import artifacts
from nlilab.explanation.artifacts import Checkpoint, Pairs, StudiedModel
from nlilab.explanation.faithful_copy import check_copy, copy_of
from nlilab.explanation.in_process import WILDCARDS
from nlilab.explanation.options import ExplainSpec
from nlilab.explanation.study import Study, study_of
from nlilab.models.backend import Backend
from nlilab.models.backend_choice import all_backends, backend_for
from nlilab.models.digests import weights_digest
from nlilab.models.output_names import NotNliOutputs, are_nli, in_order
from nlilab.models.snapshots import folder_of, resolve
from nlilab.models.stored_training import load_ready
from nlilab.pairs import bundled
from nlilab.pipeline.runner import Runner
from nlilab.privacy import short_names
from nlilab.records import ModelRecord
from nlilab.runtime.devices import named_device, true_fp32


def model_and_tokenizer(spec: ExplainSpec) -> tuple[object, object]:
    """As for `evaluate`, a loaded model can come as (model, tokenizer)."""
    if isinstance(spec.model, tuple) and len(spec.model) == 2 and spec.tokenizer is None:
        return spec.model
    return spec.model, spec.tokenizer


def origin_of(model: object) -> str:
    """The hub id or the folder that the model comes from. It is empty for one that was built in memory."""
    if isinstance(model, str | os.PathLike):
        return str(model)
    return getattr(model, "name_or_path", "")


def device_for(model: object, wanted: str) -> torch.device:
    """By default a model that is already on an accelerator is studied there."""
    if isinstance(model, tuple) and model:
        model = model[0]
    if wanted == "auto" and isinstance(model, PreTrainedModel) and model.device.type != "cpu":
        return model.device
    return named_device(wanted)


def _shown(name: str) -> str:
    """Results are sent to others, so they name a folder without the path to it."""
    return short_names([name])[name] if Path(name).expanduser().is_absolute() else name


def _without_paths(record: ModelRecord) -> ModelRecord:
    shown: ModelRecord = {**record, "name": _shown(record["name"]), "folder": ""}
    if base := record.get("base"):
        shown["base"] = _without_paths(base)
    return shown


def _backend_of(model: object) -> type[Backend] | None:
    """The back end that `evaluate` would give it to. A bare torch module has none."""
    if isinstance(model, str | os.PathLike):
        return backend_for(str(model), {})
    if isinstance(model, Mapping) and "url" in model:
        return backend_for(str(model.get("model")), dict(model))
    if isinstance(model, torch.nn.Module):
        return None
    return next((backend for backend in all_backends() if backend.claims_object(model) is not None), None)


def _check_can_be_patched(model: object) -> None:
    backend = _backend_of(model)
    if backend and not backend.can_be_patched:
        raise InputError(
            f"{backend.description} can't be explained, since there are no states to patch. Give a classifier or a "
            "language model of transformers: a hub id, a folder or a loaded model. To see only how the edit changes "
            "the predictions, give the pairs to evaluate"
        )


def _open_checkpoint(spec: ExplainSpec) -> Checkpoint:
    model, tokenizer = model_and_tokenizer(spec)
    _check_can_be_patched(model)
    if isinstance(model, str | os.PathLike):
        if tokenizer is not None:
            raise InputError("tokenizer is only for a loaded model; a folder or a hub id brings its own")
        record = resolve(str(model), spec.revision)
        shown = _without_paths(record)
        return Checkpoint(load_ready(folder_of(record)), shown, spec.name or shown["name"])

    if spec.revision:
        raise InputError("revision is only for a model that is named by its hub id")
    name = _shown(origin_of(model)) or "the model"
    if hasattr(model, "peft_config"):
        name += " with an adapter"
    name = spec.name or name
    pretrained = copy_of(model, tokenizer, name)
    record = ModelRecord(name=name, revision=f"sha256:{weights_digest(pretrained.model)}", local=True, folder="")
    return Checkpoint(pretrained, record, name)


def _adopt(runner: Runner, spec: ExplainSpec) -> StudiedModel:
    runner.give(artifacts.CHECKPOINT, _open_checkpoint(spec), **WILDCARDS)
    settings = {"labels": spec.labels, "explained": spec.explained, "max_validation_rows": None}
    try:
        return runner.get(artifacts.MODEL, settings, **WILDCARDS)
    except NotNliOutputs as error:
        advice = "If it classifies something else, name the label to explain with the label option"
        raise InputError(f"{error}. {advice}") from None


def take_in_model(runner: Runner, spec: ExplainSpec, pairs: Pairs, device: torch.device) -> Study:
    """Give the runner the spec's model, with its labels named. Returns its study on the pairs, which checks it."""
    model = _adopt(runner, spec)
    name = model.run["model"]
    takes_nli = model.pretrained.model.can_generate() or are_nli(in_order(model.pretrained.model.config.id2label))
    if pairs.record["name"] == bundled.NAME and not takes_nli:
        raise InputError(f"{name} is not an NLI model, so give it pairs: a table with a text and an edited_text")

    original, _ = model_and_tokenizer(spec)
    with true_fp32(device):
        if isinstance(original, torch.nn.Module):
            check_copy(name, original, model.pretrained, [texts for row in pairs.rows for texts in both_inputs(row)])
        return study_of(model, pairs, device)

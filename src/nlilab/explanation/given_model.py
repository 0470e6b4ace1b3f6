"""A private copy of the model that a user names or hands over, so that theirs is left as it was."""

import os
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.examples import both_inputs
from nlilab.explanation.checkpoints import checked_on_pairs, score_checkpoint, subject_of
from nlilab.explanation.faithful_copy import check_copy
from nlilab.models.adapters import merge
from nlilab.models.digests import weights_digest
from nlilab.models.loading import Pretrained, adopt, kind_for, load_for_patching, with_tokenizer
from nlilab.models.output_names import NotNliOutputs, OutputNames, are_nli
from nlilab.models.snapshots import check_supported, folder_of, resolve
from nlilab.models.subjects import Subject
from nlilab.pairs import bundled
from nlilab.records import Example, ModelRecord, PairRunRecord, PairsRecord, RunRecord
from nlilab.runtime.devices import named_device


class Given(NamedTuple):
    """The arguments of `explain` that say which model to study."""

    model: Any
    tokenizer: Any
    labels: OutputNames
    name: str | None = None
    revision: str | None = None

    @property
    def origin(self) -> str:
        """The hub id or the folder that the model comes from, if any."""
        if isinstance(self.model, str | os.PathLike):
            return str(self.model)
        return getattr(self.model, "name_or_path", "")


def unpacked(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    """As for `evaluate`, a loaded model can come as (model, tokenizer)."""
    return model if isinstance(model, tuple) and len(model) == 2 and tokenizer is None else (model, tokenizer)


def _copied(model: Any, tokenizer: Any, name: str) -> Pretrained:
    """Built anew from its config and weights: some patching reads those directly, and would miss anything else."""
    advice = "Give a plain model of transformers, a sequence classifier or a language model"
    if hasattr(model, "peft_config") and not isinstance(model, PreTrainedModel):
        model = merge(deepcopy(model), name)
    if not isinstance(model, PreTrainedModel):
        raise InputError(f"a {type(model).__name__} can't be explained. {advice}, a folder or a hub id")
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("a loaded model needs its tokenizer, loaded too: explain(model, tokenizer=tokenizer)")
    if not model.can_generate() and (
        len(tokenizer) > model.config.vocab_size or model.config.pad_token_id not in (None, tokenizer.pad_token_id)
    ):
        raise InputError(
            f"the tokenizer is not that of {name}: it has {len(tokenizer):,} pieces and pads with "
            f"{tokenizer.pad_token_id}, and the model has {model.config.vocab_size:,} and {model.config.pad_token_id}"
        )
    check_supported(name, model.config.to_dict())
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        copy = kind_for(model.can_generate(), model.config.is_encoder_decoder).from_config(
            deepcopy(model.config), dtype=torch.float32
        )
    if type(copy) is not type(model):
        raise InputError(f"a {type(model).__name__} can't be explained. {advice}")
    if others := sorted(copy.state_dict().keys() ^ model.state_dict().keys()):
        raise InputError(f"{name} is not built as its config says (see {others[0]}). {advice}, with any adapter merged")
    copy.load_state_dict(model.state_dict())
    return with_tokenizer(name, copy.eval(), deepcopy(tokenizer))


def _shown(name: str) -> str:
    """Results are sent to others, so they name a folder without the path to it."""
    return Path(name).name if Path(name).expanduser().is_absolute() else name


def _without_paths(record: ModelRecord) -> ModelRecord:
    shown: ModelRecord = {**record, "name": _shown(record["name"]), "folder": ""}
    if base := record.get("base"):
        shown["base"] = _without_paths(base)
    return shown


def _open_model(given: Given) -> tuple[Pretrained, ModelRecord]:
    if isinstance(given.model, str | os.PathLike):
        if given.tokenizer is not None:
            raise InputError("tokenizer is only for a loaded model; a folder or a hub id brings its own")
        record = resolve(given.origin, given.revision)
        return load_for_patching(folder_of(record)), _without_paths(record)
    if given.revision:
        raise InputError("revision is only for a model that is named by its hub id")
    adapted = " with an adapter" if hasattr(given.model, "peft_config") else ""
    name = given.name or (_shown(given.origin) or "the model") + adapted
    pretrained = _copied(given.model, given.tokenizer, name)
    revision = f"sha256:{weights_digest(pretrained.model)}"
    return pretrained, ModelRecord(name=name, revision=revision, local=True, folder="")


def device_for(model: Any, wanted: str) -> torch.device:
    """By default a model that is already on an accelerator is studied there."""
    if wanted == "auto" and isinstance(model, PreTrainedModel) and model.device.type != "cpu":
        return model.device
    return named_device(wanted)


def _name_outputs(name: str, pretrained: Pretrained, labels: OutputNames, any_task: bool) -> list[str]:
    """Give its outputs nlilab's names. Returns a caveat if `labels` moves the model's own entailment elsewhere."""
    own = [label.strip().lower() for _, label in sorted(pretrained.model.config.id2label.items())]
    try:
        given = adopt(name, pretrained, labels, any_task=any_task).model.config.id2label
    except NotNliOutputs as error:
        other = ". If it classifies something else, name the label to explain with the label option"
        raise InputError(f"{error}{other}") from None
    if "entailment" not in own or given[own.index("entailment")] == "entailment":
        return []
    wording = f"{name} calls its outputs {', '.join(own)}, but labels has them taken as {', '.join(given.values())}."
    return [Kind.LABEL_ORDER.says(wording)]


def open_subject(
    given: Given,
    options: dict[str, Any] | None,
    device: torch.device,
    pairs: Sequence[Example],
    of_pairs: PairsRecord,
) -> tuple[Subject, PairRunRecord, pd.DataFrame]:
    """The model on that device, with its labels named and checked. Also a run's record, and its logits."""
    pretrained, encoder = _open_model(given)
    options = options or {}
    name = given.name or encoder["name"]
    caveats = _name_outputs(name, pretrained, given.labels, "label" in options)
    takes_nli = pretrained.model.can_generate() or are_nli(list(pretrained.model.config.label2id))
    if of_pairs["name"] == bundled.NAME and not takes_nli:
        raise InputError(f"{name} is not an NLI model, so give it pairs: a table with a text and an edited_text")
    pretrained.model.to(device)
    if isinstance(given.model, torch.nn.Module):
        check_copy(name, given.model, pretrained, [texts for pair in pairs for texts in both_inputs(pair)])
    run, logits = score_checkpoint(pretrained, {}, RunRecord(encoder=encoder, model=name, explained=options))
    run = checked_on_pairs(subject := subject_of(pretrained, run), run, pairs)
    # Where examples have confirmed the order that the user gave, it is the model's own names that were wrong.
    if not run["labels_checked"]:
        run["training_caveats"] += caveats
    return subject, PairRunRecord(model=run, pairs=of_pairs, device=device.type, precision="fp32"), logits

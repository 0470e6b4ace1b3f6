"""Load the model that a training starts from, with the head that it is to have."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from nlilab.errors import InputError
from nlilab.models.backend import Backend
from nlilab.models.classifier import Classifier
from nlilab.models.folders import RUN_RECORD, ModelFiles, is_stored_training, read_json
from nlilab.models.history import history_of
from nlilab.models.label_order import fit_on_easy_examples
from nlilab.models.loading import NoHead, Pretrained, load_classifier, load_under_new_head
from nlilab.models.output_names import NoChoiceOfLabel, any_outputs, are_nli
from nlilab.models.snapshots import folder_of
from nlilab.models.stock_heads import HEAD_PARTS, fixed_parameters, forget_activation, head_layers
from nlilab.models.stored_training import as_classifier
from nlilab.records import HeadRecord

_USUAL_SPREAD = 0.02
"""Of new weights."""


def _as_classifier(files: ModelFiles) -> Pretrained:
    return as_classifier(files) if isinstance(files, Path) and is_stored_training(files) else load_classifier(files)


def inherited_caveats(start: Backend) -> list[str]:
    """On the starting model's own training, such as that its rows are unknown, or that its data was synthetic."""
    assert start.fetched
    record = Path(start.source, RUN_RECORD).expanduser()
    of_workflow = read_json(record).get("training_caveats", []) if record.is_file() else []
    return [*of_workflow, *history_of(start.name, folder_of(start.fetched)).caveats]


def own_outputs(start: Backend) -> list[str] | None:
    """As `choose_head` takes them. An NLI model whose outputs are evidently named in the wrong order is refused."""
    assert start.fetched
    files = folder_of(start.fetched)
    try:
        pretrained = _as_classifier(files)
        outputs = any_outputs(start.name, pretrained.model.config, start.options.get("labels"))
    except NoHead:
        if "labels" in start.options:
            raise InputError(f"{start.name} is a bare encoder, so it has no outputs for labels to name") from None
        return None
    except NoChoiceOfLabel:
        return []
    was_named_by_nlilab = history_of(start.name, files).lineage and "labels" not in start.options
    if are_nli(outputs) and not was_named_by_nlilab:
        fit_on_easy_examples(Classifier(start.name, pretrained, outputs))
    return outputs


def _with_new_head(files: ModelFiles, labels: Sequence[str]) -> Pretrained:
    """The architecture's usual head. Of an earlier head nothing stays, but BERT's pooler counts as the encoder's."""
    pretrained = load_under_new_head(files, labels, (*HEAD_PARTS, "sequence_summary."))
    model = pretrained.model
    encoder = set(model.base_model.modules())
    is_pass_through = bool(fixed_parameters(model))
    for layer in head_layers(model):
        if is_pass_through or layer not in encoder:
            nn.init.normal_(layer.weight, std=getattr(model.config, "initializer_range", _USUAL_SPREAD))
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    model.config.problem_type = "single_label_classification"
    forget_activation(model.config)
    return pretrained


def _name_outputs(pretrained: Pretrained, labels: Sequence[str]) -> None:
    config = pretrained.model.config
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}


def _lend_a_padding_token(pretrained: Pretrained, name: str) -> None:
    """A decoder such as GPT-2 has none, and finds a text's last token by it."""
    tokenizer = pretrained.tokenizer
    config = pretrained.model.config.get_text_config()
    if tokenizer.pad_token is None:
        if tokenizer.eos_token is None:
            raise InputError(f"the tokenizer of {name} has no padding token, which training in batches needs")
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id


def load_to_train(start: Backend, head: HeadRecord, *, train_embeddings: bool) -> Pretrained:
    """A new head is drawn from torch's generator. The weights that must stay as they are take no gradients."""
    assert start.fetched
    files = folder_of(start.fetched)
    pretrained = _with_new_head(files, head["labels"]) if head["is_new"] else _as_classifier(files)
    if "labels" in start.options:
        _name_outputs(pretrained, head["labels"])
    _lend_a_padding_token(pretrained, start.name)
    frozen: list[nn.Parameter] = fixed_parameters(pretrained.model)
    if not train_embeddings:
        frozen += pretrained.model.get_input_embeddings().parameters()
    for weight in frozen:
        weight.requires_grad_(False)
    return pretrained

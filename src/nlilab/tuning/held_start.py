"""A model that is already loaded, as one to start a training from."""

from pathlib import Path

from nlilab.errors import InputError
from nlilab.evaluation.options import Entry, as_entry
from nlilab.models.backend_choice import backend_named
from nlilab.models.held_models import held_model
from nlilab.models.loading import save, with_tokenizer


def as_saved(given: object, scratch: Path) -> Entry:
    """The model's entry. A loaded one is saved in `scratch`, so that every seed starts from it and it isn't changed."""
    entry = as_entry(given, "model")
    if isinstance(entry["model"], str):
        return entry
    name = backend_named("checkpoint").claims_object(entry["model"])
    held = held_model(entry["model"])
    if held is None or held.cross_encoder is not None or hasattr(held.model, "peft_config"):
        kind = type(entry["model"]).__name__
        raise InputError(f"train can't start from this {kind}. Save it, and give its folder")
    folder = scratch / "start"
    save(with_tokenizer(name, held.model, held.tokenizer), folder)
    return {"name": name, **entry, "model": str(folder)}

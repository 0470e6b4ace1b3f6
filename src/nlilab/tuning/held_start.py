"""A model that is already loaded, as one to start a training from."""

import shutil
from pathlib import Path

from nlilab.errors import InputError
from nlilab.evaluation.options import Entry
from nlilab.models.backend_choice import backend_named
from nlilab.models.folders import LINEAGE, TRAINED_ROWS
from nlilab.models.held_models import held_model
from nlilab.models.loading import save, with_tokenizer


def as_saved(entry: Entry, folder: Path) -> Entry:
    """The entry of a copy in `folder`, so that every seed starts from the model and it isn't changed."""
    name = backend_named("checkpoint").claims_object(entry["model"])
    held = held_model(entry["model"])
    if held is None or held.cross_encoder is not None or hasattr(held.model, "peft_config"):
        kind = type(entry["model"]).__name__
        raise InputError(f"train can't start from this {kind}. Save it, and give its folder")
    shutil.rmtree(folder, ignore_errors=True)
    save(with_tokenizer(name, held.model, held.tokenizer), folder)
    origin = Path(held.model.config.name_or_path)
    if origin.name and (origin / LINEAGE).is_file():  # it is believed only if the weights are still those
        for file in (LINEAGE, TRAINED_ROWS):
            shutil.copy(origin / file, folder)
    return {"name": name, **entry, "model": str(folder)}

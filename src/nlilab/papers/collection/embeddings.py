"""Find a sentence-transformers model, in a folder or on the hub, and write its embeddings to disk as they come."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import trange

from nlilab.errors import InputError
from nlilab.models.hub_models import Repository
from nlilab.models.snapshots import described, is_local
from nlilab.records import ModelRecord

_LAST_SETTINGS = "sentence_bert_config.json"
"""It is fetched after the other settings, so a folder that has it needs no network for those."""
_TEXTS_AT_ONCE = 4096


def _module_folders(name: str, folder: Path) -> list[str]:
    """The subfolders that hold a model's further modules, such as its pooling."""
    if not (folder / "modules.json").is_file():
        raise InputError(f"collection.embedder {name!r} has no modules.json, so it is no sentence-transformers model")
    modules = json.loads((folder / "modules.json").read_bytes())
    # Each entry names a class to import.
    if not all(module["type"].startswith("sentence_transformers.") for module in modules):
        raise InputError(f"{name} needs code of its own, which nlilab never runs")
    return [module["path"] for module in modules if module["path"]]


def resolve(name: str, revision: str | None) -> ModelRecord:
    """Download the embedder if need be, and describe it."""
    if is_local(name, revision):
        folder = Path(name).expanduser()
        _module_folders(name, folder)  # for its checks
        return described(name, folder, local=True)
    repository = Repository(name, revision)
    repository.fetch_if_present("modules.json")
    module_folders = _module_folders(name, repository.folder)
    if not (repository.folder / _LAST_SETTINGS).exists():
        for module_folder in module_folders:
            repository.fetch_if_present(f"{module_folder}/config.json")
            repository.fetch_if_present(f"{module_folder}/model.safetensors")
        repository.fetch_if_present("config_sentence_transformers.json")
        repository.fetch_if_present(_LAST_SETTINGS)
    return described(name, repository.fetch_model(), local=False)


def embed(texts: Sequence[str], model: Path, device: str, destination: Path) -> None:
    """Save the texts' embeddings [texts, width], each of length one."""
    try:
        from sentence_transformers import SentenceTransformer  # only its own environment has it
    except ImportError as error:
        advice = "Add --sdm conda, or install them here: pip install faiss-cpu sentence-transformers"
        raise InputError(f"edit_other and contrast need sentence-transformers and FAISS. {advice}") from error
    encoder = SentenceTransformer(str(model), device=device, local_files_only=True)
    shape = (len(texts), len(encoder.encode("")))
    saved = np.lib.format.open_memmap(destination, "w+", np.float32, shape)
    for start in trange(0, len(texts), _TEXTS_AT_ONCE, desc="embedding", mininterval=10):
        part = list(texts[start : start + _TEXTS_AT_ONCE])
        saved[start : start + _TEXTS_AT_ONCE] = encoder.encode(part, normalize_embeddings=True, show_progress_bar=False)
    saved.flush()

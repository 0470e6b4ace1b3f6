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

_LAST = "sentence_bert_config.json"
"""It is fetched after the other settings, so a folder that has it needs no network for those."""


def resolve(name: str, revision: str | None, cache_dir: Path) -> ModelRecord:
    folder = Path(name).expanduser()
    if repository := None if is_local(name, revision) else Repository(name, revision, cache_dir):
        folder = repository.folder
        repository.fetch_any(["modules.json"])
    if not (folder / "modules.json").is_file():
        raise InputError(f"collection.embedder {name!r} has no modules.json, so it is no sentence-transformers model")
    modules = json.loads((folder / "modules.json").read_bytes())
    # Each entry names a class to import.
    if not all(module["type"].startswith("sentence_transformers.") for module in modules):
        raise InputError(f"{name} needs code of its own, which nlilab never runs")
    if repository:
        parts = [
            f"{one['path']}/{file}" for one in modules if one["path"] for file in ("config.json", "model.safetensors")
        ]
        repository.fetch_any([] if (folder / _LAST).exists() else [*parts, "config_sentence_transformers.json", _LAST])
        repository.fetch_model()
    return described(name, folder, local=not repository)


_AT_ONCE = 4096


def embed(texts: Sequence[str], model: Path, device: str, destination: Path) -> None:
    """Save [texts, width], each of length one."""
    try:
        from sentence_transformers import SentenceTransformer  # only its own environment has it
    except ImportError as error:
        advice = "Add --sdm conda, or install them here: pip install faiss-cpu sentence-transformers"
        raise InputError(f"edit_other and contrast need sentence-transformers and FAISS. {advice}") from error
    encoder = SentenceTransformer(str(model), device=device, local_files_only=True)
    shape = (len(texts), len(encoder.encode("")))
    saved = np.lib.format.open_memmap(destination, "w+", np.float32, shape)
    for start in trange(0, len(texts), _AT_ONCE, desc="embedding", mininterval=10):
        part = list(texts[start : start + _AT_ONCE])
        saved[start : start + _AT_ONCE] = encoder.encode(part, normalize_embeddings=True, show_progress_bar=False)
    saved.flush()

"""Find an encoder's files, in a folder or on the Hugging Face hub, and say exactly which version they are."""

import hashlib
import json
from pathlib import Path

from huggingface_hub import snapshot_download

from nlilab.encoders.family import load_family
from nlilab.encoders.weights import FORMATS, has_weights
from nlilab.errors import InputError
from nlilab.storage import Record, sha256

_SMALL_FILES = [
    "config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "spiece.model",
]


def _download(name: str, revision: str | None, cache_dir: Path) -> Path:
    for weights in FORMATS:
        try:
            wanted = [*_SMALL_FILES, *weights]
            folder = Path(
                snapshot_download(name, revision=revision, cache_dir=cache_dir / "hub", allow_patterns=wanted)
            )
        except Exception as error:  # the hub client's errors have no common base
            version = f" at revision {revision}" if revision else ""
            problem = f"the encoder {name!r} is not a folder, and could not be downloaded{version}"
            raise InputError(f"{problem}: {error}") from error
        if has_weights(folder):
            break
    return folder


def resolve(name: str, revision: str | None, cache_dir: Path, *, patched: bool) -> Record:
    """Download the encoder if need be, and describe it. `patched` says that the neuron study will use it."""
    local = Path(name).is_dir()
    if local and revision:
        raise InputError(f"revisions pins {name!r}, which is a folder; only hub models have revisions")
    folder = Path(name).resolve() if local else _download(name, revision, cache_dir)
    if not (folder / "config.json").is_file() or not has_weights(folder):
        raise InputError(f"the encoder {name!r} has no config.json or no PyTorch weights")
    model_type = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type")
    if load_family(model_type).sites is None and patched:
        raise InputError(f"the neuron study needs a BERT or a RoBERTa, and {name!r} is of type {model_type}")
    if local:
        checksums = "".join(sha256(file) for file in sorted(folder.iterdir()) if file.is_file())
        revision = "sha256:" + hashlib.sha256(checksums.encode()).hexdigest()
    return {
        "name": name,
        "revision": revision if local else folder.name,
        "local": local,
        "folder": str(folder),
    }


def folder_of(encoder: Record, cache_dir: Path) -> Path:
    """The files of a resolved encoder. If the cache was emptied since, the same revision is downloaded again."""
    folder = Path(encoder["folder"])
    if encoder["local"] or has_weights(folder):
        return folder
    return _download(encoder["name"], encoder["revision"], cache_dir)

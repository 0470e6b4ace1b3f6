"""Find a model's files, in a folder or on the Hugging Face hub, and say exactly which version they are."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.models.family import FAMILIES, load_family
from nlilab.models.hub import DEFAULT_CACHE, Repository, has_weights
from nlilab.records import ModelRecord


def check_supported(name: str, config: Mapping[str, Any], *, patched: bool) -> None:
    """`patched` says that the neuron study will use it."""
    try:
        family = load_family(config.get("model_type", "unknown"))
    except InputError as error:
        raise InputError(f"{name}: {error}{', and for the neuron study not xlnet' * patched}") from None
    # Without its code, such a model would load as a plain one, and compute something else.
    kernels = [value for key, value in config.items() if "implementation" in key and "/" in str(value)]
    if config.get("auto_map") or kernels:
        raise InputError(f"{name} needs code of its own, which nlilab never runs. It supports {', '.join(FAMILIES)}")
    if family.top_layers is None and patched:
        raise InputError(f"the neuron study needs a BERT or a RoBERTa, and {name!r} is of type {config['model_type']}")


def _checksum(folder: Path) -> str:
    checksums = "".join(sha256(file) for file in sorted(folder.iterdir()) if file.is_file())
    return "sha256:" + hashlib.sha256(checksums.encode()).hexdigest()


def resolve(name: str, revision: str | None = None, cache_dir: Path = DEFAULT_CACHE, *, patched: bool) -> ModelRecord:
    """Download the model if need be, and describe it. One that can't be used is refused before its weights come."""
    folder = Path(name).expanduser().resolve()
    if (local := folder.is_dir()) and revision:
        raise InputError(f"revisions pins {name!r}, which is a folder; only hub models have revisions")
    if not local and name.startswith((".", "/", "~")):
        raise InputError(f"there is no model folder {name} (from {Path.cwd()})")
    repository = None if local else Repository(name, revision, cache_dir)
    try:
        config = json.loads(((repository.folder if repository else folder) / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"the model {name!r} has no readable config.json ({error})") from error
    check_supported(name, config, patched=patched)
    folder = repository.fetch_model() if repository else folder
    if not has_weights(folder):
        raise InputError(f"the model {name!r} has no PyTorch weights")
    return {
        "name": name,
        "revision": _checksum(folder) if local else folder.name,
        "local": local,
        "folder": str(folder),
    }


def folder_of(model: ModelRecord, cache_dir: Path) -> Path:
    """The files of a resolved model, wherever the project and the caches now are."""
    if model["local"]:
        return Path(model["name"]).expanduser()
    return Repository(model["name"], model["revision"], cache_dir).fetch_model()

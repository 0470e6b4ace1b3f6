"""Find a model's files, in a folder or on the Hugging Face hub, and say exactly which version they are."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.models import folders
from nlilab.models.family import declared_family
from nlilab.models.folders import ADAPTER, Adapted, Source
from nlilab.models.hub_models import DEFAULT_CACHE, Repository, is_whole, nearest_folder
from nlilab.records import ModelRecord


def check_supported(name: str, config: Mapping[str, Any], *, patched: bool = False) -> None:
    """`patched` says that the neuron study will train its own two models from it."""
    if not config.get("model_type"):
        raise InputError(f'the config.json of {name} lacks the key "model_type". Add it, as in "model_type": "bert"')
    # Without its code, such a model would load as a plain one, and compute something else.
    kernels = [value for key, value in config.items() if "implementation" in key and "/" in str(value)]
    if config.get("auto_map") or kernels:
        raise InputError(f"{name} needs code of its own, which nlilab never runs")
    if patched and not ((family := declared_family(config["model_type"])) and family.top_layers):
        raise InputError(
            f"the neuron study needs a BERT or a RoBERTa to train, and {name!r} is of type {config['model_type']}"
        )


def checksums(folder: Path) -> dict[str, str]:
    return {file.name: sha256(file) for file in folders.model_files(folder)}


def is_local(name: str, revision: str | None) -> bool:
    """Whether a model is a folder, and not a hub id."""
    path = Path(name).expanduser()
    if path.is_dir() and revision:
        raise InputError(f"revisions pins {name!r}, which is a folder; only hub models have revisions")
    if path.is_file():
        raise InputError(f"the model {name} is a file. Name the folder that holds it, with its config.json")
    if not path.is_dir() and (name.startswith((".", "~")) or path.is_absolute() or name.count("/") > 1):
        raise InputError(f"there is no model folder {name} (from {Path.cwd()}).{nearest_folder(name)}")
    return path.is_dir()


def described(name: str, folder: Path, *, local: bool) -> ModelRecord:
    record = ModelRecord(name=name, revision=folder.name, local=local, folder=str(folder.resolve()))
    if local:
        record["checksums"] = checksums(folder)
        record["revision"] = "sha256:" + hashlib.sha256("".join(record["checksums"].values()).encode()).hexdigest()
    return record


def _base(name: str, folder: Path, cache_dir: Path, *, patched: bool = False) -> ModelRecord | None:
    if not (base := folders.base_name(name, folder)):
        return None
    try:
        if Path(base).expanduser().resolve() == folder.resolve() or base == name:
            raise InputError("it names itself")
        record = resolve(base, folders.read_json(folder / ADAPTER).get("revision"), cache_dir, patched=patched)
        if "base" in record:
            raise InputError("that is an adapter too, and must be merged first")
    except InputError as error:
        advice = f"Put it there, or correct base_model_name_or_path in {folder / ADAPTER}"
        problem = f"{name} is an adapter, and its base model {base!r} is not to be found, or can't be used"
        cause = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise InputError(f"{problem}: {cause} {advice}") from error
    return record


def resolve(
    name: str, revision: str | None = None, cache_dir: Path = DEFAULT_CACHE, *, patched: bool = False
) -> ModelRecord:
    """Download the model if need be, and describe it. One that can't be used is refused before its weights come."""
    repository = None if is_local(name, revision) else Repository(name, revision, cache_dir)
    folder = repository.folder if repository else Path(name).expanduser()
    if (folder / "config.json").exists() or not (folder / ADAPTER).exists() or folders.has_weights(folder):
        check_supported(name, folders.read_json(folder / "config.json"), patched=patched)
    if repository and is_whole(folder):
        # transformers may have cached the model, and leaves out the file that has a CrossEncoder's default prompt.
        repository.fetch_if_offered("config_sentence_transformers.json")
    elif repository:
        repository.fetch_model()
    folders.check_files(name, folder)
    record = described(name, folder, local=not repository)
    if (folder / ADAPTER).exists():
        record["base"] = _base(name, folder, cache_dir, patched=patched)
    elif not folders.has_weights(folder):
        raise InputError(f"the model {name!r} has no PyTorch weights")
    return record


def verified(model: ModelRecord) -> Path:
    """A local model's folder, from its name as the config gives it, so that a project can be copied or moved."""
    folder = Path(model["name"]).expanduser()
    # Version 0.1 kept no checksums in the record. Its receipt has them, and was checked when the run was planned.
    if "checksums" in model and (changed := sorted(dict(checksums(folder).items() ^ model["checksums"].items()))):
        raise InputError(
            f"{folder / changed[0]} has changed since this run began, so the model is not the one in its record. "
            "Run the command again"
        )
    return folder


def folder_of(model: ModelRecord, cache_dir: Path = DEFAULT_CACHE) -> Source:
    """The files of a resolved model, wherever the project and the caches now are."""

    def place(one: ModelRecord) -> Path:
        return verified(one) if one["local"] else Repository(one["name"], one["revision"], cache_dir).fetch_model()

    folder, base = place(model), model.get("base")
    return Adapted(place(base), folder) if base else folder

"""Find a model's files, in a folder or on the Hugging Face hub, and say exactly which version they are."""

import hashlib
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nlilab import old_records
from nlilab.errors import InputError
from nlilab.models import folders
from nlilab.models.family import declared_family
from nlilab.models.folders import ADAPTER, CROSS_ENCODER_SETTINGS, Adapted, ModelFiles
from nlilab.models.hub_models import Repository, is_whole, nearest_folder
from nlilab.models.saved_configs import checksum_as_saved
from nlilab.records import ModelRecord


def check_supported(name: str, config: Mapping[str, Any], *, patched: bool = False) -> None:
    """Refuse a model by its config. `patched` says that the neuron study will train its own two models from it."""
    if not config.get("model_type"):
        raise InputError(f'the config.json of {name} lacks the key "model_type". Add it, as in "model_type": "bert"')
    # Without its code, such a model would load as a plain one, and compute something else.
    kernels = [value for key, value in config.items() if "implementation" in key and "/" in str(value)]
    if kernels:
        raise InputError(f"{name} needs code of its own, which nlilab never runs")
    if config.get("auto_map") and find_spec("transformers"):  # a job that only downloads leaves this to the loading
        from nlilab.models.loading import check_needs_no_code

        check_needs_no_code(name, config)
    if not patched:
        return
    family = declared_family(config["model_type"])
    if not family or not family.top_layers:
        raise InputError(
            f"the neuron study needs a BERT or a RoBERTa to train, and {name!r} is of type {config['model_type']}"
        )


def checksums(folder: Path) -> dict[str, str]:
    return {file.relative_to(folder).as_posix(): checksum_as_saved(file) for file in folders.model_files(folder)}


def is_local(name: str, revision: str | None) -> bool:
    """Whether a model is a folder, and not a hub id."""
    path = Path(name).expanduser()
    if path.is_dir() and revision:
        raise InputError(f"revisions pins {name!r}, which is a folder; only hub models have revisions")
    if path.is_file():
        raise InputError(f"the model {name} is a file. Name the folder that holds it, with its config.json")
    looks_like_a_path = name.startswith((".", "~")) or path.is_absolute() or name.count("/") > 1
    if looks_like_a_path and not path.is_dir():
        raise InputError(f"there is no model folder {name} (from {Path.cwd()}).{nearest_folder(name)}")
    return path.is_dir()


def described(name: str, folder: Path, *, local: bool) -> ModelRecord:
    """The record of a model. Its revision is the hub's commit, or a checksum of a local folder."""
    record = ModelRecord(name=name, revision=folder.name, local=local, folder=str(folder.resolve()))
    if local:
        record["checksums"] = checksums(folder)
        record["revision"] = "sha256:" + hashlib.sha256("".join(record["checksums"].values()).encode()).hexdigest()
    return record


def _resolve_base(name: str, folder: Path, *, patched: bool) -> ModelRecord | None:
    """The record of an adapter's base model. None if the adapter's own folder holds it."""
    base = folders.base_name(name, folder)
    if not base:
        return None
    try:
        if Path(base).expanduser().resolve() == folder.resolve() or base == name:
            raise InputError("it names itself")
        record = resolve(base, folders.read_json(folder / ADAPTER).get("revision"), patched=patched)
        if "base" in record:
            raise InputError("that is an adapter too, and must be merged first")
    except InputError as error:
        advice = f"Put it there, or correct base_model_name_or_path in {folder / ADAPTER}"
        problem = f"{name} is an adapter, and its base model {base!r} is not to be found, or can't be used"
        cause = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise InputError(f"{problem}: {cause} {advice}") from error
    return record


def _refuse_folder_of_models(name: str, folder: Path) -> None:
    """As `train` and `export` write, and as the workflow keeps the seeds of a training."""
    if folders.holds_one_model(folder):
        return
    inner = [*folder.glob("model/config.json"), *sorted(folder.glob(f"seed*/{folders.RUN_RECORD}"))]
    if inner:
        raise InputError(f"{name} is not a model's own folder. Give one, such as {Path(name, inner[0].parent.name)}")


def _training_caveats(folder: Path) -> list[str] | None:
    """None for a model that nlilab is not known to have trained."""
    if folders.is_stored_training(folder):
        return folders.read_json(folder / folders.RUN_RECORD).get("training_caveats", [])
    from nlilab.models.lineage import read_lineage  # it needs numpy, which a Snakefile is otherwise parsed without

    lineage = read_lineage(folder)
    return lineage.caveats if lineage else None


def resolve(name: str, revision: str | None = None, *, patched: bool = False) -> ModelRecord:
    """Download the model if need be, and describe it. One that can't be used is refused before its weights come."""
    repository = None if is_local(name, revision) else Repository(name, revision)
    folder = repository.folder if repository else Path(name).expanduser()
    weights = folders.encoder_folder(folder)
    if not weights.is_dir():
        raise InputError(f"{name} is a run of the workflow that holds no model, since its weights were not kept")
    _refuse_folder_of_models(name, folder)
    config = weights / "config.json"
    takes_config_from_base = (folder / ADAPTER).exists() and not config.exists() and not folders.has_weights(folder)
    if not takes_config_from_base:
        check_supported(name, folders.read_json(config), patched=patched)
    if repository and is_whole(folder):
        # transformers may have cached the model, and leaves out the file that has a CrossEncoder's default prompt.
        repository.fetch_if_offered(CROSS_ENCODER_SETTINGS)
        repository.fetch_lineage_if_offered()
    elif repository:
        repository.fetch_model()
    folders.check_files(name, weights)
    record = described(name, folder, local=not repository)
    if (caveats := _training_caveats(folder)) is not None:
        record["training_caveats"] = caveats
    if (folder / ADAPTER).exists():
        record["base"] = _resolve_base(name, folder, patched=patched)
    elif not folders.has_weights(weights):
        raise InputError(f"the model {name!r} has no PyTorch weights")
    return record


def verified(model: ModelRecord) -> Path:
    """A local model's folder, from its name as the config gives it, so that a project can be copied or moved."""
    folder = Path(model["name"]).expanduser()
    if old_records.lacks_its_checksums(model):
        return folder
    changed = sorted(file for file, _ in checksums(folder).items() ^ model["checksums"].items())
    if changed:
        raise InputError(
            f"{folder / changed[0]} has changed since this run began, so the model is not the one in its record. "
            "Run the command again"
        )
    return folder


def _locate(model: ModelRecord) -> Path:
    if model["local"]:
        return verified(model)
    return Repository(model["name"], model["revision"]).fetch_model()


def folder_of(model: ModelRecord) -> ModelFiles:
    """The files of a resolved model, wherever the project and Hugging Face's cache now are."""
    folder = _locate(model)
    base = model.get("base")
    return Adapted(_locate(base), folder) if base else folder

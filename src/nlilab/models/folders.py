"""What a model's folder holds. Notes, logs and whatever else lies beside the model are no part of it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.errors import InputError

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
"""In order of preference. One is enough, and a repository often holds several copies of its weights."""
ADAPTER = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARIES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("spiece.model", "sentencepiece.bpe.model", "spm.model", "tokenizer.model"),
)
CROSS_ENCODER_SETTINGS = "config_sentence_transformers.json"
TOKENIZER_SETTINGS = (
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("merges.txt", "chat_template.jinja", CROSS_ENCODER_SETTINGS),
)
LINEAGE = "nlilab_lineage.json"
TRAINED_ROWS = "nlilab_trained_rows.npy"
"""These two are the note of `lineage`."""
RUN_RECORD = "run.json"
ENCODER = "encoder"
HEAD = "head.safetensors"
"""The data study stores a training as its record, and beside that the encoder's folder, which has the head too."""
_EMBEDDER_SETTINGS = ("modules.json", "sentence_bert_config.json")
_MODEL_FILE_PATTERNS = (
    *("config.json", ADAPTER, *ADAPTER_WEIGHTS, *VOCABULARIES, *TOKENIZER_SETTINGS, *_EMBEDDER_SETTINGS),
    *("*.safetensors", "pytorch_model*.bin", "*.index.json", "*.model", LINEAGE, TRAINED_ROWS),
)


class Adapted(NamedTuple):
    """The folders of an adapter, such as a LoRA, and of its base model."""

    base: Path
    adapter: Path


ModelFiles = Path | Adapted
"""What a model is loaded from."""


def read_json(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
        if not isinstance(settings, dict):
            raise ValueError("expected an object")
    except (OSError, ValueError) as error:
        raise InputError(f"{path.parent} has no readable {path.name} ({error})") from error
    return settings


def default_prompt(folder: Path) -> str:
    """What a CrossEncoder of sentence-transformers puts before the first text of each pair."""
    if not (folder / CROSS_ENCODER_SETTINGS).is_file():
        return ""
    settings = read_json(folder / CROSS_ENCODER_SETTINGS)
    if settings.get("model_type") != "CrossEncoder":
        return ""
    prompts = settings.get("prompts") or {}
    return prompts.get(settings.get("default_prompt_name")) or ""


def is_stored_training(folder: Path) -> bool:
    """Whether it is a run folder of the data study. The neuron study's have a config, as any model's folder does."""
    return (folder / RUN_RECORD).is_file() and not (folder / "config.json").exists()


def holds_one_model(folder: Path) -> bool:
    """As a checkpoint, an adapter or a run folder does, and a folder of several seeds doesn't."""
    return any((folder / file).exists() for file in ("config.json", ADAPTER, RUN_RECORD))


def encoder_folder(folder: Path) -> Path:
    """The folder that has a model's config, tokenizer and weights."""
    return folder / ENCODER if is_stored_training(folder) else folder


def run_folder_around(folder: Path) -> Path | None:
    """The stored training that this folder is the encoder of, if there is one."""
    parent = folder.parent if folder.name == ENCODER else folder.resolve().parent
    return parent if (folder / HEAD).is_file() and is_stored_training(parent) else None


def model_files(folder: Path) -> list[Path]:
    if is_stored_training(folder):
        return [folder / RUN_RECORD, *model_files(folder / ENCODER)]
    files = (path for path in folder.glob("[!.]*") if path.is_file())
    return sorted(path for path in files if any(map(path.match, _MODEL_FILE_PATTERNS)))


def shards(index: Path) -> list[str]:
    return sorted(set(read_json(index).get("weight_map", {}).values()))


def _weights_file(folder: Path) -> Path | None:
    """The file that transformers would start from: the weights themselves, or the index of their shards."""
    for name in WEIGHTS:
        for file in (folder / name, folder / f"{name}.index.json"):
            if file.is_file():
                return file
    return None


def has_weights(folder: Path) -> bool:
    return _weights_file(folder) is not None


def needed_weights(folder: Path) -> list[Path]:
    """The files that transformers and peft would read, whether or not they are all there."""
    needed: list[Path] = []
    file = _weights_file(folder)
    if file and file.suffix == ".json":
        needed += [folder / shard for shard in shards(file)]
    elif file:
        needed.append(file)
    if (folder / ADAPTER).is_file():
        present = [name for name in ADAPTER_WEIGHTS if (folder / name).is_file()]
        needed.append(folder / (present or ADAPTER_WEIGHTS)[0])
    return needed


def _is_lfs_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(64).startswith(b"version https://git-lfs")


def check_files(name: str, folder: Path) -> None:
    """Refuse a folder whose weights or vocabulary are not really there."""
    if not (folder / ADAPTER).exists() and any((folder / file).exists() for file in ADAPTER_WEIGHTS):
        raise InputError(f"the model {name!r} has an adapter's weights but no {ADAPTER}. Put it back, or remove them")
    vocabularies = [folder / file for file in VOCABULARIES if (folder / file).is_file()]
    for file in [*needed_weights(folder), *vocabularies]:
        if not file.is_file():
            raise InputError(f"the model {name!r} lacks {file.name}, which holds some of its weights")
        if _is_lfs_pointer(file):
            raise InputError(
                f"{file} is unreadable: it is a Git LFS pointer, and not the file itself. Run `git lfs pull` there"
            )


def base_name(name: str, folder: Path) -> str | None:
    """The base model of an adapter that doesn't hold its own. peft saves a hub id, or a path as it was typed."""
    if has_weights(folder) or not (folder / ADAPTER).is_file():
        return None
    base = read_json(folder / ADAPTER).get("base_model_name_or_path")
    if not base:
        raise InputError(f"{name} is an adapter, and its {ADAPTER} has no base_model_name_or_path")
    return str(base)


def outside_base(name: str) -> str | None:
    """The base of an adapter in the project, if a copy of the project would still take it from where it is now."""
    if Path(name).expanduser().is_absolute():
        return None
    base = base_name(name, Path(name))
    if base and Path(base).is_absolute() and not Path(base).is_relative_to(Path.cwd()):
        return base
    return None


def local_files(name: str) -> list[Path]:
    """All the files that a model is loaded from, if it is a folder."""
    folder = Path(name).expanduser()
    base = base_name(name, folder)
    files = model_files(folder)
    if base:
        files += model_files(Path(base).expanduser())
    return files

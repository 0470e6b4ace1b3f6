"""What a model's folder holds. Notes, logs and whatever else lies beside the model are no part of it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.errors import InputError

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
"""In order of preference. One is enough, and a repository often holds several copies of its weights."""
ADAPTER, ADAPTER_WEIGHTS = "adapter_config.json", ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARIES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("spiece.model", "sentencepiece.bpe.model", "spm.model", "tokenizer.model"),
)
_OF_A_CROSS_ENCODER = "config_sentence_transformers.json"
BESIDE_THEM = (
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("merges.txt", "chat_template.jinja", _OF_A_CROSS_ENCODER),
)
_OF_AN_EMBEDDER = ("modules.json", "sentence_bert_config.json")
_PARTS = (
    *("config.json", ADAPTER, *ADAPTER_WEIGHTS, *VOCABULARIES, *BESIDE_THEM, *_OF_AN_EMBEDDER),
    *("*.safetensors", "pytorch_model*.bin", "*.index.json", "*.model"),
)


class Adapted(NamedTuple):
    base: Path
    adapter: Path


Source = Path | Adapted
"""What a model is loaded from."""


def read_json(path: Path) -> dict[str, Any]:
    try:
        if isinstance(settings := json.loads(path.read_bytes()), dict):
            return settings
        raise ValueError("expected an object")
    except (OSError, ValueError) as error:
        raise InputError(f"{path.parent} has no readable {path.name} ({error})") from error


def default_prompt(folder: Path) -> str:
    """What a CrossEncoder of sentence-transformers puts before the first text of each pair."""
    settings = read_json(folder / _OF_A_CROSS_ENCODER) if (folder / _OF_A_CROSS_ENCODER).is_file() else {}
    if settings.get("model_type") != "CrossEncoder":
        return ""
    return (settings.get("prompts") or {}).get(settings.get("default_prompt_name")) or ""


def model_files(folder: Path) -> list[Path]:
    files = (path for path in folder.glob("[!.]*") if path.is_file())
    return sorted(path for path in files if any(map(path.match, _PARTS)))


def shards(index: Path) -> list[str]:
    return sorted(set(read_json(index).get("weight_map", {}).values()))


def _weights_file(folder: Path) -> Path | None:
    """The one that transformers would start from: the weights themselves, or the index of their shards."""
    choices = (folder / f"{name}{ending}" for name in WEIGHTS for ending in ("", ".index.json"))
    return next(filter(Path.is_file, choices), None)


def has_weights(folder: Path) -> bool:
    return _weights_file(folder) is not None


def needed_weights(folder: Path) -> Iterator[Path]:
    """The files that transformers and peft would read, whether or not they are all there."""
    if file := _weights_file(folder):
        yield from (folder / shard for shard in shards(file)) if file.suffix == ".json" else [file]
    if (folder / ADAPTER).is_file():
        choices = [folder / name for name in ADAPTER_WEIGHTS]
        yield next(filter(Path.is_file, choices), choices[0])


def check_files(name: str, folder: Path) -> None:
    if not (folder / ADAPTER).exists() and any((folder / one).exists() for one in ADAPTER_WEIGHTS):
        raise InputError(f"the model {name!r} has an adapter's weights but no {ADAPTER}. Put it back, or remove them")
    for file in [*needed_weights(folder), *filter(Path.is_file, (folder / one for one in VOCABULARIES))]:
        if not file.is_file():
            raise InputError(f"the model {name!r} lacks {file.name}, which holds some of its weights")
        with file.open("rb") as opened:
            if opened.read(64).startswith(b"version https://git-lfs"):
                raise InputError(
                    f"{file} is unreadable: it is a Git LFS pointer, and not the file itself. Run `git lfs pull` there"
                )


def base_name(name: str, folder: Path) -> str | None:
    """The base model of an adapter that doesn't hold its own. peft saves a hub id, or a path as it was typed."""
    if has_weights(folder) or not (folder / ADAPTER).is_file():
        return None
    base = str(read_json(folder / ADAPTER).get("base_model_name_or_path") or "")
    if not base:
        raise InputError(f"{name} is an adapter, and its {ADAPTER} has no base_model_name_or_path")
    return base


def outside_base(name: str) -> str | None:
    """The base of an adapter in the project, if a copy of the project would still take it from where it is now."""
    base = None if Path(name).expanduser().is_absolute() else base_name(name, Path(name))
    return base if base and Path(base).is_absolute() and not Path(base).is_relative_to(Path.cwd()) else None


def local_files(name: str) -> list[Path]:
    """All that a model is loaded from, if it is a folder."""
    folder = Path(name).expanduser()
    base = base_name(name, folder)
    return [*model_files(folder), *(model_files(Path(base).expanduser()) if base else ())]

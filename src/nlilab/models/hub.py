"""Fetch a model's files from the Hugging Face hub, by name, since some mirrors serve files but no list of them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError

from nlilab.errors import InputError

DEFAULT_CACHE = Path("~/.cache/nlilab").expanduser()
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
"""In order of preference. One is enough, and a repository often holds several copies of its weights."""
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model")
_BESIDE_THEM = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")


def _shards(index: Path) -> list[str]:
    return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))


def has_weights(folder: Path) -> bool:
    return any((folder / f"{name}{ending}").is_file() for name in _WEIGHTS for ending in ("", ".index.json"))


def is_whole(folder: Path) -> bool:
    """Whether a download into this snapshot has finished."""
    indexes = [index for name in _WEIGHTS if (index := folder / f"{name}.index.json").is_file()]
    sharded = any(all((folder / shard).is_file() for shard in _shards(index)) for index in indexes)
    files = {path.name for path in folder.iterdir()}
    return (sharded or not files.isdisjoint(_WEIGHTS)) and not files.isdisjoint(_VOCABULARIES)


class Repository:
    """One commit of a model on the hub. Making it fetches only the model's config.json, into `folder`.

    A model that either cache holds is used from there: the standard one, or the `hub` folder of `cache_dir`. Any other
    goes to the standard one, unless `cache_dir` was set.
    """

    def __init__(self, name: str, revision: str | None, cache_dir: Path = DEFAULT_CACHE) -> None:
        self.name, self._revision = name, revision
        own, standard = cache_dir / "hub", Path(constants.HF_HUB_CACHE)
        holding = (cache for cache in (own, standard) if self._is_in(cache))
        self._cache = next(holding, standard if cache_dir == DEFAULT_CACHE else own)
        self.folder = self.fetch("config.json").parent
        self._revision = self.folder.name

    def _is_in(self, cache: Path) -> bool:
        with suppress(HFValidationError):  # `fetch` reports it
            config = try_to_load_from_cache(self.name, "config.json", cache, self._revision)
            return isinstance(config, str) and has_weights(Path(config).parent)
        return False

    def fetch(self, file: str) -> Path:
        try:
            return Path(hf_hub_download(self.name, file, revision=self._revision, cache_dir=self._cache))
        except Exception as error:  # the hub client's errors have no common base
            version = f" at revision {self._revision}" if self._revision else ""
            problem = f"the model {self.name!r} is not a folder, and its {file} could not be downloaded{version}"
            raise InputError(f"{problem}: {error}") from error

    def fetch_any(self, files: Iterable[str]) -> list[Path]:
        """Those that the repository has. A failed connection is an error, or a tokenizer could lose its settings."""
        fetched = []
        for file in files:
            try:
                fetched.append(self.fetch(file))
            except InputError as error:
                cause = error.__cause__
                answers = (getattr(one, "response", None) for one in (cause, cause and cause.__cause__))
                absent = any(answer is not None and answer.status_code in (403, 404) for answer in answers)
                if not (isinstance(cause, EntryNotFoundError) and (absent or constants.HF_HUB_OFFLINE)):
                    raise
        return fetched

    def fetch_model(self) -> Path:
        """The folder, with the tokenizer and the weights in it."""
        if not is_whole(self.folder):
            self.fetch_any([*_BESIDE_THEM, *_VOCABULARIES])
            for name in _WEIGHTS:
                if self.fetch_any([name]):
                    break
                if indexes := self.fetch_any([f"{name}.index.json"]):
                    for shard in _shards(indexes[0]):
                        self.fetch(shard)
                    break
        return self.folder

"""Fetch a model's files from the Hugging Face hub, by name, since some mirrors serve files but no list of them."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError

from nlilab.download_errors import cause_of, status_of
from nlilab.errors import InputError
from nlilab.models.folders import ADAPTER, ADAPTER_WEIGHTS, BESIDE_THEM, VOCABULARIES, WEIGHTS, needed_weights, shards

DEFAULT_CACHE = Path("~/.cache/nlilab").expanduser()


def _holds_weights(folder: Path) -> bool:
    files = list(needed_weights(folder))
    return bool(files) and all(map(Path.is_file, files))


def is_whole(folder: Path) -> bool:
    """Whether a download into this snapshot has finished. An adapter can leave the tokenizer to its base model."""
    return _holds_weights(folder) and any((folder / name).is_file() for name in (*VOCABULARIES, ADAPTER))


def nearest_folder(name: str) -> str:
    """For a message about a path that may be mistyped."""
    path = Path(name).expanduser()
    depth, start = next((depth, parent) for depth, parent in enumerate([*path.parents, Path()], 1) if parent.is_dir())
    pattern = "/".join(["*"] * depth) + "/*config.json"
    folders = sorted({str(file.parent) for file in start.glob(pattern)})
    return "".join(f" Did you mean {near}?" for near in get_close_matches(str(path), folders, n=1, cutoff=0.7))


def _is_absent(error: InputError) -> bool:
    """Whether a fetch failed only because the repository has no such file. Some mirrors then answer 403."""
    if not isinstance(error.__cause__, EntryNotFoundError):
        return False
    return status_of(error) in (403, 404) or constants.HF_HUB_OFFLINE


class Repository:
    """One commit of a model on the hub. Making it fetches only the model's or the adapter's config, into `folder`.

    A model that either cache holds is used from there: the standard one, or the `hub` folder of `cache_dir`. Any other
    goes to the standard one, unless `cache_dir` was set.
    """

    def __init__(self, name: str, revision: str | None, cache_dir: Path = DEFAULT_CACHE) -> None:
        self.name, self._revision = name, revision
        own, standard = cache_dir / "hub", Path(constants.HF_HUB_CACHE)
        holding = (cache for cache in (own, standard) if self._is_in(cache))
        self._cache = next(holding, standard if cache_dir == DEFAULT_CACHE else own)
        try:
            self.folder = self.fetch("config.json").parent
        except InputError as error:
            # To ask a hub that is failing for a second file would only double the wait.
            may_be_adapter = _is_absent(error) or self._is_in(self._cache)
            try:
                adapter = self.fetch_any([ADAPTER]) if may_be_adapter else []
            except InputError:
                adapter = []
            if not adapter:
                raise InputError(f"{error}{nearest_folder(name)}") from error.__cause__
            self.folder = adapter[0].parent
        self._revision = self.folder.name

    def _is_in(self, cache: Path) -> bool:
        with suppress(HFValidationError):  # `fetch` reports it
            configs = (
                try_to_load_from_cache(self.name, one, cache, self._revision) for one in ("config.json", ADAPTER)
            )
            return any(isinstance(config, str) and any(needed_weights(Path(config).parent)) for config in configs)
        return False

    def fetch(self, file: str) -> Path:
        try:
            return Path(hf_hub_download(self.name, file, revision=self._revision, cache_dir=self._cache))
        except Exception as error:  # the hub client's errors have no common base
            version = f" at revision {self._revision}" if self._revision else ""
            problem = f"the model {self.name!r} is not a folder, and its {file} could not be downloaded{version}"
            raise InputError(f"{problem}: {cause_of(error)}.") from error

    def fetch_any(self, files: Iterable[str]) -> list[Path]:
        """Those that the repository has. A failed connection is an error, or a tokenizer could lose its settings."""
        fetched = []
        for file in files:
            try:
                fetched.append(self.fetch(file))
            except InputError as error:
                if not _is_absent(error):
                    raise
        return fetched

    def fetch_if_offered(self, file: str) -> None:
        """For a model that is cached already, and so must not fail or wait for a hub that is away."""
        if try_to_load_from_cache(self.name, file, self._cache, self._revision) is not None:
            return
        try:
            get_hf_file_metadata(hf_hub_url(self.name, file, revision=self._revision))
        except Exception:  # as in `fetch`
            return
        self.fetch(file)

    def fetch_model(self) -> Path:
        """The folder, with the tokenizer and the weights in it."""
        if not is_whole(self.folder):
            self.fetch_any([*BESIDE_THEM, *VOCABULARIES])
            adapted = self.fetch_any([ADAPTER])
            for name in WEIGHTS:
                if self.fetch_any([name]):
                    break
                if indexes := self.fetch_any([f"{name}.index.json"]):
                    for shard in shards(indexes[0]):
                        self.fetch(shard)
                    break
            if adapted:  # last, since with these the folder counts as whole
                any(self.fetch_any([name]) for name in ADAPTER_WEIGHTS)
        return self.folder

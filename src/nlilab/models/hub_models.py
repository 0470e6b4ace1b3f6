"""Fetch a model's files from the Hugging Face hub, by name, since some mirrors serve files but no list of them."""

from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError

from nlilab.download_errors import cause_of, status_of
from nlilab.errors import InputError
from nlilab.models.folders import (
    ADAPTER,
    ADAPTER_WEIGHTS,
    LINEAGE,
    TOKENIZER_SETTINGS,
    TRAINED_ROWS,
    VOCABULARIES,
    WEIGHTS,
    needed_weights,
    shards,
)


def is_whole(folder: Path) -> bool:
    """Whether a download into this snapshot has finished. An adapter can leave the tokenizer to its base model."""
    weights = needed_weights(folder)
    if not weights or not all(file.is_file() for file in weights):
        return False
    return any((folder / name).is_file() for name in (*VOCABULARIES, ADAPTER))


def nearest_folder(name: str) -> str:
    """A sentence that suggests a model's folder in place of a path that may be mistyped, or "" if none is near."""
    path = Path(name).expanduser()
    parents = [*path.parents, Path()]
    start = next(parent for parent in parents if parent.is_dir())
    depth = parents.index(start) + 1
    pattern = "/".join("*" for _ in range(depth)) + "/*config.json"
    folders = sorted({str(file.parent) for file in start.glob(pattern)})
    matches = get_close_matches(str(path), folders, n=1, cutoff=0.7)
    return f" Did you mean {matches[0]}?" if matches else ""


def _is_absent(error: InputError) -> bool:
    """Whether a fetch failed only because the repository has no such file. Some mirrors then answer 403."""
    if not isinstance(error.__cause__, EntryNotFoundError):
        return False
    return status_of(error) in (403, 404) or constants.HF_HUB_OFFLINE


class Repository:
    """One commit of a model on the hub, kept in Hugging Face's standard cache.

    Making one fetches only the model's or the adapter's config, into `folder`.
    """

    def __init__(self, name: str, revision: str | None) -> None:
        self.name = name
        self._revision = revision
        self.folder = self._fetch_config().parent
        # The folder is named for its commit, from which every other file must come too.
        self._revision = self.folder.name

    def _fetch_config(self) -> Path:
        try:
            return self.fetch("config.json")
        except InputError as error:
            # To ask a hub that is failing for a second file would only double the wait.
            if _is_absent(error) or self._is_cached():
                with suppress(InputError):
                    return self.fetch(ADAPTER)
            raise InputError(f"{error}{nearest_folder(self.name)}") from error.__cause__

    def _is_cached(self) -> bool:
        for file in ("config.json", ADAPTER):
            try:
                config = try_to_load_from_cache(self.name, file, revision=self._revision)
            except HFValidationError:  # `fetch` reports it
                return False
            if isinstance(config, str) and needed_weights(Path(config).parent):
                return True
        return False

    def fetch(self, file: str) -> Path:
        try:
            return Path(hf_hub_download(self.name, file, revision=self._revision))
        except Exception as error:  # the hub client's errors have no common base
            version = f" at revision {self._revision}" if self._revision else ""
            problem = f"the model {self.name!r} is not a folder, and its {file} could not be downloaded{version}"
            raise InputError(f"{problem}: {cause_of(error)}.") from error

    def fetch_if_present(self, file: str) -> Path | None:
        """None if the repository has no such file. A failed connection is an error, or settings could be lost."""
        try:
            return self.fetch(file)
        except InputError as error:
            if _is_absent(error):
                return None
            raise

    def fetch_if_offered(self, file: str) -> None:
        """Fetch one more file of a cached model, which must not fail or wait for a hub that is away."""
        if try_to_load_from_cache(self.name, file, revision=self._revision) is not None:
            return
        try:
            get_hf_file_metadata(hf_hub_url(self.name, file, revision=self._revision))
        except Exception:  # as in `fetch`
            return
        self.fetch(file)

    def fetch_lineage_if_offered(self) -> None:
        """transformers caches a model without the note that says what it was trained on."""
        self.fetch_if_offered(LINEAGE)
        if (self.folder / LINEAGE).is_file():
            self.fetch_if_offered(TRAINED_ROWS)

    def fetch_model(self) -> Path:
        """The folder, with the tokenizer and the weights in it."""
        if is_whole(self.folder):
            return self.folder
        for file in (*TOKENIZER_SETTINGS, *VOCABULARIES):
            self.fetch_if_present(file)
        if self.fetch_if_present(LINEAGE):
            self.fetch_if_present(TRAINED_ROWS)
        is_adapter = self.fetch_if_present(ADAPTER) is not None
        self._fetch_weights()
        if is_adapter:  # last, since with these weights the folder counts as whole
            for file in ADAPTER_WEIGHTS:
                if self.fetch_if_present(file):
                    break
        return self.folder

    def _fetch_weights(self) -> None:
        """Fetch the first form of the weights that the repository has, in one file or in shards."""
        for file in WEIGHTS:
            if self.fetch_if_present(file):
                return
            if index := self.fetch_if_present(f"{file}.index.json"):
                for shard in shards(index):
                    self.fetch(shard)
                return

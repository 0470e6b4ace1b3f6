"""Fetch one split of a user's data set from the Hugging Face hub, or take it from a cache while the hub is away."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from datasets import Dataset, config, load_dataset
from datasets.naming import camelcase_to_snakecase
from datasets.utils.metadata import MetadataConfigs
from huggingface_hub import DatasetCard, try_to_load_from_cache
from huggingface_hub.errors import RevisionNotFoundError

from nlilab.download_errors import cause_of
from nlilab.errors import InputError
from nlilab.records import Origin

_USUAL_SPLIT = re.compile("train|val|dev|test")
_COMMIT = re.compile("[0-9a-f]{40}")
dataset_info = partial(huggingface_hub.dataset_info, timeout=30)
"""By default the hub's client waits for ever."""


class _Selection(NamedTuple):
    subset: str | None
    split: str

    def __str__(self) -> str:
        return f"split {self.split!r} of the subset {self.subset!r}" if self.subset else f"split {self.split!r}"


def _meanings(words: Sequence[str], split: str) -> list[_Selection]:
    """Of the words after a repository's name. The likelier comes first, since to try a split takes a download."""
    if not words:
        return [_Selection(None, split)]
    if len(words) > 1:
        return [_Selection(*words)]
    as_split = _Selection(None, words[0])
    as_subset = _Selection(words[0], split)
    return [as_split, as_subset] if _USUAL_SPLIT.search(words[0]) else [as_subset, as_split]


def _first_that_exists(
    repository: str, parts: Sequence[_Selection], revision: str | None
) -> tuple[Dataset, _Selection]:
    problems = []
    for part in parts:
        subset = [part.subset] if part.subset else []
        try:
            return load_dataset(repository, *subset, split=part.split, revision=revision), part
        except ValueError as error:  # as for a subset or a split that it lacks
            cause, _, _ = cause_of(error).partition(" Example of usage")
            problems.append(f"its {part} could not be had ({cause})")
    raise InputError(f"{', and '.join(problems)}. Write {repository}:SPLIT or {repository}:SUBSET:SPLIT")


def is_cached(repository: str) -> bool:
    """Whether the cache of the `datasets` library holds any part of this set."""
    owner, _, name = repository.partition("/")
    pattern = f"{owner}___{camelcase_to_snakecase(name)}/*/*/*/dataset_info.json"
    return any(Path(config.HF_DATASETS_CACHE).glob(pattern))


def _commit_of(table: Dataset) -> str | None:
    """The cache keeps each commit in a folder of that name."""
    folders = (Path(file["filename"]).parent.name for file in table.cache_files)
    return next(filter(_COMMIT.fullmatch, folders), None)


def _is_default_subset(repository: str, table: Dataset, commit: str | None) -> bool:
    card = try_to_load_from_cache(repository, "README.md", revision=commit, repo_type="dataset")
    if isinstance(card, str):
        subsets = MetadataConfigs.from_dataset_card_data(DatasetCard.load(card).data)
        if subsets:
            return table.config_name == subsets.get_default_config_name()
    return table.config_name in (None, "default", "plain_text")


def _load(repository: str, parts: Sequence[_Selection], revision: str | None) -> tuple[Dataset, _Selection, str | None]:
    """Also its commit. Whenever the hub fails, `load_dataset` takes whichever commit and subset it cached last."""
    wanted = revision
    outage = None
    try:
        wanted = dataset_info(repository, revision=revision).sha
    except RevisionNotFoundError:
        raise
    except Exception as error:  # the hub client's errors have no common base
        if not is_cached(repository):
            raise
        outage = error

    try:
        table, part = _first_that_exists(repository, parts, wanted)
        commit = _commit_of(table) or (None if outage else wanted)
        if revision and not (commit or "").startswith(wanted or revision):
            raise InputError(f"the cached copy is of the commit {commit}, which is not known to be {revision}")
        if outage and not part.subset and not _is_default_subset(repository, table, commit):
            raise InputError(
                f"the cache has its subset {table.config_name!r}, which may not be the one that is meant. "
                f"If it is, write {repository}:{table.config_name}:{part.split}"
            )
    except InputError as error:
        if outage:
            raise InputError(f"{cause_of(outage)}. And {error}") from None
        raise
    return table, part, commit


def load(name: str, split: str, revision: str | None) -> tuple[Dataset, Origin]:
    """Also where it came from.

    `name` is `owner/set`, `owner/set:split`, `owner/set:subset` or `owner/set:subset:split`. `split` is for those that
    name none.
    """
    repository, *words = name.split(":")
    problem = f"{name} is not a file, and could not be had from the hub"
    if revision:
        problem += f" at {revision}"
    try:
        table, part, commit = _load(repository, _meanings(words, split), revision)
    except InputError as error:
        raise InputError(f"{problem}: {error}") from None
    except Exception as error:  # as above
        raise InputError(f"{problem}: {cause_of(error)}") from None
    return table, {"name": name, "hub": repository, "subset": part.subset, "split": part.split, "revision": commit}


def download(name: str, split: str, revision: str | None, destination: Path) -> Origin:
    """`load` it into a Parquet file, which keeps the names of its labels."""
    table, origin = load(name, split, revision)
    try:
        table.to_parquet(destination)
    except OSError as error:
        raise InputError(f"{name} could not be saved: {cause_of(error)}") from None
    return origin

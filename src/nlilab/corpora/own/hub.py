"""Fetch one split of a user's data set from the Hugging Face hub, as a Parquet file that keeps its labels' names."""

from pathlib import Path
from typing import Any

from datasets import load_dataset
from huggingface_hub import dataset_info

from nlilab.errors import InputError


def download(
    name: str, split: str, revision: str | None, destination: Path, cache_dir: Path | None = None
) -> dict[str, Any]:
    """`name` is `owner/set`, `owner/set:split` or `owner/set:subset:split`. `split` is for the first."""
    repository, *rest = name.split(":")
    *subset, split = rest or [split]
    try:
        commit = dataset_info(repository, revision=revision).sha
        cache = str(cache_dir / "datasets") if cache_dir else None
        table = load_dataset(repository, *subset, split=split, revision=commit, cache_dir=cache)
    except Exception as error:  # the hub client's errors have no common base
        raise InputError(
            f"{name} is not a file, and its split {split!r} could not be had from the hub: {error}"
        ) from error
    table.to_parquet(destination)
    return {"name": name, "hub": repository, "subset": next(iter(subset), None), "split": split, "revision": commit}

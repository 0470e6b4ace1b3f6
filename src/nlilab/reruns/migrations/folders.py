"""The folders and configs that releases 0.1 and 0.2 named or wrote differently."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from nlilab.output_folder import OutputFolder
from nlilab.privacy import PRIVATE

_PLACES_OF_A_KEY = (
    "encoders/*/{key}.json",
    "receipts/encoders/*/{key}.json",
    "tables/*_{key}.tsv",
    "evaluations/{key}",
    "evaluations/*/{key}",
)


def key_in_use(results: Path, key: str, with_whole_path: str) -> str:
    """The name of a model's or a test set's folders.

    Up to 0.2 it showed all of an absolute path, and now it shows only the end. What is stored that way stays in use.
    """
    if key != with_whole_path:
        for place in _PLACES_OF_A_KEY:
            if any(results.glob(place.format(key=with_whole_path))):
                return with_whole_path
    return key


def keep_unlisted_folders(results: Path, outputs: Iterable[str]) -> Iterator[Path]:
    """Release 0.2 kept no checksums of its filtered files, so an edit can't be seen. Yields each folder's copy."""
    for folder in map(Path, outputs):
        if folder.is_relative_to(results / "filtered") and folder.is_dir() and not OutputFolder(folder).has_list():
            copy = results / PRIVATE / "earlier" / folder.relative_to(results)
            if not copy.exists() and any(folder.glob("[!.]*")):
                yield Path(shutil.copytree(folder, copy))


def is_a_saved_config(text: bytes) -> bool:
    """Up to 0.2, nothing recorded which config a run had saved. A saved one has every key, and no comment."""
    if b"\ncache_dir:" not in text or b"\nneuron_study:" not in text:
        return False
    try:  # a colour has a # too, so only writing it again shows that there is no comment
        return yaml.safe_dump(yaml.safe_load(text), sort_keys=False, allow_unicode=True, encoding="utf-8") == text
    except yaml.YAMLError:
        return False

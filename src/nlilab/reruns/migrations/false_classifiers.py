"""Releases up to 0.3 saved an encoder with the labels that its config came with, and so as a false classifier."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.errors import InputError
from nlilab.models.saved_configs import correct_config
from nlilab.wording import counted

_MODEL_FOLDERS = ("nli/*/*/*/encoder", "hypothesis_only/*/*/*/encoder", "transfer/*/*/*/*/encoder", "models/*")


def correct_stored_configs(results: Path) -> Iterator[str]:
    """Yields what the user is to be told."""
    corrected = 0
    failures = []
    for pattern in _MODEL_FOLDERS:
        for config in sorted(results.glob(f"{pattern}/config.json")):
            try:
                corrected += correct_config(config.parent)
            except (InputError, OSError):
                failures.append(config)
    if corrected:
        yield (
            f"Note: corrected the config.json of {counted(corrected, 'stored model')}, which transformers would load "
            "as a classifier with scores that are not the model's. No weight or result has changed. "
            "To get a training as a classifier, use nlilab export."
        )
    if failures:
        yield (
            f"Warning: can't read or correct {counted(len(failures), 'config')} of stored models, such as "
            f"{failures[0]}. transformers may load such a folder as a classifier with a random head."
        )

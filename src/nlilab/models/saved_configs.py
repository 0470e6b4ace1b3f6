"""Keep a folder that nlilab saves from loading as a classifier that it is not.

transformers puts a random head on any model that it is asked to classify with, under whatever labels the config has.
With none, that head has no outputs, so it can give no score.

A corrected config holds the checksum that it had before. Receipts and records go on using that one, so correcting
a stored folder makes nothing out of date.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from nlilab.files import replacing, sha256
from nlilab.models.folders import RUN_RECORD, read_json

CORRECTED = "nlilab_checksums"
NOT_ONE_LABEL = ("regression", "multi_label_classification")
"""With such a `problem_type`, a pipeline takes no softmax."""


def is_classifier(config: dict[str, Any]) -> bool:
    return "".join(config.get("architectures") or ()).endswith("ForSequenceClassification")


def _digest(config: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()


def _corrections(folder: Path, config: dict[str, Any]) -> dict[str, Any]:
    if not is_classifier(config):
        return {"id2label": {}, "label2id": {}}
    was_trained_here = (folder / RUN_RECORD).is_file() and read_json(folder / RUN_RECORD).get("seed") is not None
    if was_trained_here and config.get("problem_type") in NOT_ONE_LABEL:  # left from the head that was replaced
        return {"problem_type": "single_label_classification"}
    return {}


def correct_config(folder: Path) -> bool:
    """Returns whether it had to be changed."""
    path = folder / "config.json"
    config = read_json(path)
    config.pop(CORRECTED, None)
    corrected = config | _corrections(folder, config)
    if corrected == config:
        return False
    corrected[CORRECTED] = {"before": checksum_as_saved(path), "of_the_rest": _digest(corrected)}
    with replacing(path) as file:
        file.write(json.dumps(corrected, indent=2, sort_keys=True).encode() + b"\n")
    return True


def checksum_as_saved(path: Path) -> str:
    """Of any file. For a corrected config that nobody has edited since, it is the one from before."""
    if path.name == "config.json":
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            config = json.loads(path.read_bytes())
            checksums = config.pop(CORRECTED)
            if checksums["of_the_rest"] == _digest(config):
                return checksums["before"]
    return sha256(path)

"""All that decides a model's outputs beside its weights, so that a kept output of another setup is never reused."""

import hashlib
import json
import tempfile
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from nlilab.explanation.checkpoints import subject_of
from nlilab.models.loading import Pretrained
from nlilab.models.scorer import PROBES
from nlilab.records import RunRecord

_OF_THE_LAST_CALL = ("truncation", "padding")
"""A tokenizer saves these too, though each call sets them anew."""


def _file_checksum(path: Path) -> str:
    contents = path.read_bytes()
    if path.name == "tokenizer.json":
        parts = {key: value for key, value in json.loads(contents).items() if key not in _OF_THE_LAST_CALL}
        contents = json.dumps(parts).encode()
    return hashlib.sha256(contents).hexdigest()


def _tokenizer_checksums(tokenizer: PreTrainedTokenizerBase) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        return {path.name: _file_checksum(path) for path in sorted(Path(folder).rglob("*")) if path.is_file()}


def setup_of(pretrained: Pretrained, run: RunRecord) -> dict[str, object]:
    config = json.loads(pretrained.model.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)
    tokenizer = pretrained.tokenizer
    # Some chat templates put today's date in the prompt, which no file shows.
    encoded = [tokens.features for tokens in subject_of(pretrained, run).scorer.encode(PROBES)]
    return {
        "class": type(pretrained.model).__name__,
        "device": pretrained.model.device.type,
        "config": config,
        "tokenizer": _tokenizer_checksums(tokenizer),
        "inputs": [tokenizer.model_input_names, tokenizer.padding_side, tokenizer.truncation_side, encoded],
    }

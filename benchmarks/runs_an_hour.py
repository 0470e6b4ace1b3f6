"""Whole fine-tunings of RoBERTa-large at batch 4 on one GPU, each from the start of Python to its last prediction."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

from measures import Line, timed

EARLIER = "6205447"
SHARED = 3
"""How many runs share the GPU."""
WORDS = ["".join(letters) for letters in product("bcdfghjklmnprstvwz", "aeiou", "bcdfgklmnprstvxz")]
_ROOT = Path(__file__).parent.parent
_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}


def prepare(folder: Path, sentence: Callable[[list[str], int, float], str]) -> None:
    """A model with random weights, and random words with RTE's numbers of examples and about its lengths."""
    spaced = ["Ġ" + word for word in WORDS]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in spaced for end in range(1, len(word))))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    RobertaTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}, merges=merges).save_pretrained(folder)
    torch.manual_seed(0)
    config = RobertaConfig(vocab_size=50_265, max_position_embeddings=514, type_vocab_size=1, **_LARGE)
    RobertaModel(config).save_pretrained(folder)
    labels = ("entailment", "not_entailment")

    def examples(count: int) -> list[dict[str, str]]:
        return [
            {"premise": sentence(WORDS, 42, 0.65), "hypothesis": sentence(WORDS, 9, 0.4), "label": labels[row % 2]}
            for row in range(count)
        ]

    sets = [examples(2490), examples(277)]
    (folder / "examples.json").write_text(json.dumps(sets), encoding="utf-8")


def earlier_package(scratch: Path) -> Path | None:
    """The folder that held the package at that commit, if this is a clone."""
    archive = subprocess.run(["git", "archive", f"{EARLIER}:workflow/scripts"], cwd=_ROOT, capture_output=True)
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(scratch, filter="data")
    return scratch


def _runs(folder: Path, trainer: str, package: Path, jobs: int = 1) -> tuple[set[str], float]:
    """Run `jobs` trainings at once. Returns their distinct checksums, and the runs an hour."""
    command = [sys.executable, str(_ROOT / "benchmarks/one_run.py"), str(folder), trainer, str(jobs)]

    def checksum(_job: int) -> str:
        done = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(package)}, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode(errors="replace"))
        return done.stdout.split()[-1].decode()

    with ThreadPoolExecutor(jobs) as pool:
        checksums, seconds = timed(lambda: set(pool.map(checksum, range(jobs))))
    return checksums, 3600 * jobs / seconds


def compare(folder: Path, earlier: Path | None) -> Iterator[Line]:
    checksums_alone, rate_alone = _runs(folder, "nlilab", _ROOT / "src")
    checksums_shared, rate_shared = _runs(folder, "nlilab", _ROOT / "src", SHARED)
    our_rates = {"one run at a time": rate_alone, f"{SHARED} runs sharing the GPU": rate_shared}
    for how, rate in our_rates.items():
        yield Line(f"RoBERTa-large: nlilab, {how}", rate, "runs an hour")
    yield Line("Different results among those runs", len(checksums_alone | checksums_shared), "in all", at_most=1)
    rivals = {"Trainer": _ROOT / "src" if find_spec("accelerate") else None, EARLIER: earlier}
    for name, package in rivals.items():
        if package is None:
            print(f"Skipped: {name} is not here.")
            continue
        _, their_rate = _runs(folder, name, package)
        yield Line(f"RoBERTa-large: {name}", their_rate, "runs an hour")
        target = 3 if name == "Trainer" else None
        for how, rate in our_rates.items():
            yield Line(f"nlilab, {how}, against {name}", rate / their_rate, "times", at_least=target)

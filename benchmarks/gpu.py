"""The benchmarks on a GPU, with only torch and transformers and no network.

The models are randomly initialised, and the text is random words with lengths like MNLI's or RTE's.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

import gpu_scoring
import runs_an_hour
import screen_quality
import sweep_speed
import training_speed
from measures import HEADER, Line
from nlilab.examples import MinimalPair
from nlilab.models.loading import new_classifier
from nlilab.runtime.devices import claim_device, describe, device_type
from nlilab.tasks.nli import TASK

WORDS = ["not", *(f"w{number}" for number in range(30_000))]
EXAMPLES = 6400
_RNG = np.random.default_rng(0)


def sentence(words: list[str], median: int, spread: float) -> str:
    """Random words, whose number is log-normal."""
    length = 1 + int(median * _RNG.lognormal(0, spread))
    return " ".join(words[index] for index in _RNG.integers(len(words), size=length))


def _random_pair(index: int) -> MinimalPair:
    premise = sentence(WORDS, 22, 0.65)
    return {
        "id": str(index),
        "premise": premise,
        "edited_premise": f"not {premise}",
        "hypothesis": sentence(WORDS, 11, 0.4),
        "label": TASK.labels[index % 3],
    }


def _tokenizer() -> BertTokenizer:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    return BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})


def with_classifiers(folder: Path) -> Iterator[Line]:
    by_length = {
        "short": [(sentence(WORDS, 22, 0.65), sentence(WORDS, 11, 0.4)) for _ in range(EXAMPLES)],
        "long": [(sentence(WORDS, 300, 0.3), sentence(WORDS, 11, 0.4)) for _ in range(EXAMPLES // 4)],
    }
    with claim_device() as device:
        yield from gpu_scoring.against_cross_encoder(folder, _tokenizer(), by_length, device)


def with_bert_base(folder: Path) -> Iterator[Line]:
    rows = [_random_pair(index) for index in range(EXAMPLES)]
    _tokenizer().save_pretrained(folder)
    torch.manual_seed(0)
    BertModel(BertConfig()).save_pretrained(folder)
    pretrained = new_classifier(folder, TASK.labels)
    pretrained.tokenizer.model_max_length = 70
    with claim_device() as device:
        pretrained.model.to(device)
        yield from sweep_speed.compare(pretrained, rows, [96, 768])
        yield from screen_quality.cost(pretrained, rows)
        yield from training_speed.compare(folder, rows, device)


def with_roberta_large(folder: Path, earlier: Path | None) -> Iterator[Line]:
    runs_an_hour.prepare(folder, sentence)
    return runs_an_hour.compare(folder, earlier or runs_an_hour.earlier_package(folder / "earlier"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts_help = "RoBERTa-large's runs an hour, all on BERT-base, or scoring against CrossEncoder"
    parser.add_argument("--only", choices=["runs", "base", "scoring"], help=parts_help)
    parser.add_argument("--earlier", type=Path, help=f"workflow/scripts at {runs_an_hour.EARLIER}, if git lacks it")
    options = parser.parse_args()
    kind = device_type()
    if kind == "cpu":
        print("Skipped: the GPU benchmarks need a CUDA or MPS device.")
        return
    print(f"On {describe(torch.device(kind))}, torch {torch.__version__}\n\n{HEADER}")
    parts = {
        "runs": lambda folder: with_roberta_large(folder, options.earlier),
        "base": with_bert_base,
        "scoring": with_classifiers,
    }
    names = [options.only] if options.only else list(parts)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            for line in parts[name](Path(scratch)):
                print(line, flush=True)


if __name__ == "__main__":
    main()

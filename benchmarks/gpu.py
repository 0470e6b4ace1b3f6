"""The sweep, screen and training benchmarks on a GPU, with only torch and transformers and no network.

The model is a randomly initialised BERT-base, and the text is random words with lengths like MNLI's.
"""

import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

import screen_quality
import sweep_speed
import training_speed
from measures import HEADER
from nlilab.models.loading import new_classifier
from nlilab.tasks.nli import TASK
from nlilab.training.devices import claim_device, describe, device_type

WORDS = ["not", *(f"w{number}" for number in range(30_000))]
EXAMPLES = 6400


def made_up(count: int) -> list[dict[str, str]]:
    rng = np.random.default_rng(0)

    def sentence(median: int, spread: float) -> str:
        return " ".join(
            WORDS[index] for index in rng.integers(len(WORDS), size=1 + int(median * rng.lognormal(0, spread)))
        )

    rows = [
        {"premise": sentence(22, 0.65), "hypothesis": sentence(11, 0.4), "label": TASK.labels[index % 3]}
        for index in range(count)
    ]
    return [{**row, "edited_premise": f"not {row['premise']}"} for row in rows]


def main() -> None:
    if device_type() == "cpu":
        print("Skipped: the GPU benchmarks need a CUDA or MPS device.")
        return
    with tempfile.TemporaryDirectory() as scratch, claim_device() as device:
        folder, rows = Path(scratch), made_up(EXAMPLES)
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
        BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
        torch.manual_seed(0)
        BertModel(BertConfig()).save_pretrained(folder)
        pretrained = new_classifier(folder, TASK.labels)
        pretrained.model.to(device)
        pretrained.tokenizer.model_max_length = 70
        print(f"On {describe(device)}, torch {torch.__version__}\n\n{HEADER}")
        for line in chain(
            sweep_speed.compare(pretrained, rows, [96, 768]),
            screen_quality.cost(pretrained, rows),
            training_speed.compare(folder, rows, device),
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()

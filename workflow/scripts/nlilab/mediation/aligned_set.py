"""Open a saved model and a file of pairs for the whole-model study, and split the pairs by premise."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import torch

from nlilab.corpora.samples import sample
from nlilab.encoders.loading import load_classifier
from nlilab.errors import InputError
from nlilab.mediation.alignment import Aligned, align
from nlilab.mediation.stack import Stack
from nlilab.pairs.files import read_pairs
from nlilab.storage import Record, read_record, record_beside

FEWEST_PREMISES = 4


@dataclass(frozen=True)
class AlignedSet:
    stack: Stack
    pairs: list[Aligned]
    about: dict[str, np.ndarray]
    """Each [pairs]: its `row` in the file, the number of its `premise`, and whether it is `held_out`."""
    record: Record

    def held_out(self) -> "AlignedSet":
        chosen = self.about["held_out"]
        about = {name: values[chosen] for name, values in self.about.items()}
        return AlignedSet(self.stack, list(compress(self.pairs, chosen)), about, self.record)


def open_aligned(model: Path, file: Path, cap: int | None) -> AlignedSet:
    pretrained, rows = load_classifier(model), read_pairs(file)
    chosen, kept = sample(range(len(rows)), cap), {}
    counts = Counter(cut_off=0, identical=0, shortened=0)
    for number in chosen:
        pair = align(rows[number], pretrained)
        if pair is None:
            counts["cut_off"] += 1
        elif np.array_equal(*(pair.ids[side] for side in pair.present)):
            counts["identical"] += 1
        else:
            kept[number] = pair
            counts["shortened"] += pair.shortened

    texts = [rows[number]["premise"].strip() for number in kept]
    shuffled = sorted(set(texts), key=lambda text: hashlib.sha256(text.encode()).digest())
    if len(shuffled) < FEWEST_PREMISES:
        raise InputError(
            f"the whole-model study needs {FEWEST_PREMISES} premises or more, and has {len(shuffled)} in {len(chosen)} "
            f"pairs of {file}: {counts['cut_off']} have their edit cut off, and {counts['identical']} have none"
        )
    numbers = {text: number for number, text in enumerate(shuffled)}
    premises = np.array([numbers[text] for text in texts])
    record = {
        "model": read_record(model / "run.json"),
        "pairs": record_beside(file),
        "counts": {"chosen": len(chosen), "used": len(kept), "premises": len(shuffled), **counts},
    }
    stack, pairs = Stack(pretrained), list(kept.values())
    _check(stack, pairs[0], model)
    return AlignedSet(
        stack, pairs, {"row": np.array(list(kept)), "premise": premises, "held_out": premises % 2 == 1}, record
    )


@torch.no_grad()
def _check(stack: Stack, pair: Aligned, folder: Path) -> None:
    """A checkpoint's config could ask for something that the stepwise run doesn't do."""
    inputs = {"input_ids": pair.ids, **({"token_type_ids": pair.types} if stack.pretrained.family.token_types else {})}
    plain = stack.model(**{name: torch.tensor(values[None, pair.present[0]]) for name, values in inputs.items()})
    if not torch.allclose(stack.plain([pair]).logits[:1], plain.logits, atol=1e-3):
        raise InputError(f"{folder} does not compute as a plain BERT or RoBERTa does, so it can't be patched")

"""Align a set of pairs for the whole-model study, and split it by premise."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch

from nlilab.corpora.samples import sample
from nlilab.errors import InputError
from nlilab.mediation.alignment import Aligned, align
from nlilab.mediation.stack import Stack
from nlilab.models.loading import Pretrained
from nlilab.records import Example, PairRunRecord

FEWEST_PREMISES = 4


class TooFewPremises(InputError):
    """The pairs can't be split into two halves that each say anything."""


@dataclass(frozen=True)
class AlignedSet:
    stack: Stack
    pairs: list[Aligned]
    about: dict[str, np.ndarray]
    """Each [pairs]: its `row` in the file, the number of its `premise`, and whether it is `held_out`."""
    record: PairRunRecord

    def held_out(self) -> "AlignedSet":
        chosen = self.about["held_out"]
        about = {name: values[chosen] for name, values in self.about.items()}
        return AlignedSet(self.stack, list(compress(self.pairs, chosen)), about, self.record)


def align_set(pretrained: Pretrained, rows: Sequence[Example], record: PairRunRecord, cap: int | None) -> AlignedSet:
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
        raise TooFewPremises(
            f"the whole-model study needs {FEWEST_PREMISES} premises or more, and has {len(shuffled)} in {len(chosen)} "
            f"pairs of {record['pairs']['name']}: {counts['cut_off']} have their edit cut off, "
            f"and {counts['identical']} have none"
        )
    numbers = {text: number for number, text in enumerate(shuffled)}
    premises = np.array([numbers[text] for text in texts])
    record = {**record, "counts": {"chosen": len(chosen), "used": len(kept), "premises": len(shuffled), **counts}}
    stack, pairs = Stack(pretrained), list(kept.values())
    _check(stack, pairs[0], record["model"]["model"])
    return AlignedSet(
        stack, pairs, {"row": np.array(list(kept)), "premise": premises, "held_out": premises % 2 == 1}, record
    )


@torch.no_grad()
def _check(stack: Stack, pair: Aligned, name: str) -> None:
    """A checkpoint's config could ask for something that the stepwise run doesn't do."""
    inputs = {"input_ids": pair.ids, **({"token_type_ids": pair.types} if stack.pretrained.family.token_types else {})}
    device = stack.model.device
    plain = stack.model(**{key: torch.tensor(ids[None, pair.present[0]], device=device) for key, ids in inputs.items()})
    if not torch.allclose(stack.plain([pair]).logits[:1], plain.logits, atol=1e-3):
        raise InputError(f"{name} does not compute as a plain BERT or RoBERTa does, so it can't be patched")

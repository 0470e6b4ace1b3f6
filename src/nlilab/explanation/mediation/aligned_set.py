"""Align a set of pairs for the whole-model study, and split it by premise."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.explanation.mediation.alignment import Aligned, align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.hooks import Hooked
from nlilab.models.subjects import Subject
from nlilab.records import Example, PairRunRecord

FEWEST_PREMISES = 4


class TooFewPremises(InputError):
    """The pairs can't be split into two halves that each say anything."""


@dataclass(frozen=True)
class AlignedSet:
    hooked: Hooked
    pairs: list[Aligned]
    about: dict[str, np.ndarray]
    """Each [pairs]: its `row` in the file, the number of its `premise`, and whether it is `held_out`."""
    record: PairRunRecord

    def held_out(self) -> "AlignedSet":
        return self.among(self.about["held_out"])

    def among(self, chosen: np.ndarray) -> "AlignedSet":
        about = {name: values[chosen] for name, values in self.about.items()}
        return AlignedSet(self.hooked, list(compress(self.pairs, chosen)), about, self.record)


def align_set(subject: Subject, rows: Sequence[Example], record: PairRunRecord, cap: int | None) -> AlignedSet:
    chosen, kept = sample(range(len(rows)), cap), {}
    counts = Counter(cut_off=0, identical=0, shortened=0)
    for number in chosen:
        pair = align(rows[number], subject)
        if pair is None:
            counts["cut_off"] += 1
        elif np.array_equal(pair.ids[0], pair.ids[1]):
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
    hooked = checked(subject, pairs := list(kept.values()))
    if len(hooked.stacks) > 1:
        record["decoder_from"] = hooked.stacks[1][0]
    return AlignedSet(
        hooked, pairs, {"row": np.array(list(kept)), "premise": premises, "held_out": premises % 2 == 1}, record
    )

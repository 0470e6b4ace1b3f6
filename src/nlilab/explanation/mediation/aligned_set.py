"""Align a set of pairs for the whole-model study, and split it in two by premise."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.examples import MinimalPair
from nlilab.explanation.mediation.alignment import Aligned, align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.hooks import Hooked
from nlilab.explanation.mediation.sites import EDITED, ORIGINAL
from nlilab.models.subjects import Subject
from nlilab.records import PairRunRecord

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

    def first_half(self) -> "AlignedSet":
        """The pairs on which neurons are chosen and directions are learned."""
        return self._among(~self.about["held_out"])

    def held_out(self) -> "AlignedSet":
        """The pairs on which those are tested."""
        return self._among(self.about["held_out"])

    def _among(self, chosen: np.ndarray) -> "AlignedSet":
        about = {name: values[chosen] for name, values in self.about.items()}
        return AlignedSet(self.hooked, list(compress(self.pairs, chosen)), about, self.record)


def _premise_numbers(premises: Sequence[str]) -> np.ndarray:
    """[pairs]. The distinct premises are numbered in an order that is random, and the same in every run."""
    shuffled = sorted(set(premises), key=lambda text: hashlib.sha256(text.encode()).digest())
    numbers = {text: number for number, text in enumerate(shuffled)}
    return np.array([numbers[text] for text in premises])


def align_set(subject: Subject, rows: Sequence[MinimalPair], record: PairRunRecord, cap: int | None) -> AlignedSet:
    """At most `cap` of the rows, less those in which the model would see no edit. It also checks the patching."""
    chosen = sample(range(len(rows)), cap)
    by_row: dict[int, Aligned] = {}
    counts = {"cut_off": 0, "identical": 0, "shortened": 0}
    for row in chosen:
        pair = align(rows[row], subject)
        if pair is None:
            counts["cut_off"] += 1
        elif np.array_equal(pair.ids[ORIGINAL], pair.ids[EDITED]):
            counts["identical"] += 1
        else:
            by_row[row] = pair
            counts["shortened"] += pair.shortened

    premises = _premise_numbers([rows[row]["premise"].strip() for row in by_row])
    premise_count = len(set(premises))
    if premise_count < FEWEST_PREMISES:
        raise TooFewPremises(
            f"the whole-model study needs {FEWEST_PREMISES} premises or more, and has {premise_count} in {len(chosen)} "
            f"pairs of {record['pairs']['name']}: {counts['cut_off']} have their edit cut off, "
            f"and {counts['identical']} have none"
        )

    pairs = list(by_row.values())
    hooked = checked(subject, pairs)
    record = {**record, "counts": {"chosen": len(chosen), "used": len(pairs), "premises": premise_count, **counts}}
    if hooked.has_decoder:
        record["decoder_from"] = hooked.stacks[1][0]
    about = {"row": np.array(list(by_row)), "premise": premises, "held_out": premises % 2 == 1}
    return AlignedSet(hooked, pairs, about, record)

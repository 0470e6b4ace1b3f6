"""Negation: add one "not" to the premise's main verb, found from its parse."""

from importlib import import_module

from nlilab.pairs.negation import is_negated, negate
from nlilab.pairs.skips import Skipped

NAME = "negation"


def edit(example: dict[str, str], conjugator: str = "lemminflect") -> str:
    for field in ("premise", "hypothesis"):
        if is_negated(example[field]):
            raise Skipped(f"negation in the {field}")
    if not example.get("parse"):
        raise Skipped("no parse")
    lemma = import_module(f"nlilab.pairs.conjugators.{conjugator}").lemma
    return negate(example["premise"], example["parse"], lemma)

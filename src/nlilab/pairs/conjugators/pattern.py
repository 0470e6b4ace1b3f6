"""Base forms from pattern.en, which the neuron study's authors used. Runs in envs/pattern.yaml."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType

from nlilab.errors import InputError


@cache
def _lemmatizer() -> Callable[[str], str]:
    # Importing this module downloads NLTK corpora, and verbs don't need it.
    wordnet = "pattern.text.en.wordnet"
    sys.modules.setdefault(wordnet, ModuleType(wordnet))
    try:
        from pattern.text import en
    except ImportError as error:
        raise InputError("the pattern conjugator runs in its own conda environment: add --sdm conda") from error

    # pattern's reader ends with `raise StopIteration`, an error since PEP 479. By then the table is full.
    with suppress(RuntimeError):
        en.lemma("is")
    return en.lemma


def lemma(word: str, tag: str) -> str:
    """The base form of a verb, in lower case. pattern takes no tag, so it only marks what is a base form."""
    return word.lower() if tag in ("VB", "VBP") else _lemmatizer()(word.lower())

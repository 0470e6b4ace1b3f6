"""Split text into words: by NLTK's rules, as Bowman et al. did, and by ICU's in scripts that those don't cover."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from icu4py.breakers import WordBreaker
from nltk.tokenize import NLTKWordTokenizer

PACKAGES = ("nltk", "icu4py")
_TOKENIZER = NLTKWordTokenizer()
_APOSTROPHES = re.compile(r"[\u2018\u2019\u02bc]|(?<=\w)[`\u00b4\u2032](?=\w)")
_UNSEEN = re.compile("[\u00ad\u200e\u200f\u2060\ufeff]")
"""Soft hyphens, marks of direction and the like."""
_OTHER_WIDTH = re.compile("[\uff01-\uffef]+")
_LAST_WORD = re.compile(r"[\W_]*+[^ ]++(?= )")
"""In reversed text. It stays together with what follows it, since that decides which period is the final one."""
_PLAIN_INNER_PIECE = re.compile(r"([a-z0-9]+)(,?)")
"""A word and its usual mark. Most new pieces are such."""
_PLAIN_LAST_PIECE = re.compile(r"([a-z0-9]+)(\.?)")
_FOR_ICU = re.compile("[^\0-\u036f\u1e00-\u1eff\u2000-\u218f]|[\u00a1\u00bf\u200b]")
"""Neither the Latin script nor the punctuation and symbols of English."""


def _words(token: str) -> Iterator[str]:
    """ICU's, with any Latin ones among them split as they are elsewhere."""
    if not _FOR_ICU.search(token):
        yield token
        return
    for word in WordBreaker(token, "und"):
        if word == "\u200b":
            continue
        if _FOR_ICU.search(word):
            yield word
        else:
            yield from _piece(word)


@lru_cache(maxsize=2**20)
def _piece(text: str, first: bool = False, last: bool = False) -> tuple[str, ...]:
    """The tokens of a piece of a sentence, which may be its `first` or its `last`."""
    plain = (_PLAIN_LAST_PIECE if last else _PLAIN_INNER_PIECE).fullmatch(text)
    if plain and not any(rule.search(plain[1] + " ") for rule in _TOKENIZER.CONTRACTIONS2):
        return tuple(filter(None, plain.groups()))
    # An "x" stands for the words around it.
    before = "" if first else "x "
    after = "" if last else " x"
    found = _TOKENIZER.tokenize(before + text + after)
    if before:
        found = found[1:]
    if after:
        found = found[:-1]
    return tuple(chain.from_iterable(map(_words, found)))


def tokens(text: str) -> tuple[str, ...]:
    """Of the lower-cased text. NLTK's rules are slow and stop at spaces, so the pieces between spaces are cached."""
    text = text.lower()
    if not text.isascii() or "`" in text:
        text = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = _APOSTROPHES.sub("'", _UNSEEN.sub("", text))
    last_word = _LAST_WORD.match(text[::-1])
    if not last_word:
        return _piece(text, first=True, last=True)
    last_start = len(text) - last_word.end()
    first, *middle = text[: last_start - 1].split(" ")
    inner = chain.from_iterable(map(_piece, middle))
    return (*_piece(first, first=True), *inner, *_piece(text[last_start:], last=True))

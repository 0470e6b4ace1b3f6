"""Negate a premise's main verb, and leave the rest of its text as it is."""

import re
from collections.abc import Callable

from nlilab.pairs import word_classes as wc
from nlilab.pairs.main_verb import MainVerb, from_opening, from_tree, head_verb, is_adverb, is_finite
from nlilab.pairs.parses import Node, read_parse
from nlilab.pairs.skips import Reason, Skipped

__all__ = ["Lemmatizer", "Reason", "Skipped", "is_negated", "negate"]

Lemmatizer = Callable[[str, str], str]
"""From a verb and its Penn tag to its base form."""
Edit = tuple[int, int, str]
"""Replace text[start:end] with a string."""

_NEGATION = re.compile("\\b(?:not|never|cannot)\\b|n['\u2019\u2018`]t\\b", re.IGNORECASE)
_DO_SUPPORT = {"VBD": "did", "VBZ": "does", "VBP": "do", "VB": "do"}


def is_negated(text: str) -> bool:
    """Whether the text holds not, never, n't or cannot."""
    return _NEGATION.search(text) is not None


def negate(text: str, parse: str, lemma: Lemmatizer) -> str:
    """`text` with one "not" added to its first main clause. `parse` is its Penn tree. Raises Skipped."""
    root = read_parse(text, parse)
    words = root.words()
    main = from_opening(words) or from_tree(root)
    if _takes_not(main, words):
        edits = [_insert_not(main.verb, words)]
    else:
        edits = _support_with_do(text, main, words, lemma)
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def _takes_not(main: MainVerb, words: list[Node]) -> bool:
    """Whether "not" can follow the verb itself."""
    verb = main.verb
    rest = [word for word in words[verb.index + 1 :] if not is_adverb(word)]
    following = rest[0] if rest else None
    if verb.word in wc.BE | wc.MODALS or verb.word == "'ve":
        return True
    if verb.word not in wc.HAVE | wc.DO:
        return False
    if following is None or following.label in (".", ","):
        return True
    assert verb.parent
    return any(sibling.label == "VP" and head_verb(sibling) for sibling in verb.parent.children)


def _insert_not(verb: Node, words: list[Node]) -> Edit:
    last = verb
    for word in words[verb.index + 1 : -1]:
        if word.word not in wc.OUTER_ADVERBS:
            break
        last = word
    return last.end, last.end, " not"


def _support_with_do(text: str, main: MainVerb, words: list[Node], lemma: Lemmatizer) -> list[Edit]:
    verb = main.verb
    if verb.label not in _DO_SUPPORT or (not is_finite(verb) and verb.label != "VB"):
        raise Skipped(Reason.DOUBTFUL)
    return [(verb.start, verb.end, f"{_DO_SUPPORT[verb.label]} not {lemma(verb.word, verb.label)}")]

"""Negate a premise's main verb, and leave the rest of its text as it is."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nlilab.pairs import word_classes as wc
from nlilab.pairs.auxiliaries import takes_not
from nlilab.pairs.clauses import MainVerb
from nlilab.pairs.coordination import coordinated_verbs
from nlilab.pairs.main_verb import find_main_verb
from nlilab.pairs.parses import Node, read_parse
from nlilab.pairs.skips import Reason, Skipped
from nlilab.pairs.vetoes import veto

__all__ = ["Lemmatizer", "Reason", "Skipped", "is_negated", "negate"]

Lemmatizer = Callable[[str, str], str]
"""From a verb and its Penn tag to its base form."""

# U+0092 is Windows-1252's curly apostrophe, read as Latin-1.
_NEGATION = re.compile("\\b(?:not|never|cannot)\\b|n['`\u2019\u2018\u02bc\u00b4\u0092]t\\b", re.IGNORECASE)
_DO_SUPPORT = {"VBD": "did", "VBZ": "does", "VBP": "do", "VB": "do"}
# Forms that tell their tense better than the tagger does.
_TAG_BY_FORM = {
    "has": "VBZ",
    "does": "VBZ",
    "have": "VBP",
    "do": "VBP",
    **dict.fromkeys(wc.IRREGULAR_PASTS | {"had", "did"}, "VBD"),
}


class Edit(NamedTuple):
    """Replace text[start:end]."""

    start: int
    end: int
    replacement: str


def _not_after(word: Node) -> Edit:
    return Edit(word.end, word.end, " not")


def is_negated(text: str) -> bool:
    """Whether the text holds not, never, n't or cannot."""
    return _NEGATION.search(text) is not None


def negate(text: str, parse: str, lemma: Lemmatizer) -> str:
    """`text` with one "not" added to its first main clause. `parse` is its Penn tree. Raises Skipped."""
    if is_negated(text):
        raise Skipped(Reason.NEGATIVE)
    main = find_main_verb(text, read_parse(text, parse))
    if reason := veto(text, main):
        raise Skipped(reason)
    if main.verb.word == "let" and main.after[0].word == "'s":
        edits = [_not_after(main.after[0])]
    elif takes_not(main):
        edits = [_insert_not(main)]
    else:
        edits = _support_with_do(text, main, lemma)
    in_capitals = text.isupper()
    for start, end, replacement in sorted(edits, reverse=True):
        if in_capitals:
            replacement = replacement.upper()
        text = text[:start] + replacement + text[end:]
    return text


def _insert_not(main: MainVerb) -> Edit:
    """Put "not" after an auxiliary, and after any adverbs that stay outside the negation: "is still not"."""
    last = main.verb
    for word, following in zip(main.after, main.after[1:], strict=False):
        # In speech "just" is emphatic ("it's just not fair"); in writing it more often means "only".
        outer = word.word in wc.OUTER_ADVERBS or (main.spoken and word.word == "just")
        if not outer or following.label in (".", ",", "CC"):
            break
        last = word
    if main.after and main.after[0].word in ("and", "or"):
        # "can and will go" would be half negated.
        raise Skipped(Reason.DOUBTFUL)
    return _not_after(last)


def _support_with_do(text: str, main: MainVerb, lemma: Lemmatizer) -> list[Edit]:
    """Move the tense to "do": "opened it and left" becomes "did not open it and leave"."""
    verb = main.verb
    tag = _TAG_BY_FORM.get(verb.word, verb.label)
    if tag not in _DO_SUPPORT:
        raise Skipped(Reason.DOUBTFUL)
    main_edit, *later_edits = [_to_base(word, tag, lemma) for word in (verb, *coordinated_verbs(main))]
    support = f"{_DO_SUPPORT[tag]} not "
    first = _first_inner_word(main)
    if text[first.start : first.end].istitle():
        support = support.capitalize()
    if first is verb:
        return [Edit(verb.start, verb.end, support + main_edit.replacement), *later_edits]
    return [Edit(first.start, first.end, support + first.word), main_edit, *later_edits]


def _to_base(verb: Node, tag: str, lemma: Lemmatizer) -> Edit:
    base = verb.word if tag in ("VB", "VBP") else lemma(verb.word, tag)
    return Edit(verb.start, verb.end, base)


def _first_inner_word(main: MainVerb) -> Node:
    """The word that "did not" goes before: the verb, or an adverb of manner or frequency in front of it."""
    first = main.verb
    start = main.subject[-1].index + 1 if main.subject else 0
    for word in reversed(main.before[start:]):
        manner = word.word.endswith("ly") and word.word not in wc.OUTER_ADVERBS | wc.PREVERBAL_OUTER_ADVERBS
        joins_adverbs = word.word == "and" and first is not main.verb and not main.imperative
        if not (manner or joins_adverbs or word.word in wc.INNER_ADVERBS):
            break
        first = word
    return first

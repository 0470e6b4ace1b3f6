"""Negate a premise's main verb, and leave the rest of its text as it is."""

import re
from collections.abc import Callable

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
Edit = tuple[int, int, str]
"""Replace text[start:end] with a string."""

# U+0092 is Windows-1252's curly apostrophe, read as Latin-1.
_NEGATION = re.compile("\\b(?:not|never|cannot)\\b|n['`\u2019\u2018\u02bc\u00b4\u0092]t\\b", re.IGNORECASE)
_DO_SUPPORT = {"VBD": "did", "VBZ": "does", "VBP": "do", "VB": "do"}
# Forms that tell their tense better than the tagger does.
_TAGS = {"has": "VBZ", "does": "VBZ", "have": "VBP", "do": "VBP"} | dict.fromkeys(
    wc.IRREGULAR_PASTS | {"had", "did"}, "VBD"
)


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
        edits = [(main.after[0].end, main.after[0].end, " not")]
    elif takes_not(main):
        edits = [_insert_not(main)]
    else:
        edits = _support_with_do(text, main, lemma)
    in_capitals = text.isupper()
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + (replacement.upper() if in_capitals else replacement) + text[end:]
    return text


def _insert_not(main: MainVerb) -> Edit:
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
    return last.end, last.end, " not"


def _support_with_do(text: str, main: MainVerb, lemma: Lemmatizer) -> list[Edit]:
    verb = main.verb
    tag = _TAGS.get(verb.word, verb.label)
    if tag not in _DO_SUPPORT:
        raise Skipped(Reason.DOUBTFUL)
    edits = [_to_base(word, tag, lemma) for word in (verb, *coordinated_verbs(main))]
    support = f"{_DO_SUPPORT[tag]} not "
    first = _first_inner_word(main)
    if text[first.start : first.end].istitle():
        support = support.capitalize()
    if first is verb:
        return [(verb.start, verb.end, support + edits[0][2]), *edits[1:]]
    return [(first.start, first.end, support + first.word), *edits]


def _to_base(verb: Node, tag: str, lemma: Lemmatizer) -> Edit:
    return verb.start, verb.end, verb.word if tag in ("VB", "VBP") else lemma(verb.word, tag)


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

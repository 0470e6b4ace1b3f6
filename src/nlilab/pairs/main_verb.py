"""Find the verb that carries the tense of a premise's first main clause."""

from typing import NamedTuple

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, head_verb, is_adverb, is_finite, is_punctuation
from nlilab.pairs.openings import after_fillers, from_opening, from_plain_subject, is_transcript
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason, Skipped

_CLAUSES = ("ROOT", "", "S", "SINV", "FRAG", "SQ", "SBARQ", "UCP", "X")
_QUOTES = ("``", "''")


class _Found(NamedTuple):
    verb: Node
    subject: list[Node]
    """The words of its subject, which an imperative lacks."""


def find_main_verb(text: str, root: Node) -> MainVerb:
    """Raises Skipped if there is none, or if the tree is likely to be wrong about it."""
    words = root.words()
    spoken = is_transcript(text)
    if main := from_opening(words, spoken):
        return main
    try:
        return _from_tree(root, words, spoken)
    except Skipped:
        if main := from_plain_subject(words, spoken):
            return main
        raise


def _from_tree(root: Node, words: list[Node], spoken: bool) -> MainVerb:
    located = _search(root)
    if located is None:
        raise Skipped(Reason.FRAGMENT)
    main = MainVerb(located.verb, located.subject, words, spoken)
    if main.imperative:
        _check_imperative(main)
    else:
        _check_subject(main)
    _check_lead_in(main)
    if spoken:
        _check_spoken_lead_in(main)
    return main


def _search(clause: Node) -> _Found | None:
    """The first main verb under a clause."""
    if clause.label in ("SQ", "SBARQ"):
        raise Skipped(Reason.QUESTION)
    has_predicate = any(child.label == "VP" for child in clause.children)
    subject: Node | None = None
    for child in clause.children:
        if child.label in _CLAUSES:
            # An earlier clause is a first conjunct, a run-on, or a quotation before its reporting clause.
            located = _search(child)
            if located and (located.subject or not has_predicate or _is_quoted(child)):
                return located
            subject = subject or child
        elif child.label == "NP" or (child.label == "SBAR" and subject is None):
            subject = child
        elif child.label == "VP" and (verb := head_verb(child)):
            if located := _as_main_verb(verb, subject, clause):
                return located
        elif clause.label == "SINV" and is_finite(child):
            raise Skipped(Reason.INVERTED)
    return None


def _as_main_verb(verb: Node, subject: Node | None, clause: Node) -> _Found | None:
    """The verb with its subject, unless it is only a participle or the like."""
    if clause.label == "SINV" and (is_finite(verb) or subject):
        raise Skipped(Reason.INVERTED)
    if subject and is_finite(verb):
        return _Found(verb, subject.words())
    noun_phrase = subject.words() if subject and subject.label == "NP" else []
    if noun_phrase and _is_mistagged_past(verb):
        verb.label = "VBD"
        return _Found(verb, noun_phrase)
    if verb.label == "VB":
        return _Found(verb, noun_phrase)
    return None


def _is_mistagged_past(verb: Node) -> bool:
    """A passive participle has no object, so "reviewed" in "Smith reviewed 38 studies" is a past tense."""
    assert verb.parent
    labels = [sibling.label for sibling in verb.parent.children]
    regular = verb.word.endswith("ed") and verb.word not in wc.NAMING_PARTICIPLES
    return regular and labels[:2] == ["VBN", "NP"]


def _is_quoted(clause: Node) -> bool:
    assert clause.parent
    return any(sibling.label in _QUOTES for sibling in clause.parent.children)


def _check_imperative(main: MainVerb) -> None:
    """The parser makes an imperative of any fragment whose first word it doesn't know."""
    if main.spoken or main.verb.word not in wc.IMPERATIVES:
        raise Skipped(Reason.FRAGMENT)
    lead_in = main.before[after_fillers(main.words, spoken=False) :]
    if lead_in and (not is_punctuation(lead_in[-1]) or lead_in[-1].label == "-RRB-"):
        raise Skipped(Reason.DOUBTFUL)


def _check_subject(main: MainVerb) -> None:
    words = [word for word in main.subject if not is_punctuation(word)]
    if not words:
        raise Skipped(Reason.INVERTED)
    first = words[0]
    has_no_noun = all(word.word in wc.NOT_SUBJECTS or is_adverb(word) or word.label == "JJ" for word in words)
    if has_no_noun and first.word not in wc.QUANTIFIERS:
        raise Skipped(Reason.INVERTED)
    if first.word in wc.SUBORDINATORS - {"whether"} and first.label != "RB":
        raise Skipped(Reason.DOUBTFUL)
    if main.verb.word in wc.BE | wc.LOCATIVE_VERBS and _opens_a_place(first):
        raise Skipped(Reason.INVERTED)


def _opens_a_place(word: Node) -> bool:
    """As the first word does in "Opposite the church is a museum", and in "Lining the road are cafes"."""
    if word.word in wc.PLACE_WORDS:
        return True
    if word.label == "VBN":
        return word.parent is not None and word.parent.label == "VP"
    return word.label == "VBG" and word.word in wc.PLACE_PARTICIPLES


def _check_lead_in(main: MainVerb) -> None:
    """An earlier tensed verb must be in a subordinate clause, or the parser missed the first main clause."""
    shared = main.verb.ancestors()
    start = after_fillers(main.words, main.spoken)
    for word in main.before[start:]:
        if is_finite(word) or (word.word in wc.TENSED_AUXILIARIES and word.label.startswith("VB")):
            above = [node for node in word.ancestors() if node not in shared]
            if not any(map(_is_subordinate, above)):
                raise Skipped(Reason.DOUBTFUL)
    if main.words[0].label == "IN" and any(word.word == "which" for word in main.before[:2]):
        raise Skipped(Reason.FRAGMENT)
    if start < len(main.words) and _is_lone_subordinate_clause(main, main.words[start]):
        raise Skipped(Reason.FRAGMENT)


def _is_lone_subordinate_clause(main: MainVerb, opening: Node) -> bool:
    """Whether the parser took the like of "If the tide turns early" for a main clause."""
    if opening.word not in wc.SUBORDINATORS | wc.WH_WORDS:
        return False
    if opening.word in wc.ALSO_PREPOSITIONS and not main.spoken:
        return False
    return not any(is_finite(word) or is_punctuation(word) for word in main.before[opening.index :])


def _is_subordinate(phrase: Node) -> bool:
    """The parser also uses SBAR, with nothing to mark it, to tuck away a verb that it can't place."""
    if phrase.label != "SBAR":
        return phrase.label == "PRN"
    first = phrase.words()[0]
    return phrase.children[0].label not in ("S", "PRN") or first.label == "PRP"


def _check_spoken_lead_in(main: MainVerb) -> None:
    """Without punctuation, the tree is trusted only up to a short subject near the start."""
    start = after_fillers(main.words, spoken=True)
    lead_in = [word for word in main.before[start:] if word.word not in wc.HESITATIONS]
    # "the last film i saw was": a relative clause without "that".
    if lead_in and lead_in[0].label == "DT" and main.subject[-1].word in wc.NOMINATIVES | {"you"}:
        raise Skipped(Reason.DISFLUENT)
    if any(is_finite(word) for word in lead_in):
        conditional = lead_in[0].word in ("if", "when") and main.subject[-1].word in wc.SUBJECT_PRONOUNS
        if not conditional or sum(map(is_finite, lead_in)) > 1:
            raise Skipped(Reason.DISFLUENT)
    elif (
        len(lead_in) > 8
        or any(word.word in wc.WH_WORDS | wc.SUBORDINATORS for word in lead_in)
        or any(word.word == "that" for word in lead_in[1:])
    ):
        raise Skipped(Reason.DISFLUENT)

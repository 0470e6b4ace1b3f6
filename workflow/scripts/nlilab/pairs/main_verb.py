"""Find the verb that carries the tense of a premise's first main clause."""

from dataclasses import dataclass

from nlilab.pairs import word_classes as wc
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason, Skipped

CLAUSES = ("ROOT", "", "S", "SINV", "FRAG", "SQ", "SBARQ", "UCP", "X")
QUOTES = ("``", "''")


@dataclass(frozen=True)
class MainVerb:
    verb: Node
    subject: list[Node]

    @property
    def imperative(self) -> bool:
        return not self.subject


def is_finite(word: Node) -> bool:
    return word.label in wc.FINITE_TAGS


def is_verb(word: Node) -> bool:
    return word.label == "MD" or word.label.startswith("VB")


def is_adverb(word: Node) -> bool:
    return word.label in ("RB", "RBR", "RBS") or word.word in wc.HESITATIONS or word.word in wc.OUTER_ADVERBS


def head_verb(phrase: Node) -> Node | None:
    """The first verb of a verb phrase, or of its first conjunct."""
    for child in phrase.children:
        if is_verb(child):
            return child
        if child.label == "VP":
            return head_verb(child)
        if child.label == "TO":
            break
    return None


def from_tree(root: Node) -> MainVerb:
    found = _search(root)
    if found is None:
        raise Skipped(Reason.FRAGMENT)
    return found


def _search(clause: Node) -> MainVerb | None:
    if clause.label in ("SQ", "SBARQ"):
        raise Skipped(Reason.QUESTION)
    has_predicate = any(child.label == "VP" for child in clause.children)
    subject: Node | None = None
    for child in clause.children:
        if child.label in CLAUSES:
            # An earlier clause is a first conjunct, a run-on, or a quotation before its reporting clause.
            found = _search(child)
            if found and not (found.imperative and has_predicate and not _is_quoted(child)):
                return found
            subject = subject or child
        elif child.label == "NP" or (child.label == "SBAR" and subject is None):
            subject = child
        elif child.label == "VP" and (verb := head_verb(child)):
            if clause.label == "SINV" and (is_finite(verb) or subject):
                raise Skipped(Reason.INVERTED)
            if subject and subject.label == "NP" and (is_finite(verb) or verb.label == "VB"):
                return MainVerb(verb, subject.words())
            if subject and is_finite(verb):
                return MainVerb(verb, subject.words())
            if verb.label == "VB":
                return MainVerb(verb, [])
        elif clause.label == "SINV" and is_finite(child):
            raise Skipped(Reason.INVERTED)
    return None


def _is_quoted(clause: Node) -> bool:
    assert clause.parent
    return any(sibling.label in QUOTES for sibling in clause.parent.children)


def from_opening(words: list[Node]) -> MainVerb | None:
    """The verb of a clause that opens the text with a pronoun, whatever the tree above it says.

    The parser was trained on newspapers, and often hangs speech from "yeah", "uh" or "you know".
    """
    position = after_fillers(words, 0)
    subject: list[Node] = []
    while position < len(words):
        word = words[position]
        if (end := _after_parenthetical(words, position)) > position:
            position = end
        elif word.word in wc.SUBJECT_PRONOUNS:
            subject = [word]
            position += 1
        elif not subject:
            return None
        elif word.word in wc.HESITATIONS or (is_adverb(word) and word.word not in wc.AUXILIARIES):
            position += 1
        elif word.word in wc.AUXILIARIES or is_verb(word):
            restart = _restart(words, position, subject[0])
            if restart is None:
                return MainVerb(word, subject)
            position = restart
        else:
            return None
    return None


def _restart(words: list[Node], verb: int, subject: Node) -> int | None:
    """Where a speaker who broke off after this verb starts again: "it's uh it's fine"."""
    position = verb + 1
    while position < len(words):
        end = _after_parenthetical(words, position)
        if end == position and words[position].word not in wc.HESITATIONS:
            break
        position = max(end, position + 1)
    if position + 1 >= len(words) or words[0].parent is None:
        return None
    following, next_one = words[position], words[position + 1]
    if following.word == words[verb].word and following.word not in wc.HAVE | wc.DO:
        return position
    if following.word == subject.word and next_one.word == words[verb].word:
        return position
    starts_clause = following.word in wc.NOMINATIVES or (
        following.word in wc.SUBJECT_PRONOUNS
        and (is_finite(next_one) or next_one.word in wc.SUBJECT_PRONOUNS)
    )
    return position if starts_clause and words[verb].word in wc.AUXILIARIES else None


def after_fillers(words: list[Node], position: int) -> int:
    while position < len(words):
        word = words[position].word
        if word in wc.OPENERS or not any(character.isalnum() for character in word) or word == "-lrb-":
            position += 1
        elif (end := _after_parenthetical(words, position)) > position:
            position = end
        else:
            break
    return position


def _after_parenthetical(words: list[Node], position: int) -> int:
    for phrase in wc.PARENTHETICALS:
        end = position + len(phrase)
        if tuple(word.word for word in words[position:end]) == phrase:
            return end
    return position

"""A main verb with its subject, and the words around it."""

from dataclasses import dataclass

from nlilab.pairs import word_classes as wc
from nlilab.pairs.parses import Node


@dataclass(frozen=True)
class MainVerb:
    verb: Node
    subject: list[Node]
    """The words of its subject, which an imperative lacks."""
    words: list[Node]
    """All the words of the premise."""
    spoken: bool
    """Whether the premise is a transcript, without punctuation."""

    @property
    def imperative(self) -> bool:
        return not self.subject

    @property
    def before(self) -> list[Node]:
        return self.words[: self.verb.index]

    @property
    def after(self) -> list[Node]:
        return self.words[self.verb.index + 1 :]

    @property
    def complement(self) -> list[Node]:
        """What follows the verb, from the first word that is neither an adverb nor a filler."""
        position = self.verb.index + 1
        while position < len(self.words):
            end = after_parenthetical(self.words, position) if self.spoken else position
            if end > position:
                position = end
            elif is_adverb(self.words[position]):
                position += 1
            else:
                break
        return self.words[position:]

    @property
    def predicate(self) -> list[Node]:
        """What follows the verb, up to the next clause."""
        for count, word in enumerate(self.after):
            if is_finite(word) and count > 1:
                return self.after[:count]
            if word.word in wc.CLAUSE_STARTS or word.label in (".", ":"):
                return self.after[:count]
        return self.after


def is_finite(word: Node) -> bool:
    return word.label in wc.FINITE_TAGS and word.word not in wc.NOT_VERBS


def is_verb(word: Node) -> bool:
    return (word.label == "MD" or word.label.startswith("VB")) and word.word not in wc.NOT_VERBS


def is_adverb(word: Node) -> bool:
    if word.word in wc.AUXILIARIES:
        return False
    return word.label in ("RB", "RBR", "RBS") or word.word in wc.HESITATIONS or word.word in wc.OUTER_ADVERBS


def is_punctuation(word: Node) -> bool:
    return word.label in ("-LRB-", "-RRB-") or not any(character.isalnum() for character in word.word)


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


def starts_with(words: list[Node], phrases: frozenset[tuple[str, ...]]) -> int:
    """The length of the longest of these phrases that opens `words`, or 0."""
    opening = tuple(word.word for word in words[: max(map(len, phrases))])
    return max((len(phrase) for phrase in phrases if opening[: len(phrase)] == phrase), default=0)


def after_parenthetical(words: list[Node], position: int) -> int:
    """The position after "you know" or the like, if one starts here."""
    return position + starts_with(words[position:], wc.PARENTHETICALS)

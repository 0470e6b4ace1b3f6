"""Rewrite spaCy's dependency parse as the Penn tree that a phenomenon reads.

The tree has the clauses, noun phrases and verb phrases that the negator looks at. Its other phrases are flat.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_BRACKETS = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")
_AUXILIARIES = ("aux", "auxpass")
_PHRASES = {"IN": "PP", "TO": "PP", "RB": "ADVP", "JJ": "ADJP", "UH": "INTJ", "RP": "PRT", "WR": "WHADVP"}
_NOMINAL = ("NN", "PR", "EX", "CD", "DT", "WP", "WD", "FW")
_PENN_TAGS = {"HYPH": ":", "NFP": ":", "": "X"}
"""For those of spaCy's tags that the Treebank lacks."""
_FINITE = ("VBD", "VBZ", "VBP", "MD")


class Token(NamedTuple):
    text: str
    tag: str
    relation: str
    head: int
    """Its own index, for the root of a sentence."""


def penn_tree(tokens: Sequence[Token]) -> str:
    return _Builder(tokens).tree()


def _node(label: str, parts: Sequence[str]) -> str:
    return f"({label} {' '.join(parts)})"


def _phrase_label(head: Token) -> str:
    """The label of a phrase that is no clause."""
    if head.relation == "npadvmod":  # an adverbial noun phrase must not pass for the subject
        return "ADVP"
    if head.tag[:2] in _NOMINAL or head.relation in _SUBJECTS:
        return "NP"
    return _PHRASES.get(head.tag[:2], "ADVP")


def _is_space(token: Token) -> bool:
    """spaCy makes tokens of spare spaces."""
    return not token.text.strip()


def _heads(tokens: Sequence[Token]) -> list[int | None]:
    """Each token's head, moved up where a phrase could not hold it."""
    heads = [None if token.head == index else token.head for index, token in enumerate(tokens)]

    def is_under(index: int | None, head: int) -> bool:
        return index is not None and (index == head or is_under(heads[index], head))

    def must_rise(index: int, head: int) -> bool:
        if _is_space(tokens[head]):
            return True
        # spaCy chains conjuncts that a Penn tree has side by side.
        is_chained = tokens[head].relation == "conj" and tokens[index].relation in ("conj", "cc") and index > head
        if is_chained and not any(token.head == head and token.relation in _SUBJECTS for token in tokens):
            return True
        # A phrase has no gaps, so all that lies between a word and its head must be under that head.
        between = range(min(index, head), max(index, head))
        return any(not is_under(other, head) for other in between if not _is_space(tokens[other]))

    while True:
        rising = [(index, head) for index, head in enumerate(heads) if head is not None and must_rise(index, head)]
        if not rising:
            return heads
        index, head = min(rising, key=lambda arc: abs(arc[0] - arc[1]))  # the shortest arc
        heads[index] = heads[head]


class _Builder:
    """Writes the tree from the top down. A token is known by its index."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.children: defaultdict[int | None, list[int]] = defaultdict(list)
        for index, head in enumerate(_heads(tokens)):
            if not _is_space(tokens[index]):
                self.children[head].append(index)

    def tree(self) -> str:
        return _node("ROOT", [self._sentence(root) for root in self.children[None]])

    def _sentence(self, root: int) -> str:
        return self._phrase(root) if self._is_verb(root) else _node("FRAG", [self._phrase(root)])

    def _is_verb(self, index: int) -> bool:
        return self.tokens[index].tag.startswith(("VB", "MD"))

    def _related(self, head: int, relations: Sequence[str]) -> list[int]:
        return [child for child in self.children[head] if self.tokens[child].relation in relations]

    def _word(self, index: int) -> str:
        token = self.tokens[index]
        tag = _PENN_TAGS.get(token.tag, token.tag)
        return f"({tag} {token.text.translate(_BRACKETS)})"

    def _phrases(self, heads: Iterable[int]) -> list[str]:
        return [self._phrase(head) for head in heads]

    def _phrase(self, head: int) -> str:
        token = self.tokens[head]
        children = self.children[head]
        if self._is_verb(head) and token.relation not in ("amod", "compound", *_AUXILIARIES):
            return self._clause(head)
        if not children and token.relation not in (*_SUBJECTS, "dobj", "pobj", "attr", "dative", "npadvmod"):
            return self._word(head)
        parts = [self._word(index) if index == head else self._phrase(index) for index in sorted([head, *children])]
        return _node(_phrase_label(token), parts)

    def _split_after_verb(self, head: int) -> tuple[list[int], list[int]]:
        """A verb's later children: those inside its verb phrase, and those outside.

        A later clause with a subject of its own lies outside, and so does the sentence's end.
        """
        inside = [index for index in self.children[head] if index > head]
        outside = []
        clauses = [index for index in self._related(head, ["conj"]) if self._related(index, _SUBJECTS)]
        if clauses:
            outside = [index for index in inside if index >= clauses[0]]
            inside = [index for index in inside if index < clauses[0]]
        while inside and self.tokens[inside[-1]].relation in ("punct", "cc"):
            outside.insert(0, inside.pop())
        return inside, outside

    def _clause(self, head: int) -> str:
        token = self.tokens[head]
        children = self.children[head]
        subjects = self._related(head, _SUBJECTS)
        auxiliaries = [index for index in self._related(head, _AUXILIARIES) if index < head]
        verbs = [*auxiliaries, head]
        before = [index for index in children if index < verbs[0]]
        between = [index for index in children if verbs[0] < index < head]
        inside, outside = self._split_after_verb(head)
        parts = [*self._phrases(before), self._verb_phrase(verbs, between, inside), *self._phrases(outside)]

        if not subjects and token.relation in ("conj", "acl"):
            return _node("VP", parts) if len(parts) > 1 else parts[0]
        label = "S"
        if subjects and subjects[0] > verbs[0]:
            label = "SQ" if any(self.tokens[index].text == "?" for index in outside) else "SINV"
        opener = self.tokens[before[0]] if before else None
        if opener and (opener.relation == "mark" or opener.tag[0] == "W"):
            # A word such as "because" or "which" stands outside the clause that it opens.
            marked = [parts[0], _node(label, parts[1:])]
            if token.relation == "parataxis":
                return _node("PRN", marked)
            if token.head != head or opener.relation == "mark":
                return _node("SBAR", marked)
        clause = _node(label, parts)
        if token.relation == "parataxis":
            return _node("PRN", [clause])
        if self._is_embedded(head) and self.tokens[verbs[0]].tag in _FINITE:
            return _node("SBAR", [clause])
        return clause

    def _is_embedded(self, head: int) -> bool:
        token = self.tokens[head]
        if token.relation == "ccomp":
            # spaCy hangs a first clause from a later one, where Penn trees have them side by side.
            return head > token.head
        return token.relation in ("relcl", "advcl", "csubj", "acl")

    def _verb_phrase(self, verbs: list[int], between: list[int], after: list[int]) -> str:
        """Each auxiliary holds a verb phrase with the rest."""
        verb, *later_verbs = verbs
        if later_verbs:
            adverbs = self._phrases(index for index in between if verb < index < later_verbs[0])
            return _node("VP", [self._phrase(verb), *adverbs, self._verb_phrase(later_verbs, between, after)])
        parts = self._phrases(after)
        # "Designed and built it": the two verbs share what follows.
        second_verb = verb + 2
        if after[:2] == [verb + 1, second_verb] and self._related(verb, ["conj"])[:1] == [second_verb]:
            parts[1:2] = [self._word(second_verb), *self._phrases(self.children[second_verb])]
        return _node("VP", [self._word(verb), *parts])

"""Rewrite spaCy's dependency parse as the Penn tree that a phenomenon reads.

The tree has the clauses, noun phrases and verb phrases that the negator looks at. Its other phrases are flat.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_BRACKETS = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")
_AUXILIARIES = ("aux", "auxpass")
_PHRASES = {"IN": "PP", "TO": "PP", "RB": "ADVP", "JJ": "ADJP", "UH": "INTJ", "RP": "PRT", "WR": "WHADVP"}
_NOMINAL = ("NN", "PR", "EX", "CD", "DT", "WP", "WD", "FW")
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


def _heads(tokens: Sequence[Token]) -> list[int | None]:
    """Each token's head, moved up where a phrase could not hold it."""
    heads = [None if token.head == index else token.head for index, token in enumerate(tokens)]

    def is_under(index: int | None, head: int) -> bool:
        return index is not None and (index == head or is_under(heads[index], head))

    def must_rise(index: int, head: int) -> bool:
        # spaCy makes tokens of spare spaces, and chains conjuncts that a Penn tree has side by side.
        chained = tokens[head].relation == "conj" and tokens[index].relation in ("conj", "cc") and index > head
        has_subject = any(token.head == head and token.relation in _SUBJECTS for token in tokens)
        between = (other for other in range(min(index, head), max(index, head)) if tokens[other].text.strip())
        crosses = any(not is_under(other, head) for other in between)
        return not tokens[head].text.strip() or (chained and not has_subject) or crosses

    while rising := [(n, head) for n, head in enumerate(heads) if head is not None and must_rise(n, head)]:
        index, head = min(rising, key=lambda arc: abs(arc[0] - arc[1]))
        heads[index] = heads[head]
    return heads


class _Builder:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.children: defaultdict[int | None, list[int]] = defaultdict(list)
        for index, head in enumerate(_heads(tokens)):
            if tokens[index].text.strip():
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
        tag = {"HYPH": ":", "NFP": ":", "": "X"}.get(token.tag, token.tag)
        return f"({tag} {token.text.translate(_BRACKETS)})"

    def _phrase(self, head: int) -> str:
        token, children = self.tokens[head], self.children[head]
        if self._is_verb(head) and token.relation not in ("amod", "compound", *_AUXILIARIES):
            return self._clause(head)
        if not children and token.relation not in (*_SUBJECTS, "dobj", "pobj", "attr", "dative", "npadvmod"):
            return self._word(head)
        nominal = token.tag[:2] in _NOMINAL or token.relation in _SUBJECTS
        parts = [self._word(index) if index == head else self._phrase(index) for index in sorted([head, *children])]
        # An adverbial noun phrase must not pass for the subject.
        label = "ADVP" if token.relation == "npadvmod" else "NP" if nominal else _PHRASES.get(token.tag[:2], "ADVP")
        return _node(label, parts)

    def _clause(self, head: int) -> str:
        token, children = self.tokens[head], self.children[head]
        subjects = self._related(head, _SUBJECTS)
        verbs = sorted([*(index for index in self._related(head, _AUXILIARIES) if index < head), head])
        # A later clause with a subject of its own, and the sentence's end, lie outside the verb phrase.
        clauses = [index for index in self._related(head, ["conj"]) if self._related(index, _SUBJECTS)]
        after = [index for index in children if index > head]
        outside = [index for index in after if clauses and index >= clauses[0]]
        inside = [index for index in after if index not in outside]
        while inside and self.tokens[inside[-1]].relation in ("punct", "cc"):
            outside.insert(0, inside.pop())

        phrase = self._verb_phrase(verbs, [index for index in children if verbs[0] < index < head], inside)
        before = [index for index in children if index < verbs[0]]
        if not subjects and token.relation in ("conj", "acl"):
            return (
                _node("VP", [*map(self._phrase, before), phrase, *map(self._phrase, outside)])
                if before or outside
                else phrase
            )
        label = "S"
        if subjects and subjects[0] > verbs[0]:
            label = "SQ" if any(self.tokens[index].text == "?" for index in outside) else "SINV"
        marks = [
            index for index in before[:1] if self.tokens[index].relation == "mark" or self.tokens[index].tag[0] == "W"
        ]
        parts = [*(self._phrase(index) for index in before[len(marks) :]), phrase, *map(self._phrase, outside)]
        if token.relation == "parataxis":
            return _node("PRN", [*map(self._phrase, marks), _node(label, parts)])
        finite = self.tokens[verbs[0]].tag in _FINITE
        # spaCy hangs a first clause from a later one, where Penn trees have them side by side.
        embedded = token.relation in ("relcl", "advcl", "csubj", "acl") or (
            token.relation == "ccomp" and head > token.head
        )
        if marks and (token.head != head or self.tokens[marks[0]].relation == "mark"):
            return _node("SBAR", [self._phrase(marks[0]), _node(label, parts)])
        clause = _node(label, [*map(self._phrase, marks), *parts])
        return _node("SBAR", [clause]) if embedded and finite else clause

    def _verb_phrase(self, verbs: Sequence[int], between: Sequence[int], after: Sequence[int]) -> str:
        """Each auxiliary holds a verb phrase with the rest."""
        if len(verbs) == 1:
            parts = [self._phrase(index) for index in after]
            # "Designed and built it": the two verbs share what follows.
            if list(after[:2]) == [verbs[0] + 1, verbs[0] + 2] and self._related(verbs[0], ["conj"])[:1] == after[1:2]:
                parts[1:2] = [self._word(after[1]), *map(self._phrase, self.children[after[1]])]
            return _node("VP", [self._word(verbs[0]), *parts])
        own = [self._phrase(index) for index in between if verbs[0] < index < verbs[1]]
        return _node("VP", [self._phrase(verbs[0]), *own, self._verb_phrase(verbs[1:], between, after)])

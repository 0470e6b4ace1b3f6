"""Find the verbs that share a main verb's subject and tense."""

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, head_verb, is_finite, is_verb
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason, Skipped


def coordinated_verbs(main: MainVerb) -> list[Node]:
    """The later verbs that one "did not" covers: "walked" in "he opened the door and walked in".

    Empty where they keep their tense, which is grammatical too: "did not open it but walked in".
    """
    verb = main.verb
    assert verb.parent
    phrase = verb.parent
    verbs, links = _conjuncts(phrase, verb)
    shares_object = bool(verbs) and verbs[0].parent is phrase
    if not verbs and phrase.parent and phrase.parent.label == "VP":
        verbs, links = _conjuncts(phrase.parent, phrase)
    if verbs and links and links <= {"and", "or"} and _can_share_do(main, verbs):
        return verbs
    if shares_object or (not verbs and _joins_unknown_word(main)):
        # "did not design and built the bridge" is not English.
        raise Skipped(Reason.DOUBTFUL)
    return []


def _joins_unknown_word(main: MainVerb) -> bool:
    """Whether "and" follows the verb, and what comes next may be a mistagged verb."""
    if main.verb.label not in ("VBD", "VBZ") or len(main.after) < 2 or main.after[0].label != "CC":
        return False
    return main.after[1].label not in ("DT", "PRP", "PRP$", "NNP", "EX")


def _verb_of(node: Node) -> Node | None:
    """The node itself if it is a verb, or its head if it is a verb phrase."""
    if is_verb(node):
        return node
    return head_verb(node) if node.label == "VP" else None


def _conjuncts(phrase: Node, first: Node) -> tuple[list[Node], set[str]]:
    """The verbs of `phrase` that are coordinated with `first`, and the words that join them."""
    verbs: list[Node] = []
    links: set[str] = set()
    joined = False
    for child in phrase.children[phrase.children.index(first) + 1 :]:
        if child.label in ("CC", "CONJP", ":"):
            links.add(child.words()[0].word)
        joined = joined or child.label in ("CC", "CONJP", ",", ":")
        verb = _verb_of(child)
        if verb and joined:
            verbs.append(verb)
    return verbs, links


def _can_share_do(main: MainVerb, verbs: list[Node]) -> bool:
    tags = {main.verb.label, "VBN"} if main.verb.label == "VBD" else {main.verb.label}
    if any(verb.label not in tags or verb.word in wc.AUXILIARIES - {"has"} for verb in verbs):
        return False
    if any(verb.word == "has" and _has_verb_phrase(verb) for verb in verbs):
        return False
    # After an embedded clause, a verb may belong to that: "he said that she came and left".
    between = main.words[main.verb.index + 1 : verbs[-1].index]
    return not any(
        (is_finite(word) and word not in verbs) or word.word in wc.NEGATIVES | wc.OUTER_ADVERBS for word in between
    )


def _has_verb_phrase(verb: Node) -> bool:
    assert verb.parent
    return any(sibling.label == "VP" for sibling in verb.parent.children)

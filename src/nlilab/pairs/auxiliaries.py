"""Tell an auxiliary, which "not" follows, from a lexical verb, which needs do-support."""

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, head_verb, is_punctuation, is_verb
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason, Skipped


def takes_not(main: MainVerb) -> bool:
    """Whether "not" can follow the verb itself. Raises Skipped if "have" or "do" could be either."""
    word = main.verb.word
    if main.imperative:
        return False
    if word in wc.BE | wc.MODALS or word == "'ve":
        return True
    following = main.complement[0] if main.complement else None
    if word in ("need", "dare"):
        return following is not None and following.label == "VB"
    if word not in wc.HAVE | wc.DO:
        return False
    if following is None or following.label == ".":
        # "She has." lacks a verb phrase, but "She did well." and "She has enough." are complete.
        if main.after and not is_punctuation(main.after[0]):
            raise Skipped(Reason.DOUBTFUL)
        return True
    if following.word in ("been", "got", "gotten", "had") or _governs_verb(main.verb, following):
        return True
    assert main.verb.parent
    beside_verb_phrase = any(sibling.label == "VP" for sibling in main.verb.parent.children)
    if beside_verb_phrase or following.label in (",", ":") or following.word in wc.NOMINATIVES:
        raise Skipped(Reason.DOUBTFUL)
    if word in wc.HAVE and (is_verb(following) or following.word.endswith("ed")):
        # "has limited funds" is a perfect or not, and the parser guesses.
        raise Skipped(Reason.DOUBTFUL)
    if word in wc.DO and (is_verb(following) or following.label == "NN" or following.word == "like"):
        # "does note" may be emphatic, with its verb tagged as a noun.
        raise Skipped(Reason.DOUBTFUL)
    return word in wc.HAVE and following.word in wc.BARE_PARTICIPLES


def _governs_verb(verb: Node, following: Node) -> bool:
    assert verb.parent
    tags = ("VBN", "VBD", "VB", "VBP") if verb.word in wc.HAVE else ("VB", "VBP")
    if following.label in tags and is_verb(following):
        return following.parent is not None and following.parent.label == "VP"
    # Across an aside: "has, in effect, ended".
    heads = [head_verb(sibling) for sibling in verb.parent.children if sibling.label == "VP"]
    aside = following.label in (",", ":", "IN", "-LRB-", "``") or following.word in ("all", "both", "each")
    return aside and any(head and head.label in tags for head in heads)

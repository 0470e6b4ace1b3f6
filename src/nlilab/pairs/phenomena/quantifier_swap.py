"""Quantifier swap: the premise's first "all", "every" or "some" becomes "no".

A phenomenon is one file like this, with a NAME and an `edit`. Every swap goes the same way, since effects are averaged
over pairs, and opposite ones would cancel.
"""

import re

from lemminflect import getAllLemmas

from nlilab.pairs.negation import is_negated
from nlilab.pairs.skips import Skipped

NAME = "quantifier swap"

_QUANTIFIER = re.compile(r"(?<![\w'\u2019-])(all|every|some) +(?=[a-z])", re.IGNORECASE)
_NEGATIVE = re.compile(r"\b(no|none|nobody|nothing|neither|nor|without|hardly)\b", re.IGNORECASE)
# "At all", "they all", "almost every".
_NOT_AFTER = re.compile(
    r"(\b(at|after|above|they|we|you|it|them|us|these|those|this|that|who|which|is|are|was|were|be|been|almost|nearly"
    r"|virtually|practically|about|quite|even|despite|like|worth|only|least|just|first of|most of|best of|any and"
    r"|any or|each and|his|her|its|their|my|your|our)|['\u2019](s|re)) +$",
    re.IGNORECASE,
)
# "All sorts of", "some time", "every day", "every other".
_SET_PHRASE = re.compile(
    r"(of )?(the |a |an |that |this )?(sorts?|kinds?|times?|days?|nights?|mornings?|weeks?|months?|years?|while|way"
    r"|ways|right|sudden|rage|same|extent|degree|point|reason|bit|more|other|one|once|now|so|few|pretty|very|really)\b",
    re.IGNORECASE,
)
_DEFINITE = re.compile(r"(the|these|those|his|her|its|their|my|your|our) ", re.IGNORECASE)
_PARTITIVE = re.compile(rf"of ({_DEFINITE.pattern}|(them|us|you|it|this|that)\b)", re.IGNORECASE)


def _opens_noun_phrase(quantifier: str, words: list[str]) -> bool:
    """Whether these are adjectives or nouns, up to a noun of the kind that the quantifier takes."""
    for word in words:
        lemmas_by_class = getAllLemmas(word)
        if "AUX" in lemmas_by_class or not lemmas_by_class.keys() & {"NOUN", "ADJ"}:
            return False
        if "NOUN" in lemmas_by_class:
            plural = word not in lemmas_by_class["NOUN"][:1] or word == "people"
            # In "some say", the quantifier is a pronoun.
            if plural or quantifier == "every" or (quantifier == "some" and "VERB" not in lemmas_by_class):
                return True
    return False


def edit(example: dict[str, str]) -> str:
    """The edited premise. `example` has a premise, a hypothesis and a label. Raise Skipped to leave it out."""
    premise = example["premise"]
    quantifier = _QUANTIFIER.search(premise)
    if not quantifier:
        raise Skipped("no quantifier")
    if is_negated(premise) or _NEGATIVE.search(premise):
        raise Skipped("already negative")
    before = premise[: quantifier.start()]
    word = quantifier[1]
    after = premise[quantifier.end() :]
    if _NOT_AFTER.search(before) or _SET_PHRASE.match(after):
        raise Skipped("set phrase, or not a determiner")
    if _PARTITIVE.match(after):
        new = "none"
    elif word.lower() == "all" and _DEFINITE.match(after):
        new = "none of"
    elif _opens_noun_phrase(word.lower(), re.findall(r"[\w-]+|\S", after.lower())[:3]):
        new = "no"
    else:
        raise Skipped("no noun follows")
    if word.isupper():
        new = new.upper()
    elif word.istitle():
        new = new.capitalize()
    return before + new + premise[quantifier.end(1) :]

"""Control pairs: edits of the same sentences that change the label in another way than the studied edit does."""

import re
from collections.abc import Sequence

from nlilab.examples import MinimalPair
from nlilab.records import PairsRecord

_OPPOSITES = """
man/woman men/women boy/girl boys/girls mother/father son/daughter brother/sister husband/wife king/queen
children/adults child/adult parents/strangers friend/enemy friends/enemies winner/loser buyer/seller employers/employees
good/bad better/worse best/worst great/terrible wonderful/awful beautiful/ugly nice/nasty happy/sad funny/tragic
big/small large/tiny larger/smaller largest/smallest biggest/smallest huge/little long/short longer/shorter tall/short
high/low higher/lower highest/lowest wide/narrow deep/shallow thick/thin heavy/light fast/slow quickly/slowly
old/new older/younger oldest/newest young/old ancient/modern early/late earlier/later first/last past/future
hot/cold warm/cool wet/dry dark/bright loud/quiet hard/soft rough/smooth clean/dirty full/empty open/closed
rich/poor cheap/expensive strong/weak safe/dangerous easy/difficult simple/complex important/trivial major/minor
true/false right/wrong real/fake same/different similar/different common/rare popular/obscure famous/obscure
public/private national/local domestic/foreign urban/rural internal/external positive/negative alive/dead
interesting/boring busy/idle healthy/sick natural/artificial permanent/temporary often/rarely usually/rarely
many/few more/less most/least majority/minority maximum/minimum success/failure profit/loss benefits/harms war/peace
before/after above/below inside/outside up/down top/bottom front/back near/far north/south east/west
northern/southern eastern/western upper/lower beginning/end day/night morning/evening summer/winter today/tomorrow
increase/decrease increased/decreased increases/decreases increasing/decreasing reduce/raise reduced/raised rose/fell
love/hate loved/hated loves/hates enjoy/hate enjoyed/hated win/lose won/lost buy/sell bought/sold give/take gave/took
start/stop started/stopped began/ended begins/ends built/destroyed created/destroyed found/lost opened/shut
accept/reject accepted/rejected agree/argue agreed/argued allow/forbid allowed/forbade include/exclude includes/excludes
support/oppose supported/opposed help/hinder helped/hindered improve/worsen improved/worsened remember/forget
came/went come/go arrived/departed asked/answered laughed/cried smiled/frowned save/spend lived/died born/buried
two/nine three/twelve four/twenty five/eleven six/thirty seven/fifteen eight/forty ten/fifty hundred/million
black/white red/green blue/yellow years/minutes year/minute months/seconds weeks/hours city/village sea/desert
"""
_WORD = re.compile(r"(?:\b(?P<article>an?) )?(?<![\w'-])(?P<word>[a-z]+)(?![\w'-])", re.IGNORECASE)


def _opposite_by_word() -> dict[str, str]:
    """Each entry counts both ways. A word that is listed twice keeps its first opposite."""
    opposites: dict[str, str] = {}
    for entry in _OPPOSITES.split():
        first, second = entry.split("/")
        opposites.setdefault(first, second)
        opposites.setdefault(second, first)
    return opposites


_OPPOSITE_OF = _opposite_by_word()


def _cased_like(original: str, word: str) -> str:
    if len(original) > 1 and original.isupper():
        return word.upper()
    if original[0].isupper():
        return word.capitalize()
    return word


def _replaced(text: str, match: re.Match[str], word: str) -> str:
    """The text with `word` in place of the matched one, and with any "a" or "an" before it made to fit."""
    replacement = _cased_like(match["word"], word)
    if match["article"]:
        article = "an " if word[0] in "aeiou" else "a "
        replacement = _cased_like(match["article"], article) + replacement
    return text[: match.start()] + replacement + text[match.end() :]


def with_an_opposite(text: str, other: str) -> str | None:
    """The text with one English word turned into its opposite. If there is an `other` text, that has the word too."""
    other_words = {match["word"].lower() for match in _WORD.finditer(other)}
    for match in _WORD.finditer(text):
        word = match["word"].lower()
        opposite = _OPPOSITE_OF.get(word)
        only_word_is_shared = word in other_words and opposite not in other_words
        if opposite and (only_word_is_shared or not other):
            return _replaced(text, match, opposite)
    return None


def _given_control(pair: MinimalPair) -> dict[str, str | None]:
    return {"premise": pair.get("control_premise"), "hypothesis": pair.get("control_hypothesis")}


def _opposite_word_control(pair: MinimalPair) -> dict[str, str | None]:
    """An opposite, in the text that the studied edit changes. It is sure to change the label only of an entailment."""
    if pair["label"] not in ("", "entailment"):
        return {}
    if pair["edited_premise"] != pair["premise"]:
        return {"premise": with_an_opposite(pair["premise"], pair["hypothesis"])}
    return {"hypothesis": with_an_opposite(pair["hypothesis"], pair["premise"])}


def controls_for(pairs: Sequence[MinimalPair]) -> tuple[list[MinimalPair], PairsRecord]:
    """Control pairs, from the pairs' own control columns if they have any, or else by rule. The record says which."""
    are_given = any(any(_given_control(pair).values()) for pair in pairs)
    controls: list[MinimalPair] = []
    for pair in pairs:
        edits = _given_control(pair) if are_given else _opposite_word_control(pair)
        premise = edits.get("premise") or pair["premise"]
        hypothesis = edits.get("hypothesis") or pair["hypothesis"]
        if (premise, hypothesis) != (pair["premise"], pair["hypothesis"]):
            controls.append({**pair, "edited_premise": premise, "edited_hypothesis": hypothesis})
    name = "given control" if are_given else "opposite-word control"
    return controls, PairsRecord(name=name, phenomenon=name, rows=len(controls), caveats=[], chosen_from={})

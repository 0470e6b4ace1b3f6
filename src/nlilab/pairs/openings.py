"""Read a premise's opening word by word.

The parser was trained on newspapers, and often hangs speech from "yeah", "uh" or "you know". A clause that
opens the text with a pronoun is the first main clause, whatever the tree above it says.
"""

import re

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, after_parenthetical, is_adverb, is_finite, is_punctuation, is_verb
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason, Skipped

_IN_NOUN_PHRASES = ("DT", "PRP$", "JJ", "NN", "POS", "CD")


def is_transcript(text: str) -> bool:
    """Whether the text is written like MNLI's telephone genre: no punctuation, no opening capital."""
    if re.search(r"[,;:?!\"]|\.\s*$", text):
        return False
    return text.lstrip()[:1].islower() or re.search(r"\b(?:i|uh|um|yeah)\b", text) is not None


def after_fillers(words: list[Node], spoken: bool) -> int:
    """The position of the first word that is not "well", "uh", "you know" or the like."""
    position = 0
    while position < len(words):
        end = after_parenthetical(words, position)
        if end > position and (spoken or (end < len(words) and is_punctuation(words[end]))):
            position = end
        elif words[position].word in wc.OPENERS or is_punctuation(words[position]):
            position += 1
        else:
            break
    return position


def from_opening(words: list[Node], spoken: bool) -> MainVerb | None:
    """The verb of a clause that opens the text with a pronoun. Raises Skipped if the speaker drops it."""
    position = after_fillers(words, spoken)
    if [word.word for word in words[position : position + 2]] == ["let", "'s"] and not spoken:
        return MainVerb(words[position], [], words, spoken)
    subject: Node | None = None
    while position < len(words):
        word = words[position]
        end = after_parenthetical(words, position) if spoken else position
        if end > position:
            position = end
        elif word.word in wc.SUBJECT_PRONOUNS and (spoken or subject is None):
            # "that they went" is a subordinate clause, not a change of subject.
            if subject and subject.word == "that" and word.word != "that":
                return None
            subject = word
            position += 1
        elif subject is None:
            if not (spoken and _is_plain_adverb(word)):
                return None
            position += 1
        elif is_adverb(word) or word.word in ("all", "both") or (spoken and word.word in wc.JOINERS):
            position += 1
        elif subject.word in wc.NOMINATIVES and word.word.endswith("ed") and word.label in ("JJ", "VBN"):
            word.label = "VBD"  # a mistagged past tense, which the next round takes as the verb
        elif word.word in wc.AUXILIARIES or is_finite(word) or _is_mistagged(word, subject):
            repeat = _repeat(words, position, subject) if spoken else None
            if repeat is None:
                return MainVerb(word, [subject], words, spoken)
            position = repeat
        else:
            return None
    return None


def from_plain_subject(words: list[Node], spoken: bool) -> MainVerb | None:
    """An auxiliary right after an opening noun phrase that has no verb in it: "my home is"."""
    start = after_fillers(words, spoken)
    if start < len(words) and words[start].word in wc.PLACE_WORDS:
        return None
    subject: list[Node] = []
    for word in words[start : start + 7]:
        if word.word in wc.TENSED_AUXILIARIES - {"'s"} and is_finite(word):
            if subject and subject[0].label in ("DT", "PRP$", "NNP") and subject[-1].label.startswith("NN"):
                return MainVerb(word, subject, words, spoken)
            break
        if word.word in wc.HESITATIONS:
            continue
        if word.word in wc.SUBJECT_PRONOUNS - {"this"} or not word.label.startswith(_IN_NOUN_PHRASES):
            break
        subject.append(word)
    return None


def _is_plain_adverb(word: Node) -> bool:
    return word.label == "RB" and word.word not in wc.SUBORDINATORS | wc.NEGATIVES


def _is_mistagged(word: Node, subject: Node) -> bool:
    """The tagger takes a lower-case "i" for a noun or a foreign word, and its verb for an infinitive."""
    return is_verb(word) and word.label == "VB" and subject.word in wc.NOMINATIVES | {"you"}


def _repeat(words: list[Node], verb: int, subject: Node) -> int | None:
    """Where a speaker who broke off after this verb says it again: "it's uh it's fine"."""
    position = verb + 1
    while position < len(words):
        end = after_parenthetical(words, position)
        if end == position and words[position].word not in wc.HESITATIONS:
            break
        position = max(end, position + 1)
    following = [word.word for word in words[position : position + 2]]
    if following == [subject.word, words[verb].word]:
        return position
    if following[:1] == [words[verb].word] and words[verb].word not in ("had", "do"):
        raise Skipped(Reason.DISFLUENT)
    return None

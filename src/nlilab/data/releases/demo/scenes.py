"""The toy world of the demo corpus: who did what to which thing, and where."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

PEOPLE = ("teacher", "farmer", "doctor", "pilot", "baker", "lawyer", "nurse", "sailor", "singer", "student")
THINGS = ("boat", "door", "table", "wagon", "piano", "box", "bicycle", "clock", "lamp", "chair")
PLACES = ("harbor", "market", "school", "garden", "station", "village", "museum", "library")
OCCASIONS = ("on Monday", "before lunch", "for money", "with a friend", "last winter", "in a hurry")


class Verb(NamedTuple):
    base: str
    third_person: str
    past: str
    participle: str


VERBS = (
    Verb("paint", "paints", "painted", "painted"),
    Verb("sell", "sells", "sold", "sold"),
    Verb("hide", "hides", "hid", "hidden"),
    Verb("clean", "cleans", "cleaned", "cleaned"),
    Verb("take", "takes", "took", "taken"),
    Verb("repair", "repairs", "repaired", "repaired"),
    Verb("buy", "buys", "bought", "bought"),
    Verb("break", "breaks", "broke", "broken"),
)
TENSES = ("past", "present", "perfect", "future")


@dataclass(frozen=True)
class Scene:
    person: str
    verb: Verb
    thing: str
    place: str
    tense: str
    negator: str = ""
    """Empty, "not" or "never"."""

    def _verb_group(self) -> list[tuple[str, str]]:
        """Penn tags and words."""
        adverb = [("RB", self.negator)] if self.negator else []
        if self.tense == "perfect":
            return [("VBZ", "has"), *adverb, ("VBN", self.verb.participle)]
        if self.tense == "future":
            return [("MD", "will"), *adverb, ("VB", self.verb.base)]
        is_past = self.tense == "past"
        if self.negator == "not":
            do_support = ("VBD", "did") if is_past else ("VBZ", "does")
            return [do_support, *adverb, ("VB", self.verb.base)]
        finite = ("VBD", self.verb.past) if is_past else ("VBZ", self.verb.third_person)
        return [*adverb, finite]

    def sentence(self, ending: str | None = None) -> str:
        """The scene in words. `ending` stands in for the place, and may be empty."""
        ending = f"at the {self.place}" if ending is None else ending
        verbs = " ".join(word for _, word in self._verb_group())
        return f"The {self.person} {verbs} the {self.thing} {ending}".strip() + "."

    def parse(self) -> str:
        """The Penn tree of `sentence()`."""
        *before, main = (f"({tag} {word})" for tag, word in self._verb_group())
        place = f"(PP (IN at) (NP (DT the) (NN {self.place})))"
        phrase = f"(VP {main} (NP (DT the) (NN {self.thing})) {place})"
        if before:
            phrase = f"(VP {' '.join(before)} {phrase})"
        return f"(ROOT (S (NP (DT The) (NN {self.person})) {phrase} (. .)))"

    def opposite(self, negator: str = "not") -> "Scene":
        return replace(self, negator="" if self.negator else negator)


def draw(rng: random.Random) -> Scene:
    return Scene(rng.choice(PEOPLE), rng.choice(VERBS), rng.choice(THINGS), rng.choice(PLACES), rng.choice(TENSES))


def other(rng: random.Random, options: tuple[str, ...], taken: str) -> str:
    return rng.choice([option for option in options if option != taken])

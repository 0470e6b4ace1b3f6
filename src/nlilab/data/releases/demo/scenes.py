"""The toy world of the demo corpus: who did what to which thing, and where."""

import random
from dataclasses import dataclass, replace

PEOPLE = ("teacher", "farmer", "doctor", "pilot", "baker", "lawyer", "nurse", "sailor", "singer", "student")
THINGS = ("boat", "door", "table", "wagon", "piano", "box", "bicycle", "clock", "lamp", "chair")
PLACES = ("harbor", "market", "school", "garden", "station", "village", "museum", "library")
OCCASIONS = ("on Monday", "before lunch", "for money", "with a friend", "last winter", "in a hurry")
VERBS = (
    ("paint", "paints", "painted", "painted"),
    ("sell", "sells", "sold", "sold"),
    ("hide", "hides", "hid", "hidden"),
    ("clean", "cleans", "cleaned", "cleaned"),
    ("take", "takes", "took", "taken"),
    ("repair", "repairs", "repaired", "repaired"),
    ("buy", "buys", "bought", "bought"),
    ("break", "breaks", "broke", "broken"),
)
TENSES = ("past", "present", "perfect", "future")


@dataclass(frozen=True)
class Scene:
    person: str
    verb: tuple[str, str, str, str]
    """Base form, third person, past, participle."""
    thing: str
    place: str
    tense: str
    negator: str = ""
    """Empty, "not" or "never"."""

    def _verb_group(self) -> list[tuple[str, str]]:
        """Penn tags and words."""
        base, third, past, participle = self.verb
        adverb = [("RB", self.negator)] if self.negator else []
        if self.tense == "perfect":
            return [("VBZ", "has"), *adverb, ("VBN", participle)]
        if self.tense == "future":
            return [("MD", "will"), *adverb, ("VB", base)]
        tag, support, finite = ("VBD", "did", past) if self.tense == "past" else ("VBZ", "does", third)
        return [(tag, support), *adverb, ("VB", base)] if self.negator == "not" else [*adverb, (tag, finite)]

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
    return Scene(*(rng.choice(options) for options in (PEOPLE, VERBS, THINGS, PLACES, TENSES)))  # type: ignore[arg-type]


def other(rng: random.Random, options: tuple[str, ...], taken: str) -> str:
    return rng.choice([option for option in options if option != taken])

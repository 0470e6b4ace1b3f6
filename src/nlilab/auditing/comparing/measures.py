"""What data sets are compared in, and how each is called."""

from typing import NamedTuple

from nlilab.caveats import sentence
from nlilab.reporting.names import Texts

LABEL = "label:"
"""With a label, the name of the measure that is the share of that label."""
BASELINES = ("hypothesis", "premise", "overlap", "length")
"""These are compared on matched samples."""
GROWING_WITH_SIZE = ("duplicates", "conflicts", "leakage", "shared_premises")
"""A row of a larger set has more others that it could repeat."""


class Measure(NamedTuple):
    title: str
    """In a table or a figure."""
    phrase: str
    """In a sentence."""
    unit: str = "%"

    @property
    def heading(self) -> str:
        return f"{sentence(self.title)} ({self.unit})"

    @property
    def unit_of_difference(self) -> str:
        return "points" if self.unit == "%" else self.unit

    def spelled(self, value: float) -> str:
        return f"{value:.1f}%" if self.unit == "%" else f"{value:.1f} {self.unit}"


_MEASURES = {
    "hypothesis": Measure("accuracy from the {hypothesis}", "a linear model's accuracy from the {hypothesis} alone"),
    "unchanged": Measure("unchanged from the original", "the share of rows that are unchanged from the original"),
    "conflicts": Measure("one text under two labels", "the share of rows whose text is also there under another label"),
    "overlap": Measure("accuracy from overlap", "a linear model's accuracy from word overlap and length alone"),
    "premise": Measure("accuracy from the {premise}", "a linear model's accuracy from the {premise} alone"),
    "length": Measure("accuracy from length", "a linear model's accuracy from the text's length alone"),
    "duplicates": Measure("duplicates", "the share of rows that repeat an earlier one of their split, or nearly"),
    "leakage": Measure("leaked rows", "the share of later splits' rows that an earlier split has too"),
    "shared_premises": Measure(
        "{premise} in an earlier split", "the share of later splits' rows whose {premise} an earlier split has too"
    ),
    "contested": Measure("contested rows", "the share of contested rows among those with several votes"),
    "copied_premise": Measure("copies of the {premise}", "the share of {hypotheses} that only repeat their {premise}"),
    "word_overlap": Measure(
        "words from the {premise}", "the mean share of a {hypothesis}'s words that its {premise} has"
    ),
    "negation": Measure("{hypotheses} with negation", "the share of {hypotheses} with an English word of negation"),
    "hypothesis_length": Measure("length of the {hypothesis}", "the mean length of a {hypothesis}", "tokens"),
    "premise_length": Measure("length of the {premise}", "the mean length of a {premise}", "tokens"),
}
"""In the order of tables and findings. One that is also a check of the audit has the check's name."""


def described(name: str, texts: Texts) -> Measure:
    if name.startswith(LABEL):
        label = name.removeprefix(LABEL)
        return Measure(f"labelled {label}", f"the share of the label {label}")
    measure = _MEASURES[name]
    words = texts._asdict()
    return measure._replace(title=measure.title.format(**words), phrase=measure.phrase.format(**words))


def rank(name: str) -> int:
    """For sorting. The shares of the labels come last."""
    return len(_MEASURES) if name.startswith(LABEL) else list(_MEASURES).index(name)

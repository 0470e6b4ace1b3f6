"""What a table or a figure declares. Its rule, its target, its place in the report and the API follow from that."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

from nlilab.findings import Finding


class Group(NamedTuple):
    heading: str
    """In the report."""
    question: str
    section: str
    """Of the config. In the workflow, a result's `settings` are looked up there."""
    within: tuple[str, ...] = ()
    """Wider groups, whose targets make this one's results too."""
    compares: bool = False
    """Whether all its results compare their subjects. See `Analysis.compares`."""
    describes_data: bool = False
    """Then its results have no findings on a filtered set, but for those that compare it with its source."""


class Check(NamedTuple):
    """One thing that an audit looked for in one data set."""

    name: str
    """One of the `CHECKS`."""
    value: float
    """The percentage of the rows in question that it affects. It is 0 if nothing was found beyond chance."""
    text: str
    advice: str = ""
    """What to do about it, if it was found."""


CHECKS = {
    "hypothesis": "the label from the hypothesis alone",
    "premise": "the label from the premise alone",
    "overlap": "the label from overlap and length",
    "length": "the label from length",
    "words": "words that go with a label",
    "annotators": "writers who stand out",
    "duplicates": "duplicates",
    "conflicts": "one text under two labels",
    "leakage": "leakage between splits",
    "shared_premises": "premises that splits share",
    "contested": "contested rows",
    "suspects": "suspect labels",
}


GROUPS = {
    "artifacts": Group(
        "What is in the data",
        "What is wrong with a data set? Trains nothing.",
        "audit",
        ("data_study", "audit"),
        describes_data=True,
    ),
    "audit": Group(
        "Training on the audited data", "Those, and which rows are hard to learn, and does filtering help?", "audit"
    ),
    "data_study": Group(
        "Collection, training and transfer", "How does the data affect what a model learns?", "data_study"
    ),
    "annotation": Group(
        "The annotators' work", "What did your annotation cost, and what habits do the writers have?", "collection"
    ),
    "evaluation": Group(
        "Models on test sets", "What do the models under `evaluation` get right and wrong?", "evaluation", compares=True
    ),
    "neuron_study": Group(
        "The edit's effect, and the top layers", "What does an edit do to a model, and where?", "neuron_study"
    ),
    "whole_model": Group(
        "The whole model", "Which blocks, tokens and neurons carry the effect?", "neuron_study", ("neuron_study",)
    ),
    "verdicts": Group("Verdicts", "Did the two papers reproduce?", "data_study"),
}
"""In the order of the report."""


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A module of `analyses` assigns one to ANALYSIS, and gives the result its own name.

    The workflow reads it without importing the module, so every value but the functions is written out in full.
    """

    title: str
    question: str
    """What it answers, for `nlilab list`."""
    caption: str
    """How to read it."""
    group: Literal[
        "artifacts", "audit", "data_study", "annotation", "evaluation", "neuron_study", "whole_model", "verdicts"
    ]
    place: int = 100
    """Within its group, lower ones come first."""
    needs: tuple[str, ...]
    """Names from `wiring.needs`. `compute` takes an iterable of `outputs` for each, which it can go through once.

    The verdicts have none: the rule `judge` gathers the evidence of every run, and hands it to both.
    """
    settings: tuple[str, ...] = ()
    """Options of the verb, such as by or whole_model.min_share. `compute` takes each by the last part of its name."""
    compute: Callable[..., Any]
    """Gives the tidy table, which has a `caveats` column; or a tuple of that and the `extra` tables."""
    extra: tuple[str, ...] = ()
    findings: Callable[[Any], Iterable[Finding]] | None = None
    """From the tidy rows of one data set, or of one model on one pair set, to what they show."""
    compares: bool = False
    """Whether it sets its subjects side by side. `findings` then gets the whole tidy table."""
    finding: Callable[[Any], str | None] | None = None
    """From the tidy rows of one data set, or of one model on one pair set, to a plain sentence with its number.

    One on a model follows "For the Binary model, on the negation pairs, ", so it starts in lower case.
    """
    overview: Callable[[Any], Iterable[str | None]] | None = None
    """In place of that, for a result that compares models: from the whole tidy table to its sentences."""
    checks: Callable[[Any], Iterable[Check]] | None = None
    """For an audit: from the tidy rows of one data set to what was looked for there."""
    searched: tuple[str, ...] = ()
    """Columns of the tidy table. With any, all its rows can be searched and sorted on a private page."""
    lacks: str | None = None
    """Why the tidy table can be empty, as in "no row has two votes". `audit` then leaves the result out."""
    text_columns: Callable[[Any], Iterable[str]] | None = None
    """From the tidy table to those of its columns that hold a user's text, beyond the usual ones."""
    layout: Callable[..., Any] | None = None
    """For a table: from the tidy table and its plan to a `Table`."""
    draw: Callable[..., Any] | None = None
    """For a figure: from the tidy table, any `extra` ones and a `Style` to a `Figure`."""
    for_each_model: bool = False
    """Then there is a result for each of the neuron study's models, named NAME_MODEL."""
    rule: str | None = None
    """The name of the rule that computes it, if not tidy_NAME. Results with the same `extra` tables can share one."""

    def __post_init__(self) -> None:
        if self.group not in GROUPS or (self.layout is None) == (self.draw is None):
            raise ValueError(f"it needs a layout or a drawing, and one of the groups {', '.join(GROUPS)}")

    @property
    def is_comparison(self) -> bool:
        return self.compares or GROUPS[self.group].compares or bool(self.overview)

    def table_names(self, name: str) -> list[str]:
        """Of the files in `tables` that hold the result called `name`, less their ending."""
        return [name, *(f"{name}.{extra}" for extra in self.extra)]

    def settings_in(self, options: object) -> dict[str, Any]:
        return {key.split(".")[-1]: reduce(getattr, key.split("."), options) for key in self.settings}

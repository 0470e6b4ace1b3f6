"""What a table or a figure declares. Its rule, its target, its place in the report and the API follow from that."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from nlilab.bundle import PACKAGE
from nlilab.errors import InputError
from nlilab.findings import Finding
from nlilab.plugins import file_of, registered_instances
from nlilab.records import Plan
from nlilab.wording import suggest

if TYPE_CHECKING:  # the workflow reads declarations, and is planned without pandas
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class Group:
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


GROUPS = {
    "artifacts": Group(
        heading="What is in the data",
        question="What is wrong with a data set? Trains nothing.",
        section="audit",
        within=("data_study", "audit"),
        describes_data=True,
    ),
    "audit": Group(
        heading="Training on the audited data",
        question="Those, and which rows are hard to learn, and does filtering help?",
        section="audit",
    ),
    "data_study": Group(
        heading="Collection, training and transfer",
        question="How does the data affect what a model learns?",
        section="data_study",
    ),
    "annotation": Group(
        heading="The annotators' work",
        question="What did your annotation cost, and what habits do the writers have?",
        section="collection",
    ),
    "evaluation": Group(
        heading="Models on test sets",
        question="What do the models under `evaluation` get right and wrong?",
        section="evaluation",
        compares=True,
    ),
    "train": Group(
        heading="Training a model",
        question="What does the training under `train` do to its model? Saves the model too.",
        section="train",
        compares=True,
    ),
    "neuron_study": Group(
        heading="The edit's effect, and the top layers",
        question="What does an edit do to a model, and where?",
        section="neuron_study",
    ),
    "whole_model": Group(
        heading="The whole model",
        question="Which blocks, tokens and neurons carry the effect?",
        section="neuron_study",
        within=("neuron_study",),
    ),
    "verdicts": Group(heading="Verdicts", question="Did the two papers reproduce?", section="data_study"),
}
"""In the order of the report."""

CHECKS = {
    "hypothesis": "the label from the hypothesis alone",
    "premise": "the label from the premise alone",
    "overlap": "the label from overlap and length",
    "length": "the label from length",
    "words": "words that go with a label",
    "annotators": "writers who stand out",
    "duplicates": "duplicates",
    "conflicts": "one text under two labels",
    "unchanged": "rows that are unchanged from the original",
    "leakage": "leakage between splits",
    "shared_premises": "premises that splits share",
    "contested": "contested rows",
    "suspects": "suspect labels",
}
"""What an audit looks for, by the name that a limit gives it."""

NeedName = Literal[
    "training_sets",
    "evaluation_sets",
    "scored_sets",
    "surveys",
    "audits",
    "word_tests",
    "own_audits",
    "export_audits",
    "filter_audits",
    "compared_audits",
    "label_scores",
    "mapped_trainings",
    "filter_scorings",
    "annotations",
    "nli_runs",
    "full_runs",
    "hypothesis_runs",
    "hypothesis_validations",
    "subsets",
    "transfer_runs",
    "transfer_starts",
    "scorings",
    "edit_scorings",
    "trainings",
    "training_scorings",
    "traces",
    "scored_traces",
    "activations",
    "effects",
    "screens",
    "token_patches",
    "singles",
    "groups",
    "probes",
    "directions",
    "controls",
    "subspaces",
    "lit_tokens",
    "patched_pairs",
]
"""What a result can be computed from. docs/extending.md says what each holds, and `wiring.needs` which files."""

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_]*")
_LISTS = ("needs", "settings", "extra", "searched")


@cache
def built_in_files() -> dict[str, Path]:
    """nlilab's own results, each of which has the name of its file."""
    paths = sorted(PACKAGE.glob("*/results/[a-z]*.py"), key=lambda path: path.stem)
    return {path.stem: path for path in paths}


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A result: a table or a figure, with its findings. Hand one of your own to `nlilab.register`.

    Each of nlilab's own is assigned to ANALYSIS in a file of a `results` folder. The workflow reads those without
    importing them, so their values are written out in full, but for the functions.
    """

    name: str = ""
    """Of its target and its files, in lower-case letters, digits and underscores. nlilab's own leave it out."""
    title: str
    question: str
    """What it answers, for `nlilab list`."""
    caption: str
    """How to read it."""
    group: Literal[
        "artifacts",
        "audit",
        "data_study",
        "annotation",
        "evaluation",
        "train",
        "neuron_study",
        "whole_model",
        "verdicts",
    ]
    place: int = 100
    """Within its group, lower ones come first."""
    needs: tuple[NeedName, ...]
    """`compute` takes an iterable of `outputs` for each, which it can go through once.

    The verdicts have none: the rule `judge` gathers the evidence of every run, and hands it to both.
    """
    settings: tuple[str, ...] = ()
    """Options of the verb, such as by or whole_model.min_share. `compute` takes each by the last part of its name."""
    compute: Callable[..., "DataFrame | tuple[DataFrame, ...]"]
    """Gives the tidy table, which has a `caveats` column; or a tuple of that and the `extra` tables."""
    extra: tuple[str, ...] = ()
    findings: Callable[["DataFrame"], Iterable[Finding]] | None = None
    """From the tidy rows of one data set, or of one model on one pair set, to what they show."""
    compares: bool = False
    """Whether it sets its subjects side by side. `findings` then gets the whole tidy table."""
    ranks_models: bool = True
    """If not, a finding of such a comparison mentions only the caveats of the rows that it cites."""
    finding: Callable[["DataFrame"], str | None] | None = None
    """A short way to have one finding, with no number: from the same rows to its sentence."""
    searched: tuple[str, ...] = ()
    """Columns of the tidy table. With any, all its rows can be searched and sorted on a private page."""
    lacks: str | None = None
    """Why the tidy table can be empty, as in "no row has two votes". A figure then says so, and a command omits it."""
    text_columns: Callable[["DataFrame"], Iterable[str]] | None = None
    """From the tidy table to those of its columns that hold a user's text, beyond the usual ones."""
    layout: Callable[["DataFrame", Plan], Any] | None = None
    """For a table: from the tidy table and its plan to a `reporting.table.Table`."""
    draw: Callable[..., "Figure"] | None = None
    """For a figure: from the tidy table, any `extra` ones and a `reporting.figure.Style` to a Matplotlib `Figure`."""
    for_each_model: bool = False
    """Then there is a result for each of the neuron study's models, named NAME_MODEL."""

    def __post_init__(self) -> None:
        problem = self._problem()
        if problem:
            raise InputError(f"the result {self.name or self.title!r} can't be declared: {problem}")

    def _problem(self) -> str | None:
        if self.group not in GROUPS:
            return f"it has the unknown group {self.group!r}; {suggest(self.group, GROUPS)}"
        if (self.layout is None) == (self.draw is None):
            return "it needs either a layout, for a table, or a draw, for a figure"
        bare = [field for field in _LISTS if isinstance(getattr(self, field), str)]
        if bare:
            return f"its {bare[0]} must be a tuple, as in ({getattr(self, bare[0])!r},)"
        unknown = [need for need in self.needs if need not in get_args(NeedName)]
        if unknown:
            return f"it has the unknown need {unknown[0]!r}; {suggest(unknown[0], get_args(NeedName))}"
        if not all(map(_PLAIN_NAME.fullmatch, self.extra)):
            return "the names of its extra tables must be of lower-case letters, digits and underscores"
        return None

    def check_registration(self, file: Path | None) -> None:
        """`nlilab.register` calls this, with the file that called it."""
        problem = self._problem_as_a_plugin(file)
        if problem:
            raise InputError(f"the result {self.name or self.title!r} can't be registered: {problem}")

    def _problem_as_a_plugin(self, file: Path | None) -> str | None:
        if not _PLAIN_NAME.fullmatch(self.name):
            return "it needs a name of lower-case letters, digits and underscores, which starts with a letter"
        if self.name in (*built_in_files(), *GROUPS, "all"):
            return "nlilab has a result or a group of that name. Choose another"
        for earlier in registered_instances(Analysis):
            # The same place may register it again, as when a notebook's cell is run a second time.
            if earlier.name == self.name and file_of(earlier) != file:
                return f"{file_of(earlier) or 'a notebook or a prompt'} has taken that name. Choose another"
        if self.group == "verdicts":
            return "the group verdicts is only for the two papers' claims"
        if self.for_each_model and GROUPS[self.group].section != "neuron_study":
            return "for_each_model is only for the groups neuron_study and whole_model"
        if not self.needs:
            return "it has no needs, so there is nothing to compute it from"
        return None

    @property
    def is_users(self) -> bool:
        return bool(self.name)

    @property
    def is_comparison(self) -> bool:
        return self.compares or GROUPS[self.group].compares

    def table_names(self, name: str) -> list[str]:
        """Of the files in `tables` that hold the result called `name`, less their ending."""
        return [name, *(f"{name}.{extra}" for extra in self.extra)]

    def settings_in(self, options: object) -> Mapping[str, object]:
        """`options` are the verb's, or its section of the config."""
        try:
            return {key.split(".")[-1]: attrgetter(key)(options) for key in self.settings}
        except AttributeError as error:
            problem = f"has the setting {error.name!r}, which is no option of its verb"
            raise InputError(f"the result {self.name or self.title!r} {problem}") from None

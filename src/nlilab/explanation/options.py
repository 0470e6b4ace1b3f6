"""The options of `explain`, and those that it shares with the config's `neuron_study`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from nlilab.options.fields import Converted, Count, Distinct, Filled, Real, Section, Whole, in_quotes
from nlilab.options.prompt_options import Prompting
from nlilab.options.specs import OnCommandLine, PythonOnly, Spec, as_list
from nlilab.options.words import map_or_list
from nlilab.records import ExplainedOptions


class WholeModel(Section):
    """The sizes and thresholds of the whole-model study."""

    skip: Distinct[str] = []
    """Models and pair sets that the workflow leaves out of this study."""
    max_pairs: Count | None = None
    """A cap: this study takes a fixed sample of so many of the pairs that the outer `max_pairs` leaves."""
    verified: Count = 20
    """How many of the best neurons are measured exactly, for each block, site and kind of effect."""
    summed: Count = 16
    """For groups of up to this many neurons, the sum of their single effects is exact, and not estimated."""
    random_groups: Count = 3
    """How many random groups of each size are measured, as a control."""
    largest_probe: Count = 64
    """The most neurons in a probe."""
    steps: Count = 60
    """The steps of each search for directions."""
    seeds: Annotated[Whole, Field(ge=2)] = 3
    """How many searches, from different random starts, must agree on a direction."""
    checked: Count | None = None
    """How many of the most promising blocks get the tests that take further searches. If it is unset, all do."""
    min_share: Annotated[Real, Field(gt=0)] = 0.1
    """The least share of the edit's total effect that a neuron or a direction must carry to be named."""
    min_accuracy: Annotated[Real, Field(ge=0.5, lt=1)] = 0.6
    """The least accuracy that a probe on such a neuron alone must have."""


class Stack(Section):
    """Where the blocks of an encoder or a decoder are, and the layers within each."""

    blocks: str
    """The list of blocks, within the base model."""
    heads: str
    """The linear layer of a block whose input is the attention heads' outputs."""
    feed_forward: str
    """The last linear layer of a block, whose input is the feed-forward activations."""
    cross_heads: str | None = None
    """In a decoder, the layer whose input is the outputs of the heads that read the encoder."""


def _as_stacks(sites: object) -> object:
    return [sites] if isinstance(sites, Mapping) else sites


class Explained(Section):
    """What to explain in one model, and how to run it."""

    label: Annotated[str, BeforeValidator(in_quotes), Field(min_length=1)] | None = None
    """The label whose probability is traced. By default, entailment."""
    prompt: Prompting = None
    """For a language model: a map, or a YAML file of one, with a template, words and examples, as for evaluate."""
    sites: Annotated[Converted[list[Stack] | Mapping[str, str] | None], BeforeValidator(_as_stacks)] = None
    """For a family of models that nlilab doesn't know: '{blocks: ..., heads: ..., feed_forward: ...}'."""

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        if self.prompt and isinstance(self.prompt.examples, str):
            raise ValueError("here a prompt's examples must be written out, as a list")
        return self

    @property
    def explained(self) -> ExplainedOptions | None:
        """Those of these options that are set, as plain values."""
        values = self.model_dump(include=set(Explained.model_fields), exclude_none=True)
        return cast(ExplainedOptions, values) or None


class StudyOptions(Section):
    """What is measured, on any model."""

    max_pairs: Count | None = None
    """A cap: only a fixed sample of this many pairs is studied. By default explain takes 1,000, and 200 of those for
    the whole model, which is slower."""
    layers: Filled[Annotated[Whole, Field(ge=1, le=3)]] = [1, 2, 3]
    """The top layers that neuron_effects covers: 1 is the pooler's output, 2 its input, 3 the last block's input."""
    grouping: Literal["own", "swapped"] = "own"
    """Whether the activation figures group an input by its own prediction, or by that of its pair's other input."""
    whole_model: Annotated[Converted[WholeModel], OnCommandLine(parse=map_or_list)] = WholeModel()
    """A map of the whole-model study's sizes and thresholds. By default explain has the laptop preset's."""


QUICK_RESULTS = (
    "negation_switches",
    "pair_examples",
    "mediation_positions",
    "neuron_screen",
    "mediation_directions",
    "direction_tokens",
)
_MAX_PAIRS = 1000
_WHOLE_MODEL = {"max_pairs": 200, "verified": 4, "summed": 8, "random_groups": 2, "steps": 30, "seeds": 2, "checked": 1}
"""Sizes that suit a CPU."""
_OF_THE_COSTLY_RESULTS = {"layers", "grouping", "verified", "summed", "random_groups", "largest_probe", "min_accuracy"}
"""The quick results would ignore these settings."""

_MODEL_HELP = "A classifier or a language model: a hub id or a folder."
_PAIRS_HELP = (
    "A table with a premise, a hypothesis, and an edited_premise or edited_hypothesis; or with a text and an "
    "edited_text. By default, 200 negated pairs."
)


class ExplainSpec(Spec, StudyOptions, Explained):
    """Find where in a model an edit takes effect.

    It measures how the edit changes the model's predictions, and which of the model's parts carry that change.
    """

    model: Annotated[object, OnCommandLine(is_argument=True, help=_MODEL_HELP)] = Field(kw_only=False)
    """A hub id, a folder, or a loaded classifier or language model, which is copied and left as it was."""
    pairs: Annotated[object, OnCommandLine(help=_PAIRS_HELP)] = Field(default=None, kw_only=False)
    """A table in any form that audit takes. It has a premise and a hypothesis, with an edited_premise, an
    edited_hypothesis or both; or a text and an edited_text. By default, nlilab's 200 negated pairs."""
    control: object = None
    """Another such table, whose edits change the label in another way. See docs/directions.md."""
    tokenizer: Annotated[object, PythonOnly] = None
    """The tokenizer of a loaded model."""
    labels: Sequence[str] | Mapping[Any, str] | None = None
    """The model's outputs in order, or a map from its own names, if those are such as LABEL_0."""
    name: str | None = None
    """What the results call the model."""
    revision: str | None = None
    """The revision of a model on the hub."""
    phenomenon: str | None = None
    """What the results call the edit, such as hedging."""
    only: Annotated[Sequence[str] | str, BeforeValidator(as_list)] = []
    """The results to make; or whole_model, or all, which take longer. By default, the quick ones."""
    device: str = "auto"
    """cpu, mps, cuda, or one GPU such as cuda:1. By default, an accelerator if there is one."""
    columns: Mapping[str, str | int] | None = None
    """The column names of the pairs, if unusual: '{premise: passage, hypothesis: claim}'."""
    pair_labels: Mapping[Any, str | None] | None = None
    """The labels of the pairs, if numbers or unusual: '{0: entailment, 1: neutral}'."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of a text file that is not UTF-8."""
    quoted: bool | None = None
    """Whether a tab-separated file's quotation marks are quoting."""

    @property
    def table_options(self) -> dict[str, object]:
        """How to read the pairs, by the names that other tables' options have."""
        options = {name: getattr(self, name) for name in ("columns", "sheet", "encoding", "quoted")}
        return {**options, "labels": self.pair_labels}

    def completed(self) -> Self:
        """The same options, with those defaults filled in that depend on other options."""
        sizes = dict(_WHOLE_MODEL)
        if self.max_pairs is not None:
            sizes["max_pairs"] = self.max_pairs
        sizes |= self.whole_model.model_dump(exclude_unset=True)

        given = self.model_fields_set | self.whole_model.model_fields_set
        usual_results = ["all"] if given & _OF_THE_COSTLY_RESULTS else QUICK_RESULTS
        filled_in = {
            "only": self.only or usual_results,
            "max_pairs": self.max_pairs or _MAX_PAIRS,
            "layers": sorted(self.layers),
            "whole_model": WholeModel.model_validate(sizes),
        }
        return self.model_copy(update=filled_in)

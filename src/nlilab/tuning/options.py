"""The options of a training. The function, the command and the config's section share each of them."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from nlilab.data.sets.known_sets import training_splits
from nlilab.evaluation.options import DisplayName, RegisteredSets
from nlilab.options import words
from nlilab.options.fields import ByText, Converted, Count, Distinct, Folder, Real, Section, Whole
from nlilab.options.specs import OnCommandLine, Spec, as_list
from nlilab.options.table_options import AuditedTable
from nlilab.tuning.recipe import Recipe

NOTHING = "none"
"""As the value of `keep` or `test_on`."""
MOST_SEEDS = 100
_SET = partial(words.entry, key="file")


class StartingModel(Section):
    model: Folder
    """A hub id, a model's folder, or the folder of one of the workflow's trainings."""
    name: DisplayName | None = None
    """What the results call it."""
    revision: str | None = None
    """The revision of a model on the hub."""
    labels: Distinct[str] | ByText[str] | None = None
    """The names of a classifier's outputs, in order or as a map, if its own don't say what they are."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_served_one(cls, entry: object) -> object:
        if isinstance(entry, Mapping) and "url" in entry:
            raise ValueError("a served model can't be trained. Give a hub id or a folder")
        return entry


class LabelledReading(AuditedTable):
    """How to read a user's set, of NLI or of any other classification."""

    classes: Annotated[Whole, Field(ge=2, le=3)] | None = None
    """2 declares that your own NLI sets only tell entailment from all else. 3 declares that their labels mean what
    they say."""
    nli: bool | None = None
    """Whether your own sets are NLI's. By default their labels decide."""


class LabelledSet(LabelledReading):
    file: Folder
    """The name of a registered set, a file, or a hub id."""
    name: DisplayName | None = None
    """What the results call it."""


class TrainingOptions(LabelledReading):
    keep: Annotated[object, OnCommandLine(parse=_SET)] = None
    """The set on which the model rehearses its own answers, so that it keeps them. It needs no labels. By default a
    ready NLI model rehearses on MNLI's training rows. "none" turns rehearsal off."""
    test_on: Annotated[object, OnCommandLine(takes_several=True, parse=_SET)] = None
    """The sets on which the model is scored before and after. By default, the test splits of the registered sets that
    it is trained on, and for an NLI model MNLI mismatched. "none" scores nothing."""
    seeds: Annotated[Count, Field(le=MOST_SEEDS)] = 3
    """How many times it is trained, with the seeds 1, 2 and so on. The first seed's model is the one to publish."""
    epochs: Count | None = None
    """By default 1, or 3 with a new head. A small set gets up to 10."""
    learning_rate: Annotated[Real, Field(gt=0)] | None = None
    """By default 3e-5, or 5e-5 with a new head, and 1e-5 for a large model."""
    batch_size: Count = Recipe.batch_size
    """The rows of one step, the rehearsed ones included."""
    max_length: Annotated[Whole, Field(ge=8)] | None = None
    """The most tokens in a training row. By default, the most that the model takes, up to 512."""
    precision: Literal["auto", "fp32", "bf16"] = Recipe.precision
    """Of the training steps. auto takes bf16 where the hardware has it. Weights and scores are always in fp32."""
    train_embeddings: bool = Recipe.train_embeddings
    """Train the word embeddings too. That is slower, and is needed if you have added tokens to the model."""
    new_head: bool = False
    """Replace a classifier's head even if it has the right labels."""
    by: Annotated[Converted[Distinct[str]], BeforeValidator(as_list), OnCommandLine(takes_several=True)] = []
    """Columns by which to break the results down, beyond a registered set's own categories."""
    max_examples: Count | None = None
    """Score a fixed sample of each test set that is larger."""

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(include=set(Recipe.__annotations__)))


class TrainSection(TrainingOptions):
    """The config's section."""

    model: object = None
    """The model to start from: a hub id or a folder, or a map of its options."""
    on: object = None
    """The sets to train on. Each is a registered name, a file or a hub id, or a map of its options."""

    @model_validator(mode="before")
    @classmethod
    def _read_the_key_on(cls, section: object) -> object:
        """YAML reads a bare `on` as true."""
        if not isinstance(section, Mapping):
            return section
        return {"on" if key in (True, "True", "true") else key: value for key, value in section.items()}


_MODEL_AS_A_WORD = OnCommandLine(
    is_argument=True,
    parse=partial(words.entry, key="model"),
    help="A classifier or a bare encoder: a hub id or a folder. Give it options as '{model: MODEL, labels: [...]}'.",
)
_SETS_AS_WORDS = OnCommandLine(
    takes_several=True,
    parse=_SET,
    help=f"The sets to train on: files, or any of {', '.join(training_splits())}.",
)


class TrainSpec(RegisteredSets, TrainingOptions, Spec):
    """Train a classifier or an encoder, see what it gained and lost, and save it as a folder to publish."""

    model: Annotated[object, _MODEL_AS_A_WORD] = Field(kw_only=False)
    """A classifier or a bare encoder: a hub id, a folder, or a loaded (model, tokenizer), which is left as it is. With
    options, it is a dict with the key "model"."""
    on: Annotated[object, _SETS_AS_WORDS] = Field(kw_only=False)
    """One set to train on, a list, or a dict by name. Each is a registered name such as "scone", which stands for its
    training split, or a table in any form that `audit` takes. With options, it is a dict with the key "file"."""
    device: str = "auto"
    """cpu, mps, cuda, or one GPU such as cuda:1. By default, an accelerator if there is one."""

"""The options of `audit`, `z_filter` and `apply_review`, of their commands, and of the config's `audit` section."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedModel
from nlilab.options.fields import Count, Distinct, Section, Seed, Whole
from nlilab.options.specs import OnCommandLine, PathLike, Spec
from nlilab.options.table_options import AuditedTable
from nlilab.options.words import entry

SAMPLES = ("filtered", "random")
"""What filtering makes of a set: the rows that it keeps, and a random sample of their size to compare them with."""


def _by_split(files: list[str | dict[str, str]]) -> object:
    """From a command's files, each by itself or as SPLIT=FILE, to the `data` of its function."""
    if all(isinstance(file, str) for file in files):
        return files[0] if len(files) == 1 else files
    by_split: dict[str | None, list[object]] = {}
    for file in files:
        named = {"file": file} if isinstance(file, str) else dict(file)
        name = named.pop("name", None)
        has_options = named.keys() != {"file"}
        by_split.setdefault(name, []).append(named if has_options else named["file"])
    return by_split


def _compared_set(files: list[Any]) -> dict[str, object]:
    """From what follows one NAME= on the command line to that set's files and its own options."""
    options: dict[str, Any] = {}
    entries = []
    for file in files:
        options |= file if isinstance(file, dict) else {"file": file}
        if not isinstance(options.get("file"), str):
            raise InputError(
                "a map of a set's options needs a file, as in '{file: a.csv, columns: {premise: passage}}'"
            )
        entries.append(entry(options.pop("file"), key="file"))
    return options | {"file": _by_split(entries)}


def by_set(data: object) -> object:
    """With --compare, the names that `_by_split` took for splits are those of data sets."""
    if not isinstance(data, dict):
        return data
    return {name: _compared_set(files) for name, files in data.items()}


def _one_or_several(splits: object) -> object:
    return splits if isinstance(splits, list | tuple) else [splits]


_FILES = OnCommandLine(
    is_argument=True,
    repeats=True,
    parse=partial(entry, key="file"),
    combine=_by_split,
    help="Tables with a label and one or two texts, or a data set's hub id. A file whose name has train, val, dev or "
    "test in it is of that split; or write SPLIT=FILE.",
)


_COMPARED = OnCommandLine(
    help="Audit several data sets, each by itself, and test how they differ. Write each file as NAME=FILE, or as "
    "NAME=SPLIT=FILE."
)


class DataSpec(AuditedTable, Spec):
    """A labelled data set, and how to read it."""

    data: Annotated[Any, _FILES] = Field(kw_only=False)
    """A DataFrame, a `datasets.Dataset`, the path of a file, or a hub id such as "owner/name:split". Or a list of
    those, or a dict of either by split."""
    train_split: Annotated[Sequence[str] | str, BeforeValidator(_one_or_several)] = []
    """The splits, or the files, that are for training, if their names don't say so. A pattern such as part* will do."""
    name: str | None = None
    """What the results call the data. By default it is the name of the file, or of the files' folder."""
    nli: bool | None = None
    """Whether the set is NLI. By default its columns and labels tell."""


class Reviewing(Section):
    review: Count = 200
    """How many of a set's most suspect rows go into its review sheet."""
    tune_model: bool = True
    """Tune a classifier that judges the labels on the set's other folds first. That ranks them better, and takes
    several times as long."""


class Filtering(Section):
    top: Count = 20
    """How many features of each label the filter works on at a time. More keep fewer rows."""
    seed: Seed = 1
    """Sets the order in which the filter takes the rows."""

    @property
    def filter_settings(self) -> dict[str, int]:
        return self.model_dump(include=set(Filtering.model_fields))


class _Judging(Section):
    model: Annotated[Any, OnCommandLine(parse=partial(entry, key="model"))] = None
    """Ranks the suspect labels: one model that gives probabilities, in any form that `evaluate` takes."""
    device: str = "auto"
    """Where that model runs: cpu, mps, cuda, or one GPU such as cuda:1."""


class _Revising(Section):
    original: str | None = None
    """Which of the compared sets the others are revisions of. By default it is one that is called original."""


class AuditSpec(DataSpec, Reviewing, _Judging, _Revising):
    """Find what is wrong with a data set: shortcuts, repeats, leakage and suspect labels."""

    compare: Annotated[bool, _COMPARED] = False
    """Audit several data sets, each by itself, and test how they differ. `data` is then a dict of them by name."""


class FilterSpec(DataSpec, Filtering):
    """Leave out the training rows that add to a shortcut.

    This is the z-filtering of Wu and others (2022). Other splits stay whole.
    """


class _GivenReview(Section):
    """As a base class, it puts the review before the data."""

    review: Annotated[PathLike, OnCommandLine(is_argument=True)] = Field(kw_only=False)
    """An audit's review.xlsx with its decisions, or Label Studio's JSON export of its tasks."""


class ApplySpec(DataSpec, _GivenReview):
    """Copy a data set with the corrections that people made in an audit's review. Nothing else is changed."""

    out: PathLike | None = None
    """The folder for the corrected copies of the files."""


class Auditing(Reviewing, Filtering, _Revising):
    """The audit of each data set in `data_study.datasets` and `datasets`."""

    skip: Distinct[str] = []
    """Data sets to leave out of the audit. They keep the tables that Bowman et al. have, and `word_label_z`."""
    model: EvaluatedModel | None = None
    """Ranks the suspect labels of every audited set: one model that gives probabilities, as in `evaluation.models`."""
    compare: Distinct[str] = []
    """The audited data sets to set side by side. By default they are the NLI sets under `datasets`."""
    data_map: Distinct[str] = []
    """The data sets to draw a data map of. Each costs one training, with the first encoder, the first seed and the
    settings of `nli`."""
    epochs: Annotated[Whole, Field(ge=2)] = 5
    """The epochs of that training."""
    filter: Distinct[str] = []
    """The NLI data sets to filter. Each adds the data sets NAME_filtered and NAME_random, and all three join
    `evaluation.trained`."""

    @property
    def derived(self) -> dict[str, tuple[str, str]]:
        """The data sets that filtering makes, each with its source and its role."""
        return {f"{name}_{role}": (name, role) for name in self.filter for role in SAMPLES}

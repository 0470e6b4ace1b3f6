"""The options that say how to read a user's table, in a config and in the API."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from nlilab.data.tables.column_names import OF_PAIRS, USUAL
from nlilab.data.tables.reading import EXTRAS, Reading, codec
from nlilab.options.fields import ByText, Converted, Folder, Real, Section, Seed, in_quotes
from nlilab.options.problems import validated
from nlilab.wording import suggest

S = TypeVar("S", bound=Section)
LABELLED = ("premise", "hypothesis", "label")
Label = Literal["entailment", "neutral", "contradiction", "not_entailment"]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("unknown encoding; some are utf-8, cp1252 and utf-16") from None
    return name


Encoding = Annotated[str, AfterValidator(_text_encoding)]


class OwnTable(Section):
    columns: dict[Literal[(*USUAL, *OF_PAIRS)], Annotated[str, Field(min_length=1)]] = {}  # type: ignore[valid-type]
    labels: Converted[ByText[Label | None]] = {}
    """The labels of your own tables, if they are numbers or unusual, as in {0: entailment, 1: neutral}."""
    sheet: str | None = None
    """The sheet of a workbook that has several with examples."""
    encoding: Encoding = "utf-8"
    """The encoding of a text file that is not UTF-8."""
    quoted: bool | None = None
    """Whether the quotation marks of a tab-separated file are quoting, if the file doesn't show it."""

    def reading(self, key: str, *required: str) -> Reading:
        return Reading(key, required, self.columns, self.labels, self.sheet, codec(self.encoding), self.quoted)


Column = Annotated[str, Field(min_length=1)]


class AuditedTable(OwnTable):
    """Its labels can be another task's, and it can name its writers, its votes, its splits and its groups."""

    columns: dict[Literal[(*USUAL, *OF_PAIRS, *EXTRAS)], Column | list[Column] | ByText[Column] | None] = {}  # type: ignore[valid-type, assignment]
    """The table's names for the premise, hypothesis, text, label, id, annotator, votes, split and group, if they are
    unusual, as in {premise: passage, annotator: who, votes: [a, b, c]}."""
    labels: Converted[ByText[Annotated[str, BeforeValidator(in_quotes), Field(min_length=1)] | None]] = {}
    """What its labels stand for, if they are numbers or unusual, as in {0: entailment, 1: neutral, -1: null}."""

    @field_validator("columns")
    @classmethod
    def _one_each(cls, columns: dict[str, Any]) -> dict[str, Any]:
        for role, name in columns.items():
            if role != "votes" and not (isinstance(name, str) or (name is None and role in EXTRAS)):
                raise ValueError(f"the {role} must be the name of one column")
        return columns

    def reading(self, key: str, *required: str) -> Reading:
        """For training, which has no use for the writers and the votes."""
        columns = {role: str(name) for role, name in self.columns.items() if role not in EXTRAS}
        plain = super().reading(key, *required)
        return replace(plain, columns=columns, group_column=self._named("group"), split_column=self._named("split"))

    def _named(self, role: str) -> str | None:
        """None if the column is to be found by its usual names, and empty if the table is said to have none."""
        return str(self.columns[role] or "") if role in self.columns else None

    def for_audit(self, key: str) -> Reading:
        extras = {role: name for role, name in self.columns.items() if role in EXTRAS}
        return replace(self.reading(key, *LABELLED), extras=extras)


class OwnFile(AuditedTable):
    """One of a data set's two files, with options of its own."""

    file: Folder
    encoding: Encoding | None = None  # type: ignore[assignment]


PathOrOptions = Annotated[
    Annotated[Folder, Tag("[path]")] | Annotated[OwnFile, Tag("[options]")],
    Discriminator(lambda value: "[options]" if isinstance(value, Mapping | OwnFile) else "[path]"),
]


class OwnDataset(AuditedTable):
    train: PathOrOptions
    validation: PathOrOptions | None = None
    validation_share: Annotated[Real, Field(gt=0, lt=1)] = 0.1
    seed: Seed = 1
    nli: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [label for reading in self.readings("").values() for label in reading.labels.values()]
        foreign = [label for label in given if label not in (None, *get_args(Label))]
        if self.nli and foreign:
            advice = suggest(foreign[0], get_args(Label))
            raise ValueError(f"labels has {foreign[0]!r}; {advice}. For another task, set nli to false")
        return self

    @property
    def files(self) -> dict[str, str]:
        """The path or hub id of the `train` set, and of any `validation` set."""
        parts = {"train": self.train, "validation": self.validation}
        return {part: given.file if isinstance(given, OwnFile) else given for part, given in parts.items() if given}

    def _with_options_of(self, file: OwnFile) -> Self:
        """A file's own options beat the data set's, and their maps are merged."""
        options = file.model_dump(exclude={"file"}, exclude_none=True)
        maps = {"columns": self.columns | file.columns, "labels": self.labels | file.labels}
        return self.model_copy(update=options | maps)

    def readings(self, key: str, audit: bool = False) -> dict[str, Reading]:
        """How to read each of the `files`. `key` is the data set's place in the config, for messages."""
        readings = {}
        for part in self.files:
            given = getattr(self, part)
            table = self._with_options_of(given) if isinstance(given, OwnFile) else self
            place = f"{key}.{part}" if isinstance(given, OwnFile) else key
            reading = table.for_audit(place) if audit else table.reading(place, *LABELLED)
            readings[part] = reading if self.nli else replace(reading, own_labels=True)
        return readings


def checked(section: type[S], **options: object) -> S:
    """The options are those of a section of the config. None stands for the default."""
    return validated(section, {name: value for name, value in options.items() if value is not None})


def reading_for(*required: str, **options: object) -> Reading:
    """How to read a table that must have these columns, by the options of `OwnTable`."""
    return checked(OwnTable, **options).reading("", *required)

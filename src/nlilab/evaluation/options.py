"""The options of an evaluation. The function, the command and the config's section share each of them."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from nlilab.data.sets.known_sets import builtin_sets, find_set
from nlilab.data.tables.column_names import USUAL
from nlilab.models.backend_choice import all_backends
from nlilab.models.serving.asking import Asking
from nlilab.options import words
from nlilab.options.fields import ByText, Converted, Count, Distinct, Folder, Real, Section, Whole
from nlilab.options.prompt_options import Prompting
from nlilab.options.specs import OnCommandLine, PathLike, PythonOnly, Spec, as_list
from nlilab.options.table_options import Encoding, OwnTable

DisplayName = Annotated[str, Field(pattern=r"^\S[^\t\r\n]*$")]
_SEVERAL = OnCommandLine(takes_several=True)
Entry = dict[str, Any]
"""A model or a set with its options, as they were given."""


class EvaluatedModel(Section):
    """A back end from a plug-in can add options of its own."""

    model_config = ConfigDict(extra="allow")

    model: Folder
    """A hub id, a model's or a training's folder, FILE.py:FUNCTION, or a table of saved predictions. With a url, the
    name that the server has for the model."""
    name: DisplayName | None = None
    """What the results call it."""
    revision: str | None = None
    """The revision of a model on the hub. For a served model, any text: change it when the model behind the name
    changes, and it is asked anew."""
    labels: Distinct[str] | ByText[str] | None = None
    """The names of a classifier's outputs, in order or as a map. For a function or saved predictions, what their
    labels stand for."""
    max_length: Annotated[Whole, Field(ge=8)] | None = None
    """The most tokens in an input. By default, the most that the tokenizer and the model allow."""
    prompt: Prompting = None
    """For a language model: a map, or a YAML file, with a template, words, examples and chat. Or the name of one of
    nlilab's wordings."""
    url: str | None = None
    """The address of an OpenAI-compatible server that has the model, such as http://127.0.0.1:8080/v1."""
    key_variable: str | None = None
    """The name of the environment variable that holds that server's key."""
    read: Literal["auto", "text"] = "auto"
    """With text, a served model's answers are read from its whole replies, even if it gives log-probabilities."""
    max_tokens: Count = Asking.max_tokens
    """The most tokens in a served model's reply, with its reasoning."""
    request: dict[str, JsonValue] = {}
    """More keys for the body of each request, as in {reasoning_effort: low}."""
    concurrency: Annotated[Whole, Field(ge=1, le=512)] = Asking.concurrency
    """How many requests are under way at once."""
    retries: Annotated[Whole, Field(ge=0)] = Asking.retries
    """How often a request that failed is tried again."""
    timeout: Annotated[Real, Field(gt=0)] = Asking.timeout
    """The seconds that one request may take."""
    columns: dict[Literal["id", "premise", "hypothesis", "label", "predicted"], str] = {}
    """The column names of saved predictions, if they are unusual."""
    sheet: str | None = None
    """The sheet of a workbook of saved predictions."""
    encoding: Encoding = "utf-8"
    """The encoding of a text file of saved predictions."""
    quoted: bool | None = None
    """Whether the quotation marks in a tab-separated file of saved predictions are quoting."""

    @classmethod
    def known_keys(cls) -> list[str]:
        of_backends = [name for backend in all_backends() for name in backend.option_names]
        return list(dict.fromkeys([*cls.model_fields, *of_backends]))

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: object) -> object:
        return {"model": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _refuse_unknown_keys(self) -> Self:
        for key, value in (self.model_extra or {}).items():
            if key not in self.known_keys():
                problem = InitErrorDetails(type="extra_forbidden", loc=(key,), input=value)
                raise ValidationError.from_exception_data(type(self).__name__, [problem])
        return self


class SetReading(OwnTable):
    """How to read a user's test set."""

    columns: dict[Literal[(*USUAL, "group")], Annotated[str, Field(min_length=1)]] = {}  # type: ignore[valid-type]
    """The column names of your own sets, if they are unusual, as in {premise: passage, hypothesis: claim}. The column
    `group` says which examples form a contrast group."""
    classes: Annotated[Whole, Field(ge=2, le=3)] | None = None
    """2 declares that your own sets only tell entailment from all else, so that a model's neutral and contradiction
    count as one answer. 3 declares that their labels mean what they say."""


class EvaluatedSet(SetReading):
    file: Folder
    """The name of a registered set, a file, or a hub id."""
    name: DisplayName | None = None
    """What the results call it."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: object) -> object:
        return {"file": entry} if isinstance(entry, str) else entry


def _is_model_and_tokenizer(given: object) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and hasattr(given[1], "model_max_length")


def as_entry(given: object, key: str) -> Entry:
    """`given` is a model or a set, or else a dict of its options that has it under `key`."""
    entry = given if type(given) is dict and key in given else {key: given}
    return {option: os.fspath(value) if isinstance(value, os.PathLike) else value for option, value in entry.items()}


def entries_of(given: object, key: str, options: list[str]) -> list[Entry]:
    """`given` is one model or set, a list of them, or a dict of them by name."""
    is_one_entry = type(given) is dict and key in given and given.keys() <= set(options)
    if isinstance(given, Mapping) and not is_one_entry:
        return [as_entry(member, key) | {"name": str(name)} for name, member in given.items()]
    if isinstance(given, list | tuple) and not _is_model_and_tokenizer(given):
        return [as_entry(member, key) for member in given]
    return [as_entry(given, key)]


def model_entries(given: object) -> list[Entry]:
    return entries_of(given, "model", EvaluatedModel.known_keys())


def set_entries(given: object, options: Mapping[str, Any]) -> list[Entry]:
    """Each of a user's own sets takes those of the evaluation's `options` that say how to read, unless it has them."""
    reading = {name: options[name] for name in SetReading.model_fields if name in options}
    entries = []
    for entry in entries_of(given, "file", list(EvaluatedSet.model_fields)):
        is_registered = isinstance(entry["file"], str) and find_set(entry["file"])
        entries.append(entry if is_registered else reading | entry)
    return entries


class EvaluationOptions(SetReading):
    """A step takes one of these by naming it as a keyword, a result by its `settings`, and a back end by its
    `shared_option_names`."""

    by: Annotated[Converted[Distinct[str]], BeforeValidator(as_list), _SEVERAL] = Field(default=[], kw_only=False)
    """Columns by which to break the results down, beyond a registered set's own categories."""
    prompt: Prompting = None
    """For each language model that has none of its own: a map, or a YAML file, with a template, words, examples and
    chat. Or the name of one of nlilab's wordings."""
    wordings: bool = False
    """Also ask each language model in each of nlilab's wordings, and give the spread of its accuracy."""
    max_examples: Count | None = None
    """Score a fixed sample of each set that is larger."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """auto is fp32, but a model of two billion parameters or more keeps the precision that it was saved in. bf16 is
    faster where the hardware has it, and close calls are then scored again in fp32."""


class Evaluation(EvaluationOptions):
    """The config's section."""

    models: list[EvaluatedModel] = []
    """The models to score: a list, or a map by name. Each is a hub id, a folder, FILE.py:FUNCTION or a table of saved
    predictions, or a map of its options."""
    trained: Distinct[str] = []
    """Data sets of the data study, or models of the neuron study, whose trainings are scored too."""
    sets: list[EvaluatedSet] = []
    """The test sets: a list, or a map by name. Each is a registered name, a file or a hub id, or a map of its
    options."""
    pairs: EvaluatedSet | None = None
    """For the switch rates: a table with a premise, an edited_premise and a hypothesis. By default, 200 negated pairs
    that come with nlilab. A served model gets those only if this is `bundled`."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, section: object) -> object:
        if not isinstance(section, Mapping):
            return section
        spelled_out = dict(section)
        if section.get("models"):
            spelled_out["models"] = model_entries(section["models"])
        if section.get("sets"):
            spelled_out["sets"] = set_entries(section["sets"], section)
        return spelled_out


_MODELS_AS_WORDS = OnCommandLine(
    is_argument=True,
    repeats=True,
    parse=partial(words.entry, key="model"),
    help="Each a hub id, a folder, a table of saved predictions, or FILE.py:FUNCTION. Name one as NAME=MODEL. "
    "Give one options as '{model: MODEL, labels: [...]}', and a served one as '{model: NAME, url: URL}'.",
)
_SETS_AS_WORDS = OnCommandLine(
    flag="--on",
    takes_several=True,
    parse=partial(words.entry, key="file"),
    help=f"One or more sets: files, or any of {', '.join(builtin_sets())}.",
)


class _ModelsAndSets(Spec):
    """A base of its own puts these two before `by`, among the arguments that can be given by position."""

    models: Annotated[object, _MODELS_AS_WORDS] = Field(kw_only=False)
    """One model, a list, or a dict by name. Each is a hub id, a folder, a loaded (model, tokenizer), a function from
    pairs to labels, or saved predictions. With options, it is a dict with the key "model"."""
    sets: Annotated[object, _SETS_AS_WORDS] = Field(kw_only=False)
    """One set, a list, or a dict by name. Each is a registered name such as "hans", or a table in any form that
    `audit` takes. With options, it is a dict with the key "file"."""


class RegisteredSets(Section):
    """Where a command finds the registered sets."""

    data_dir: PathLike | None = None
    """A folder that has the registered sets, in the place of downloading them."""
    download_missing: bool = False
    """Download the registered sets that data_dir lacks."""
    cache_dir: PathLike = "~/.cache/nlilab"
    """Where the downloads of registered sets are kept."""
    mirror: Annotated[str, Field(pattern="^https?://")] | None = None
    """An address to download the registered sets from."""


class EvaluateSpec(RegisteredSets, EvaluationOptions, _ModelsAndSets):
    """Score NLI models on test sets, and compare them. Nothing is trained."""

    tokenizer: Annotated[object, PythonOnly] = None
    """That of a loaded model which is given without one."""
    pairs: Annotated[object, OnCommandLine(parse=words.map_or_text)] = None
    """For the switch rates: a table with a premise, an edited_premise and a hypothesis. By default, 200 negated pairs
    that come with nlilab. A served model gets those only if this is `bundled`."""
    only: Annotated[Converted[list[str] | None], BeforeValidator(as_list)] = None
    """The results to make. By default, all."""
    device: str = "auto"
    """cpu, mps, cuda, or one GPU such as cuda:1. By default, an accelerator if there is one."""

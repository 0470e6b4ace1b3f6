"""The records that say how each file of a results folder was made. They are stored as JSON.

A stored record also has the folder's `format`, and the `versions` of the packages that made it.
"""

from typing import Any, Literal, NotRequired, TypedDict

SetKind = Literal["nli", "pair", "text"]
"""Another task's first text is stored as the premise. Its second, or its only one, is stored as the hypothesis."""


TidyRow = dict[str, Any]
"""One row of a table, by column."""


class ModelRecord(TypedDict):
    name: str
    """A hub id or a folder, as the user gave it."""
    revision: str
    """The hub's commit, or a checksum of the folder."""
    local: bool
    folder: str
    """Where it was when it was fetched. `snapshots.folder_of` says where it is."""
    checksums: NotRequired[dict[str, str]]
    """Of a folder's files."""
    base: NotRequired["ModelRecord | None"]
    """Only an adapter has one. It is None if the base model's weights are in the adapter's own folder."""
    training_caveats: NotRequired[list[str]]
    """Only a run folder of the data study has this key."""


class Taken(TypedDict):
    """How a user's table was understood."""

    columns: dict[str, str]
    """From our name for a column to the table's."""
    labels: dict[str, dict[str, int]]
    """For each of our labels, how many rows write it in each way."""
    sheet: NotRequired[str]
    identical: NotRequired[int]
    """Rows whose premise is the same as its edit, or else as the hypothesis."""
    dropped_ids: NotRequired[list[str]]
    """Of a test set: the ids of the rows that were dropped."""


class Origin(TypedDict, total=False):
    """Where a file was downloaded from: an address, or else a set on the Hugging Face hub."""

    url: str
    sha256: str | None
    name: str
    """The user's id for a set on the hub, with any subset and split."""
    hub: str
    """Its repository."""
    subset: str | None
    split: str
    revision: str | None


class FileRecord(TypedDict):
    rows: int
    sha256: str
    origin: Origin | None
    taken: NotRequired[Taken]


class FilterRecord(TypedDict):
    """Of a set that was made by filtering."""

    source: str
    """The name of the set that it was taken from."""
    role: str
    """filtered, or random for the sample of the same size."""
    top: NotRequired[int]
    """This and the seed are the filter's settings."""
    seed: NotRequired[int]


class DataRecord(TypedDict):
    """Of a file of examples. A run's record has one for the part that it used, with its `split`."""

    rows: int
    files: dict[str, FileRecord]
    caveats: list[str]
    title: NotRequired[str]
    sha256: NotRequired[str]
    split: NotRequired[str]
    labels: NotRequired[list[str]]
    """Of a user's data set."""
    kind: NotRequired[SetKind]
    """Without it, the set is NLI's."""
    follows_split_column: NotRequired[bool]
    """Of a user's data set: whether its file's own column of splits chose these examples among its rows."""
    on_votes: NotRequired[list[str]]
    """Caveats that go only with what is made from an audited set's votes."""
    filtered: NotRequired[FilterRecord]


class SetRecord(DataRecord):
    """Of a test set. Only a registered one has these. `known_sets.with_description` adds all but the first."""

    registered: NotRequired[bool]
    credit: NotRequired[str]
    terms: NotRequired[str]
    by: NotRequired[list[str]]
    """The columns by which its authors report it."""
    metrics: NotRequired[list[str]]


class PromptRecord(TypedDict, total=False):
    """A `models.prompts.Prompt`, as it was given or as it was used."""

    template: str
    words: dict[str, str]
    examples: list[dict[str, str]]
    chat: bool | None
    shown: str
    """Once it has been used: the whole text that the model saw, with places for the premise and the hypothesis."""


class LineageRecord(TypedDict):
    """What a `models.lineage.Lineage` says of one seed, without its rows."""

    seed: int
    trained_on: list[str]


class ServedRecord(TypedDict):
    """How a served model was asked about one set."""

    url: str
    read_from: str
    """log-probabilities or text."""
    parameters: dict[str, Any]
    """Of each request, beside the model and the messages."""
    answered_as: list[str]
    """What the server called the model in its replies."""
    version: NotRequired[str]
    """The `revision` that the user gave."""
    requests: int
    """One for each distinct pair, whether this run made it or an earlier one."""
    input_tokens: int | None
    output_tokens: int | None
    """Of those requests. None if the server didn't count them."""


class ScoringRecord(TypedDict, total=False):
    """Of one model's predictions on one test set."""

    kind: str
    """That of its back end, such as classifier or saved."""
    name: str
    """What its caveats call the model. A job knows it only by its source, so that it can be renamed."""
    source: str
    """The `model` of its entry, where none of the next four says more."""
    encoder: ModelRecord
    trained: "RunRecord"
    function: str
    saved: DataRecord
    served: ServedRecord
    lineage: LineageRecord
    labels: list[str]
    max_length: int
    prompt: PromptRecord
    wordings: dict[str, "ScoringRecord"]
    """By name, the record of each other wording in which the model was asked."""
    device: str
    precision: str
    rescored: int
    """In half precision: how many inputs were close calls, and were scored again in fp32."""
    test_set: SetRecord
    caveats: list[str]
    """The model's. That of a sample is among the set's."""
    folds: int
    """In an audit: each row was judged by a copy of the model that was tuned on the others of so many folds."""
    failed: dict[str, str]
    """From the model's name to the reason. Such a record has no predictions, no `kind` and no `test_set`."""
    failed_on: str
    """The name of the set, in such a record."""
    not_available: list[str]


class SurveyRecord(TypedDict):
    dataset: str
    data: DataRecord


class ExplainedOptions(TypedDict, total=False):
    """How a ready checkpoint is explained. `explanation.options.Explained` says what each key means."""

    label: str
    prompt: PromptRecord
    sites: list[dict[str, str]]


class RunRecord(TypedDict, total=False):
    """Of a training, or of the scoring of a ready checkpoint. `training.run` adds its steps and losses."""

    encoder: ModelRecord
    dataset: str
    task: str
    model: str
    """In the neuron study, in place of `dataset` and `task`."""
    seed: int | None
    """Only a training has one."""
    labels: list[str]
    """Of a ready checkpoint's outputs."""
    explained: ExplainedOptions
    """In the neuron study: any `label`, `prompt` and `sites` that were given for a ready checkpoint."""
    prompt: PromptRecord
    """Of a language model, as it was used."""
    named_in_training: bool
    """Whether those are the names that the workflow trained it with, which need no check."""
    labels_checked: bool
    """Whether its examples could tell if those are in the right order."""
    caveats_unless_checked: list[str]
    """Doubts about that order, which hold unless labelled examples confirm it."""
    training_labels: dict[str, int]
    settings: dict[str, Any]
    """The fields of `training.settings.Settings`. A ready checkpoint has only a `max_length`."""
    device: str
    precision: str
    data: dict[str, DataRecord]
    """By `train`, `self` (its own validation set) and the names of other evaluation sets."""
    training_caveats: list[str]
    end_weights: str
    """Of a training: the checksum of its encoder's weights."""
    intermediate: "RunRecord"
    """The NLI run that a transfer run starts from."""


class HeadRecord(TypedDict):
    """The head that `train` gives a model."""

    kind: SetKind
    labels: list[str]
    """Of its outputs, in order."""
    labels_before: list[str]
    """Those of the starting model. A bare encoder has none."""
    is_new: bool
    why: str
    """A sentence, if it is new."""


class TuningRecord(TypedDict):
    """Of one seed of `train`."""

    encoder: ModelRecord
    """The starting model."""
    model: str
    """What the results call that."""
    seed: int
    head: HeadRecord
    taught: list[SetRecord]
    rehearsed: SetRecord
    """It has no rows if there was no rehearsal."""
    settings: dict[str, Any]
    device: str
    precision: str
    steps: int
    resumed_at: list[int]
    mean_losses: list[float]
    training_caveats: list[str]


class SubsetsRecord(TypedDict):
    encoder: str
    dataset: str
    classes: int
    caveats: list[str]
    made_from: list[RunRecord]


class AllPairsRecord(TypedDict, total=False):
    """Of a whole set of minimal pairs, before any cap. It also has the options of its phenomenon."""

    phenomenon: str
    data: DataRecord
    """Of the examples that they were made from."""
    rows: int
    sha256: str
    definition: dict[str, str]
    """The checksum of each file of a user's own phenomenon."""


class PairsRecord(TypedDict):
    name: str
    phenomenon: str
    rows: int
    caveats: list[str]
    chosen_from: AllPairsRecord


class PairRunRecord(TypedDict):
    """Of one model's run on one pair set."""

    model: RunRecord
    pairs: PairsRecord
    device: str
    precision: NotRequired[str]
    """Checked on the device before the run. A record without it is from a version that left TF32 as it found it."""
    identical_inputs: NotRequired[int]
    """In the top layers' study."""
    counts: NotRequired[dict[str, int]]
    """In the whole-model study: what became of the pairs."""
    decoder_from: NotRequired[int]
    """There, for an encoder-decoder: the number of its decoder's first block."""
    control: NotRequired[PairsRecord]
    """In the search for directions: the control pairs, in place of `pairs`."""
    not_available: NotRequired[list[str]]


Plan = dict[str, list[str]]
"""The data sets, models and so on that a table was asked for, by kind, and a line on each that is `not_available`."""


Statistic = Literal["first", "mean", "median", "sum", "count", "distinct", "derived"]
"""How a finding's number follows from its rows: a column's cell in the first of them, its mean, median or sum, the
count of the rows, the count of a column's distinct values, or in some other way. The mean of one row is its cell."""


class EvidenceRecord(TypedDict):
    table: str
    rows: str
    """Ranges of places from 0, with both their ends, as in "0-17 22-22"."""
    column: str | None
    statistic: Statistic | None
    interval_columns: list[str]


class FindingRecord(TypedDict, total=False):
    """A `Finding`, which describes these."""

    text: str
    about: str
    own: bool
    subject: dict[str, str]
    number: float | None
    measure: str
    interval: list[float]
    severity: str
    evidence: EvidenceRecord
    advice: str
    dataset: str
    """This and the rest are those of its `Check`, if it has one."""
    check: str
    value: float


class TableRecord(TypedDict):
    versions: dict[str, str]
    plan: Plan
    made_from: list[Any]
    """Records of any of these types."""
    findings: NotRequired[list[FindingRecord]]
    not_made: NotRequired[str]
    """Why there was nothing to show, in which case the table has no rows."""
    text_columns: NotRequired[list[str]]
    """Those that are text whatever they look like, beyond the usual ones: a user's own, for example."""

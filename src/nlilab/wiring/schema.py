"""Every config key, with its type and limits. config/README.md says what each means."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from nlilab.auditing.options import Auditing
from nlilab.data.releases.catalogue import TASKS
from nlilab.data.tables.reading import ENDINGS, ending, packed_name
from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.evaluation.options import Evaluation
from nlilab.explanation.options import Explained, StudyOptions
from nlilab.options.fields import (
    ByText,
    Count,
    Distinct,
    Filled,
    Folder,
    Inches,
    Name,
    Real,
    Section,
    Seed,
    Whole,
)
from nlilab.options.table_options import Encoding, OwnDataset, OwnTable
from nlilab.records import ExplainedOptions
from nlilab.tasks.conventions import Conventions
from nlilab.training.settings import Settings
from nlilab.tuning.options import TrainSection

PUBLISHED = "published"
PHENOMENA = tuple(sorted(path.stem for path in Path(__file__).parents[1].glob("pairs/phenomena/[a-z]*.py")))
CONTROL = ".control"
"""After a pair set's name, that of its control pairs."""


class ControlFile(OwnTable):
    """A table of control pairs, with its own options for reading it."""

    file: Folder
    """Its path or its hub id."""


_PathOrControlFile = Annotated[
    Annotated[Folder, Tag("[path]")] | Annotated[ControlFile, Tag("[options]")],
    Discriminator(lambda value: "[options]" if isinstance(value, Mapping | ControlFile) else "[path]"),
]


class PairSet(OwnTable):
    name: Name
    phenomenon: Folder | None = None
    dataset: Folder | None = None
    file: Folder | None = None
    parser: Literal["auto", "spacy", "none"] = "none"
    edit: Literal["premise", "hypothesis"] = "premise"
    control: _PathOrControlFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: object) -> object:
        if isinstance(entry, str):
            entry = _pair_set_called(entry)
        if not isinstance(entry, Mapping):
            return entry
        needs_parses = entry.get("phenomenon") == "negation" and not entry.get("file")
        return {"name": _default_name(entry), "parser": "auto" if needs_parses else "none", **entry}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.dataset:
            raise ValueError("give a file of pairs, or a dataset to apply the phenomenon to, but not both")
        if self.edit == "hypothesis" and (self.file or self.name in (PUBLISHED, *PHENOMENA)):
            raise ValueError("edit is for a phenomenon that nlilab applies, in a pair set with a name of its own")
        if self.name == PUBLISHED:
            if self.file or self.phenomenon or self.dataset:
                raise ValueError(f"{PUBLISHED} is the authors' pair set; give this one another name")
        elif not (self.file or self.phenomenon):
            raise ValueError("give a phenomenon, or a file of pairs")
        elif self.name in PHENOMENA and (self.file or self.dataset or self.phenomenon != self.name):
            raise ValueError(f"{self.name} is one of nlilab's pair sets; give this one another name")
        if self.name.endswith((".all", ".skipped", CONTROL)):
            raise ValueError(f"a pair set's name can't end in .all or .skipped or {CONTROL}, as its files do")
        return self


def _pair_set_called(word: str) -> dict[str, str]:
    if word == PUBLISHED:
        return {"name": word}
    return {"file": word} if ending(word) in ENDINGS else {"phenomenon": word}


def _default_name(entry: Mapping[str, object]) -> str:
    parts = [entry["file"]] if entry.get("file") else [entry.get("phenomenon"), entry.get("dataset")]
    if entry.get("edit") == "hypothesis":
        parts.append("hypothesis")
    words = [re.sub(r"[^\w.-]+", "_", _stem(str(part))) for part in parts if part]
    return "_".join(words).strip(".-")[:80] or "pairs"


def _stem(source: str) -> str:
    path = packed_name(source)
    return path.stem if path.suffix.lower() in (*ENDINGS, ".py") else path.name


class Collection(Section):
    corpus: Folder | None = None
    column: str = "text"
    encoding: Encoding = "utf-8"
    max_documents: Count | None = None
    protocols: Filled[Literal[tuple(PROTOCOLS)]] = list(PROTOCOLS)  # type: ignore[valid-type]
    pilot: Annotated[Whole, Field(ge=0)] = 100
    prompts: Annotated[Whole, Field(ge=0)] = 1000
    seed: Seed = 1
    min_words: Count = 6
    max_words: Count = 60
    max_paragraph_words: Count = 200
    pipeline: Folder = "en_core_web_sm"
    embedder: Folder = "sentence-transformers/all-MiniLM-L6-v2"
    neighbours: Count = 10_000

    @property
    def needs_matches(self) -> bool:
        return any(PROTOCOLS[name].needs_a_match for name in self.protocols)


STAGES = ("nli", "hypothesis_only")
TRAINED = ("binary", "full_binary")

TaskName = Literal[tuple(TASKS)]  # type: ignore[valid-type]
JobName = Literal[(*STAGES, *TASKS)]  # type: ignore[valid-type]
OutputNames = dict[str, Distinct[str] | ByText[str]]
"""By checkpoint: the names of its outputs in order, or a map from its own names or their indices."""


class Training(Section):
    learning_rate: Annotated[Real, Field(gt=0)]
    batch_size: Count
    epochs: Count
    max_length: Annotated[Whole, Field(ge=8)]
    length_rule: Literal["total", "segment"] = Settings.length_rule
    optimizer: Literal["adamw", "bert_adam"] = Settings.optimizer
    conventions: Conventions = Settings.conventions
    weight_decay: Annotated[Real, Field(ge=0)] = Settings.weight_decay
    warmup: Annotated[Real, Field(ge=0, lt=1)] = Settings.warmup
    clip_norm: Annotated[Real, Field(gt=0)] = Settings.clip_norm
    precision: Literal["auto", "fp32", "bf16"] = Settings.precision
    selection: Literal["best", "final"] = Settings.selection
    validate_every: Count = Settings.validate_every
    selection_rows: Count = Settings.selection_rows
    max_steps: Count | None = None
    max_train_rows: Count | None = None
    max_validation_rows: Count | None = None

    @property
    def settings(self) -> Settings:
        return Settings(**self.model_dump())


class NeuronTraining(Training):
    # A saved model has one limit, its tokenizer's model_max_length, and that counts the whole input.
    length_rule: Literal["total"] = "total"
    # It is one of transformers' own classifiers, which anyone can load and feed in the standard way.
    conventions: Literal["standard"] = "standard"


class DataStudy(Section):
    datasets: Distinct[str]
    encoders: Filled[Folder]
    checkpoints: Distinct[Folder] = []
    labels: OutputNames = {}
    tasks: Distinct[TaskName]  # type: ignore[valid-type]
    seeds: Filled[Seed]
    transfer_restarts: Count | None = None
    nli_table_encoders: Count | None = None
    keep_weights: Distinct[Literal["hypothesis_only", "transfer"]] = []
    skip_transfer: Distinct[str] = []
    training: Training
    training_by_task: dict[JobName, Training]


class NeuronStudy(StudyOptions):
    """Which models are studied, on which minimal pairs."""

    encoder: Folder
    """The BERT or RoBERTa that binary and full_binary are trained from: a hub id or a folder."""
    models: Distinct[Folder]
    """The models to study. binary is trained on MNLI without its neutral rows, and full_binary merges those rows with
    contradiction. Any other name is the hub id or the folder of a model that is already trained."""
    labels: OutputNames = {}
    """The same as data_study.labels. An entry under either study applies to both."""
    options: dict[str, Explained] = {}
    """By checkpoint: the label to explain, a language model's prompt, and the sites of an unknown family."""
    pairs: Annotated[list[PairSet], Field(min_length=1)]
    """The sets of minimal pairs: each a phenomenon, a file, or published for Ross et al.'s own."""
    seed: Seed = 1
    """The seed for training binary and full_binary."""
    conjugator: Literal["lemminflect", "pattern"] = "lemminflect"
    """The library that gives a negated verb's base form. pattern needs conda."""
    training: NeuronTraining
    """How binary and full_binary are trained. Its max_validation_rows also caps the scoring of a checkpoint."""

    @property
    def checkpoints(self) -> list[str]:
        """The models that come ready, by hub id or folder."""
        return [name for name in self.models if name not in TRAINED]

    def options_of(self, model: str) -> ExplainedOptions | None:
        return self.options.get(model, Explained()).explained


class Figures(Section):
    width: Inches = 7.0
    height: Inches | None = None
    font: str = "DejaVu Sans"
    font_size: Annotated[Real, Field(ge=2, le=72)] = 8.0
    # From seaborn's colorblind palette.
    palette: str | Annotated[list[str], Field(min_length=4)] = ["#0173b2", "#de8f05", "#029e73", "#cc78bc"]


class Slurm(Section):
    partition: str | None = None
    gpu_partition: str | None = None
    account: str | None = None
    max_minutes: Count | None = None
    max_mem_mb: Count | None = None


class Config(Section):
    preset: str
    results_dir: Folder
    data_dir: Folder | None = None
    download_missing: bool = False
    cache_dir: Folder = "~/.cache/nlilab"
    corpus: Literal["generated", "releases", "none"] = "releases"
    mirror: Annotated[str, Field(pattern="^https?://")] | None = None
    revisions: dict[str, str] = {}
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    torch_build: Annotated[str, Field(pattern=r"^(cpu|cu\d+|rocm[\d.]+)$")] | None = None
    save_every: Annotated[Real, Field(ge=0)] = 600.0
    redraw: bool = False
    plugins: Distinct[Folder] = []
    report_on: Filled[str] = ["all"]
    figures: Figures = Figures()
    slurm: Slurm = Slurm()
    datasets: dict[Name, OwnDataset] = {}
    collection: Collection = Collection()
    evaluation: Evaluation = Evaluation()
    train: TrainSection = TrainSection()
    audit: Auditing = Auditing()
    data_study: DataStudy
    neuron_study: NeuronStudy

    def output_names(self, checkpoint: str) -> list[str] | dict[str, str] | None:
        return {**self.data_study.labels, **self.neuron_study.labels}.get(checkpoint)

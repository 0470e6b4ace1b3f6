"""Every config key, with its type and limits. config/README.md says what each means."""

from typing import Annotated, Literal

from pydantic import Field

from nlilab.corpora.catalogue import TASKS
from nlilab.training.settings import Settings
from nlilab.wiring.collection import Collection
from nlilab.wiring.own_schema import OwnDataset, PairSet
from nlilab.wiring.values import ByText, Count, Distinct, Filled, Folder, Inches, Name, Real, Section, Seed, Whole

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


class WholeModel(Section):
    skip: Distinct[str] = []
    max_pairs: Count | None = None
    verified: Count = 20
    summed: Count = 16
    random_groups: Count = 3
    largest_probe: Count = 64
    min_share: Annotated[Real, Field(gt=0)] = 0.1
    min_accuracy: Annotated[Real, Field(ge=0.5, lt=1)] = 0.6


class NeuronStudy(Section):
    encoder: Folder
    models: Distinct[Folder]
    labels: OutputNames = {}
    pairs: Annotated[list[PairSet], Field(min_length=1)]
    layers: Filled[Annotated[Whole, Field(ge=1, le=3)]]
    seed: Seed = 1
    conjugator: Literal["lemminflect", "pattern"] = "lemminflect"
    max_pairs: Count | None = None
    grouping: Literal["own", "swapped"] = "own"
    training: NeuronTraining
    whole_model: WholeModel = WholeModel()

    @property
    def checkpoints(self) -> list[str]:
        """The models that come ready, by hub id or folder."""
        return [name for name in self.models if name not in TRAINED]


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
    cache_dir: Folder = "~/.cache/nlilab"
    corpus: Literal["generated", "releases", "none"] = "releases"
    mirror: Annotated[str, Field(pattern="^https?://")] | None = None
    revisions: dict[str, str] = {}
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    save_every: Annotated[Real, Field(ge=0)] = 600.0
    redraw: bool = False
    report_on: Filled[str] = ["all"]
    figures: Figures = Figures()
    slurm: Slurm = Slurm()
    datasets: dict[Name, OwnDataset] = {}
    collection: Collection = Collection()
    data_study: DataStudy
    neuron_study: NeuronStudy

    def output_names(self, checkpoint: str) -> list[str] | dict[str, str] | None:
        return {**self.data_study.labels, **self.neuron_study.labels}.get(checkpoint)

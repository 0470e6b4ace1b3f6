"""Every config key, with its type and limits. config/README.md says what each means."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from nlilab.corpora.catalogue import DATASETS, NO_TRAINING, TASKS
from nlilab.training.settings import Settings

T = TypeVar("T", bound=Hashable)
STAGES = ("nli", "hypothesis_only")
TRAINED = ("binary", "full_binary")
PAIR_SETS = ("negation", "published")


def _distinct(values: list[T]) -> list[T]:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _no_braces(path: str) -> str:
    if set(path) & set("{}"):
        raise ValueError("Snakemake reads braces in a path as wildcards")
    return path


Distinct = Annotated[list[T], AfterValidator(_distinct)]
Filled = Annotated[Distinct[T], Field(min_length=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Inches = Annotated[Real, Field(ge=1, le=50)]
Folder = Annotated[str, Field(min_length=1), AfterValidator(_no_braces)]
DatasetName = Literal[(NO_TRAINING, *DATASETS)]  # type: ignore[valid-type]
TaskName = Literal[tuple(TASKS)]  # type: ignore[valid-type]
JobName = Literal[(*STAGES, *TASKS)]  # type: ignore[valid-type]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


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
    datasets: Filled[DatasetName]
    encoders: Filled[Folder]
    tasks: Distinct[TaskName]  # type: ignore[valid-type]
    seeds: Filled[Seed]
    nli_table_encoders: Count | None = None
    keep_weights: Distinct[Literal["hypothesis_only", "transfer"]] = []
    skip_transfer: Distinct[DatasetName] = []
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
    labels: dict[str, Distinct[str]] = {}
    pairs: Filled[Literal[PAIR_SETS]]  # type: ignore[valid-type]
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
    corpus: Literal["generated", "releases"] = "releases"
    mirror: Annotated[str, Field(pattern="^https?://")] | None = None
    revisions: dict[str, str] = {}
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    save_every: Annotated[Real, Field(ge=0)] = 600.0
    redraw: bool = False
    figures: Figures = Figures()
    slurm: Slurm = Slurm()
    data_study: DataStudy
    neuron_study: NeuronStudy

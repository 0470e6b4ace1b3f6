"""How a verb declares its steps, and the values that pass between them.

`runner.Runner` runs the steps in one process, and the workflow runs the same steps as jobs. The Snakefile imports each
verb's `steps` module, and a job's environment has only what that job needs. So such a module imports the rest of
nlilab inside its functions, and takes its settings as plain values or dataclasses.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from nlilab.privacy import PRIVATE
from nlilab.reruns.opened_files import OpenedFiles

if TYPE_CHECKING:
    import numpy as np
    import torch

    from nlilab.runtime.resume import Resume

T = TypeVar("T")
REPLIES = f"{PRIVATE}/replies"
"""Within the folder of a command or a workflow."""


@dataclass(frozen=True, eq=False)
class Artifact(Generic[T]):
    """A kind of value that steps make or take, and the files that hold one."""

    files: tuple[str, ...]
    """Within a results folder, with wildcards, as in pairs/{pairs}.tsv."""
    read: Callable[..., T] | None = None
    """Takes the path of each file. Only what a step takes, or a command keeps, needs it."""
    write: Callable[..., None] | None = None
    """Takes the value, and then the path of each file. Only what a step makes needs it."""
    fingerprint: Callable[[T], str | None] | None = None
    """Identifies a value that is only in memory. What is made from a value without a fingerprint is never kept."""
    has_entry: bool = False
    """Whether it takes its entry in the config to read it. That is the job's param of the same name as the input, and
    `read` takes it before the paths."""

    def paths(self, wildcards: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(file.format_map(wildcards) for file in self.files)

    def load(self, *entry_and_paths: object) -> T:
        assert self.read, f"{self.files[0]} is written for the user, and can't be read back"
        return self.read(*entry_and_paths)


class Unfinished(Exception):
    """A step raises this when it has failed, and the run is to go on for the sake of other results.

    The stand-ins take the place of its outputs. It leaves no receipt, so the next run tries it again.
    """

    def __init__(self, *stand_ins: object) -> None:
        super().__init__()
        self.stand_ins = stand_ins


@dataclass
class Context(ABC):
    """What a step may use that has no say in its result."""

    wildcards: Mapping[str, str]
    opened: OpenedFiles = field(default_factory=OpenedFiles, kw_only=True)
    """Watch a user's own code with this, so that the files which it reads count as inputs."""
    replies_folder: Path | None = field(default=None, kw_only=True)
    """Where served models' replies are kept. All the steps share it, and it outlasts them."""

    def watching(self, owner: object) -> AbstractContextManager[None]:
        """The same, for code that is loaded once for several steps. What `owner` read in earlier ones counts too."""
        return self.opened.watching()

    @abstractmethod
    def on_device(self) -> AbstractContextManager[tuple["torch.device", "Resume | None"]]:
        """Where to run a model, and where to save the state of a long run. Enter it once the model is loaded."""

    @abstractmethod
    def hand_over(self, arrays: Mapping[str, "np.ndarray"], *, to: "Step") -> None:
        """Leave arrays for a step that has the same inputs, and would otherwise compute exactly these itself."""

    @abstractmethod
    def handed_over(self) -> Mapping[str, "np.ndarray"] | None:
        """What another step has left for this one, if anything."""


@dataclass(frozen=True)
class Step:
    function: Callable[..., Any]
    """Takes a `Context`, its inputs, and as keyword-only parameters its settings. Returns a value for each output."""
    job: str
    """Names the log and the receipt of one run, with the same wildcards as the outputs."""
    inputs: Mapping[str, Artifact[Any]]
    """By the name of the parameter. One whose parameter has a default may be absent."""
    outputs: Sequence[Artifact[Any]]
    is_costly: bool
    """Whether a command keeps its outputs, so that the next run needn't make them again."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def _parameters(self) -> Mapping[str, Parameter]:
        return signature(self.function).parameters

    @property
    def setting_names(self) -> list[str]:
        return [name for name, parameter in self._parameters.items() if parameter.kind is Parameter.KEYWORD_ONLY]

    def is_optional(self, name: str) -> bool:
        return self._parameters[name].default is not Parameter.empty

    def settings_in(self, options: object, **given: Any) -> dict[str, Any]:
        """Each setting is the option of the same name, unless it is `given`.

        One that has its parameter's default is left out, so that adding a setting makes no stored result out of date.
        """
        settings = {}
        for name in self.setting_names:
            value = given[name] if name in given else getattr(options, name)
            if value != self._parameters[name].default:
                settings[name] = value
        return settings

    def run(self, context: Context, inputs: Mapping[str, Any], settings: Mapping[str, Any]) -> Sequence[Any]:
        made = self.function(context, **inputs, **settings)
        return [made] if len(self.outputs) == 1 else made

    def write(self, values: Sequence[Any], folder: Path, wildcards: Mapping[str, str]) -> None:
        for artifact, value in zip(self.outputs, values, strict=True):
            assert artifact.write, f"{self.name} makes an artifact that can't be written"
            paths = [folder / path for path in artifact.paths(wildcards)]
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
            artifact.write(value, *paths)


def step(
    job: str, *, inputs: Mapping[str, Artifact[Any]], outputs: Sequence[Artifact[Any]], is_costly: bool = True
) -> Callable[[Callable[..., Any]], Step]:
    return lambda function: Step(function, job, inputs, outputs, is_costly)

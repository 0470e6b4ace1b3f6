"""Run a verb's steps in this process. With a folder, keep what is costly there, under the workflow's receipts."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from nlilab.errors import InputError
from nlilab.pipeline.declarations import REPLIES, Artifact, Context, Step, Unfinished
from nlilab.plugins import loaded_code
from nlilab.privacy import PRIVATE
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.opened_files import OpenedFiles
from nlilab.reruns.receipts import recipe

if TYPE_CHECKING:
    import numpy as np
    import torch

    from nlilab.runtime.resume import Resume

log = logging.getLogger(__name__)
T = TypeVar("T")
Wildcards = Mapping[str, str]

KEPT = f"{PRIVATE}/kept"
"""Within a command's folder. It is laid out as a workflow's results are, and holds the users' texts."""
_SECONDS_BETWEEN_SAVES = 30


@dataclass(frozen=True)
class _Known:
    value: Any
    fingerprint: Callable[[], str | None]
    """It can be costly, and is only needed if something is kept."""


def _in_memory(artifact: Artifact[T], value: T) -> _Known:
    if artifact.fingerprint is None:
        return _Known(value, lambda: None)
    return _Known(value, cache(partial(artifact.fingerprint, value)))


@dataclass
class _ThisProcess(Context):
    device: str
    job: str
    left_for: dict[str, Mapping[str, "np.ndarray"]]
    """By job, what other steps have handed over. All the steps of a runner share it."""
    resume: Callable[[], "Resume | None"] = field(default=lambda: None)
    watches: dict[object, OpenedFiles] | None = None
    """By owner, if this step's outputs are to be kept. All the steps of a runner share it."""

    def watching(self, owner: object) -> AbstractContextManager[None]:
        if self.watches is None:
            return nullcontext()
        if owner not in self.watches:
            self.watches[owner] = self.opened
            # A plug-in is part of the fingerprints of its own models, and has no say in any other's.
            self.opened.note_imported_modules(other_than=loaded_code())
        self.opened = self.watches[owner]
        return self.opened.watching()

    @contextmanager
    def on_device(self) -> Iterator[tuple["torch.device", "Resume | None"]]:
        from nlilab.runtime.devices import named_device, true_fp32

        device = named_device(self.device)
        resume = self.resume()
        with true_fp32(device):
            yield device, resume and resume.under(device.type)

    def hand_over(self, arrays: Mapping[str, "np.ndarray"], *, to: Step) -> None:
        import numpy as np

        # Copies, since the arrays can be mapped from scratch files, which go when their step ends.
        self.left_for[to.job.format_map(self.wildcards)] = {name: np.array(array) for name, array in arrays.items()}

    def handed_over(self) -> Mapping[str, "np.ndarray"] | None:
        return self.left_for.pop(self.job, None)


class Runner:
    """`give` it what no step makes, and then `get` what is wanted. Use it in a `with` block."""

    def __init__(self, steps: Sequence[Step], options: object, *, out: Path | None, device: str = "auto") -> None:
        """The steps take their settings from `options`, by name."""
        self._makers = {artifact: step for step in steps for artifact in step.outputs}
        self._options = options
        self._device = device
        self._out = out
        self._ledger = Ledger(out / KEPT) if out else None
        self._known: dict[tuple[str, ...], _Known] = {}
        self._left_for: dict[str, Mapping[str, np.ndarray]] = {}
        self._watches: dict[object, OpenedFiles] = {}
        self._held = ExitStack()
        self.replies_folder = out / REPLIES if out else None
        self.reused: list[str] = []
        """The jobs whose outputs an earlier run had kept."""

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        if self._ledger:
            self._ledger.results.mkdir(parents=True, exist_ok=True)
            try:
                self._held.enter_context(FileLock(self._ledger.results / "lock", timeout=0))
            except Timeout:
                raise InputError(f"another run is writing to {self._out}. Wait, or choose another folder") from None
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    def give(self, artifact: Artifact[T], value: T, **wildcards: str) -> None:
        self._known[artifact.paths(wildcards)] = _in_memory(artifact, value)

    def get(self, artifact: Artifact[T], settings: Mapping[str, Any] | None = None, **wildcards: str) -> T:
        """Runs the steps that lead to it, each at most once. `settings` are for its own step, and beat the options."""
        return self._find(artifact, wildcards, settings or {}).value

    def _find(self, artifact: Artifact[Any], wildcards: Wildcards, settings: Mapping[str, Any]) -> _Known:
        paths = artifact.paths(wildcards)
        if paths not in self._known:
            step = self._makers[artifact]
            try:
                made = self._make(step, wildcards, step.settings_in(self._options, **settings))
            except Unfinished as failure:
                made = [_Known(stand_in, lambda: None) for stand_in in failure.stand_ins]
            for output, known in zip(step.outputs, made, strict=True):
                self._known[output.paths(wildcards)] = known
        return self._known[paths]

    def _inputs(self, step: Step, wildcards: Wildcards) -> dict[str, _Known]:
        inputs = {}
        for name, artifact in step.inputs.items():
            if not step.is_optional(name) or artifact.paths(wildcards) in self._known:
                inputs[name] = self._find(artifact, wildcards, {})
        return inputs

    def _make(self, step: Step, wildcards: Wildcards, settings: dict[str, Any]) -> list[_Known]:
        inputs = self._inputs(step, wildcards)
        values = {name: known.value for name, known in inputs.items()}
        context = _ThisProcess(wildcards, self._device, step.job.format_map(wildcards), self._left_for)
        context.replies_folder = self.replies_folder
        if self._ledger and step.is_costly:
            fingerprints = {name: known.fingerprint() for name, known in inputs.items()}
            if all(fingerprints.values()):
                context.watches = self._watches
                return _KeptJob(self._ledger, step, context, settings, fingerprints).outputs(values, self.reused)
        made = step.run(context, values, settings)
        return [_in_memory(artifact, value) for artifact, value in zip(step.outputs, made, strict=True)]


class _KeptJob:
    """One run of a costly step, whose outputs and receipt lie in a command's folder."""

    def __init__(
        self,
        ledger: Ledger,
        step: Step,
        context: _ThisProcess,
        settings: dict[str, Any],
        fingerprints: Mapping[str, str | None],
    ) -> None:
        self._ledger = ledger
        self._step = step
        self._context = context
        self._settings = settings
        self._name = context.job
        self._request = Request(
            log=str(ledger.results / f"logs/{self._name}.log"),
            params={"step": step.name, **settings, "inputs": fingerprints},
            inputs=[],
            outputs=[str(path) for artifact in step.outputs for path in self._paths(artifact)],
        )

    def _paths(self, artifact: Artifact[Any]) -> list[Path]:
        return [self._ledger.results / path for path in artifact.paths(self._context.wildcards)]

    def _is_finished(self) -> bool:
        return self._ledger.has_finished(self._request) and self._ledger.reason_to_rerun(self._request) is None

    def _resume(self) -> "Resume":
        from nlilab.runtime.resume import Resume

        receipt = self._ledger.draft(self._request, [])
        return Resume(self._ledger.scratch(self._request), recipe(receipt), _SECONDS_BETWEEN_SAVES, owns_process=False)

    def _run(self, inputs: Mapping[str, Any]) -> None:
        self._ledger.open(self._request)
        self._context.resume = self._resume
        values = self._step.run(self._context, inputs, self._settings)
        self._step.write(values, self._ledger.results, self._context.wildcards)
        self._ledger.close(self._request, [], self._context.opened)
        self._ledger.drop_saved_state(self._request)

    def _fingerprint(self, artifact: Artifact[Any]) -> str:
        return " ".join(str(self._ledger.checksums.meaning(path)) for path in self._paths(artifact))

    def outputs(self, inputs: Mapping[str, Any], reused: list[str]) -> list[_Known]:
        if self._is_finished():
            reused.append(self._name)
        else:
            self._run(inputs)
        # New outputs are read back too, so that what follows can't tell a resumed run from an unbroken one.
        values = [artifact.load(*self._paths(artifact)) for artifact in self._step.outputs]
        return [
            _Known(value, cache(partial(self._fingerprint, artifact)))
            for artifact, value in zip(self._step.outputs, values, strict=True)
        ]

"""The saved state of a long job, from which another attempt goes on as though it had never stopped."""

import hashlib
import logging
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers

from nlilab.files import PARTIAL, replacing

log = logging.getLogger(__name__)
State = dict[str, Any]
"""Whatever a job needs in order to go on: tensors, numbers, and lists and dicts of them."""
_STOPS = (signal.SIGTERM, signal.SIGINT)
_WORTH_SAVING = 60
"""Seconds of work that are saved at the end too, since predicting and writing the results can still fail."""
_SHARE_FOR_SAVING = 0.02
"""Of a command's time. It saves often, which for a large model's state would take much of that."""


@dataclass(frozen=True)
class Resume:
    folder: Path
    recipe: str
    """Identifies all that the job is made from. The state of another recipe is neither read nor overwritten."""
    every: float = 600
    """Seconds between saves."""
    owns_process: bool = True
    """Whether Ctrl-C may end the process. If not, it becomes a KeyboardInterrupt once the state is saved."""

    def under(self, *conditions: object) -> "Resume":
        """This resume, for state that is only good under these conditions, such as a kind of device."""
        return replace(self, recipe=repr((self.recipe, *conditions)))

    def part(self, name: str) -> "Resume":
        """The resume of one part of a job, which keeps a state of its own."""
        return replace(self, folder=self.folder / name)

    def path(self, suffix: str = "pt") -> Path:
        key = f"{self.recipe} {torch.__version__} {transformers.__version__}"
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.{suffix}"

    def load(self) -> State | None:
        for leftover in self.folder.glob(f"*{PARTIAL}"):
            leftover.unlink()
        if not self.path().exists():
            if any(self.folder.glob("*.pt")):
                log.info("Starting afresh: the saved state is of other data, settings, code, packages or devices.")
            return None
        try:
            return torch.load(self.path(), map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            log.warning("Starting afresh: %s is damaged (%s).", self.path(), error)
            return None

    def save(self, state: State) -> bool:
        """Returns whether the state was saved. If not, the state before it is kept, and the job can go on."""
        try:
            with replacing(self.path()) as file:
                torch.save(state, file)
        except (OSError, RuntimeError) as error:  # torch turns some failed writes into the latter
            log.warning("Could not save the state in %s: %s. Is the disk full?", self.folder, error)
            return False
        return True

    @contextmanager
    def saving(self, state: Callable[[], State]) -> Iterator[Callable[[], None]]:
        """Gives a function to call between steps. It saves when that is due, and after a signal it saves and exits."""
        signals_caught: list[int] = []
        saved_at = time.monotonic()
        seconds_to_save = 0.0
        has_stepped = False

        def between_steps(interval: float = self.every) -> None:
            nonlocal saved_at, seconds_to_save, has_stepped
            has_stepped = True
            if interval and not self.owns_process:
                interval = max(interval, seconds_to_save / _SHARE_FOR_SAVING)
            started = time.monotonic()
            if not signals_caught and started - saved_at < interval:
                return
            saved = self.save(state())
            saved_at = time.monotonic()
            seconds_to_save = saved_at - started
            if signals_caught:
                stop = signal.Signals(signals_caught[0])
                outcome = "The state is saved" if saved else "Any earlier state is kept"
                log.warning("Stopped by %s. %s; run again to resume.", stop.name, outcome)
                if stop is signal.SIGINT and not self.owns_process:
                    raise KeyboardInterrupt
                raise SystemExit(128 + stop)

        def catch(number: int, _frame: object) -> None:
            signals_caught.append(number)

        # Only the main thread hears signals. In another, the regular saves have to do.
        stops = _STOPS if threading.current_thread() is threading.main_thread() else ()
        handlers_before = {stop: signal.signal(stop, catch) for stop in stops}
        try:
            yield between_steps
            if has_stepped or signals_caught:  # a newer file is taken as progress, which earns a job more retries
                between_steps(min(self.every, _WORTH_SAVING))
        finally:
            for stop, handler in handlers_before.items():
                signal.signal(stop, handler)


def optionally_saving(resume: Resume | None, state: Callable[[], State]) -> AbstractContextManager[Callable[[], None]]:
    """`resume.saving(state)`, or for a job that keeps no state, a context whose function does nothing."""
    if resume is None:
        return nullcontext(lambda: None)
    return resume.saving(state)

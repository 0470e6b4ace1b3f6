"""What the workflow or a command asks of one job, in the form in which a receipt holds it."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

from nlilab.privacy import is_revealing, safe_message, without_passwords
from nlilab.reruns.migrations.rechecks import RECHECK, read_outcomes

PIECES = ".pieces.npz"
"""Ends the name of a file of encoded examples. It follows from a training's other inputs, so no receipt lists it."""
Json = Any
"""A value that JSON can hold."""
Settings = dict[str, Json]


class SnakemakeJob(Protocol):
    """Snakemake's job, or what it hands to a script."""

    @property
    def input(self) -> Sequence[str]: ...
    @property
    def output(self) -> Sequence[str]: ...
    @property
    def log(self) -> Sequence[str]: ...
    @property
    def params(self) -> Mapping[str, object]: ...


@dataclass(frozen=True)
class Request:
    log: str
    """The path of its log, which names the job."""
    params: Mapping[str, object]
    """The `step` that it runs, and its settings."""
    inputs: Sequence[str]
    outputs: Sequence[str]
    rechecks: Sequence[str] = ()
    """The checks that it waits for. They come and go with upgrades, so only what they find counts."""

    @classmethod
    def of(cls, job: SnakemakeJob) -> Self:
        return cls(
            log=str(job.log[0]),
            params=dict(job.params.items()),
            inputs=[str(file) for file in job.input if not file.endswith((PIECES, RECHECK))],
            outputs=[str(file) for file in job.output],
            rechecks=[str(file) for file in job.input if file.endswith(RECHECK)],
        )

    @property
    def marks(self) -> list[str]:
        return sorted({outcome["caveat"] for outcome in read_outcomes(self.rechecks) if outcome["caveat"]})

    @property
    def step(self) -> str:
        return str(self.params["step"])

    @property
    def settings(self) -> Settings:
        given = {key: value for key, value in self.params.items() if key != "step"}
        return without_private_values(json.loads(json.dumps(given, default=_compared_fields)))


def _compared_fields(dataclass_instance: Any) -> dict[str, object]:
    names = [field.name for field in fields(dataclass_instance) if field.compare]
    return {name: getattr(dataclass_instance, name) for name in names}


def _private(text: str) -> str:
    return f"<private {hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}>"


def without_private_values(setting: Json) -> Json:
    """A digest stands in for each text that has a path or a password, and still tells when the path changes.

    One also stands in for a list of columns of votes, which may bear their voters' ids.
    """
    if isinstance(setting, dict):
        if isinstance(setting.get("votes"), list):
            setting = setting | {"votes": _private(json.dumps(setting["votes"]))}
        return {without_private_values(key): without_private_values(value) for key, value in setting.items()}
    if isinstance(setting, list):
        return list(map(without_private_values, setting))
    if isinstance(setting, str) and (is_revealing(setting) or safe_message(setting) != setting):
        return _private(without_passwords(setting))
    return setting


def differing_keys(old: Settings, new: Settings) -> Iterator[str]:
    """The innermost keys under which they differ. A key that is absent counts as None."""
    for key in {**old, **new}:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from differing_keys(old[key], new[key])
        elif old.get(key) != new.get(key):
            yield key

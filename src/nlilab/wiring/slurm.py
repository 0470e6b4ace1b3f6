"""What Slurm says of its partitions, and of the job that is running."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from nlilab.errors import InputError

A_DAY = 1440
_PATIENCE = 30
"""Seconds."""


@dataclass(frozen=True)
class Partition:
    name: str
    is_default: bool
    is_up: bool
    minutes: int | None
    """Its time limit, if it has one."""
    mem_mb: int
    """Of its largest node."""
    has_gpus: bool


def _ask(*command: str) -> str:
    try:
        answer = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"Slurm's {command[0]} gave no answer ({error}). Is this the cluster's login node?") from None
    if answer.returncode:
        raise InputError(f"Slurm's {command[0]} failed ({' '.join(answer.stderr.split())}). Is the cluster down?")
    return answer.stdout


def seconds(time: str) -> int | None:
    """From Slurm's [days-][hours:]minutes:seconds. None for its words, such as infinite."""
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", time.strip())
    if not match:
        return None
    days, hours, minutes, rest = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest


class _Nodes(NamedTuple):
    """One line of sinfo's, which is for one kind of node in one partition."""

    partition: str
    """With a * after the default one."""
    state: str
    time_limit: str
    memory: str
    extras: str


def _partition(kinds: Sequence[_Nodes]) -> Partition:
    first = kinds[0]
    limit = seconds(first.time_limit)
    return Partition(
        name=first.partition.removesuffix("*"),
        is_default=first.partition.endswith("*"),
        is_up=first.state == "up",
        minutes=None if limit is None else limit // 60,
        mem_mb=max(int(nodes.memory.rstrip("+")) for nodes in kinds),
        has_gpus=any("gpu" in nodes.extras for nodes in kinds),
    )


@cache
def partitions() -> dict[str, Partition]:
    listing = _ask("sinfo", "--noheader", "--all", "--exact", "--format=%P|%a|%l|%m|%G")
    by_partition: dict[str, list[_Nodes]] = defaultdict(list)
    for line in listing.splitlines():
        fields = line.split("|")
        if len(fields) == len(_Nodes._fields):
            nodes = _Nodes(*fields)
            by_partition[nodes.partition].append(nodes)
    return {partition.name: partition for partition in map(_partition, by_partition.values())}


def named(names: str | None) -> list[Partition]:
    """The partitions that a job may run in. Slurm takes several names with commas between them, or none."""
    if not names:
        return [partition for partition in partitions().values() if partition.is_default]
    unknown = [name for name in names.split(",") if name not in partitions()]
    if unknown:
        choices = f"It has {', '.join(partitions())}: correct slurm.partition or slurm.gpu_partition"
        raise InputError(f"this cluster has no partition {unknown[0]!r}. {choices}")
    return [partitions()[name] for name in names.split(",")]


def save_every(wanted: float) -> float:
    """Seconds between saves. In a Slurm job there are several before its time is up, since it may then be killed."""
    try:
        job = os.environ.get("SLURM_JOB_ID")
        left = seconds(_ask("squeue", "--noheader", "--format=%L", f"--jobs={job}")) if job else None
    except InputError:
        left = None
    return min(wanted, left / 4) if left else wanted

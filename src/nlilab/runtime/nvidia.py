"""Say why torch can't use an NVIDIA card that the machine has, and which driver or build of torch would."""

import os
import shutil
import subprocess
from typing import NamedTuple

import torch

from nlilab.errors import InputError

_BEFORE_TURING = ("V100", "P100", "P40", "GTX 10", "TITAN V", "TITAN X", "Quadro P")
"""Cards that CUDA 13 has dropped."""
_BLACKWELL = ("B200", "B300", "GeForce RTX 50", "Blackwell")
"""Cards that are too new for CUDA 12.6."""
_MISMATCH = 18
"""The exit status of nvidia-smi when the driver has been upgraded, and the old one is still loaded."""


class Card(NamedTuple):
    name: str
    driver: str
    """The driver's version."""


def first_card() -> Card | None:
    """The first NVIDIA card, unless there is none or the user has hidden them all."""
    program = shutil.which("nvidia-smi")
    if not program or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    query = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, encoding="utf-8", errors="replace")
    if answer.returncode == _MISMATCH:
        raise InputError("the NVIDIA driver does not match its libraries. Restart the machine, or set device: cpu")
    if answer.returncode != 0:
        return None
    for line in answer.stdout.splitlines():
        name, _, driver = line.rpartition(", ")
        if name:
            return Card(name, driver)
    return None


def _advice(card: Card) -> str:
    release = int(card.driver.partition(".")[0])
    build = 'build of torch (see "CUDA builds" in docs/cluster.md)'
    if release < 580 and any(model in card.name for model in _BLACKWELL):
        return f"Upgrade the driver to release 580 or later, and use the cu130 {build}"
    if release < 525:
        return f"Upgrade the driver to release 525 or later, and install the cu126 {build}"
    is_old = release < 580 or any(model in card.name for model in _BEFORE_TURING)
    suitable = "cu126" if is_old else "cu130"
    installed = "cu" + (torch.version.cuda or "").replace(".", "")
    if installed == suitable:
        return "This build suits it, so check that it is free, and that you are allowed to use it"
    return f"Install the {suitable} {build}"


def unusable(card: Card, cause: str) -> InputError:
    return InputError(
        f"this machine has a GPU, {card.name} with driver {card.driver}, and torch {torch.__version__} can't run on it "
        f"({cause}). {_advice(card)}. To use the CPU instead, set device: cpu"
    )

"""The projects in `stored`, each with the results that an earlier release made."""

import re
import tarfile
from collections import Counter

import yaml

from running import ROOT

ARCHIVES = sorted((ROOT / "tests/stored").glob("*.tar.xz"), key=lambda path: int(path.name.split("-")[0]))
WITH_FAULTS = ROOT / "tests/stored/faults/2a4c72f.tar.xz"


def unpack(archive, folder):
    """Returns the project's config."""
    with tarfile.open(archive) as stored:
        stored.extractall(folder, filter="data")
    return yaml.safe_load((folder / "stored.yaml").read_text())


def jobs_run(output):
    """By rule, how many jobs a run started. That can be fewer than it planned."""
    return Counter(re.findall(r"^localrule (\w+):", output, re.MULTILINE))

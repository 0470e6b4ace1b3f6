"""The demo corpus: a generated stand-in for every release file."""

import random
from pathlib import Path

from nlilab.data.releases.demo import nli_files, superglue_files
from nlilab.data.releases.registry import RELEASES, SYNTHETIC_MARKER


def generate(root: Path) -> None:
    """Fill `root` so that it is a valid data_dir."""
    for name in RELEASES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write = superglue_files.write if name.startswith("superglue/") else nli_files.write
        write(root, name, random.Random(name))
    (root / SYNTHETIC_MARKER).write_text("These files are generated. They are not the real releases.\n")

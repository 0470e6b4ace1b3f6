"""The demo corpus: a generated stand-in for every release file."""

import random
from pathlib import Path

from nlilab.corpora.demo import nli, superglue
from nlilab.corpora.sources import RELEASES, SYNTHETIC_MARKER


def generate(root: Path) -> None:
    """Fill `root` so that it is a valid data_dir."""
    for name in RELEASES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write = superglue.write if name.startswith("superglue/") else nli.write
        write(root, name, random.Random(name))
    (root / SYNTHETIC_MARKER).write_text("These files are generated. They are not the real releases.\n")

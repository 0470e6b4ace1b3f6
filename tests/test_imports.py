"""What each part may import decides where it can run, and how fast the Snakefile parses."""

import subprocess
import sys
from pathlib import Path

import pytest

import nlilab


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["wiring"], {"torch", "transformers", "pandas", "snakemake"}),
        (["encoders", "training", "mediation"], {"datasets", "snakemake", "matplotlib"}),
        (["corpora", "artifacts", "pairs", "tasks", "scoring"], {"torch", "transformers", "snakemake", "matplotlib"}),
        (["reporting"], {"torch", "transformers", "snakemake"}),
    ],
)
def test_imports(packages, forbidden):
    root = Path(nlilab.__file__).parent
    modules = [f"nlilab.{name}.{path.stem}" for name in packages for path in (root / name).glob("[a-z]*.py")]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert forbidden & set(imported.split()) == set()

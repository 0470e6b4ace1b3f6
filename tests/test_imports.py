"""What each part may import decides where it can run, and how fast the Snakefile parses."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import nlilab


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["wiring", "reruns"], {"torch", "transformers", "pandas", "snakemake"}),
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


def test_the_gpu_tests_need_only_torch_and_transformers():
    """Run on the CPU here, with every other dependency of ours made impossible to import."""
    others = ["pandas", "sklearn", "scipy", "datasets", "snakemake", "pydantic", "nltk", "matplotlib", "pytest"]
    code = f"import sys, unittest; sys.modules.update(dict.fromkeys({others})); unittest.main('gpu.test_accelerator')"
    environment = {**os.environ, "NLILAB_TEST_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, check=True)

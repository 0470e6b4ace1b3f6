"""What each part may import decides where it can run, and how fast the Snakefile parses."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nlilab.bundle import PACKAGE

ORDER = [
    *("wording", "privacy", "placeholders", "errors", "download_errors", "files", "output_folder"),
    *(
        "bundle",
        "caveats",
        "examples",
        "records",
        "old_records",
        "failures",
        "run_notes",
        "progress",
        "scripts",
        "file_watch",
        "plugins",
        "storage",
        "findings",
        "declaration",
    ),
    *(
        "data",
        "pairs",
        "tasks",
        "runtime",
        "models",
        "options",
        "training",
        "measurements",
        "audit_outputs",
        "stats",
        "outputs",
    ),
    *("analyses", "reporting", "result", "reruns", "pipeline"),
    *("evaluation", "tuning", "auditing", "explanation", "exporting"),
    *("papers", "wiring", "estimating", "doctor", "cli"),
]
OTHERS = [
    "peft",
    "icu4py",
    "pandas",
    "sklearn",
    "scipy",
    "datasets",
    "snakemake",
    "pydantic",
    "nltk",
    "matplotlib",
    "pytest",
]
WITH_TABLES = (
    *("nlilab.models.backends.", "nlilab.models.label_fit", "nlilab.models.label_order"),
    "nlilab.models.history",
    *("nlilab.training.epoch_scores", "nlilab.training.run_records"),
)
"""The modules among the models' code that read or make tables, and so need pandas or scipy."""
WITH_A_CLIENT = "nlilab.models.serving.server"


def modules(*packages):
    paths = (path.relative_to(PACKAGE.parent) for name in packages for path in (PACKAGE / name).rglob("[a-z]*.py"))
    # Snakemake and the conjugators bring imports of their own, and pattern is only in its conda environment.
    skipped = ("pattern", "lemminflect", "quantifier_swap", "snakemake_patches", "run_hooks")
    paths = (path for path in paths if path.parts[1:3] != ("models", "answers"))  # tables of predictions need pandas
    return ", ".join(".".join(path.with_suffix("").parts) for path in paths if path.stem not in skipped)


def test_imports_run_one_way():
    backwards = []
    for path in PACKAGE.rglob("[a-z]*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "nlilab":
                others = node.module.split(".")[1:2] or [one.name for one in node.names if one.name != "__version__"]
                backwards += [(str(path), other) for other in others if ORDER.index(other) > ORDER.index(part)]
    assert not backwards, "\n".join(map(" imports ".join, backwards))


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["wiring", "reruns"], {"torch", "transformers", "pandas", "snakemake"}),
        (["data", "pairs", "tasks", "stats", "auditing"], {"torch", "transformers", "snakemake"}),
        (["reporting", "papers/verdicts", "papers/results"], {"torch", "transformers", "snakemake"}),
        (["evaluation/results", "tuning/results", "explanation/results"], {"torch", "transformers", "snakemake"}),
        (["evaluation", "tuning", "explanation", "cli"], {"snakemake"}),
    ],
)
def test_imports(packages, forbidden):
    code = f"import sys, {modules(*packages)}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert forbidden & set(imported.split()) == set()


def test_the_package_and_its_command_load_nothing_large_until_they_must():
    code = "import sys, nlilab, nlilab.cli.main; print(*sys.modules); nlilab.audit; print(*sys.modules)"
    before, after = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert {"numpy", "pandas", "pydantic", "torch"} & set(before.split()) == set()
    assert {"pandas", "torch"} & set(after.split()) == {"pandas"}


@pytest.mark.full
def test_the_models_code_and_the_gpu_tests_need_only_torch_and_transformers():
    """Run on the CPU here, with every other dependency of ours made impossible to import."""
    code = f"import sys, unittest; sys.modules.update(dict.fromkeys({OTHERS})); "
    names = modules("runtime", "models", "training", "explanation/mediation").split(", ")
    code += f"import {', '.join(name for name in names if not name.startswith((*WITH_TABLES, WITH_A_CLIENT)))}; "
    code += "unittest.main('gpu.test_accelerator')"
    environment = {**os.environ, "NLILAB_TEST_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, check=True)

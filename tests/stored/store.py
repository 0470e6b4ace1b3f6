"""Store a project with its finished results, made by the given checkout's code on small random models.

    PYTHONPATH=tests python tests/stored/store.py CHECKOUT tests/stored/NUMBER-COMMIT.tar.xz

The archives are never remade or removed: every later version must open each. See docs/extending.md.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
import yaml

import exports
import long_jobs
import planted
import tiny

FAST = {"learning_rate": 3e-3, "epochs": 1, "precision": "fp32", "max_train_rows": 48, "max_validation_rows": 40}
CONFIG = {
    "results_dir": "out",
    "device": "cpu",
    "datasets": {"mine": {"train": "mine.csv", "validation_share": 0.3}, "pilot": {"train": "export.json"}},
    "data_study": {
        "datasets": ["none", "base"],
        "skip_transfer": ["none", "mine", "pilot"],
        "encoders": ["roberta", "xlnet"],
        "nli_table_encoders": 1,
        "checkpoints": ["ready"],
        "training": FAST,
        "training_by_task": {
            "nli": {"max_train_rows": 240},
            "rte": {"selection": "best", "validate_every": 2},
        },
    },
    "neuron_study": {
        "encoder": "bert",
        "models": ["binary", "full_binary", "ready"],
        "pairs": ["negation", "published", "hedges.tsv", {"phenomenon": "insert.py", "dataset": "mine"}],
        "max_pairs": 24,
        "training": {**FAST, "max_train_rows": 240},
        "whole_model": {"skip": ["full_binary", "published", "hedges", "insert_mine"], "largest_probe": 2},
    },
}
TARGETS = ["data_study", "neuron_study", "annotation", "comparison", "claims"]
PHENOMENON = 'NAME = "insertion"\n\n\ndef edit(example):\n    return example["premise"] + " never"\n'


def write_project(folder):
    for family in tiny.FAMILIES:
        tiny.save(family, folder / family)
    planted.save(folder / "ready", [3])
    texts, labels = long_jobs.sentences(120), ["entailment", "neutral", "contradiction"]
    table = pd.DataFrame({"premise": texts[:60], "hypothesis": texts[60:], "label": labels * 20})
    table.to_csv(folder / "mine.csv", index=False)
    table.assign(edited_premise="probably " + table["premise"]).to_csv(folder / "hedges.tsv", sep="\t", index=False)
    (folder / "insert.py").write_text(PHENOMENON)
    tasks = [exports.task(texts[n], exports.annotation(n, exports.typed(n), who=n % 2)) for n in range(20)]
    (folder / "export.json").write_text(json.dumps(tasks))
    (folder / "stored.yaml").write_text(yaml.safe_dump(CONFIG))


def main(checkout, archive):
    with tempfile.TemporaryDirectory() as scratch:
        write_project(folder := Path(scratch))
        options = ["-s", Path(checkout, "Snakefile").resolve(), "--configfile", "stored.yaml", "--cores", "2"]
        options += ["--max-threads", "1"]
        subprocess.run([sys.executable, "-m", "snakemake", *TARGETS, *options], cwd=folder, check=True)
        # None of these holds a number that the tables lack, and they are most of the size.
        for name in (".snakemake", "__pycache__", "out/logs", "out/timings", "out/figures"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / "out/receipts/checksums.cache").unlink(missing_ok=True)
        with tarfile.open(archive, "w:xz") as stored:
            stored.add(folder, ".")


if __name__ == "__main__":
    main(*sys.argv[1:])

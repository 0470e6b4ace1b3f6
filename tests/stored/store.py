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

import architectures
import exports
import long_jobs
import planted
import tiny
from crowds import crowd, reviews

FAST = {"learning_rate": 3e-3, "epochs": 1, "precision": "fp32", "max_train_rows": 48, "max_validation_rows": 40}
CONFIG = {
    "results_dir": "out",
    "device": "cpu",
    "datasets": {
        "mine": {"train": "mine.csv", "validation_share": 0.3},
        "pilot": {"train": "export.json"},
        "crowd": {"train": "crowd.csv", "validation": "voted.jsonl"},
        "reviews": {"train": "reviews.csv", "nli": False},
    },
    "audit": {"filter": ["crowd"], "data_map": ["crowd", "reviews"], "epochs": 2, "review": 10},
    "evaluation": {
        "models": [
            "./deberta",
            {"model": "./llama", "prompt": {"examples": "examples.csv"}},
            "./t5",
            "saved.csv",
            "rules.py:predict",
        ],
        "trained": ["binary"],
        "sets": ["held.csv"],
        "by": ["worker"],
        "pairs": "hedges.tsv",
    },
    "data_study": {
        "datasets": ["none", "base"],
        "skip_transfer": ["none", "mine", "pilot", "crowd", "crowd_filtered", "crowd_random"],
        "encoders": ["roberta", "xlnet"],
        "nli_table_encoders": 1,
        "checkpoints": ["ready"],
        "training": FAST,
        "training_by_task": {
            "nli": {"max_train_rows": 240},
            "rte": {"selection": "best", "validate_every": 2},
            "wic": {"optimizer": "bert_adam"},
        },
    },
    "neuron_study": {
        "encoder": "bert",
        "models": ["binary", "full_binary", "ready", "llama"],
        "pairs": ["negation", "published", "hedges.tsv", {"phenomenon": "insert.py", "dataset": "mine"}],
        "max_pairs": 24,
        "training": {**FAST, "max_train_rows": 240},
        "whole_model": {"skip": ["full_binary", "ready", "published", "insert_mine"], "largest_probe": 2},
    },
}
TARGETS = ["data_study", "neuron_study", "annotation", "evaluation", "audit", "comparison", "claims"]
RULE = 'def predict(premise, hypothesis):\n    return "contradiction" if "never" in hypothesis else "neutral"\n'
PHENOMENON = 'NAME = "insertion"\n\n\ndef edit(example):\n    return example["premise"] + " never"\n'


def write_models(folder):
    for family in tiny.FAMILIES:
        tiny.save(family, folder / family)
    planted.save(folder / "ready", [3])
    architectures.save(architectures.build("deberta-v2"), folder / "deberta")
    architectures.save(architectures.language_model("llama", chat=True), folder / "llama")
    architectures.save(architectures.language_model("t5"), folder / "t5")
    (folder / "rules.py").write_text(RULE)


def write_audited_and_tested(folder):
    crowd(300).to_csv(folder / "crowd.csv", index=False)
    voted = crowd(90, seed=1, votes=True).drop(columns="worker")
    voted.to_json(folder / "voted.jsonl", orient="records", lines=True)
    reviews(120).to_csv(folder / "reviews.csv", index=False)
    crowd(3, seed=3).to_csv(folder / "examples.csv", index=False)
    held = crowd(90, seed=2)
    held.to_csv(folder / "held.csv", index=False)
    predicted = held["label"].mask(held.index % 4 == 0, "neutral")
    held[["id"]].assign(predicted=predicted)[::-1].to_csv(folder / "saved.csv", index=False)


def write_project(folder):
    write_models(folder)
    write_audited_and_tested(folder)
    texts, labels = long_jobs.sentences(120), ["entailment", "neutral", "contradiction"]
    table = pd.DataFrame({"premise": texts[:60], "hypothesis": texts[60:], "label": labels * 20})
    table.to_csv(folder / "mine.csv", index=False)
    edited_twice = "probably " + table["premise"] + " never"
    table.assign(edited_premise=edited_twice).to_csv(folder / "hedges.tsv", sep="\t", index=False)
    (folder / "insert.py").write_text(PHENOMENON)
    tasks = [exports.task(texts[n], exports.annotation(n, exports.typed(n), who=n % 2)) for n in range(20)]
    (folder / "export.json").write_text(json.dumps(tasks))
    (folder / "stored.yaml").write_text(yaml.safe_dump(CONFIG))


def store(write, targets, checkout, archive):
    """`write` fills a folder with the project."""
    with tempfile.TemporaryDirectory() as scratch:
        write(folder := Path(scratch))
        options = ["-s", Path(checkout, "Snakefile").resolve(), "--configfile", "stored.yaml", "--cores", "2"]
        options += ["--max-threads", "1"]
        subprocess.run([sys.executable, "-m", "snakemake", *targets, *options], cwd=folder, check=True)
        # None of these holds a number that the tables lack, and they are most of the size.
        for name in (".snakemake", "__pycache__", "out/logs", "out/timings", "out/figures"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / "out/receipts/checksums.cache").unlink(missing_ok=True)
        with tarfile.open(archive, "w:xz") as stored:
            nobody = {"uid": 0, "gid": 0, "uname": "", "gname": ""}
            stored.add(folder, ".", filter=lambda member: member.replace(**nobody, deep=False))


if __name__ == "__main__":
    store(write_project, TARGETS, *sys.argv[1:])

"""Store a project on which 2a4c72f gives wrong results in silence. No later version may keep one of them unmarked.

PYTHONPATH=tests python tests/stored/store_faults.py CHECKOUT tests/stored/faults/2a4c72f.tar.xz
"""

import sys

import datasets
import pandas as pd
import yaml
from store import FAST, store

import architectures
import tiny
from crowds import LABELS, crowd, reviews

CONFIG = {
    "results_dir": "out",
    "device": "cpu",
    "datasets": {
        "stars": {"train": "stars.parquet", "nli": False},
        "shifted": {"train": "shifted.parquet", "labels": {**dict(enumerate(LABELS)), -1: None}},
    },
    "data_study": {
        "datasets": ["base"],
        "encoders": ["roberta", "convbert"],
        "tasks": [],
        "training": FAST,
    },
    "evaluation": {"models": ["./long_rope", "by_id.csv", "neutral.csv"], "sets": ["held.csv"]},
    "neuron_study": {
        "models": ["long_rope"],
        "pairs": ["long_last.tsv"],
        "training": {"max_validation_rows": 12},
        "whole_model": {"largest_probe": 2},
    },
}
TARGETS = ["nli_accuracy", "data_overview", "challenge_accuracy", "predictions", "mediation_layers"]


def write_long_rope(folder):
    """Only the last of its pairs is long enough to show that its states can't be reused."""
    architectures.save(architectures.long_rope(256, chat=True), folder / "long_rope")
    starts = [*("the boat " * length for length in range(1, 12)), "the boat " * 150]
    pairs = [{"premise": f"{start}did", "edited_premise": f"{start}did not", "hypothesis": "red"} for start in starts]
    pd.DataFrame(pairs).to_csv(folder / "long_last.tsv", sep="\t", index=False)


def write_numbered_classes(folder):
    """The names of their classes are numbers, which are not their indices."""
    stars = reviews(100).assign(label=[1, 2, 3, 4, 5] * 20)
    shifted = crowd(120).assign(label=[0, 1, 2, 0, 1, 2, 0, 1, 2, -1] * 12)[["premise", "hypothesis", "label"]]
    for name, table in {"stars": stars, "shifted": shifted}.items():
        datasets.Dataset.from_pandas(table).class_encode_column("label").to_parquet(folder / f"{name}.parquet")


def write_tested(folder):
    """Rows share ids, none is neutral, and one is long. `by_id.csv` is always right, and `neutral.csv` never."""
    held = crowd(30, seed=2).query("label != 'neutral'").rename(columns={"worker": "WorkerId"})
    held["id"] = held["id"].str[:-1]
    held.iloc[-1, held.columns.get_loc("premise")] = "the boat " * 150
    held.to_csv(folder / "held.csv", index=False)
    held[["id"]].assign(predicted=held["label"])[::-1].to_csv(folder / "by_id.csv", index=False)
    held[["premise", "hypothesis"]].assign(predicted="neutral").to_csv(folder / "neutral.csv", index=False)


def write_project(folder):
    tiny.save("roberta", folder / "roberta")
    architectures.save(architectures.build("convbert"), folder / "convbert")  # it reads its padding
    write_long_rope(folder)
    write_numbered_classes(folder)
    write_tested(folder)
    (folder / "stored.yaml").write_text(yaml.safe_dump(CONFIG))


if __name__ == "__main__":
    store(write_project, TARGETS, *sys.argv[1:])

"""The workflow reads a user's files as the functions do."""

import json

import pytest
from datasets import ClassLabel, Dataset

from nlilab.storage import read_examples
from running import snakemake, succeed
from test_choices import C, E, N, voted

pytestmark = pytest.mark.full


def test_numbered_columns_named_classes_and_choices_reach_the_stored_examples(tmp_path):
    (tmp_path / "bare.tsv").write_text("".join(f"{n % 2 - 1}\t#WINNING!{'!' * n}\n" for n in range(20)))
    stars = Dataset.from_dict({"text": [f"Review {n}." for n in range(20)], "label": [n % 5 for n in range(20)]})
    stars.cast_column("label", ClassLabel(names=list("12345"))).to_parquet(tmp_path / "stars.parquet")
    (tmp_path / "export.json").write_text(json.dumps([voted(n, E, N, (E, N)[n % 2]) for n in range(20)]))
    datasets = {
        "bare": {"train": "bare.tsv", "nli": False, "columns": {"label": 1, "text": 2}, "labels": {-1: -1}},
        "stars": {"train": "stars.parquet", "nli": False},
        "chosen": {"train": "export.json"},
    }
    expected = {"bare": ["-1", "0"] * 10, "stars": list("12345") * 4, "chosen": [E, N] * 10}
    succeed(
        tmp_path, {"datasets": datasets}, *(f"out/data/own/{name}.train.jsonl" for name in datasets), "--cores", "1"
    )
    for name, labels in expected.items():
        parts = (read_examples(tmp_path / f"out/data/own/{name}.{part}.jsonl") for part in ("train", "validation"))
        examples = sorted((example for part in parts for example in part), key=lambda example: int(example["id"]))
        assert [example["label"] for example in examples] == labels

    datasets["stars"]["labels"] = {0: C}
    status, output = snakemake(tmp_path, {"datasets": datasets}, "out/data/own/stars.train.jsonl")
    assert status != 0
    assert "datasets.stars.labels has 0, and the set has no class of that name" in output

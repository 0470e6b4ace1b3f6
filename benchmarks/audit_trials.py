"""Whether an audit finds what is there and nothing else, and what it costs on a large set."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import nlilab
from measures import Line, timed
from nlilab.data.releases.readers import protocol

MODEL = "cross-encoder/nli-deberta-v3-small"
LARGER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
SECOND = "cross-encoder/nli-MiniLM2-L6-H768"
LABELS = ["entailment", "neutral", "contradiction"]
SHORTCUTS = ["hypothesis", "premise", "overlap", "words", "annotators"]
FLIPPED_ROWS = 3000
SHUFFLES = 20
LARGE = 550_000


def _lines(*paths: Path) -> pd.DataFrame:
    return pd.DataFrame(json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines())


def _precision(table: pd.DataFrame, wrong: pd.Series, model: str | None, *, tunes: bool = True) -> float:
    ranked = nlilab.audit(table.assign(id=table.index), model=model, tune_model=tunes).tables["suspect_labels"]
    return float(average_precision_score(wrong[ranked["id"].astype(int)], ranked["score"]))


def varierr(root: Path) -> Iterator[Line]:
    """A row for each label that someone gave in the first round. The audit sees nothing of the second."""
    items = _lines(root / "annotated/varierr/varierr.json").explode("label_set_round_1", ignore_index=True)
    names = {
        "context": "premise",
        "statement": "hypothesis",
        "label_set_round_1": "label",
        "label_count_round_1": "votes",
    }
    table = items[list(names)].rename(columns=names)
    wrong = pd.Series([label in refuted for label, refuted in zip(table["label"], items["error_labels"], strict=True)])
    errors = f"VariErr's {wrong.sum()} errors among {len(wrong)} labels"
    yield Line(f"{errors}, by votes and the model", _precision(table, wrong, MODEL), "AP", at_least=0.49)
    yield Line("By the model alone", _precision(table.drop(columns="votes"), wrong, MODEL), "AP", at_least=0.27)
    yield Line("By votes and the untuned model", _precision(table, wrong, MODEL, tunes=False), "AP")
    yield Line("By the untuned model alone", _precision(table.drop(columns="votes"), wrong, MODEL, tunes=False), "AP")
    with_votes = _precision(table, wrong, LARGER, tunes=False)
    alone = _precision(table.drop(columns="votes"), wrong, LARGER, tunes=False)
    yield Line("By votes and the larger model, untuned", with_votes, "AP", at_least=0.49)
    yield Line("By that model alone", alone, "AP", at_least=0.27)
    yield Line("By votes, with no model given", _precision(table, wrong, None), "AP")
    yield Line("With neither", _precision(table.drop(columns="votes"), wrong, None), "AP")


def _ling_in_loop(root: Path) -> pd.DataFrame:
    return _lines(*sorted(root.glob("annotated/ling-in-loop/train_*")))[["premise", "hypothesis", "label", "AnonId"]]


def _flipped_in(name: str, table: pd.DataFrame, *other_models: str) -> Iterator[Line]:
    rng = np.random.default_rng(0)
    wrong = pd.Series(rng.permutation(len(table)) < len(table) // 10)
    shifts = np.where(wrong, rng.integers(1, 3, len(table)), 0)
    table["label"] = np.array(LABELS)[(table["label"].map(LABELS.index) + shifts) % 3]
    yield Line(f"{name}: a tenth of the labels flipped", _precision(table, wrong, MODEL), "AP", at_least=0.7)
    yield Line("By the untuned model", _precision(table, wrong, MODEL, tunes=False), "AP")
    for model in other_models:
        yield Line(f"By {model}", _precision(table, wrong, model), "AP")
        yield Line("By that, untuned", _precision(table, wrong, model, tunes=False), "AP")
    yield Line("With no model given", _precision(table, wrong, None), "AP")


def flipped(root: Path) -> Iterator[Line]:
    """The tuning was chosen on the third round, which is part of the sample."""
    sample = _ling_in_loop(root).sample(FLIPPED_ROWS, random_state=0, ignore_index=True)
    yield from _flipped_in(f"{len(sample):,} rows of all rounds", sample)
    fourth = _lines(root / "annotated/ling-in-loop/train_round4_baseline.jsonl")[["premise", "hypothesis", "label"]]
    yield from _flipped_in("The fourth round", fourth, SECOND)


def protocols(root: Path) -> Iterator[Line]:
    values = {}
    for name in ("base", "edit_other", "edit_premise"):
        table = nlilab.audit(root / f"new-protocols/{name}/train.tsv").tables["shortcut_baselines"]
        values[name] = table.set_index("inputs")["value"]["hypothesis"]
        yield Line(f"The hypothesis alone, on {name}", values[name], "%")
    lead = values["base"] - max(values["edit_other"], values["edit_premise"])
    yield Line("BASE's lead over the higher of those", lead, "points", at_least=0.1)


def shuffled(root: Path) -> Iterator[Line]:
    table = _ling_in_loop(root).head(8500)
    alarms = 0
    for seed in range(SHUFFLES):
        checks = nlilab.audit(table.assign(label=np.random.default_rng(seed).permutation(table["label"]))).checks
        if checks.loc[checks["check"].isin(SHORTCUTS), "value"].any():
            alarms += 1
    yield Line(f"Of {SHUFFLES} shuffles of the labels, those with a shortcut", alarms, "times", at_most=2)


def _respelled(text: str, copy: int) -> str:
    """The text with a prefix on every fourth word. Each copy has its own choice of words, or its own prefix."""
    prefix = "x" * (1 + copy // 4)
    words = text.split()
    for index in range(copy % 4, len(words), 4):
        words[index] = prefix + words[index]
    return " ".join(words)


def many_rows(root: Path) -> Iterator[dict[str, object]]:
    """Real rows, again and again. Each copy respells another quarter of the words, so that its texts are new."""
    files = sorted(root.glob("new-protocols/[be]*/train.tsv"))
    real = pd.concat([_ling_in_loop(root), *(pd.DataFrame(protocol(path)) for path in files)])
    rng = np.random.default_rng(0)
    for copy in count():
        for number, row in enumerate(real.itertuples()):
            votes = []
            if number % 10 == 0:
                votes = [row.label, row.label, row.label, *rng.choice(LABELS, 2)]
            yield {
                "premise": _respelled(row.premise, copy),
                "hypothesis": _respelled(row.hypothesis, copy),
                "label": row.label,
                "writer": f"{copy} {number // 300}",
                "votes": votes,
            }


def large(root: Path) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "large.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in islice(many_rows(root), LARGE))
        command = [str(Path(sys.executable).with_name("nlilab")), "audit", "large.jsonl", "--out", "audit"]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL) as process:
            (_, status, usage), seconds = timed(lambda: os.wait4(process.pid, 0))
    if status:
        raise RuntimeError("the audit failed")
    yield Line(f"nlilab audit on {LARGE:,} rows, with its report", seconds, "s", at_most=600)
    yield Line("Its peak memory", usage.ru_maxrss * 1024 / 1e9, "GB", at_most=4)


def quality(root: Path) -> Iterator[Line]:
    for trial in (varierr, flipped, protocols, shuffled):
        yield from trial(root)

"""Generated NLI files, in the formats of the real releases.

The planted artifact: "never" marks contradictions and "probably" neutral hypotheses, except in the
sets whose real counterparts were collected to weaken such cues.
"""

import csv
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nlilab.data.releases import registry
from nlilab.data.releases.demo import scenes
from nlilab.data.releases.descriptions import LABELS
from nlilab.storage import write_examples

_UNMARKED = ("edit_premise", "edit_other")
_IDS = ("promptID", "pairID", "genre")
_SENTENCES = ("sentence1", "sentence2")
_Row = dict[str, str]
"""With MNLI's fields, and the premise `negated`, which is empty if it is negative already."""


def example(rng: random.Random, label: str, *, artifact: bool) -> tuple[scenes.Scene, str]:
    """A premise's scene and a hypothesis that stands to it as `label` says."""
    scene = scenes.draw(rng)
    marked = artifact and rng.random() < 0.6
    # Half the unmarked premises are negative, so that "not" in a hypothesis gives nothing away.
    if not marked and rng.random() < 0.5:
        scene = scene.opposite()
    if label == "entailment":
        return scene, scene.sentence()
    if label == "contradiction":
        return scene, scene.opposite("never" if marked else "not").sentence()
    stranger = replace(scene, person=scenes.other(rng, scenes.PEOPLE, scene.person))
    if marked:
        return scene, scene.sentence(f"at the {scene.place}, probably {rng.choice(scenes.OCCASIONS)}")
    return scene, stranger.sentence()


def _rows(rng: random.Random, path: str, count: int) -> list[_Row]:
    labels = ("entailment", "contradiction") if "contrast" in path else LABELS
    has_artifact = not any(name in path for name in _UNMARKED)
    rows = []
    for number in range(count):
        label = rng.choice(labels)
        scene, hypothesis = example(rng, label, artifact=has_artifact)
        # Pairs are made only of examples without "not" and "never", and some of those must be contradictions.
        if "never" in hypothesis and path.startswith(("multinli", "negation")) and number % 3:
            hypothesis = scene.sentence().replace(f"the {scene.thing}", "nothing")
        rows.append(
            {
                "promptID": str(number),
                "pairID": f"{number}{label[0]}",
                "genre": rng.choice(("government", "fiction")),
                "sentence1": scene.sentence(),
                "sentence1_parse": scene.parse(),
                "sentence2": hypothesis,
                "gold_label": label,
                "negated": "" if scene.negator else scene.opposite().sentence(),
            }
        )
    return rows


def _write_tabs(path: Path, rows: Sequence[Sequence[object]], line_end: str = "\n") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator=line_end).writerows(rows)


def _write_protocol(path: Path, rows: Sequence[_Row]) -> None:
    header = ["index", *_IDS, "null", "null", "null", "null", *_SENTENCES, "label1", "gold_label"]
    lines = [header]
    for number, row in enumerate(rows):
        fields = {**row, "index": str(number), "null": "null", "label1": row["gold_label"]}
        lines.append([fields[column] for column in header])
    _write_tabs(path, lines)


def _write_published_pairs(path: Path, rows: Sequence[_Row]) -> None:
    columns = [*_IDS, "gold_label", *_SENTENCES]
    usable = [row for row in rows if row["negated"] and {"not", "never"}.isdisjoint(row["sentence2"].split())]
    lines = [["new_index", "original_index", *columns, "neg_sentence1"]]
    for number, row in enumerate(usable):
        lines.append([str(number), str(number), *(row[column] for column in columns), row["negated"]])
    _write_tabs(path, lines)


def _write_diagnostic(path: Path, rows: Sequence[_Row]) -> None:
    tags = ["Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge"]
    lines = [[*tags, "Domain", "Premise", "Hypothesis", "Label"]]
    lines += [["", "", "", "", "Artificial", row["sentence1"], row["sentence2"], row["gold_label"]] for row in rows]
    _write_tabs(path, lines, "\r\n")


def _as_anli(row: _Row) -> _Row:
    initial = row["gold_label"][0]
    return {"uid": row["pairID"], "context": row["sentence1"], "hypothesis": row["sentence2"], "label": initial}


def _write_snli(path: Path, rows: Sequence[_Row]) -> None:
    rows[-1]["gold_label"] = "-"  # as when the annotators did not agree
    for row in rows:
        del row["negated"]
    write_examples(path, rows)


def _size(name: str) -> int:
    is_for_training = "train" in name
    if name.startswith(("anli", "snli")):
        return 60 if is_for_training else 40
    return 1200 if is_for_training else 150


def write(root: Path, name: str, rng: random.Random) -> None:
    """Write the release file `name` under `root`."""
    path = root / name
    rows = _rows(rng, name, _size(name))
    if name.startswith("new-protocols/"):
        _write_protocol(path, rows)
    elif name == registry.PUBLISHED_PAIRS:
        _write_published_pairs(path, rows)
    elif name == registry.DIAGNOSTIC:
        _write_diagnostic(path, rows)
    elif name.startswith("anli"):
        write_examples(path, map(_as_anli, rows))
    else:
        _write_snli(path, rows)

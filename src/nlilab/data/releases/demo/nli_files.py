"""Generated NLI files, in the formats of the real releases.

The planted artifact: "never" marks contradictions and "probably" neutral hypotheses, except in the
sets whose real counterparts were collected to weaken such cues.
"""

import csv
import random
from dataclasses import replace
from pathlib import Path

from nlilab.data.releases import registry
from nlilab.data.releases.demo import scenes
from nlilab.data.releases.descriptions import LABELS
from nlilab.records import Example
from nlilab.storage import write_examples

_UNMARKED = ("edit_premise", "edit_other")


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


def _rows(rng: random.Random, path: str, count: int) -> list[Example]:
    labels = ("entailment", "contradiction") if "contrast" in path else LABELS
    rows = []
    for number in range(count):
        label = rng.choice(labels)
        scene, hypothesis = example(rng, label, artifact=not any(name in path for name in _UNMARKED))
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
                "negated": None if scene.negator else scene.opposite().sentence(),
            }
        )
    return rows


def _write_tabs(path: Path, header: list[str], rows: list[list[object]], line_end: str = "\n") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator=line_end).writerows([header, *rows])


def write(root: Path, name: str, rng: random.Random) -> None:
    """Write the release file `name` under `root`."""
    path = root / name
    small = name.startswith(("anli", "snli"))
    rows = _rows(rng, name, (60 if small else 1200) if "train" in name else (40 if small else 150))
    head, pair = ["promptID", "pairID", "genre"], ["sentence1", "sentence2"]
    if name.startswith("new-protocols/"):
        header = ["index", *head, *["null"] * 4, *pair, "label1", "gold_label"]
        filled = [{**row, "index": n, "null": "null", "label1": row["gold_label"]} for n, row in enumerate(rows)]
        _write_tabs(path, header, [[row[key] for key in header] for row in filled])
    elif name == registry.PUBLISHED_PAIRS:
        keys = [*head, "gold_label", *pair]
        kept = [row for row in rows if row["negated"] and not {"not", "never"} & set(row["sentence2"].split())]
        cells = [[n, n, *(row[key] for key in keys), row["negated"]] for n, row in enumerate(kept)]
        _write_tabs(path, ["new_index", "original_index", *keys, "neg_sentence1"], cells)
    elif name == registry.DIAGNOSTIC:
        tags = ["Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge"]
        cells = [[*[""] * 4, "Artificial", *(row[key] for key in [*pair, "gold_label"])] for row in rows]
        _write_tabs(path, [*tags, "Domain", "Premise", "Hypothesis", "Label"], cells, "\r\n")
    elif name.startswith("anli"):
        fields = {"uid": "pairID", "context": "sentence1", "hypothesis": "sentence2"}
        renamed = ({new: r[old] for new, old in fields.items()} | {"label": r["gold_label"][0]} for r in rows)
        write_examples(path, renamed)
    else:
        rows[-1]["gold_label"] = "-"
        write_examples(path, ({key: value for key, value in row.items() if key != "negated"} for row in rows))

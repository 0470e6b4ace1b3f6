"""Generated SuperGLUE files, in the formats of the real releases."""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nlilab.data.releases.demo import nli_files, scenes
from nlilab.data.releases.descriptions import LABELS
from nlilab.records import Example
from nlilab.storage import write_examples

_SENSES = {
    "bank": (("The {} kept money in the bank.", "The bank lent the {} cash."),
             ("The {} fished from the river bank.", "The muddy bank was too wet for the {}.")),
    "bat": (("The {} hit the ball with a bat.", "The bat broke as the {} swung it."),
            ("A bat flew over the {} at night.", "The {} saw a bat asleep in the cave.")),
}  # fmt: skip


def _boolq(rng: random.Random) -> Example:
    scene, label = replace(scenes.draw(rng), tense="past"), rng.random() < 0.5
    passage = (scene if label else scene.opposite()).sentence()
    return {"passage": passage, "question": f"did the {scene.person} {scene.verb[0]} it", "label": label}


def _cb(rng: random.Random) -> Example:
    label = rng.choice(LABELS)
    scene, hypothesis = nli_files.example(rng, label, artifact=False)
    return {"premise": scene.sentence(), "hypothesis": hypothesis, "label": label}


def _rte(rng: random.Random) -> Example:
    entailed = rng.random() < 0.5
    scene, hypothesis = nli_files.example(rng, "entailment" if entailed else rng.choice(LABELS[1:]), artifact=False)
    label = "entailment" if entailed else "not_entailment"
    return {"premise": scene.sentence(), "hypothesis": hypothesis, "label": label}


def _copa(rng: random.Random) -> Example:
    scene, label, question = replace(scenes.draw(rng), tense="past"), rng.randrange(2), rng.choice((0, 1))
    things = [scenes.other(rng, scenes.THINGS, scene.thing)] * 2
    things[label] = scene.thing
    pattern = ("The {} was in the way.", "The {} was talked about.")[question]
    choices = {f"choice{number}": pattern.format(thing) for number, thing in enumerate(things, 1)}
    return {
        "premise": scene.sentence(""),
        **choices,
        "question": ("cause", "effect")[question],
        "label": label,
    }


def _multirc(rng: random.Random) -> Example:
    scene = replace(scenes.draw(rng), tense="past")
    things = rng.sample([scene.thing, scenes.other(rng, scenes.THINGS, scene.thing)], 2)
    answers = [{"idx": n, "text": f"The {t}", "label": int(t == scene.thing)} for n, t in enumerate(things)]
    question = {"idx": 0, "question": f"What did the {scene.person} {scene.verb[0]}?", "answers": answers}
    return {"passage": {"text": scene.sentence(), "questions": [question]}}


def _record(rng: random.Random) -> Example:
    scene = scenes.draw(rng)
    text, names = scene.sentence(), [scene.person, scene.thing, scene.place]
    spans = [{"start": text.index(f" {name}") + 1, "end": text.index(f" {name}") + len(name)} for name in names]
    asked = rng.randrange(3)
    query = ("It was done by the {}.", "It was done to the {}.", "It was done at the {}.")[asked]
    answer = {**spans[asked], "text": names[asked]}
    return {
        "passage": {"text": text, "entities": spans},
        "qas": [{"idx": 0, "query": query.format("@placeholder"), "answers": [answer]}],
    }


def _wic(rng: random.Random) -> Example:
    word, senses = rng.choice(sorted(_SENSES)), (rng.randrange(2), rng.randrange(2))
    row: Example = {"word": word, "label": senses[0] == senses[1]}
    for number, sense in enumerate(senses, 1):
        text = rng.choice(_SENSES[word][sense]).format(rng.choice(scenes.PEOPLE))
        start = text.index(word)
        row |= {f"sentence{number}": text, f"start{number}": start, f"end{number}": start + len(word)}
    return row


def _wsc(rng: random.Random) -> Example:
    scene, pronoun = replace(scenes.draw(rng), tense="past"), rng.choice(("she", "it"))
    text = scene.sentence(f"because {pronoun} was there")
    index, noun = rng.choice(((0, f"The {scene.person}"), (3, f"the {scene.thing}")))
    target = {"span1_index": index, "span1_text": noun, "span2_index": 6, "span2_text": pronoun}
    return {"text": text, "target": target, "label": (index == 0) == (pronoun == "she")}


_ROWS: dict[str, Callable[[random.Random], Example]] = {
    "BoolQ": _boolq,
    "CB": _cb,
    "COPA": _copa,
    "MultiRC": _multirc,
    "ReCoRD": _record,
    "RTE": _rte,
    "WiC": _wic,
    "WSC": _wsc,
}


def write(root: Path, name: str, rng: random.Random) -> None:
    """Write the release file `name` under `root`."""
    path = root / name
    make = _ROWS[path.parent.name]
    write_examples(path, ({"idx": n, **make(rng)} for n in range(160 if path.stem == "train" else 60)))

"""Generated SuperGLUE files, in the formats of the real releases."""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nlilab.data.releases.demo import nli_files, scenes
from nlilab.data.releases.descriptions import LABELS
from nlilab.storage import write_examples

_Row = dict[str, object]
_COPA_CHOICES = {"cause": "The {} was in the way.", "effect": "The {} was talked about."}
_SENSES = {
    "bank": (("The {} kept money in the bank.", "The bank lent the {} cash."),
             ("The {} fished from the river bank.", "The muddy bank was too wet for the {}.")),
    "bat": (("The {} hit the ball with a bat.", "The bat broke as the {} swung it."),
            ("A bat flew over the {} at night.", "The {} saw a bat asleep in the cave.")),
}  # fmt: skip


def _past_scene(rng: random.Random) -> scenes.Scene:
    return replace(scenes.draw(rng), tense="past")


def _boolq(rng: random.Random) -> _Row:
    scene = _past_scene(rng)
    label = rng.random() < 0.5
    passage = (scene if label else scene.opposite()).sentence()
    return {"passage": passage, "question": f"did the {scene.person} {scene.verb.base} it", "label": label}


def _cb(rng: random.Random) -> _Row:
    label = rng.choice(LABELS)
    scene, hypothesis = nli_files.example(rng, label, artifact=False)
    return {"premise": scene.sentence(), "hypothesis": hypothesis, "label": label}


def _rte(rng: random.Random) -> _Row:
    entailed = rng.random() < 0.5
    scene, hypothesis = nli_files.example(rng, "entailment" if entailed else rng.choice(LABELS[1:]), artifact=False)
    label = "entailment" if entailed else "not_entailment"
    return {"premise": scene.sentence(), "hypothesis": hypothesis, "label": label}


def _copa(rng: random.Random) -> _Row:
    scene = _past_scene(rng)
    label = rng.randrange(2)
    question = rng.choice(list(_COPA_CHOICES))
    right = _COPA_CHOICES[question].format(scene.thing)
    wrong = _COPA_CHOICES[question].format(scenes.other(rng, scenes.THINGS, scene.thing))
    first, second = (right, wrong) if label == 0 else (wrong, right)
    return {"premise": scene.sentence(""), "choice1": first, "choice2": second, "question": question, "label": label}


def _multirc(rng: random.Random) -> _Row:
    scene = _past_scene(rng)
    things = rng.sample([scene.thing, scenes.other(rng, scenes.THINGS, scene.thing)], 2)
    answers = [
        {"idx": number, "text": f"The {thing}", "label": int(thing == scene.thing)}
        for number, thing in enumerate(things)
    ]
    question = {"idx": 0, "question": f"What did the {scene.person} {scene.verb.base}?", "answers": answers}
    return {"passage": {"text": scene.sentence(), "questions": [question]}}


def _record(rng: random.Random) -> _Row:
    scene = scenes.draw(rng)
    text = scene.sentence()
    names = [scene.person, scene.thing, scene.place]
    spans = [{"start": text.index(f" {name}") + 1, "end": text.index(f" {name}") + len(name)} for name in names]
    asked = rng.randrange(3)
    query = ("It was done by the {}.", "It was done to the {}.", "It was done at the {}.")[asked]
    answer = {**spans[asked], "text": names[asked]}
    return {
        "passage": {"text": text, "entities": spans},
        "qas": [{"idx": 0, "query": query.format("@placeholder"), "answers": [answer]}],
    }


def _wic(rng: random.Random) -> _Row:
    word = rng.choice(sorted(_SENSES))
    senses = (rng.randrange(2), rng.randrange(2))
    row: _Row = {"word": word, "label": senses[0] == senses[1]}
    for number, sense in enumerate(senses, 1):
        text = rng.choice(_SENSES[word][sense]).format(rng.choice(scenes.PEOPLE))
        start = text.index(word)
        row |= {f"sentence{number}": text, f"start{number}": start, f"end{number}": start + len(word)}
    return row


def _wsc(rng: random.Random) -> _Row:
    scene = _past_scene(rng)
    pronoun = rng.choice(("she", "it"))
    text = scene.sentence(f"because {pronoun} was there")
    index, noun = rng.choice(((0, f"The {scene.person}"), (3, f"the {scene.thing}")))
    target = {"span1_index": index, "span1_text": noun, "span2_index": 6, "span2_text": pronoun}
    return {"text": text, "target": target, "label": (index == 0) == (pronoun == "she")}


_ROWS: dict[str, Callable[[random.Random], _Row]] = {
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
    count = 160 if path.stem == "train" else 60
    write_examples(path, ({"idx": number, **make(rng)} for number in range(count)))

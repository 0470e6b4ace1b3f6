"""Two-way NLI, for the neuron study's models. They differ in what they do with neutral examples."""

from collections.abc import Iterable
from dataclasses import replace

from nlilab.examples import Example
from nlilab.tasks import nli

_RELABELLING = {
    "binary": {"entailment": "entailment", "contradiction": "not_entailment"},
    "full_binary": {
        "entailment": "entailment",
        "neutral": "not_entailment",
        "contradiction": "not_entailment",
    },
}


def relabel(examples: Iterable[Example], model: str) -> list[Example]:
    names = _RELABELLING[model]
    return [{**example, "label": names[example["label"]]} for example in examples if example["label"] in names]


TASK = replace(nli.TASK, labels=("entailment", "not_entailment"))

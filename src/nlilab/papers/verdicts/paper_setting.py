"""How a run departs from the papers' models, data and settings, judged from its own record.

The values are repeated here, and not read from the `paper` preset: editing a preset must not move the standard.
"""

from collections.abc import Iterable, Iterator

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.records import ModelRecord, RunRecord

ROBERTA, XLNET, BERT = "FacebookAI/roberta-large", "xlnet/xlnet-large-cased", "google-bert/bert-base-uncased"
RESTARTS = 3
SYNTHETIC_DATA = "the data is synthetic"

_OPTIMIZER = {"weight_decay": 0.01, "warmup": 0.1, "clip_norm": 1.0}
_SELECTION = {"selection": "best", "selection_rows": 5000, "validate_every": 500}
_DATA_STUDY = {"learning_rate": 3e-6, "batch_size": 4, "epochs": 4, "max_length": 128, "length_rule": "segment"}
_BY_TASK: dict[str, dict[str, int]] = {
    "nli": {"validate_every": 1000},
    "hypothesis_only": {"validate_every": 1000},
    "cb": {"epochs": 10, "validate_every": 30},
    "copa": {"epochs": 10, "validate_every": 50},
    "record": {"epochs": 2, "validate_every": 10000},
    "wsc": {"epochs": 10, "validate_every": 70},
}
_NEURON_STUDY = {"learning_rate": 5e-5, "batch_size": 10, "epochs": 3, "max_length": 70, "selection": "final"}
_LOST_SAMPLES = ("mnli_8.5k", "mnli_gov_8.5k", "anli_8.5k")
# Any other caveat, a new kind too, means that the data is not the paper's.
_HARMLESS = (Kind.COLLAPSED, Kind.IDENTICAL, Kind.WEAK)


def settings(task: str | None) -> dict[str, object]:
    """Of a job of the data study, or with None, of the neuron study's models."""
    if task is None:
        return _NEURON_STUDY | _OPTIMIZER
    return _DATA_STUDY | _OPTIMIZER | {"optimizer": "bert_adam"} | _SELECTION | _BY_TASK.get(task, {})


def model_name(encoder: ModelRecord) -> str:
    """The hub also knows the papers' encoders without their owners. A folder may hold anything."""
    known = {alias: name for name in (ROBERTA, XLNET, BERT) for alias in (name.lower(), name.split("/")[1])}
    if encoder["name"].lower() not in known:
        return str(encoder["name"])
    return f"{encoder['name']} (a folder)" if encoder["local"] else known[encoder["name"].lower()]


def of_data(notes: Iterable[str]) -> list[str]:
    """From the caveats of some data."""
    return [
        SYNTHETIC_DATA if caveat == caveats.SYNTHETIC else caveat.removesuffix(".")
        for caveat in notes
        if caveats.kind_of(caveat) not in _HARMLESS
    ]


def of_training(run: RunRecord) -> Iterator[str]:
    """Of a run, and of the one that it started from."""
    task, encoder = run.get("task"), model_name(run["encoder"])
    if "seed" not in run:
        yield "the model is a ready checkpoint"
        return
    if encoder not in ((ROBERTA, XLNET) if task else (BERT,)):
        yield f"the encoder is {encoder}"
    yield from of_data(run["training_caveats"])
    if run["settings"]["selection"] == "best":  # the validation set then has a say in the weights
        yield from of_data(run["data"]["self"]["caveats"])
    if other := [key for key, value in settings(task).items() if run["settings"].get(key) != value]:
        yield f"other settings for {task or 'training'} ({', '.join(other)})"
    if run.get("dataset") in _LOST_SAMPLES:
        yield "the paper's sample of 8,500 rows can't be recovered"
    if "intermediate" in run:
        yield from of_training(run["intermediate"])


def of_restarts(count: int) -> list[str]:
    return [f"{count} restart{'s' * (count > 1)}, not {RESTARTS}"] * (count < RESTARTS)

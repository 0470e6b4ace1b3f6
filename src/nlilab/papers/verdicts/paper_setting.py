"""How a run departs from the papers' models, data and settings, judged from its own record.

The values are repeated here, and not read from the `paper` preset: editing a preset must not move the standard.
"""

from collections.abc import Iterable, Iterator

from nlilab import caveats, old_records
from nlilab.caveats import Kind
from nlilab.records import ModelRecord, RunRecord

ROBERTA = "FacebookAI/roberta-large"
XLNET = "xlnet/xlnet-large-cased"
BERT = "google-bert/bert-base-uncased"
RESTARTS = 3
SYNTHETIC_DATA = "the data is synthetic"
OTHER_CONVENTIONS = "the training doesn't follow the conventions of the authors' code"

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
    """The papers' settings for a task of the data study, or with None, for the neuron study's models."""
    if task is None:
        return _NEURON_STUDY | _OPTIMIZER
    return _DATA_STUDY | _OPTIMIZER | {"optimizer": "bert_adam"} | _SELECTION | _BY_TASK.get(task, {})


def model_name(encoder: ModelRecord) -> str:
    """The hub also knows the papers' encoders without their owners. A folder of such a name may hold anything."""
    given = encoder["name"]
    for name in (ROBERTA, XLNET, BERT):
        without_owner = name.split("/")[1]
        if given.lower() in (name.lower(), without_owner):
            return f"{given} (a folder)" if encoder["local"] else name
    return str(given)


def of_data(notes: Iterable[str]) -> list[str]:
    """The departures that the caveats of some data show."""
    departures = []
    for caveat in notes:
        if caveat == caveats.SYNTHETIC:
            departures.append(SYNTHETIC_DATA)
        elif caveats.kind_of(caveat) not in _HARMLESS:
            departures.append(caveat.removesuffix("."))
    return departures


def of_training(run: RunRecord) -> Iterator[str]:
    """The departures of a run, and of the run that it started from."""
    if "seed" not in run:
        yield "the model is a ready checkpoint"
        return
    task = run.get("task")
    encoder = model_name(run["encoder"])
    papers_encoders = (ROBERTA, XLNET) if task else (BERT,)
    if encoder not in papers_encoders:
        yield f"the encoder is {encoder}"
    yield from of_data(run["training_caveats"])
    if run["settings"]["selection"] == "best":  # the validation set then has a say in the weights
        yield from of_data(run["data"]["self"]["caveats"])
    changed = [key for key, value in settings(task).items() if run["settings"].get(key) != value]
    if changed:
        yield f"other settings for {task or 'training'} ({', '.join(changed)})"
    if task and old_records.conventions_of(run) != "jiant":
        yield OTHER_CONVENTIONS
    if run.get("dataset") in _LOST_SAMPLES:
        yield "the paper's sample of 8,500 rows can't be recovered"
    if "intermediate" in run:
        yield from of_training(run["intermediate"])


def of_restarts(count: int) -> list[str]:
    """The departure of a number that rests on too few restarts."""
    if count >= RESTARTS:
        return []
    restarts = "restarts" if count > 1 else "restart"
    return [f"{count} {restarts}, not {RESTARTS}"]

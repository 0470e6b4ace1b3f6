"""The data sets of the two studies, and which rows of which release files each is made of."""

from dataclasses import dataclass

from nlilab.data.releases import registry
from nlilab.data.releases.descriptions import Split

NO_TRAINING = "none"
"""In place of a data set: transfer with no intermediate training."""
READY = "ready"
"""In place of a data set: whatever a ready checkpoint was trained on."""
SAMPLE_SIZE = 8500


@dataclass(frozen=True)
class Dataset:
    title: str
    train: str
    validation: str
    classes: tuple[int, ...] = (3,)
    """Whether Tables 4 and 5 score it with three classes, with two, or both ways."""


TASKS = {name.lower(): name for name in registry.SUPERGLUE}
"""From a SuperGLUE task's module to its title, which is also its folder."""
PROTOCOLS = {
    "base": "BASE",
    "paragraph": "PARAGRAPH",
    "edit_premise": "EditPremise",
    "edit_other": "EditOther",
    "contrast": "CONTRAST",
}
_MNLI_TRAIN = {registry.MNLI_TRAIN: "mnli"}
_MNLI_MATCHED = {registry.MNLI_MATCHED: "mnli_with_parses"}
_ANLI_MIX = {
    registry.SNLI_TRAIN: "snli",
    **_MNLI_TRAIN,
    **{f"anli_v1.0/R{number}/train.jsonl": "anli" for number in (1, 2, 3)},
}


def _protocol_splits() -> dict[str, Split]:
    splits = {}
    for name, title in PROTOCOLS.items():
        reader = "contrast" if name == "contrast" else "protocol"
        splits[f"{name}.train"] = Split(title, {f"new-protocols/{name}/train.tsv": reader})
        splits[f"{name}.validation"] = Split(title, {f"new-protocols/{name}/val.tsv": reader})
    return splits


SPLITS = {
    **_protocol_splits(),
    "mnli.train": Split("MNLI", _MNLI_TRAIN),
    "mnli.validation": Split("MNLI", {**_MNLI_MATCHED, registry.MNLI_MISMATCHED: "mnli_with_parses"}),
    "mnli_8.5k.train": Split("MNLI 8.5k", _MNLI_TRAIN, first=SAMPLE_SIZE),
    "mnli_gov_8.5k.train": Split("MNLI Gov. 8.5k", _MNLI_TRAIN, genre="government", first=SAMPLE_SIZE),
    "mnli_gov.validation": Split("MNLI Gov.", _MNLI_MATCHED, genre="government"),
    "mnli_matched.validation": Split("MNLI matched", _MNLI_MATCHED),
    "anli.train": Split("ANLI", _ANLI_MIX),
    "anli_8.5k.train": Split("ANLI 8.5k", _ANLI_MIX, sample=SAMPLE_SIZE),
    "anli.validation": Split("ANLI", {f"anli_v1.0/R{number}/dev.jsonl": "anli" for number in (1, 2, 3)}),
    "diagnostic.validation": Split("GLUE diagnostic", {registry.DIAGNOSTIC: "diagnostic"}),
    "published_pairs": Split("published", {registry.PUBLISHED_PAIRS: "published_pairs"}),
}

DATASETS = {
    **{
        name: Dataset(title, f"{name}.train", f"{name}.validation", (2,) if name == "contrast" else (3,))
        for name, title in PROTOCOLS.items()
    },
    "mnli_8.5k": Dataset("MNLI 8.5k", "mnli_8.5k.train", "mnli.validation", (3, 2)),
    "mnli_gov_8.5k": Dataset("MNLI Gov. 8.5k", "mnli_gov_8.5k.train", "mnli_gov.validation"),
    "anli_8.5k": Dataset("ANLI 8.5k", "anli_8.5k.train", "anli.validation"),
    "mnli": Dataset("MNLI", "mnli.train", "mnli.validation", (3, 2)),
    "anli": Dataset("ANLI", "anli.train", "anli.validation"),
}


def task_file(task: str, split: str) -> str:
    """The release file of a SuperGLUE task's `train` or `validation` split."""
    return f"superglue/{TASKS[task]}/{'train' if split == 'train' else 'val'}.jsonl"


def title(dataset: str) -> str:
    """A data set's name in a table. A user's goes by the name that they gave it."""
    if dataset.endswith("_two_class"):
        return f"{title(dataset.removesuffix('_two_class'))} (two-class)"
    if dataset in DATASETS:
        return DATASETS[dataset].title
    return {NO_TRAINING: "None", READY: "Its own (a ready checkpoint)"}.get(dataset, dataset)

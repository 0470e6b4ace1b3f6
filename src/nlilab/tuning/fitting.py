"""One seed of a training: from the rows that are taught and rehearsed to a model's folder."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.examples import EvaluationExample
from nlilab.models.backend import Backend
from nlilab.models.encoding import Encoded, encode_examples, epoch_batches
from nlilab.models.history import history_of
from nlilab.models.lineage import Lineage, row_keys, write_lineage
from nlilab.models.loading import Pretrained, save
from nlilab.models.snapshots import folder_of
from nlilab.pipeline.declarations import Context
from nlilab.privacy import safe_message
from nlilab.records import HeadRecord, TuningRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import MODEL_PACKAGES, examples_checksum, write_record
from nlilab.tasks.task import load_task
from nlilab.training.loop import History, train
from nlilab.training.run import mean_losses
from nlilab.training.settings import Settings
from nlilab.tuning.head_choice import outputs_for, taught_label
from nlilab.tuning.recipe import Recipe, rehearsed_in_an_epoch
from nlilab.tuning.starting import inherited_caveats, load_to_train
from nlilab.tuning.tuned_model import TunedModel
from nlilab.wording import counted, listed

_LONGEST_BY_DEFAULT = 512
_TOKENS_AT_ONCE_ON_A_CPU = 2048
"""A batch of long rows then needs less padding, and less memory. A CPU can't say that a batch doesn't fit."""


@dataclass(frozen=True)
class Lessons:
    """What a model is trained on."""

    head: HeadRecord
    taught: Sequence[EvaluationSet]
    rehearsed: EvaluationSet

    @property
    def taught_examples(self) -> list[EvaluationExample]:
        return [example for data in self.taught for example in data.examples]


@dataclass(frozen=True)
class Fitted:
    pretrained: Pretrained
    record: TuningRecord
    lineage: Lineage

    def save(self, folder: Path, record: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)  # an earlier model may have had other files
        save(self.pretrained, folder)
        write_lineage(folder, self.lineage)
        write_record(record, self.record, MODEL_PACKAGES)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Afterwards torch's generators are as they were, since they may be a notebook's."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
        torch.manual_seed(seed)
        yield


def _encoded(
    examples: Sequence[EvaluationExample], pretrained: Pretrained, lessons: Lessons, limit: int
) -> list[Encoded]:
    """Each with its target: the probabilities of a rehearsed row, or else the outputs that are right."""

    @cache
    def target_of(label: str) -> np.ndarray:
        return np.array(outputs_for(label, lessons.head["labels"]), np.float32)

    if not examples:
        return []
    task = load_task("hypothesis_only" if lessons.head["kind"] == "text" else "nli")
    encoded = []
    for example, item in zip(examples, encode_examples(examples, task, pretrained, limit), strict=True):
        if "probabilities" in example:
            target = np.array(example["probabilities"], np.float32)
        else:
            target = target_of(taught_label(example))
        encoded.append(replace(item, target=target))
    return encoded


def _length_limit(pretrained: Pretrained, recipe: Recipe) -> int:
    positions = pretrained.family.longest_input(pretrained.model.config)
    return recipe.max_length or int(min(pretrained.tokenizer.model_max_length, positions, _LONGEST_BY_DEFAULT))


def _cut_caveats(taught: Sequence[Encoded], limit: int) -> list[str]:
    count = sum(item.inputs[0].cut for item in taught)
    if not count:
        return []
    return [Kind.CUT.says(f"training cut {count:,} of the {counted(len(taught), 'row')} to {limit:,} tokens.")]


def _batches(
    taught: Sequence[Encoded], rehearsed: Sequence[Encoded], settings: Settings, seed: int
) -> Iterator[np.ndarray]:
    """Indices into both lists, end to end. Each epoch has every taught row, and the next of the rehearsed ones."""
    lengths = np.array([len(item) for item in (*taught, *rehearsed)])
    to_rehearse = cycle(range(len(taught), len(lengths)))
    for epoch in range(settings.epochs):
        rows = np.array([*range(len(taught)), *islice(to_rehearse, rehearsed_in_an_epoch(len(taught)))])
        for batch in epoch_batches(lengths[rows], settings.batch_size, seed, epoch):
            yield rows[batch]


def teach(
    pretrained: Pretrained, lessons: Lessons, recipe: Recipe, seed: int, resume: Resume | None, *, description: str
) -> tuple[Settings, History, list[str]]:
    """Train the model in place, on its device. Also returns the caveats on that.

    With rehearsal there is no dropout, whose noise would pull the model from its own answers.
    """
    limit = _length_limit(pretrained, recipe)
    taught = _encoded(lessons.taught_examples, pretrained, lessons, limit)
    rehearsed = _encoded(lessons.rehearsed.examples, pretrained, lessons, limit)
    weights = sum(weight.numel() for weight in pretrained.model.parameters() if weight.requires_grad)
    keeps_head = not lessons.head["is_new"]
    epochs = recipe.epochs_for(len(taught), keeps_head=keeps_head)
    rate = recipe.rate_for(weights, keeps_head=keeps_head)
    settings = Settings(rate, recipe.batch_size, epochs, limit, precision=recipe.precision)
    history = train(
        TunedModel(pretrained, lessons.head["labels"], has_dropout=not rehearsed),
        pretrained,
        [*taught, *rehearsed],
        settings,
        seed,
        resume=resume,
        batches=list(_batches(taught, rehearsed, settings, seed)),
        description=description,
        tokens_at_once=_TOKENS_AT_ONCE_ON_A_CPU if pretrained.model.device.type == "cpu" else None,
    )
    return settings, history, _cut_caveats(taught, limit)


def _lineage(start: Backend, lessons: Lessons, recipe: Recipe, seed: int, caveats: Sequence[str]) -> Lineage:
    """It has the rows of any training that the starting model came from, too."""
    assert start.fetched
    taught = lessons.taught_examples
    rehearsed = [{**example, "probabilities": None} for example in lessons.rehearsed.examples]
    made_from = [start.fetched["revision"], lessons.head["labels"], lessons.head["is_new"], asdict(recipe)]
    made_from.append(examples_checksum([*taught, *rehearsed]))
    titles = [data.record["title"] for data in lessons.taught]
    name = safe_message(f"{start.name} trained on {listed(titles)}")
    rows = [row_keys(taught), row_keys(rehearsed)]
    if rehearsed:
        titles.append(lessons.rehearsed.record["title"])
    earlier = history_of(start.name, folder_of(start.fetched))
    rows += earlier.rows
    if earlier.lineage:
        titles = [*earlier.lineage["trained_on"], *titles]
    training = hashlib.sha256(json.dumps(made_from).encode()).hexdigest()[:16]
    safe_caveats = list(map(safe_message, caveats))
    return Lineage(training, name, seed, list(dict.fromkeys(titles)), np.concatenate(rows), safe_caveats)


def fit(context: Context, start: Backend, lessons: Lessons, recipe: Recipe, seed: int) -> Fitted:
    """The model is that of the last step, so that no score chooses it."""
    assert start.fetched
    with seeded(seed):
        pretrained = load_to_train(start, lessons.head, train_embeddings=recipe.train_embeddings)
        with context.on_device() as (device, resume):
            pretrained.model.to(device)
            settings, history, caveats = teach(
                pretrained, lessons, recipe, seed, resume, description=f"training seed {seed}"
            )
            pretrained.model.cpu()  # the next job may want all of the GPU's memory
    of_data = [caveat for data in lessons.taught for caveat in data.record["caveats"]]
    record = TuningRecord(
        encoder=start.fetched,
        model=safe_message(start.name),
        seed=seed,
        head=lessons.head,
        taught=[data.record for data in lessons.taught],
        rehearsed=lessons.rehearsed.record,
        settings=asdict(settings) | {"train_embeddings": recipe.train_embeddings},
        device=device.type,
        precision="bf16" if history.bf16 else "fp32",
        steps=len(history.losses),
        resumed_at=history.resumed_at,
        mean_losses=mean_losses(history.losses),
        training_caveats=[*inherited_caveats(start), *of_data, *caveats],
    )
    return Fitted(pretrained, record, _lineage(start, lessons, recipe, seed, record["training_caveats"]))

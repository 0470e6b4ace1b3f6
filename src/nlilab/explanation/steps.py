"""The steps of `explain` and of the neuron study, and what passes between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nlilab.pipeline.declarations import Artifact, Context, step
from nlilab.records import Example, PairRunRecord, PairsRecord, RunRecord

if TYPE_CHECKING:
    from nlilab.explanation.direction_search import Found
    from nlilab.explanation.mediation.aligned_set import AlignedSet
    from nlilab.measurements import Measurements
    from nlilab.models.loading import Pretrained
    from nlilab.runtime.resume import Resume


class StudiedModel(NamedTuple):
    pretrained: "Pretrained"
    run: RunRecord


class Pairs(NamedTuple):
    rows: list[Example]
    record: PairsRecord


def _read_model(folder: Path) -> StudiedModel:
    from nlilab.models.loading import load_for_patching
    from nlilab.storage import read_record

    return StudiedModel(load_for_patching(folder), read_record(folder / "run.json"))


def _read_pairs(table: Path, record: Path) -> Pairs:
    from nlilab.pairs.files import read_pairs
    from nlilab.storage import read_record

    return Pairs(read_pairs(table), read_record(record))


def _read_measurements(rows: Path, arrays: Path, record: Path) -> "Measurements":
    from nlilab.measurements import Measurements
    from nlilab.storage import read_arrays, read_record, read_table

    return Measurements(read_table(rows), read_arrays(arrays), read_record(record))


def _measurements(name: str, *packages: str) -> Artifact["Measurements"]:
    files = tuple(f"whole_model/{{model}}/{{pairs}}/{name}.{ending}" for ending in ("tsv", "npz", "json"))
    return Artifact(files, _read_measurements, lambda measured, rows, *_: measured.save(rows, *packages))


MODEL = Artifact(("models/{model}",), _read_model)
PAIRS = Artifact(("pairs/{pairs}.tsv", "pairs/{pairs}.json"), _read_pairs)
CONTROL_PAIRS = Artifact(("pairs/{pairs}.control.tsv", "pairs/{pairs}.control.json"), _read_pairs)
SCREEN = _measurements("screen")
TOKEN_PATCHES = _measurements("tokens")
SINGLES = _measurements("singles")
GROUPS = _measurements("groups")
PROBES = _measurements("probes", "scikit-learn", "scipy")
DIRECTIONS = _measurements("directions")
CONTROLS = _measurements("controls")
SUBSPACES = _measurements("subspaces")
LIT_TOKENS = _measurements("lit_tokens")

_ON_PAIRS: dict[str, Artifact] = {"model": MODEL, "pairs": PAIRS}
_AFTER_THE_SCREEN = {**_ON_PAIRS, "screen": SCREEN}


@contextmanager
def _aligned(
    context: Context, model: StudiedModel, pairs: Pairs, max_pairs: int | None
) -> Iterator[tuple["AlignedSet", "Resume | None"]]:
    from nlilab.explanation.checkpoints import checked_on_pairs, subject_of
    from nlilab.explanation.mediation.aligned_set import align_set

    with context.on_device() as (device, resume):
        model.pretrained.model.to(device)
        subject = subject_of(model.pretrained, model.run)
        run = checked_on_pairs(subject, model.run, pairs.rows)
        record = PairRunRecord(model=run, pairs=pairs.record, device=device.type, precision="fp32")
        yield align_set(subject, pairs.rows, record, max_pairs), resume


@step("whole_model/{model}/{pairs}/screen", inputs=_ON_PAIRS, outputs=[SCREEN])
def screen_neurons(context: Context, model: StudiedModel, pairs: Pairs, *, max_pairs: int | None) -> "Measurements":
    from nlilab.explanation import patch_experiments

    with _aligned(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.screen_neurons(aligned, resume)


@step("whole_model/{model}/{pairs}/tokens", inputs=_ON_PAIRS, outputs=[TOKEN_PATCHES])
def patch_tokens(context: Context, model: StudiedModel, pairs: Pairs, *, max_pairs: int | None) -> "Measurements":
    from nlilab.explanation import patch_experiments

    with _aligned(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.patch_tokens(aligned, resume)


@step("whole_model/{model}/{pairs}/neurons", inputs=_AFTER_THE_SCREEN, outputs=[SINGLES, GROUPS])
def patch_neurons(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    *,
    max_pairs: int | None,
    verified: int,
    summed: int,
    random_groups: int,
) -> tuple["Measurements", "Measurements"]:
    from nlilab.explanation import patch_experiments

    with _aligned(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.patch_neurons(aligned, screen.arrays, verified, summed, random_groups, resume)


@step("whole_model/{model}/{pairs}/probes", inputs=_AFTER_THE_SCREEN, outputs=[PROBES])
def probe_neurons(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    *,
    max_pairs: int | None,
    verified: int,
    summed: int,
    largest_probe: int,
) -> "Measurements":
    from nlilab.explanation import probing

    with _aligned(context, model, pairs, max_pairs) as (aligned, resume):
        features = probing.read_features(aligned, resume)
    return probing.probe_neurons(aligned, features, screen.arrays, verified, summed, largest_probe)


@step(
    "whole_model/{model}/{pairs}/directions",
    inputs={**_AFTER_THE_SCREEN, "control": CONTROL_PAIRS},
    outputs=[DIRECTIONS, CONTROLS, SUBSPACES, LIT_TOKENS],
)
def learn_directions(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    control: Pairs | None = None,
    *,
    max_pairs: int | None,
    steps: int,
    seeds: int,
    checked: int | None,
) -> "Found":
    from nlilab.explanation import direction_search
    from nlilab.pairs.controls import controls_for

    controls = control or controls_for(pairs.rows)
    with _aligned(context, model, pairs, max_pairs) as (aligned, resume):
        return direction_search.learn_directions(aligned, screen.arrays, controls, steps, seeds, checked, resume)

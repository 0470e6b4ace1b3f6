"""What an analysis can ask for: the files of a results folder behind each need, and the rows that it spans."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from nlilab.data.releases.catalogue import NO_TRAINING, READY
from nlilab.explanation.supplies import OF_THE_TOP_LAYERS, OF_THE_WHOLE_MODEL, SUPPLIES
from nlilab.records import Plan
from nlilab.wiring.grid import EVALUATIONS, NEURON_SPLITS, Grid
from nlilab.wiring.inputs import checkpoint_splits, nli_splits

Item = dict[str, Path | str]
"""The arguments of one of the classes in `outputs`. A path, within the results folder, stands for its contents."""


@dataclass(frozen=True)
class Scope:
    """The part of a grid that one job reads."""

    datasets: list[str]
    transfer_rows: list[str]
    ready: list[str]
    models: list[str]
    pairs: list[str]
    about: str | None = None
    """The one model that the result is about, if there is a result for each."""


def whole(grid: Grid) -> Scope:
    return Scope(grid.datasets, grid.transfer_datasets, list(grid.ready), list(grid.models), grid.pairs)


class Span(NamedTuple):
    asked: Plan
    """The rows and columns that the config asks for, available or not."""
    required: dict[str, list[str]]
    """By kind of data, the lists that must not come out empty."""


def _datasets(grid: Grid, scope: Scope) -> Span:
    asked = [name for name in grid.config.data_study.datasets if name != NO_TRAINING]
    return Span({"datasets": asked}, {"datasets": scope.datasets})


def _evaluations(*names: str, ready: bool = False) -> Callable[[Grid, Scope], Span]:
    def span(grid: Grid, scope: Scope) -> Span:
        asked, required = _datasets(grid, scope)
        only_ready = ready and scope.ready and not scope.datasets
        return Span(asked | {"evaluations": list(names)}, {"evaluations": grid.evaluations} if only_ready else required)

    return span


def _tasks(grid: Grid, scope: Scope) -> Span:
    asked = {"datasets": grid.transfer_rows, "tasks": grid.config.data_study.tasks}
    return Span(asked, {"datasets": [*scope.transfer_rows, *scope.ready], "tasks": grid.tasks})


def _pairs(grid: Grid, scope: Scope) -> Span:
    study = grid.config.neuron_study
    models = [name for name in study.models if scope.about in (None, grid.key_of(name))]
    asked = {"models": models, "pairs": [one.name for one in study.pairs]}
    return Span(asked, {"models": scope.models, "pairs": scope.pairs})


def _pairs_and_accuracy(grid: Grid, scope: Scope) -> Span:
    asked, required = _pairs(grid, scope)
    return Span(asked | {"accuracy": [NEURON_SPLITS["validation"]]}, required)


def _whole_model(grid: Grid, scope: Scope) -> Span:
    asked, required = _pairs(grid, scope)
    skip, kept = grid.config.neuron_study.whole_model.skip, {"models": grid.whole_models, "pairs": grid.whole_pairs}
    return Span(
        {kind: [name for name in names if name not in skip] for kind, names in asked.items()},
        {kind: [name for name in names if name in kept[kind]] for kind, names in required.items()},
    )


def _examples(name: str, split: str) -> Item:
    return {"name": name, "record": Path(f"data/{split}.json"), "examples": Path(f"data/{split}.jsonl")}


def _in(folder: str, **files: str) -> Item:
    return {role: Path(folder, file) for role, file in files.items()}


def _run(folder: str, validation: str | None = None) -> Item:
    return _in(folder, record="run.json", logits="logits.tsv") | (
        _in("data", validation=f"{validation}.jsonl") if validation else {}
    )


def _training_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    return (_examples(name, grid.catalogue[name].train) for name in scope.datasets)


def _evaluation_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    splits = [
        split for name in scope.datasets for part, split in nli_splits(grid, "nli", name).items() if part != "train"
    ]
    splits += [NEURON_SPLITS["validation"]] * bool(scope.models and (grid.trained or grid.checkpoint_splits))
    return (_examples(split, split) for split in dict.fromkeys(splits))


def _scored_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    """Those of the data study alone."""
    splits = [grid.catalogue[name].validation for name in scope.datasets]
    splits += [EVALUATIONS[name] for name in grid.evaluations]
    return (_examples(split, split) for split in dict.fromkeys(splits))


def _surveys(grid: Grid, scope: Scope) -> Iterator[Item]:
    files = {"record": "survey.json", "statistics": "statistics.tsv", "words": "words.tsv"}
    return (_in(f"artifacts/{name}", **files) for name in scope.datasets)


def _trainings(stage: str, validated: bool = False) -> Callable[[Grid, Scope], Iterator[Item]]:
    def items(grid: Grid, scope: Scope) -> Iterator[Item]:
        for encoder, name, seed in product(grid.nli_table_encoders, scope.datasets, grid.config.data_study.seeds):
            yield _run(f"{stage}/{encoder}/{name}/seed{seed}", grid.catalogue[name].validation if validated else None)

    return items


def _with_checkpoints(every_set: bool) -> Callable[[Grid, Scope], Iterator[Item]]:
    def items(grid: Grid, scope: Scope) -> Iterator[Item]:
        yield from _trainings("nli")(grid, scope)
        names = (
            scope.datasets if every_set else [READY, *(name for name in scope.datasets if name in grid.config.datasets)]
        )
        scored = [name for name in names if checkpoint_splits(grid, name)]
        yield from (_run(f"checkpoints/{encoder}/{name}") for encoder, name in product(scope.ready, scored))

    return items


def _subsets(grid: Grid, scope: Scope) -> Iterator[Item]:
    for encoder, name in product(grid.nli_table_encoders, scope.datasets):
        yield _in(f"subsets/{encoder}/{name}", record="subsets.json", easy="easy.tsv", hard="hard.tsv")


def _transfer_runs(grid: Grid, scope: Scope) -> Iterator[Item]:
    starts = [*product(grid.encoders, scope.transfer_rows), *product(scope.ready, [READY])]
    for (encoder, name), seed, task in product(starts, grid.transfer_seeds, grid.tasks):
        yield _run(f"transfer/{encoder}/{name}/seed{seed}/{task}", f"tasks/{task}.validation")


def _transfer_starts(grid: Grid, scope: Scope) -> Iterator[Item]:
    for encoder, name, seed in product(grid.encoders, scope.transfer_rows, grid.transfer_seeds):
        if name != NO_TRAINING:
            yield _run(f"nli/{encoder}/{name}/seed{seed}")


def _annotations(grid: Grid, scope: Scope) -> Iterator[Item]:
    yield _in("private", record="turns.json", turns="turns.jsonl")


def _explained(name: str, span: Callable[[Grid, Scope], Span]) -> "Need":
    """It has an item for each model on each pair set."""
    supply = SUPPLIES[name]

    def items(grid: Grid, scope: Scope) -> Iterator[Item]:
        required = span(grid, scope).required
        for model, pairs in product(required["models"], required["pairs"]):
            yield {role: Path(part.file.format(model=model, pairs=pairs)) for role, part in supply.parts.items()}

    return Need(supply.kind, items, span)


def _evaluation(grid: Grid, scope: Scope) -> Span:
    models = {"evaluated": [plan.name for plan in grid.evaluated]}
    asked, kept = ([plan.name for plan in plans] for plans in (grid.test_plans, grid.test_sets))
    return Span(models | {"test_sets": asked}, models | {"test_sets": kept})


def _edits(grid: Grid, scope: Scope) -> Span:
    return Span(models := {"evaluated": [plan.name for plan in grid.evaluated]}, models)


def _scorings(edits: bool) -> Callable[[Grid, Scope], Iterator[Item]]:
    def items(grid: Grid, scope: Scope) -> Iterator[Item]:
        for test, model in product([grid.edits] if edits else grid.test_sets, grid.evaluated):
            files = _in(f"evaluations/{model.key}/{test.key}", record="scoring.json", predictions="predictions.tsv")
            yield {
                "model": model.name,
                "dataset": test.name,
                **files,
                **_in("data/test", validation=f"{test.key}.jsonl"),
            }

    return items


def _audited(choose: Callable[[Grid], Iterable[str]], kind: str = "datasets") -> Callable[[Grid, Scope], Span]:
    """`choose` gives the data sets that are asked for. `kind` says what the config lacks if there are none."""

    def span(grid: Grid, scope: Scope) -> Span:
        asked = [name for name in choose(grid) if name != NO_TRAINING]
        present = [name for name in asked if name in (*grid.datasets, *grid.other_sets)]
        return Span({"datasets": asked}, {kind: asked, "datasets": present})

    return span


def _all_sets(grid: Grid) -> list[str]:
    return [*grid.config.data_study.datasets, *grid.other_sets]


_unskipped = _audited(lambda grid: (name for name in _all_sets(grid) if name not in grid.config.audit.skip))
_every_set = _audited(_all_sets)
_own = _audited(lambda grid: (name for name in grid.config.datasets if name in grid.audited), "own")
_exported = _audited(lambda grid: grid.exports)
_mapped = _audited(lambda grid: grid.config.audit.data_map, "audit.data_map")
_filtered = _audited(lambda grid: [*grid.config.audit.filter, *grid.origins], "audit.filter")


def _audit_in(folder: str) -> Item:
    return _in(folder, record="audit.json", rows="rows.tsv", phrases="phrases.tsv", habits="habits.tsv")


def _audits(span: Callable[[Grid, Scope], Span]) -> "Need":
    return Need("Audit", lambda *at: (_audit_in(f"audit/{name}") for name in span(*at).required["datasets"]), span)


def _word_tests(grid: Grid, scope: Scope) -> Iterator[Item]:
    """A set that the audit skips has its words tested by a job that fits no model."""
    for name in _every_set(grid, scope).required["datasets"]:
        yield _audit_in(f"audit/{name}" if name in grid.audited else f"words/{name}")


def _label_scores(grid: Grid, scope: Scope) -> Iterator[Item]:
    for name in grid.audited if grid.judge else ():
        yield {"dataset": name, **_in(f"audit/{name}", record="scoring.json", rows="scores.tsv")}


def _mapped_trainings(grid: Grid, scope: Scope) -> Iterator[Item]:
    for name in _mapped(grid, scope).required["datasets"]:
        yield {"dataset": name, **_in(f"maps/{next(iter(grid.encoders))}/{name}", record="run.json", rows="epochs.tsv")}


def _filter_scorings(grid: Grid, scope: Scope) -> Iterator[Item]:
    names = _filtered(grid, scope).required["datasets"]
    trained = {plan.name for name in names for plan in grid.trainings_on(name)}
    return (item for item in _scorings(edits=False)(grid, scope) if item["model"] in trained)


def _filter_evaluation(grid: Grid, scope: Scope) -> Span:
    return Span(*(one | other for one, other in zip(_filtered(grid, scope), _evaluation(grid, scope), strict=True)))


class Need(NamedTuple):
    kind: str
    """The class in `outputs` of its items."""
    items: Callable[[Grid, Scope], Iterator[Item]]
    span: Callable[[Grid, Scope], Span]


NEEDS = {
    "training_sets": Need("Examples", _training_sets, _datasets),
    "evaluation_sets": Need("Examples", _evaluation_sets, _datasets),
    "scored_sets": Need("Examples", _scored_sets, lambda *_: Span({}, {})),
    "surveys": Need("Survey", _surveys, _datasets),
    "audits": _audits(_unskipped),
    "word_tests": Need("Audit", _word_tests, _every_set),
    "own_audits": _audits(_own),
    "export_audits": _audits(_exported)._replace(span=lambda *_: Span({}, {})),
    "filter_audits": _audits(_filtered),
    "label_scores": Need("LabelScores", _label_scores, _unskipped),
    "mapped_trainings": Need("EpochScores", _mapped_trainings, _mapped),
    "filter_scorings": Need("Scoring", _filter_scorings, _filter_evaluation),
    "annotations": Need("Annotations", _annotations, lambda grid, _: Span({}, {"exports": list(grid.exports)})),
    "nli_runs": Need("Run", _with_checkpoints(every_set=False), _evaluations("self", "mnli", "diagnostic", ready=True)),
    "full_runs": Need("Run", _with_checkpoints(every_set=True), _datasets),
    "hypothesis_runs": Need("Run", _trainings("hypothesis_only"), _evaluations("self", "mnli")),
    "hypothesis_validations": Need("Run", _trainings("hypothesis_only", validated=True), _datasets),
    "subsets": Need("Subsets", _subsets, _datasets),
    "transfer_runs": Need("Run", _transfer_runs, _tasks),
    "transfer_starts": Need("Run", _transfer_starts, _tasks),
    "scorings": Need("Scoring", _scorings(edits=False), _evaluation),
    "edit_scorings": Need("Scoring", _scorings(edits=True), _edits),
    "traces": _explained("traces", _pairs),
    "scored_traces": _explained("scored_traces", _pairs_and_accuracy),
    **{name: _explained(name, _pairs) for name in OF_THE_TOP_LAYERS},
    **{name: _explained(name, _whole_model) for name in OF_THE_WHOLE_MODEL},
}
"""docs/extending.md says what each holds. Those with the same span have their items in the same order."""


class Gathered(NamedTuple):
    """Some needs, as a job is given them."""

    files: list[Path]
    items: dict[str, tuple[str, list[dict[str, str]]]]
    """By need: its kind, and its items. The name of a file, within the results folder, starts with ./."""


def gather(grid: Grid, scopes: dict[str, Scope]) -> Gathered:
    items = {name: list(NEEDS[name].items(grid, scope)) for name, scope in scopes.items()}
    files = (value for some in items.values() for item in some for value in item.values() if isinstance(value, Path))

    def plain(item: Item) -> dict[str, str]:
        return {role: f"./{value.as_posix()}" if isinstance(value, Path) else value for role, value in item.items()}

    described = {name: (NEEDS[name].kind, list(map(plain, some))) for name, some in items.items()}
    # A plug-in says how its test set is reported.
    declared = [
        plan.declared for plan in grid.test_sets if plan.declared and {"scorings", "filter_scorings"} & scopes.keys()
    ]
    code = [file for test_set in declared for file in test_set.code]
    return Gathered([*(grid.results / file for file in dict.fromkeys(files)), *code], described)

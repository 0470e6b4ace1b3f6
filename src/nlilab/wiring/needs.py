"""What a result can ask for, and the files of a results folder behind each such need."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from nlilab.data.releases.catalogue import NO_TRAINING, READY
from nlilab.evaluation.plans import ModelPlan, SetPlan
from nlilab.explanation.supplies import OF_THE_TOP_LAYERS, OF_THE_WHOLE_MODEL, SUPPLIES
from nlilab.tuning.steps import STARTING_MODEL
from nlilab.wiring import spans
from nlilab.wiring.grid import EVALUATIONS, NEURON_SPLITS, Grid
from nlilab.wiring.inputs import checkpoint_splits, nli_splits
from nlilab.wiring.spans import Scope, Span

Item = dict[str, Path | str]
"""The arguments of one of the classes in `outputs`. A path, within the results folder, stands for its contents.
Only a `training_file` stays a path."""
SpanOf = Callable[[Grid, Scope], Span]


class Need(NamedTuple):
    kind: str
    """The class in `outputs` of its items."""
    items: Callable[[Grid, Scope], Iterator[Item]]
    span: SpanOf


def _in(folder: str, **files: str) -> Item:
    return {role: Path(folder, file) for role, file in files.items()}


def _examples(name: str, split: str) -> Item:
    return {"name": name, **_in("data", record=f"{split}.json", examples=f"{split}.jsonl")}


def _run(folder: str, validation: str | None = None) -> Item:
    item = _in(folder, record="run.json", logits="logits.tsv")
    if validation:
        item |= _in("data", validation=f"{validation}.jsonl")
    return item


def _training_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    for name in scope.datasets:
        yield _examples(name, grid.catalogue[name].train)


def _evaluation_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    splits = []
    for name in scope.datasets:
        splits += [split for part, split in nli_splits(grid, "nli", name).items() if part != "train"]
    if scope.models and (grid.trained or grid.checkpoint_splits):
        splits.append(NEURON_SPLITS["validation"])
    for split in dict.fromkeys(splits):
        yield _examples(split, split)


def _scored_sets(grid: Grid, scope: Scope) -> Iterator[Item]:
    """Those of the data study alone."""
    splits = [grid.catalogue[name].validation for name in scope.datasets]
    splits += [EVALUATIONS[name] for name in grid.evaluations]
    for split in dict.fromkeys(splits):
        yield _examples(split, split)


def _surveys(grid: Grid, scope: Scope) -> Iterator[Item]:
    for name in scope.datasets:
        yield _in(f"artifacts/{name}", record="survey.json", statistics="statistics.tsv", words="words.tsv")


def _trainings(grid: Grid, scope: Scope, *, stage: str, with_validation: bool = False) -> Iterator[Item]:
    for encoder, name, seed in product(grid.nli_table_encoders, scope.datasets, grid.config.data_study.seeds):
        validation = grid.catalogue[name].validation if with_validation else None
        run = _run(f"{stage}/{encoder}/{name}/seed{seed}", validation)
        yield run | _in("data", training_file=f"{grid.catalogue[name].train}.jsonl")


def _checkpoint_runs(grid: Grid, scope: Scope, datasets: list[str]) -> Iterator[Item]:
    for encoder, name in product(scope.ready, datasets):
        if checkpoint_splits(grid, name):
            yield _run(f"checkpoints/{encoder}/{name}")


def _nli_runs(grid: Grid, scope: Scope) -> Iterator[Item]:
    yield from _trainings(grid, scope, stage="nli")
    own_sets = [name for name in scope.datasets if name in grid.config.datasets]
    yield from _checkpoint_runs(grid, scope, [READY, *own_sets])


def _full_runs(grid: Grid, scope: Scope) -> Iterator[Item]:
    yield from _trainings(grid, scope, stage="nli")
    yield from _checkpoint_runs(grid, scope, scope.datasets)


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


def _explained(name: str, span: SpanOf) -> Need:
    """It has an item for each model on each pair set."""
    supply = SUPPLIES[name]

    def items(grid: Grid, scope: Scope) -> Iterator[Item]:
        required = span(grid, scope).required
        for model, pairs in product(required["models"], required["pairs"]):
            yield {role: Path(part.file.format(model=model, pairs=pairs)) for role, part in supply.parts.items()}

    return Need(supply.kind, items, span)


def _scoring(grid: Grid, model: ModelPlan, test: SetPlan) -> Item:
    item: Item = {"model": model.name, "dataset": test.name}
    item |= _in(f"evaluations/{model.key}/{test.key}", record="scoring.json", predictions="predictions.tsv")
    item |= _in("data/test", test_examples=f"{test.key}.jsonl")
    if model.pool:
        item["pool"] = model.pool
    if file := model.training_file:
        is_ours = file.is_relative_to(grid.results)
        item["training_file"] = file.relative_to(grid.results) if is_ours else str(file)
    return item


def _scorings(grid: Grid, scope: Scope) -> Iterator[Item]:
    for test, model in product(grid.test_sets, grid.evaluated):
        yield _scoring(grid, model, test)


def _edit_scorings(grid: Grid, scope: Scope) -> Iterator[Item]:
    for model in grid.evaluated:
        if model.takes(grid.edits, pairs_were_asked_for=bool(grid.config.evaluation.pairs)):
            yield _scoring(grid, model, grid.edits)


def _filter_scorings(grid: Grid, scope: Scope) -> Iterator[Item]:
    datasets = spans.filtered_sets(grid, scope).required["datasets"]
    trained = {plan.name for name in datasets for plan in grid.trainings_on(name)}
    return (item for item in _scorings(grid, scope) if item["model"] in trained)


def _tunings(grid: Grid, scope: Scope) -> Iterator[Item]:
    for seed in grid.training_plan.seeds if grid.training_plan else ():
        yield _in(f"train/seed{seed}", record="training.json")


def _training_scorings(grid: Grid, scope: Scope) -> Iterator[Item]:
    plan = grid.training_plan
    if plan is None:
        return
    folders = {STARTING_MODEL: "before"} | {f"seed {seed}": f"seed{seed}" for seed in plan.seeds}
    for test, (model, folder) in product(plan.tests, folders.items()):
        names: Item = {"model": model, "dataset": test.plan.name}
        files = _in(f"train/{folder}/scores/{test.key}", record="scoring.json", predictions="predictions.tsv")
        yield names | files | _in("data/test", test_examples=f"{test.key}.jsonl")


def _audit_in(folder: str) -> Item:
    return _in(folder, record="audit.json", rows="rows.tsv", phrases="phrases.tsv", habits="habits.tsv")


def _audits(grid: Grid, scope: Scope, *, of: SpanOf) -> Iterator[Item]:
    for name in of(grid, scope).required["datasets"]:
        yield _audit_in(f"audit/{name}")


def _word_tests(grid: Grid, scope: Scope) -> Iterator[Item]:
    """A set that the audit skips has its words tested by a job that fits no model."""
    for name in spans.all_sets(grid, scope).required["datasets"]:
        yield _audit_in(f"audit/{name}" if name in grid.audited else f"words/{name}")


def _label_scores(grid: Grid, scope: Scope) -> Iterator[Item]:
    if grid.judge:
        for name in grid.audited:
            yield {"dataset": name, **_in(f"audit/{name}", record="scoring.json", rows="scores.tsv")}


def _mapped_trainings(grid: Grid, scope: Scope) -> Iterator[Item]:
    first_encoder = next(iter(grid.encoders))
    for name in spans.mapped_sets(grid, scope).required["datasets"]:
        yield {"dataset": name, **_in(f"maps/{first_encoder}/{name}", record="run.json", rows="epochs.tsv")}


_hypothesis_runs = partial(_trainings, stage="hypothesis_only")
NEEDS = {
    "training_sets": Need("Examples", _training_sets, spans.datasets),
    "evaluation_sets": Need("Examples", _evaluation_sets, spans.datasets),
    "scored_sets": Need("Examples", _scored_sets, spans.nothing),
    "surveys": Need("Survey", _surveys, spans.datasets),
    "audits": Need("Audit", partial(_audits, of=spans.audited_sets), spans.audited_sets),
    "word_tests": Need("Audit", _word_tests, spans.all_sets),
    "own_audits": Need("Audit", partial(_audits, of=spans.own_sets), spans.own_sets),
    "export_audits": Need("Audit", partial(_audits, of=spans.exported_sets), spans.nothing),
    "filter_audits": Need("Audit", partial(_audits, of=spans.filtered_sets), spans.filtered_sets),
    "compared_audits": Need("Audit", partial(_audits, of=spans.compared_sets), spans.compared_sets),
    "label_scores": Need("LabelScores", _label_scores, spans.audited_sets),
    "mapped_trainings": Need("EpochScores", _mapped_trainings, spans.mapped_sets),
    "filter_scorings": Need("Scoring", _filter_scorings, spans.evaluation_of_filtered_sets),
    "annotations": Need("Annotations", _annotations, spans.exports),
    "nli_runs": Need("Run", _nli_runs, spans.nli_scores),
    "full_runs": Need("Run", _full_runs, spans.datasets),
    "hypothesis_runs": Need("Run", _hypothesis_runs, spans.hypothesis_only_scores),
    "hypothesis_validations": Need("Run", partial(_hypothesis_runs, with_validation=True), spans.datasets),
    "subsets": Need("Subsets", _subsets, spans.datasets),
    "transfer_runs": Need("Run", _transfer_runs, spans.tasks),
    "transfer_starts": Need("Run", _transfer_starts, spans.tasks),
    "scorings": Need("Scoring", _scorings, spans.evaluation),
    "edit_scorings": Need("Scoring", _edit_scorings, spans.evaluated_models),
    "trainings": Need("Tuning", _tunings, spans.training),
    "training_scorings": Need("Scoring", _training_scorings, spans.training),
    "traces": _explained("traces", spans.pairs),
    "scored_traces": _explained("scored_traces", spans.pairs_and_accuracy),
    **{name: _explained(name, spans.pairs) for name in OF_THE_TOP_LAYERS},
    **{name: _explained(name, spans.whole_model) for name in OF_THE_WHOLE_MODEL},
}
"""docs/extending.md says what each holds. Those with the same span have their items in the same order."""


class Gathered(NamedTuple):
    """Some needs, as a job is given them."""

    files: list[Path]
    items: dict[str, tuple[str, list[dict[str, str]]]]
    """By need: its kind, and its items. The name of a file, within the results folder, starts with ./."""


def _as_text(item: Item) -> dict[str, str]:
    return {role: f"./{value.as_posix()}" if isinstance(value, Path) else value for role, value in item.items()}


def gather(grid: Grid, scopes: dict[str, Scope]) -> Gathered:
    files = []
    described = {}
    for name, scope in scopes.items():
        items = list(NEEDS[name].items(grid, scope))
        described[name] = (NEEDS[name].kind, list(map(_as_text, items)))
        for item in items:
            files += [grid.results / value for value in item.values() if isinstance(value, Path)]
            if isinstance(outside := item.get("training_file"), str):  # in another results folder
                files.append(Path(outside))
    if "scorings" in scopes or "filter_scorings" in scopes:  # a plug-in says how its test set is reported
        files += [file for plan in grid.test_sets if plan.declared for file in plan.declared.code]
    return Gathered(list(dict.fromkeys(files)), described)

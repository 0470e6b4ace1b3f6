"""What `comparison`, `claims` and the report cover, and why they lack the rest."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, PROTOCOLS, TASKS
from nlilab.wiring import needs, spans, targets
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import TRAINED

_OF_THE_DATA_STUDY = ("surveys", "nli_runs", "hypothesis_runs", "transfer_runs", "transfer_starts")
"""The needs from which its printed numbers are measured."""


def _wanted(grid: Grid) -> dict[str, set[str]]:
    """Each need of the covered results, with the models that it is wanted for."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for name in targets.covered(grid):
        target = targets.target(grid, name)
        for need in target.analysis.needs:
            wanted[need].update([target.model] if target.model else grid.models)
    return dict(wanted)


def _of_the_papers(datasets: Iterable[str]) -> list[str]:
    return [name for name in datasets if name == NO_TRAINING or name in DATASETS]


def _negated_pairs(grid: Grid) -> list[str]:
    plans = {name: grid.pair_plans[name] for name in grid.pairs}
    return [name for name, plan in plans.items() if plan.phenomenon == "negation" and not plan.of_hypothesis]


def _models_traced_for_entailment(grid: Grid) -> list[str]:
    options_of = grid.config.neuron_study.options_of
    return [key for key, name in grid.models.items() if "label" not in (options_of(name) or {})]


def evidence(grid: Grid) -> needs.Gathered:
    """The runs behind the covered results. Only the papers' data sets, and pairs that are negated, have verdicts."""
    wanted = _wanted(grid)
    papers = spans.Scope(
        datasets=_of_the_papers(grid.datasets),
        transfer_rows=_of_the_papers(grid.transfer_datasets),
        ready=[],
        models=[],
        pairs=_negated_pairs(grid),
    )
    judged_models = _models_traced_for_entailment(grid) if papers.pairs else []

    def with_models_wanted_for(*names: str) -> spans.Scope:
        models = {model for name in names for model in wanted.get(name, ())}
        return replace(papers, models=[model for model in judged_models if model in models])

    scopes = {need: papers for need in _OF_THE_DATA_STUDY if need in wanted}
    scopes["effects"] = with_models_wanted_for("effects")
    scopes["activations"] = with_models_wanted_for("activations")
    scopes["traces"] = with_models_wanted_for("scored_traces", "effects", "activations")
    has_trainings = "nli_runs" in wanted or "hypothesis_runs" in wanted
    scopes["evaluation_sets"] = replace(scopes["traces"], datasets=papers.datasets if has_trainings else [])
    protocols = [name for name in papers.datasets if name in PROTOCOLS]
    scopes["training_sets"] = replace(papers, datasets=protocols if "surveys" in wanted else [])
    return needs.gather(grid, scopes)


def not_made(grid: Grid) -> dict[str, str]:
    covered = targets.covered(grid)
    return {
        name: targets.obstacle(grid, name) or "it is not in report_on"
        for name in targets.results(grid)
        if name not in covered and targets.is_wanted(grid, name)
    }


def absences(grid: Grid) -> dict[str, str]:
    """Why printed numbers were not run: by the name of a whole table, or by a kind of data and a name, as tasks/cb."""
    study = grid.config.data_study
    left_out = {
        "datasets": {NO_TRAINING, *DATASETS} - set(study.datasets),
        "transfer": set(study.skip_transfer),
        "tasks": set(TASKS) - set(study.tasks),
        "models": set(TRAINED) - set(grid.config.neuron_study.models),
        "pairs": {"published"} - set(grid.pair_plans),
    }
    reasons = {f"{kind}/{name}": "the config leaves it out" for kind in left_out for name in sorted(left_out[kind])}
    for kind, lacking in grid.lacking.items():
        reasons |= {f"{kind}/{name}": f"the data has no {', '.join(files)}" for name, files in lacking.items()}
    return reasons | not_made(grid)


def about(grid: Grid) -> dict[str, object]:
    lacking = {name: why for name, why in not_made(grid).items() if name in targets.reported(grid)}
    return {"preset": grid.config.preset, "redrawn": grid.config.redraw, "not_made": lacking}

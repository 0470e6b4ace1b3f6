"""What `comparison`, `claims` and the report cover, and why they lack the rest."""

from dataclasses import replace
from typing import Any

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, PROTOCOLS, TASKS
from nlilab.wiring import needs, targets
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import TRAINED


def evidence(grid: Grid) -> needs.Gathered:
    """The runs behind the covered results. Only the papers' data sets, and pairs that are negated, have verdicts."""
    wanted: dict[str, set[str]] = {}
    for name in targets.covered(grid):
        _, analysis, model = targets.target(grid, name)
        for need in analysis.needs:
            wanted.setdefault(need, set()).update([model] if model else grid.models)
    datasets, rows = (
        [name for name in names if name in (NO_TRAINING, *DATASETS)]
        for names in (grid.datasets, grid.transfer_datasets)
    )
    plans = {name: grid.pair_plans[name] for name in grid.pairs}
    negated = [name for name, plan in plans.items() if plan.phenomenon == "negation" and not plan.of_hypothesis]
    options = grid.config.neuron_study.options_of
    entailing = [key for key, name in grid.models.items() if "label" not in (options(name) or {})]
    papers = needs.Scope(datasets, rows, [], [], negated)

    def with_models(*names: str) -> needs.Scope:
        return replace(
            papers,
            models=[model for model in entailing if negated and any(model in wanted.get(name, ()) for name in names)],
        )

    judged = ("surveys", "nli_runs", "hypothesis_runs", "transfer_runs", "transfer_starts")
    scopes = {need: papers for need in judged if need in wanted}
    scopes |= {need: with_models(need) for need in ("effects", "activations")}
    scopes["traces"] = traced = with_models("scored_traces", "effects", "activations")
    scopes["evaluation_sets"] = replace(
        traced, datasets=datasets * bool(wanted.keys() & {"nli_runs", "hypothesis_runs"})
    )
    scopes["training_sets"] = replace(
        papers, datasets=[name for name in datasets if name in PROTOCOLS and "surveys" in wanted]
    )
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
    study, neurons = grid.config.data_study, grid.config.neuron_study
    left_out = {
        "datasets": {NO_TRAINING, *DATASETS} - set(study.datasets),
        "transfer": set(study.skip_transfer),
        "tasks": set(TASKS) - set(study.tasks),
        "models": set(TRAINED) - set(neurons.models),
        "pairs": {"published"} - set(grid.pair_plans),
    }
    reasons = {f"{kind}/{name}": "the config leaves it out" for kind in left_out for name in sorted(left_out[kind])}
    for kind, lacking in grid.lacking.items():
        reasons |= {f"{kind}/{name}": f"the data has no {', '.join(files)}" for name, files in lacking.items()}
    return reasons | not_made(grid)


def about(grid: Grid) -> dict[str, Any]:
    lacking = {name: why for name, why in not_made(grid).items() if name in targets.reported(grid)}
    return {"preset": grid.config.preset, "redrawn": grid.config.redraw, "not_made": lacking}

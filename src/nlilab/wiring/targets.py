"""The targets, which follow from the analyses' declarations: which of them a grid can make, and their files."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypedDict

from nlilab import analyses
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError
from nlilab.records import Plan
from nlilab.wiring import needs, spans
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import TRAINED
from nlilab.wording import suggest

REPORT = "report"
HANDOUTS = "audit_files"
TRAINED_MODELS = "trained_model"
OTHERS = {
    "all": "Every table and figure, the verdicts and the report. This is the default.",
    REPORT: "One page with the findings and the evidence for them. report_on chooses what it covers.",
    "pairs": "What does each premise look like once edited?",
    HANDOUTS: "A data card, the review sheets, and filtered files in your own format. It is part of audit.",
    TRAINED_MODELS: "The trained model's folder, with its model card. It is part of train.",
    "prompts": "What should annotators be shown? Makes tasks for Label Studio.",
    "fetch": "Downloads the data and the models, and does nothing else.",
    "prepare": "Reads and checks the data, and builds the pairs. Runs no model.",
    "estimate": "How long will this config take, and how much disk space?",
}
"""The targets that are neither a result nor a group of results."""
_OPTIONAL = {
    "train": "the config has no train.model",
    "own": "the config has none of your own datasets to audit",
    "audit.data_map": "audit.data_map lists no data set",
    "audit.compare": "audit.compare lists no data sets, and the config has under two NLI datasets of your own",
    "audit.filter": "audit.filter lists no data set",
}
"""Kinds of input that most configs do without."""
_FILES_NAMED = 4


class Target(NamedTuple):
    """A table or a figure."""

    declared_name: str
    """Its own name, less that of its model."""
    analysis: Analysis
    model: str | None = None


@cache
def _targets(grid: Grid) -> dict[str, Target]:
    models = [*TRAINED, *map(grid.key_of, grid.config.neuron_study.checkpoints)]
    targets: dict[str, Target] = {}
    for name, analysis in analyses.declared().items():
        if analysis.for_each_model:
            added = {f"{name}_{model}": Target(name, analysis, model) for model in models}
        else:
            added = {name: Target(name, analysis)}
        taken = [new for new in added if new in targets or new in OTHERS]
        if taken:
            raise InputError(f"the workflow already has a target {taken[0]}. Give your result another name")
        targets |= added
    return targets


def target(grid: Grid, name: str) -> Target:
    return _targets(grid)[name]


def _group_of(grid: Grid, name: str) -> str:
    return target(grid, name).analysis.group


def results(grid: Grid) -> list[str]:
    """The tables and figures, in the order of the report."""
    return [name for name in _targets(grid) if _group_of(grid, name) != "verdicts"]


def verdicts(grid: Grid) -> list[str]:
    """Tables too, but about the others."""
    return [name for name in _targets(grid) if _group_of(grid, name) == "verdicts"]


def figures(grid: Grid) -> list[str]:
    return [name for name in _targets(grid) if target(grid, name).analysis.draw]


def groups(grid: Grid) -> dict[str, list[str]]:
    """Targets that stand for several."""
    members: dict[str, list[str]] = {group: [] for group in GROUPS}
    for name in results(grid):
        group = _group_of(grid, name)
        for holder in (group, *GROUPS[group].within):
            members[holder].append(name)
    everything = [*results(grid), *verdicts(grid), REPORT]
    return {"all": everything} | {group: names for group, names in members.items() if names}


def questions(grid: Grid) -> dict[str, str]:
    """Every target, with what it answers. A group comes just before its results."""
    group_targets = groups(grid)
    lines: dict[str, str] = {}
    for name, (_, analysis, model) in _targets(grid).items():
        if analysis.group in group_targets:
            lines[analysis.group] = GROUPS[analysis.group].question
        lines[name] = f"{analysis.question} For the model {model}." if model else analysis.question
    return lines | OTHERS


def by_rule(grid: Grid) -> dict[str, list[str]]:
    """The results that each rule computes. A rule's outputs are fixed, so each set of `extra` tables needs its own."""
    rules: dict[str, list[str]] = {}
    for name in results(grid):
        rule = "_and_".join(["compute_table", *target(grid, name).analysis.extra])
        rules.setdefault(rule, []).append(name)
    return rules


def plugin_files(grid: Grid, name: str) -> list[Path]:
    return analyses.plugin_files(target(grid, name).analysis)


def _scope(grid: Grid, name: str) -> spans.Scope:
    about = target(grid, name).model
    models = [model for model in grid.models if about in (None, model)]
    return replace(spans.whole(grid), models=models, about=about)


def _span(grid: Grid, name: str) -> spans.Span:
    """Of all that the result needs."""
    scope = _scope(grid, name)
    whole = spans.Span(asked={}, required={})
    for need in target(grid, name).analysis.needs:
        span = needs.NEEDS[need].span(grid, scope)
        whole.asked.update(span.asked)
        whole.required.update(span.required)
    return whole


def gathered(grid: Grid, name: str) -> needs.Gathered:
    return needs.gather(grid, dict.fromkeys(target(grid, name).analysis.needs, _scope(grid, name)))


class TableRequest(TypedDict):
    """All that the job that computes a result has to know."""

    declared_name: str
    needs: dict[str, tuple[str, list[dict[str, str]]]]
    """As `needs.Gathered` describes them."""
    settings: Mapping[str, object]
    plan: Plan


def _without_releases(grid: Grid, asked: Plan) -> Plan:
    """The user asked for none of the papers' data, so it is not missing."""
    kept = {kind: [name for name in names if name not in grid.lacking.get(kind, ())] for kind, names in asked.items()}
    return {kind: names for kind, names in kept.items() if names or kind != "accuracy"}


def request(grid: Grid, name: str) -> TableRequest:
    declared_name, analysis, _ = target(grid, name)
    asked = _span(grid, name).asked
    if grid.without_releases:
        asked = _without_releases(grid, asked)
    return {
        "declared_name": declared_name,
        "needs": gathered(grid, name).items,
        "settings": analysis.settings_in(getattr(grid.config, GROUPS[analysis.group].section)),
        "plan": {**asked, "not_available": grid.not_available(asked)},
    }


def reported(grid: Grid) -> list[str]:
    """The tables and figures that `report_on` names, by themselves or by their groups."""
    choices = groups(grid) | {name: [name] for name in results(grid)}
    chosen: set[str] = set()
    for choice in grid.config.report_on:
        if choice not in choices:
            raise InputError(f"report_on: unknown value {choice!r}; {suggest(choice, choices)}")
        chosen.update(choices[choice])
    return [name for name in results(grid) if name in chosen]


def covered(grid: Grid) -> list[str]:
    """Those of them that can be made."""
    return [name for name in reported(grid) if not obstacle(grid, name)]


def _lacking_files(grid: Grid, kind: str) -> str | None:
    files = list(dict.fromkeys(file for lacking in grid.lacking[kind].values() for file in lacking))
    if not files:
        return None
    named = ", ".join(files[:_FILES_NAMED])
    if len(files) > _FILES_NAMED:
        named += f" or {len(files) - _FILES_NAMED} more files"
    if grid.config.data_dir:
        return f"{grid.root} has no {named}"
    return f"corpus is none, so it has no {named}"


def _why_none(grid: Grid, kind: str, for_whole_model: bool = False) -> str:
    """Why the grid has no input of this kind."""
    if kind in _OPTIONAL:
        return _OPTIONAL[kind]
    if kind == "train.on":
        return str(grid.obstacle_to_training())
    if kind == "exports":
        return "no entry of datasets is a .json file, as a Label Studio export is"
    if kind == "evaluated":
        return "the config lists no evaluation.models"
    if kind == "test_sets" and not grid.test_plans:
        return "the config lists no evaluation.sets"
    if kind == "test_sets" and grid.generated:
        return "the demo corpus has no challenge sets. Set preset: laptop to download them, or set data_dir"
    if reason := _lacking_files(grid, kind):
        return reason
    skipped = grid.config.neuron_study.whole_model.skip
    if for_whole_model and skipped:
        return f"neuron_study.whole_model.skip is {skipped}, which leaves no {kind}"
    reason = f"the config's {kind} include none that it needs"
    if kind in ("models", "pairs"):
        reason += f" (see neuron_study.{kind})"
    return reason


def is_wanted(grid: Grid, name: str) -> bool:
    """Some results are only for a config that has their kind of input. Other users need not hear that they lack it."""
    group = _group_of(grid, name)
    evaluation = grid.config.evaluation
    if group == "annotation" and not grid.exports:
        return False
    if group == "evaluation" and not (evaluation.models or evaluation.trained or evaluation.sets):
        return False
    return all(chosen for kind, chosen in _span(grid, name).required.items() if kind in _OPTIONAL)


def _obstacle_to_redrawing(grid: Grid, name: str) -> str | None:
    if name == REPORT:
        return None if covered(grid) else f"redraw is set, and {grid.results} has none of the tables that it covers"
    table = grid.results / f"tables/{name}.tsv"
    return None if table.is_file() else f"redraw is set, and there is no {table}"


def obstacle(grid: Grid, name: str) -> str | None:
    """Why a target can't be made, if it can't."""
    if grid.config.redraw:
        return _obstacle_to_redrawing(grid, name)
    if name in (REPORT, *verdicts(grid)):
        return None if covered(grid) else "none of the tables and figures that it covers can be made"
    if name == "prompts":
        return None if grid.config.collection.corpus else "collection.corpus is not set"
    if name == HANDOUTS:
        return obstacle(grid, "suspect_labels")
    if name == TRAINED_MODELS:
        return obstacle(grid, "training_runs")
    if name == "pairs":
        return None if grid.pairs else _why_none(grid, "pairs")
    absent = [kind for kind, chosen in _span(grid, name).required.items() if not chosen]
    if absent:
        return _why_none(grid, absent[0], for_whole_model=_group_of(grid, name) == "whole_model")
    return None


def _files(grid: Grid, name: str) -> list[Path]:
    if name == REPORT:
        files = ["report.html"]
    elif name == HANDOUTS:
        filtered = [dataset for dataset in grid.config.audit.filter if dataset in grid.config.datasets]
        files = ["data_card.md", *(f"filtered/{dataset}/data" for dataset in filtered)]
    elif name == TRAINED_MODELS:
        files = ["trained"]
    elif name == "prompts":
        files = ["prompts/prompts.tsv"]
    elif name == "pairs":
        files = [f"pairs/{pairs}.all.tsv" for pairs in grid.pairs]
    elif name in figures(grid):
        files = [f"tables/{name}.tsv", f"figures/{name}.png", f"figures/{name}.pdf"]
    else:
        files = [f"tables/{name}.tsv", f"tables/{name}.md", f"tables/{name}.tex"]
    return [grid.results / file for file in files]


def outputs(grid: Grid, name: str) -> list[Path]:
    if reason := obstacle(grid, name):
        raise InputError(f"{name} can't be made: {reason}")
    return _files(grid, name)


def left_over(grid: Grid, used: Collection[Path]) -> dict[str, list[Path]]:
    """By target, the files of earlier runs that are not among those that this one `used`."""
    names = [REPORT, *results(grid), *verdicts(grid)]
    if not grid.config.redraw:
        names += ["pairs", "prompts"]
    unused = {name: [file for file in _files(grid, name) if file not in used and file.exists()] for name in names}
    return {name: files for name, files in unused.items() if files}


def _nothing_can_be_made(grid: Grid, obstacles: Mapping[str, str | None]) -> InputError:
    if grid.config.redraw:
        return InputError(f"redraw is set, and {grid.results} holds no such tables")
    names = [name for name in obstacles if is_wanted(grid, name)] or list(obstacles)
    lines = ["no table or figure can be made:", *dict.fromkeys(str(obstacles[name]) for name in names)]
    if grid.config.data_dir and not grid.downloads and grid.not_available():
        lines.append("Set download_missing=true to download what data_dir lacks.")
    return InputError("\n  ".join(lines))


def group_outputs(grid: Grid, group: str) -> list[Path]:
    """Of those of its members that can be made."""
    members = groups(grid)[group]
    if group == "audit":
        members.append(HANDOUTS)
    if group in ("train", "all") and not grid.config.redraw:
        members.append(TRAINED_MODELS)
    obstacles = {name: obstacle(grid, name) for name in members}

    shown = [name for name in results(grid) if name in members]
    if not grid.config.redraw:  # a result that needs no data is no sign that the config has any
        shown = [name for name in shown if target(grid, name).analysis.needs]
    if all(obstacles[name] for name in shown):
        raise _nothing_can_be_made(grid, {name: obstacles[name] for name in shown})
    return [path for name, reason in obstacles.items() if not reason for path in _files(grid, name)]

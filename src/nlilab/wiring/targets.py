"""The targets, which follow from the analyses' declarations: which of them a grid can make, and their files."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.analyses import declared
from nlilab.declaration import GROUPS, Analysis
from nlilab.errors import InputError
from nlilab.wiring import needs
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import TRAINED
from nlilab.wording import suggest

REPORT, HANDOUTS = "report", "audit_files"
_OPTIONAL = {
    "own": "the config has none of your own datasets to audit",
    **{key: f"{key} lists no data set" for key in ("audit.data_map", "audit.filter")},
}
"""Kinds of input that most configs do without."""
OTHERS = {
    "all": "Every table and figure, the verdicts and the report. This is the default.",
    REPORT: "One page with the findings and the evidence for them. report_on chooses what it covers.",
    "pairs": "What does each premise look like once edited?",
    HANDOUTS: "A data card, the review sheets, and filtered files in your own format. It is part of audit.",
    "prompts": "What should annotators be shown? Makes tasks for Label Studio.",
    "fetch": "Downloads the data and the models, and does nothing else.",
    "prepare": "Reads and checks the data, and builds the pairs. Runs no model.",
    "estimate": "How long will this config take, and how much disk space?",
}
"""The targets that are neither a result nor a group of results."""


class Target(NamedTuple):
    """A table or a figure."""

    module: str
    analysis: Analysis
    model: str | None = None


@cache
def _targets(grid: Grid) -> dict[str, Target]:
    models, targets = [*TRAINED, *map(grid.key_of, grid.config.neuron_study.checkpoints)], dict[str, Target]()
    for module, analysis in declared().items():
        for need in set(analysis.needs) - needs.NEEDS.keys():
            raise InputError(f"the analysis {module} has the unknown need {need!r}; {suggest(need, needs.NEEDS)}")
        if analysis.for_each_model:
            targets |= {f"{module}_{model}": Target(module, analysis, model) for model in models}
        else:
            targets[module] = Target(module, analysis)
    return targets


def target(grid: Grid, name: str) -> Target:
    return _targets(grid)[name]


def results(grid: Grid) -> list[str]:
    """The tables and figures, in the order of the report."""
    return [name for name, one in _targets(grid).items() if one.analysis.group != "verdicts"]


def verdicts(grid: Grid) -> list[str]:
    """Tables too, but about the others."""
    return [name for name, one in _targets(grid).items() if one.analysis.group == "verdicts"]


def figures(grid: Grid) -> list[str]:
    return [name for name, one in _targets(grid).items() if one.analysis.draw]


def groups(grid: Grid) -> dict[str, list[str]]:
    """Targets that stand for several."""
    own = {name: target(grid, name).analysis.group for name in results(grid)}
    members = {group: [name for name in own if group in (own[name], *GROUPS[own[name]].within)] for group in GROUPS}
    return {"all": [*own, *verdicts(grid), REPORT]} | {group: names for group, names in members.items() if names}


def questions(grid: Grid) -> dict[str, str]:
    """Every target, with what it answers. A group comes just before its results."""
    lines: dict[str, str] = {}
    for name, (_, analysis, model) in _targets(grid).items():
        lines |= {analysis.group: GROUPS[analysis.group].question} if analysis.group in groups(grid) else {}
        lines[name] = analysis.question + f" For the model {model}." * bool(model)
    return lines | OTHERS


def by_rule(grid: Grid) -> dict[str, list[str]]:
    """The results that each rule computes."""
    rules: dict[str, list[str]] = {}
    for name in results(grid):
        module, analysis, _ = target(grid, name)
        rules.setdefault(analysis.rule or f"tidy_{module}", []).append(name)
    return rules


def _scope(grid: Grid, name: str) -> needs.Scope:
    model = target(grid, name).model
    return replace(needs.whole(grid), models=[one for one in grid.models if model in (None, one)], about=model)


def _span(grid: Grid, name: str) -> needs.Span:
    spans = [needs.NEEDS[need].span(grid, _scope(grid, name)) for need in target(grid, name).analysis.needs]
    return needs.Span(*({kind: names for span in spans for kind, names in span[part].items()} for part in (0, 1)))


def gathered(grid: Grid, name: str) -> needs.Gathered:
    return needs.gather(grid, dict.fromkeys(target(grid, name).analysis.needs, _scope(grid, name)))


def request(grid: Grid, name: str) -> dict[str, Any]:
    """All that the job that computes a result has to know."""
    (module, analysis, _), asked = target(grid, name), _span(grid, name).asked
    if grid.without_releases:  # the user asked for none of the papers' data, so it is not missing
        kept = {kind: [one for one in names if one not in grid.lacking.get(kind, ())] for kind, names in asked.items()}
        asked = {kind: names for kind, names in kept.items() if names or kind != "accuracy"}
    return {
        "module": module,
        "needs": gathered(grid, name).items,
        "settings": analysis.settings_in(getattr(grid.config, GROUPS[analysis.group].section)),
        "plan": {**asked, "not_available": grid.not_available(asked)},
    }


def reported(grid: Grid) -> list[str]:
    """The tables and figures that `report_on` names, by themselves or by their groups."""
    choices = groups(grid) | {name: [name] for name in results(grid)}
    for name in grid.config.report_on:
        if name not in choices:
            raise InputError(f"report_on: unknown value {name!r}; {suggest(name, choices)}")
    return [name for name in results(grid) if any(name in choices[one] for one in grid.config.report_on)]


def covered(grid: Grid) -> list[str]:
    """Those of them that can be made."""
    return [name for name in reported(grid) if not obstacle(grid, name)]


def _lack(grid: Grid, required: dict[str, list[str]], whole_model: bool = False) -> str | None:
    for kind in (kind for kind, chosen in required.items() if not chosen):
        if kind in _OPTIONAL:
            return _OPTIONAL[kind]
        if kind == "exports":
            return "no entry of datasets is a .json file, as a Label Studio export is"
        if kind == "evaluated" or (kind == "test_sets" and not grid.test_plans):
            return f"the config lists no evaluation.{'models' if kind == 'evaluated' else 'sets'}"
        if kind == "test_sets" and grid.generated:
            return "the demo corpus has no challenge sets. Set preset: laptop to download them, or set data_dir"
        if files := dict.fromkeys(file for lacking in grid.lacking[kind].values() for file in lacking):
            named = ", ".join(list(files)[:4]) + f" or {len(files) - 4} more files" * (len(files) > 4)
            return f"{grid.root if grid.config.data_dir else 'corpus is none, so it'} has no {named}"
        if whole_model and (skipped := grid.config.neuron_study.whole_model.skip):
            return f"neuron_study.whole_model.skip is {skipped}, which leaves no {kind}"
        key = f" (see neuron_study.{kind})" * (kind in ("models", "pairs"))
        return f"the config's {kind} include none that it needs{key}"
    return None


def is_wanted(grid: Grid, name: str) -> bool:
    """Some results are only for a config that has their kind of input. Other users need not hear that they lack it."""
    section = grid.config.evaluation
    inputs = {"annotation": grid.exports, "evaluation": section.models or section.trained or section.sets}
    optional = (chosen for kind, chosen in _span(grid, name).required.items() if kind in _OPTIONAL)
    return bool(inputs.get(target(grid, name).analysis.group, True)) and all(optional)


def obstacle(grid: Grid, name: str) -> str | None:
    """Why a target can't be made, if it can't."""
    if name == REPORT and grid.config.redraw:
        return None if covered(grid) else f"redraw is set, and {grid.results} has none of the tables that it covers"
    if grid.config.redraw:
        table = grid.results / f"tables/{name}.tsv"
        return None if table.is_file() else f"redraw is set, and there is no {table}"
    if name in (REPORT, *verdicts(grid)):
        return None if covered(grid) else "none of the tables and figures that it covers can be made"
    if name == "prompts":
        return None if grid.config.collection.corpus else "collection.corpus is not set"
    if name == HANDOUTS:
        return obstacle(grid, "suspect_labels")
    if name == "pairs":
        return _lack(grid, {"pairs": grid.pairs})
    return _lack(grid, _span(grid, name).required, target(grid, name).analysis.group == "whole_model")


def _files(grid: Grid, name: str) -> list[Path]:
    if name == REPORT:
        return [grid.results / "report.html"]
    if name == HANDOUTS:
        filtered = [name for name in grid.config.audit.filter if name in grid.config.datasets]
        return [grid.results / "data_card.md", *(grid.results / f"filtered/{name}/data" for name in filtered)]
    if name == "prompts":
        return [grid.results / "prompts/prompts.tsv"]
    if name == "pairs":
        return [grid.results / f"pairs/{pairs}.all.tsv" for pairs in grid.pairs]
    folder, suffixes = ("figures", ("png", "pdf")) if name in figures(grid) else ("tables", ("md", "tex"))
    return [grid.results / f"tables/{name}.tsv", *(grid.results / f"{folder}/{name}.{s}" for s in suffixes)]


def outputs(grid: Grid, name: str) -> list[Path]:
    if reason := obstacle(grid, name):
        raise InputError(f"{name} can't be made: {reason}")
    return _files(grid, name)


def left_over(grid: Grid, used: Collection[Path]) -> dict[str, list[Path]]:
    """By target, the files of earlier runs that are not among those that this one `used`."""
    names = [REPORT, *results(grid), *verdicts(grid), *([] if grid.config.redraw else ["pairs", "prompts"])]
    files = {name: [file for file in _files(grid, name) if file not in used and file.exists()] for name in names}
    return {name: some for name, some in files.items() if some}


def group_outputs(grid: Grid, group: str) -> list[Path]:
    """Of those of its members that can be made."""
    obstacles = {name: obstacle(grid, name) for name in groups(grid)[group] + [HANDOUTS] * (group == "audit")}
    analyses = {name: target(grid, name).analysis for name in results(grid) if name in obstacles}
    # A result that needs no data is no sign that the config has any.
    telling = {name: analysis for name, analysis in analyses.items() if analysis.needs or grid.config.redraw}
    if all(obstacles[name] for name in telling):
        if grid.config.redraw:
            raise InputError(f"redraw is set, and {grid.results} holds no such tables")
        reasons = (
            str(obstacles[name])
            for name in telling
            if is_wanted(grid, name) or not any(is_wanted(grid, one) for one in telling)
        )
        could_download = grid.config.data_dir and not grid.downloads and grid.not_available()
        advice = ["Set download_missing=true to download what data_dir lacks."] if could_download else []
        raise InputError("\n  ".join(["no table or figure can be made:", *dict.fromkeys(reasons), *advice]))
    return [path for name, reason in obstacles.items() if not reason for path in outputs(grid, name)]

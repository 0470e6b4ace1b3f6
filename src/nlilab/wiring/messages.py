"""What a run says when it starts, when it finds results out of date, and when it ends or fails."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from nlilab.bundle import ROOT
from nlilab.findings import Finding
from nlilab.models.folders import outside_base
from nlilab.reporting.headline import headline
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.marks import unmended
from nlilab.reruns.migrations.rechecks import RECHECK, read_outcomes
from nlilab.wiring import targets
from nlilab.wiring.grid import Grid
from nlilab.wording import suggest

BRIEF = "NLILAB_BRIEF"
"""`nlilab run` sets this environment variable, to keep Snakemake's job blocks off the console."""
_CAUSES_SHOWN = 20
_AS_THE_AUTHORS = {
    "optimizer": ("bert_adam", "uses AdamW"),
    "conventions": ("jiant", "doesn't follow the conventions of the authors' code"),
}
"""By training setting: the paper's value, and what to say of another."""


def _lacking(grid: Grid) -> list[str]:
    if grid.without_releases or not grid.not_available():
        return []
    heading = f'{grid.root} lacks some data. Where these are needed, they are "not available":'
    return [heading, *(f"  {line}" for line in grid.not_available())]


def _public_data(grid: Grid) -> str:
    if grid.synthetic:
        return "synthetic data"
    if not grid.config.data_dir:
        return "downloaded data"
    return f"the data in {grid.root} and downloaded data" if grid.downloads else f"the data in {grid.root}"


def _unlike_the_paper(grid: Grid) -> list[str]:
    """A folder that an earlier version trained keeps that version's settings, which its config need not show."""
    if grid.config.preset != "paper":
        return []
    study = grid.config.data_study
    faults = []
    remedies = []
    for key, (papers, fault) in _AS_THE_AUTHORS.items():
        kinds = [kind for kind, training in study.training_by_task.items() if getattr(training, key) != papers]
        if kinds:
            faults.append(fault)
            is_overruled = getattr(study.training, key) == papers
            place = f"training_by_task, for {', '.join(kinds)}" if is_overruled else "training"
            remedies.append(f"{key}: {papers} under data_study.{place}")
    if not faults:
        return []
    return [
        f"Note: this data study {' and '.join(faults)}, so it can't be compared with the paper. To train it as the "
        f"authors did, set {' and '.join(remedies)}. That replaces any models in this results_dir."
    ]


def opening(grid: Grid) -> str:
    if grid.config.redraw:
        return f"Redrawing from {grid.results / 'tables'}."
    data = _public_data(grid)
    if grid.sources:
        data = "your data" if grid.without_releases else f"your data and {data}"
    notes = []
    for name in (grid.starts | grid.neuron_encoders).values():
        base = outside_base(name)
        if base:
            notes.append(f"Note: the adapter {name} takes its base model from {base}, which is outside this project.")
    notes += _unlike_the_paper(grid)
    return "\n".join([f"The {grid.config.preset} preset, on {data}, into {grid.results}.", *_lacking(grid), *notes])


def outdated(causes: Counter[str]) -> str:
    """`causes` counts jobs by their rule and the reason."""
    commonest_first = sorted(causes, key=lambda cause: (-causes[cause], cause))
    lines = ["These jobs are to run. So is all that depends on them, unless their results come out the same:"]
    lines += [f"{causes[cause]:>5} {cause}" for cause in commonest_first[:_CAUSES_SHOWN]]
    if len(causes) > _CAUSES_SHOWN:
        lines.append(f"      and {len(causes) - _CAUSES_SHOWN} more causes")
    return "\n".join(lines)


def _recorded_findings(record: Path) -> list[Finding]:
    return [Finding.from_record(stored) for stored in json.loads(record.read_bytes()).get("findings", [])]


def _findings(grid: Grid, files: Collection[Path]) -> list[str]:
    records = {name: grid.results / f"tables/{name}.json" for name in targets.results(grid)}
    return headline(
        (targets.target(grid, name).analysis.group, _recorded_findings(path))
        for name, path in records.items()
        if path in files and path.is_file()
    )


def unknown_target(grid: Grid, name: str) -> str:
    if "/" in name:
        return f"no rule makes the file {name}. With this config, the results are in {grid.results}"
    nearest = suggest(name, targets.questions(grid)).partition(" The choices")[0]
    return f"there is no target {name!r}; {nearest} `nlilab list` shows them all"


def _in_doubt(grid: Grid, files: Collection[Path]) -> list[str]:
    """The stored results of this run that are marked, and how to make each again."""
    lines = []
    for outcome in read_outcomes(sorted(path for path in files if path.name.endswith(RECHECK))):
        if outcome["refused"]:
            advice = f"The log of its check, in {grid.results / 'logs/rechecks'}, gives the cause."
        elif outcome["to_force"]:
            advice = f"To ask for that, add --forcerun {grid.results / outcome['to_force']}"
        else:
            advice = f"To ask for that, delete the folders {', '.join(outcome['folders'])} in {grid.results}."
        if outcome["caveat"]:
            lines.append(f'Some results are marked "{outcome["caveat"]}" {advice}')
    caveats = {caveat for path, caveat in unmended(Ledger(grid.results)).items() if path in files}
    advice = "Put the weights back, or ask for the training with --forcerun and the model's folder."
    lines += [f'Some results are marked "{caveat}" {advice}' for caveat in sorted(caveats)]
    return list(dict.fromkeys(lines))


def _how_to_get_real_numbers(grid: Grid) -> list[str]:
    subject = "Those that say so" if grid.sources else "They"
    lines = [f"{subject} come from synthetic data, and say nothing about the papers. For real numbers:"]
    command = "nlilab run"
    if (ROOT / "Makefile").is_file():  # a checkout
        lines.append("  source .venv/bin/activate")
        command = "snakemake --cores all --resources gpu=1"
    lines.append(f"  {command} --config preset=laptop   # a small encoder, on a CPU")
    lines.append(f"  {command} --config preset=paper    # the papers' grids, on GPUs")
    return lines


def closing(grid: Grid, files: Collection[Path], stale: Sequence[str], spared: int) -> str:
    """`files` are all that the run's targets are made of, whether or not this run had to make them.

    `stale` are the other targets that are out of date, and `spared` counts the planned jobs that were not needed.
    """
    lines = [""]
    findings = _findings(grid, files)
    if findings:
        lines += [*(f"- {finding}" for finding in findings), ""]
    start = " Start with report.html." if grid.results / "report.html" in files else ""
    lines.append(f"The results are in {grid.results}.{start}")
    lines += _lacking(grid)
    lines += _in_doubt(grid, files)
    if spared:
        lines.append(f"{spared:,} of the planned jobs did not have to run, since their inputs came out the same.")
    if stale:
        names = ", ".join("report.html" if name == targets.REPORT else name for name in stale)
        lines.append(f"These are now out of date, and were not remade: {names}. Name them, or run with no target.")
    if grid.synthetic and not grid.config.redraw:
        lines += _how_to_get_real_numbers(grid)
    return "\n".join(lines)


def failure(log: Path) -> str:
    """The jobs' own errors, which by the end of a run lie far up in Snakemake's log."""
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    return "\n".join(["", *dict.fromkeys(line for line in lines if line.startswith("Error: "))])

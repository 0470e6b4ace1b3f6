"""`make release`: let the stored numbers decide whether the present code may count as released.

It reruns those jobs of the latest stored project that depend on a changed file, in a copy of this checkout, and
compares all the outputs with the stored ones. docs/extending.md says what to do if it refuses.
"""

import argparse
import ast
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from archives import ARCHIVES, unpack
from nlilab.reruns.code import Code, is_loaded_by_name
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.receipts import read_receipt
from nlilab.reruns.releases import RELEASED
from running import check_out, command, count_as_released, launch
from same_numbers import differing_job_outputs, numbered_receipts

FROM_THE_SCREEN = ("patch_neurons", "probe_neurons", "learn_directions")
"""On another processor, a new screen could pick other neurons where two nearly tie. So these take the stored one."""


@dataclass
class Comparison:
    rerun: set = field(default_factory=set)
    """The steps that ran again and were compared."""
    moved: dict = field(default_factory=lambda: defaultdict(list))
    """By step, a line on each output that differs from the stored one."""
    excused: set = field(default_factory=set)
    """The steps with jobs that a declared Change reaches, directly or through their inputs."""
    ran: set = field(default_factory=set)
    """The files that a compared job ran."""
    unwatched: set = field(default_factory=set)
    """The files that a step loads by name, and whose edits its stored receipts would miss."""


def excused_jobs(ledger, receipts):
    """Those with a declared Change, and all that was made from them. Users' runs make these again."""
    excused = {job for job, receipt in receipts.items() if ledger.faults(job, receipt)}
    while True:
        outputs = {checksum for job in excused for checksum in receipts[job]["outputs"].values()} - {None}
        made_from_them = {job for job, receipt in receipts.items() if outputs.intersection(receipt["inputs"])}
        if made_from_them <= excused:
            return excused
        excused |= made_from_them


def traced_copy(folder):
    """The stored project with the present code, which counts as released there. Returns its config."""
    config = unpack(ARCHIVES[-1], check_out(folder))
    shutil.copy(Path(__file__).with_name("traced_calls.py"), folder / "workflow/scripts")
    job = folder / "workflow/scripts/job.py"
    job.write_text("import traced_calls\n" + job.read_text(encoding="utf-8"), encoding="utf-8")
    count_as_released(folder)
    return config


def remove_job(results, job, receipt):
    (results / f"receipts/{job}.json").unlink()
    for path in (results / name for name in receipt["outputs"]):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def run_again(folder, receipts, removed):
    """Ask for the outputs of all these jobs. Those that are not `removed` run only if their inputs change."""
    config = traced_copy(folder)
    for job in removed:
        remove_job(folder / "out", job, receipts[job])
    targets = [f"out/{name}" for receipt in receipts.values() for name in receipt["outputs"]]
    status, output = launch(folder, command(folder, config, *targets))
    if status:
        sys.exit(f"{output[-5000:]}\nError: the stored project's jobs fail under the present code.")


def files_run(calls, code):
    """Those with a function that the job called. One that defines none counts if the job imported it."""
    entered = defaultdict(set)
    for line in calls.read_text(encoding="utf-8").splitlines():
        name, function = line.split(" ", 1)
        entered[name].add(function)
    ran = set()
    for name in entered.keys() & code.sources.keys():
        tree = ast.parse(code.sources[name])
        functions = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        if not functions or functions & entered[name]:
            ran.add(name)
    return ran


def compare(scratch, changed=None):
    """Rerun the stored jobs that depend on one of the `changed` files, or else all of them."""
    code, comparison = Code(), Comparison()
    unpack(ARCHIVES[-1], scratch / "stored")
    then = scratch / "stored/out"
    receipts = numbered_receipts(then)
    excused = excused_jobs(Ledger(then), receipts)
    comparison.excused = {receipts[job]["step"] for job in excused}
    behind = {job: code.behind(receipt["step"], receipt["code"]) for job, receipt in receipts.items()}
    affected = {job for job in receipts if changed is None or behind[job].union(receipts[job]["code"]) & changed}

    late = {job for job in receipts if receipts[job]["step"] in FROM_THE_SCREEN}
    for name, jobs in {"early": receipts.keys() - late - excused, "late": late - excused}.items():
        if not jobs & affected:
            continue
        print(f"Running {len(jobs & affected)} stored jobs again.", flush=True)
        run_again(scratch / name, {job: receipts[job] for job in jobs}, jobs & affected)
        now = scratch / name / "out"
        for job in sorted(jobs):
            step, calls = receipts[job]["step"], now / f"logs/{job}.calls"
            if differences := list(differing_job_outputs(then, now, receipts[job])):
                comparison.moved[step] += differences
            if calls.is_file():
                comparison.rerun.add(step)
                # Snakemake runs a copy of a script, whose calls aren't traced.
                comparison.ran |= {code.scripts[step], *files_run(calls, code)}
                loaded = filter(is_loaded_by_name, read_receipt(now / f"receipts/{job}.json")["code"])
                comparison.unwatched |= {f"{file} in {step}" for file in loaded if file not in behind[job]}
    return comparison


def refusals(comparison, unseen):
    if comparison.moved:
        lines = [f"{step} ({len(lines)} differ): {lines[0]}" for step, lines in comparison.moved.items()]
        yield "The numbers of these steps have moved. Mend that, or declare a Change in releases.py:", lines
    if comparison.unwatched:
        heading = "Stored receipts would miss an edit to these files. Add them to migrations/old_receipts.py:"
        yield heading, sorted(comparison.unwatched)
    if unseen:
        heading = "No compared job ran these changed files. Read each change, and if it moves no stored number, add"
        yield f'{heading} REVIEWED="{" ".join(unseen)}"', unseen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviewed", nargs="*", help="changed files that no compared job runs, and that you have read")
    reviewed = parser.parse_args().reviewed
    code = Code()
    changed = set(code.unreleased())
    with tempfile.TemporaryDirectory() as scratch:
        comparison = compare(Path(scratch).resolve(), changed)
    problems = list(refusals(comparison, sorted(changed - comparison.ran - set(reviewed))))
    for heading, lines in problems:
        print("\n  ".join([heading, *lines]))
    if problems:
        sys.exit("Error: nothing was released.")
    if Code().sources != code.sources:
        sys.exit("Error: the code was edited meanwhile, so nothing was released.")
    RELEASED.write_text(code.as_release(), encoding="utf-8")
    print(f"Released {len(changed)} changed files. {len(comparison.rerun)} steps gave the stored numbers again.")
    if comparison.excused:
        print(f"A declared Change reaches {', '.join(sorted(comparison.excused))}. Store a new project with store.py.")


if __name__ == "__main__":
    main()

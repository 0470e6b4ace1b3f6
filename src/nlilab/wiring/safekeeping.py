"""Snakemake deletes a job's outputs before it runs. So first make sure that none of them is someone's work."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from nlilab.errors import InputError
from nlilab.output_folder import OutputFolder
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.receipts import read_receipt
from nlilab.wiring.config_place import ConfigPlace

_FOR_PEOPLE = {
    "checks.tsv",
    "data_card.md",
    "figures",
    "filtered",
    "pairs",
    "private",
    "prompts",
    "report.html",
    "review",
    "subsets",
    "tables",
    "trained",
}
"""The parts of a results folder that people open. Elsewhere, a file that has changed is taken to be damaged."""
_EDITED = "has been edited since nlilab wrote it"
_STRANGERS = "is not a file that nlilab wrote"
_MOST_NAMED = 10


def _outputs(jobs: Iterable[Request]) -> Iterator[str]:
    return chain.from_iterable(job.outputs for job in jobs)


def _inputs_among_outputs(planned: Sequence[Request], needed: Sequence[Request]) -> Iterator[str]:
    """Snakemake compares names, so it misses a user's input that is an output by another path."""
    inputs = set(chain.from_iterable(job.inputs for job in needed))
    given = {Path(file).resolve() for file in inputs.difference(_outputs(needed))}
    given_names = {path.name for path in given}
    for output in map(Path, _outputs(planned)):
        is_worth_resolving = output.name in given_names or output.is_dir()
        if is_worth_resolving and any(path.is_relative_to(output.resolve()) for path in given):
            yield f"{output} is, or holds, one of the files to read"


@cache
def _written_by_any_job(ledger: Ledger) -> dict[str, str | None]:
    written: dict[str, str | None] = {}
    for path in ledger.folder.rglob("*.json"):
        written |= read_receipt(path)["outputs"]
    return written


def _work_among_outputs(ledger: Ledger, job: Request, redraws: bool) -> Iterator[str]:
    names = [Path(file).relative_to(ledger.results) for file in job.outputs]
    present = [name for name in names if name.parts[0] in _FOR_PEOPLE and (ledger.results / name).exists()]
    if not present:
        return
    has_finished = ledger.path(job).is_file()
    # A job that was interrupted has a log and no receipt. Tables that are only redrawn come with neither.
    if not has_finished and (redraws or Path(job.log).exists()):
        return
    written = read_receipt(ledger.path(job))["outputs"] if has_finished else {}
    if not all(name.as_posix() in written for name in present):  # another job may have written it before
        written = _written_by_any_job(ledger) | written
    for name in present:
        path = ledger.results / name
        if name.as_posix() not in written:
            yield f"{path} {_STRANGERS}"
        elif path.is_dir():
            yield from (f"{file} {_EDITED}" for file in OutputFolder(path).edited())
            yield from (f"{file} {_STRANGERS}" for file in OutputFolder(path).strangers())
        elif ledger.checksums.of(path) != written[name.as_posix()]:
            yield f"{path} {_EDITED}"


def _edits_to_a_saved_result(ledger: Ledger, planned: Sequence[Request]) -> Iterator[str]:
    """A command's folder can be redrawn. Its files have no receipts until then, but are on the command's own list."""
    without_receipts = [job for job in planned if not ledger.path(job).is_file()]
    first_drawn = set(map(Path, _outputs(without_receipts)))
    yield from (f"{file} {_EDITED}" for file in OutputFolder(ledger.results).edited() if file in first_drawn)


def refuse_to_lose_work(
    ledger: Ledger,
    planned: Sequence[Request],
    needed: Sequence[Request],
    config_files: Sequence[str | Path],
    redraws: bool,
) -> None:
    """`planned` are the jobs that will run, and `needed` all those behind the targets."""
    try:
        problems = list(_inputs_among_outputs(planned, needed))
        for job in planned:
            problems += _work_among_outputs(ledger, job, redraws)
        problems += _edits_to_a_saved_result(ledger, planned)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
    config = ConfigPlace(ledger.results)
    if not redraws and config.is_taken(config_files):
        problems.append(f"{config.usual} is not as nlilab wrote it. To use it, pass it with --configfile")
    if problems:
        lines = ["Error: this run would replace files that may be your work, so nothing was run."]
        lines += problems[:_MOST_NAMED]
        if len(problems) > _MOST_NAMED:
            lines.append(f"and {len(problems) - _MOST_NAMED} more")
        raise SystemExit("\n  ".join(lines) + "\nMove or delete them, or choose another results_dir.")

"""Snakemake deletes a job's outputs before it runs. So first make sure that none of them is someone's work."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from nlilab.errors import InputError
from nlilab.output_folder import OutputFolder
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.receipts import read_receipt
from nlilab.wiring.config_place import ConfigPlace

_FOR_PEOPLE = {
    *("report.html", "data_card.md", "checks.tsv", "tables", "figures"),
    *("review", "filtered", "subsets", "pairs", "prompts", "private"),
}
"""The parts of a results folder that people open. Elsewhere, a file that has changed is taken to be damaged."""
_EDITED = "has been edited since nlilab wrote it"
_STRANGERS = "is not a file that nlilab wrote"
_MOST_NAMED = 10


def _inputs_among_outputs(planned: Sequence[Request], needed: Sequence[Request]) -> Iterator[str]:
    """Snakemake compares names, so it misses a user's input that is an output by another path."""
    made = {file for job in needed for file in job.outputs}
    given = {Path(file).resolve() for file in {file for job in needed for file in job.inputs} - made}
    given_names = {path.name for path in given}
    for file in (Path(file) for job in planned for file in job.outputs):
        if (file.name in given_names or file.is_dir()) and any(path.is_relative_to(file.resolve()) for path in given):
            yield f"{file} is, or holds, one of the files to read"


@cache
def _written_by_any_job(ledger: Ledger) -> dict[str, str | None]:
    receipts = map(read_receipt, ledger.folder.rglob("*.json"))
    return {name: checksum for receipt in receipts for name, checksum in receipt["outputs"].items()}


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
    if not all(name.as_posix() in written for name in present):  # an earlier version may have had another job for it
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
    first_drawn = {Path(file) for job in planned if not ledger.path(job).is_file() for file in job.outputs}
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
        problems += [problem for job in planned for problem in _work_among_outputs(ledger, job, redraws)]
        problems += _edits_to_a_saved_result(ledger, planned)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
    config = ConfigPlace(ledger.results)
    if not redraws and config.is_taken(config_files):
        problems.append(f"{config.usual} is not as nlilab wrote it. To use it, pass it with --configfile")
    if problems:
        lines = ["Error: this run would replace files that may be your work, so nothing was run.", *problems]
        if len(problems) > _MOST_NAMED:
            lines[1 + _MOST_NAMED :] = [f"and {len(problems) - _MOST_NAMED} more"]
        raise SystemExit("\n  ".join(lines) + "\nMove or delete them, or choose another results_dir.")

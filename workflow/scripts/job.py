"""What every entry point shares: it runs the step that its rule names, logs to the job's file, and leaves a receipt.

A step is a function of a script. What only one step needs is imported inside it, since the steps of a script can run in
different conda environments, and so that an edit to that code reruns no other step.
"""

import errno
import gc
import logging
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from nlilab.bundle import ROOT
from nlilab.errors import Crowded, InputError
from nlilab.placeholders import use_placeholders_for
from nlilab.plugins import load_on_demand
from nlilab.privacy import is_revealing, short_names, shortened, without_keys
from nlilab.reruns.attempts import Attempts
from nlilab.reruns.code import Code
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.marks import Marks
from nlilab.reruns.migrations.rechecks import read_outcomes, recheck_reading, redirected, write_outcome
from nlilab.reruns.opened_files import OpenedFiles
from nlilab.reruns.receipts import recipe

STARTED = time.monotonic()
CODE = Code()
log = logging.getLogger("nlilab")
Snakemake: TypeAlias = Any
"""What Snakemake hands to a script. Its files and params have whatever names the rule gives them."""

# Collecting garbage while transformers is imported, and again at exit, takes a quarter of a short job.
gc.set_threshold(200_000)


class Job:
    """What Snakemake hands to a script, and the job's place in the results folder."""

    def __init__(self, given: Snakemake) -> None:
        self.input = given.input
        self.output = given.output
        self.params = given.params
        self.wildcards = given.wildcards
        self.threads = given.threads
        self.options = given.config["running"]
        self.results = Path(self.options["results"])
        self.destination = self.results
        """The folder that its outputs lie in. A recheck has a scratch folder, so that the stored result stays."""
        self.cache = Path(self.options["cache"])
        use_placeholders_for(self.options["paths"])
        load_on_demand(self.options["plugins"])
        self._ledger = Ledger(self.results, CODE)
        self._request = Request.of(given)
        self._inputs = self._ledger.open(self._request)
        self.scratch = self._ledger.scratch(self._request)
        """For state to resume from. It lies outside the outputs, which Snakemake deletes before each attempt."""
        self.attempts = Attempts(self._ledger, self._request)
        if given.bench_iteration is not None:
            self.attempts.start_the_clock(self._inputs)
        self.rechecked = read_outcomes(self._request.rechecks)
        """What the checks of an earlier release's results have found."""
        self.marks = Marks(self._ledger, self.rechecked)
        self.opened = OpenedFiles()

    def recipe(self, step: str | None = None) -> str:
        """Identifies the job, with the code that it has loaded so far; or another `step` on the same inputs."""
        request = replace(self._request, params={"step": step}) if step else self._request
        return recipe(self._ledger.draft(request, list(map(self._ledger.checksums.meaning, request.inputs))))

    def watching(self, is_users_code: bool) -> AbstractContextManager[None]:
        """The files that a user's code opens count among the job's inputs."""
        return self.opened.watching() if is_users_code else nullcontext()

    def finish(self) -> None:
        self._ledger.close(self._request, self._inputs, self.opened)
        self.attempts.keep_the_result()


class _WithoutPaths(logging.Formatter):
    """For a job's log, which may be sent to others with the results. The console shows the whole message."""

    def __init__(self, given: Snakemake) -> None:
        super().__init__()
        options = given.config["running"]
        # These are cut by name, since the end of a path with spaces can't be told from the text around it.
        known = [*given.input, *options["paths"], options["results"], options["cache"], ROOT, sys.prefix]
        self._names = short_names(path for path in map(str, known) if is_revealing(path) and Path(path).name)

    def format(self, record: logging.LogRecord) -> str:
        return without_keys(shortened(super().format(record), self._names))


def _recheck(step: Callable[[Job], None], job: Job) -> None:
    def read_into(folder: Path) -> None:
        trial = copy(job)
        trial.destination = folder
        trial.output = redirected(job.params.stored, folder)
        step(trial)

    outcome = recheck_reading(read_into, job.results, job.params.stored, may_remake=job.params.may_remake)
    write_outcome(job.output.outcome, outcome)


def _perform(step: Callable[[Job], None], job: Job) -> None:
    with suppress(Crowded):
        step(job)
        job.finish()
        return
    log.warning("This job needs more memory than its share of the GPU, and will wait for a whole one.")
    job.options = {**job.options, "gpu_jobs": 1}
    gc.collect()
    _perform(step, job)


def run(script: dict[str, Snakemake]) -> None:
    """`script` is the globals of one, among which is the step that the rule names."""
    given = script["snakemake"]
    run_job(given, script[given.params.step])


def _start_logging(given: Snakemake) -> None:
    is_brief = given.config["running"]["brief"]
    console = logging.StreamHandler()
    console.setLevel(logging.WARNING if is_brief else logging.INFO)
    if is_brief and sys.stderr.isatty():  # first wipe the progress bar off the line
        console.setFormatter(logging.Formatter("\r\x1b[K%(message)s"))
    file = logging.FileHandler(given.log[0], "w", encoding="utf-8")
    file.setFormatter(_WithoutPaths(given))
    logging.basicConfig(format="%(message)s", handlers=[file, console], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def run_job(given: Snakemake, step: Callable[[Job], None]) -> None:
    """Bad input ends the job with its message and no traceback."""
    _start_logging(given)
    if given.params.get("stored"):
        step = partial(_recheck, step)
    try:
        job = Job(given)
        if job.attempts.take_back_the_result():
            log.info("An earlier attempt finished, and was then reported as failed. Its result is put back.")
        else:
            _perform(step, job)
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception as error:
        log.exception("Rule %s failed", given.rule)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            log.error("Error: the disk is full. Free some space and run the same command again.")
        sys.exit(1)
    gc.freeze()

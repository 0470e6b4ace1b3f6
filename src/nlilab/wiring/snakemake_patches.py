"""Every change that nlilab makes to Snakemake's internals, and the checks that they work. Each says why no hook serves.

As a module of another workflow, nlilab leaves that workflow's rules to Snakemake. What public hooks can do is in
`run_hooks`.
"""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import snakemake.api  # first, since its other modules import one another in a circle
from snakemake.benchmark import benchmarked
from snakemake.dag import DAG
from snakemake.exceptions import InputFunctionException, MissingRuleException
from snakemake.jobs import Job, Reason
from snakemake.logging import logger
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript
from snakemake.workflow import Workflow

from nlilab.errors import InputError
from nlilab.reruns.attempts import Attempts
from nlilab.reruns.job_requests import PIECES, Request
from nlilab.reruns.ledger import REMADE, Ledger
from nlilab.wiring import messages, warm_start
from nlilab.wiring.grid import Grid

TESTED = "9.27"
"""As in pyproject.toml."""
Method: TypeAlias = Callable[..., Any]
"""One of Snakemake's own. A patch takes it, and then its arguments."""
_WORTH_A_SERVER = 4
"""Jobs."""
_DEFAULT_JOBS_A_SECOND = 100


def _unfit(problem: str) -> SystemExit:
    return SystemExit(
        f"Error: nlilab can't work with Snakemake {snakemake.__version__}: {problem}. "
        f"Nothing was run. Install the version that it is tested with: pip install 'snakemake=={TESTED}.*'"
    )


def _wrap(owner: type, name: str, patch: Method) -> None:
    theirs = getattr(owner, name, None)
    if not callable(theirs):
        raise _unfit(f"it has no {owner.__name__}.{name}")
    setattr(owner, name, lambda *arguments, **options: patch(theirs, *arguments, **options))


def _always(value: Callable[[], object]) -> property:
    """An attribute that ignores what is assigned to it."""
    return property(lambda reason: value(), lambda reason, assigned: None)


class _ReasonWithoutTriggers(Reason):
    """Why a job of ours is to run, with none of Snakemake's rerun triggers: the receipts take their place.

    `--rerun-triggers` holds for a host workflow's rules too, and can't switch off file times. Marking the inputs as
    `ancient` would also keep a rerun from reaching what depends on it.
    """

    __slots__ = ()
    updated_input = _always(set)
    params_changed = input_changed = code_changed = software_stack_changed = _always(bool)


@dataclass
class _Progress:
    saves: set[int]
    """The times of a job's saved states."""
    attempt: int = 0
    """The last attempt that added to them."""


def timing_of(job: Job) -> Path | None:
    """Only the costly jobs are timed."""
    return Path(job.benchmark) if job.benchmark else None


def _encodes(job: Job) -> bool:
    return any(file.endswith(PIECES) for file in job.output)


async def _plan_without_encodings(theirs: Method, dag: DAG, **options: object) -> None:
    """Plan as though nothing depended on encoded examples, so that making them for one training reruns no other."""
    hidden = {job: dag.depending.pop(job) for job in list(dag.depending) if _encodes(job)}
    await theirs(dag, **options)
    dag.depending.update(hidden)


def _check_reason(job: Job, reason: Reason) -> None:
    if reason and not (reason.forced or reason.missing_output or reason.updated_input_run):
        raise _unfit(f"it would rerun {job.rule.name} for a reason of its own ({', '.join(reason.get_names())})")


def _watching(script: PythonScript, pid: int) -> AbstractContextManager:
    """By default a benchmark reads a new job's memory map twice a second, a twentieth of the demo's time."""
    return benchmarked(pid, script.bench_record, interval=4) if script.bench_record else nullcontext()


class Patches:
    """Making one installs them."""

    def __init__(self, workflow: Workflow, grid: Grid) -> None:
        self._workflow = workflow
        self._grid = grid
        self._our_logs = f"{grid.results / 'logs'}{os.sep}"
        self._has_planned = False
        self._outdated: set[Job] = set()
        """The jobs that their receipts have forced to run."""
        self._ledger = Ledger(grid.results)
        self._has_started = False
        self._progress: dict[Job, _Progress] = {}
        self._forks = False
        self.spared = 0
        """How many planned jobs did not have to run."""
        _wrap(DAG, "init", self._build)
        _wrap(DAG, "update_needrun", self._plan)
        _wrap(DAG, "check_output_mtime", self._check_file_times)
        _wrap(DAG, "finish", self._finish_job)
        _wrap(JobScheduler, "_handle_error", self._retry)
        _wrap(PythonScript, "execute_script", self._execute)

    def is_ours(self, job: Job) -> bool:
        return any(str(log).startswith(self._our_logs) for log in job.rule.log)

    def _leads(self, dag: DAG) -> bool:
        """A cluster's node parses the workflow too, and runs what it is told to."""
        return dag.workflow is self._workflow and self._workflow.is_main_process

    # Planning.

    async def _build(self, theirs: Method, dag: DAG, **options: object) -> None:
        """Give a user's mistake a few lines, and no traceback. `onerror` is not called before the jobs are planned."""
        try:
            await theirs(dag, **options)
        except MissingRuleException:
            unknown = [file for file in dag.targetfiles if not dag.output_index.match_producers(file)]
            if unknown:
                raise SystemExit(f"Error: {messages.unknown_target(self._grid, unknown[0])}") from None
            raise
        except InputFunctionException as error:
            if isinstance(error.__context__, InputError):
                raise SystemExit(f"Error: {error.__context__}") from None
            raise

    async def _plan(self, theirs: Method, dag: DAG, **options: object) -> None:
        """Let Snakemake plan the jobs whose files are missing, and then again with those that the receipts add.

        No hook decides what is out of date, and `--forcerun` is read before the jobs are known.
        """
        for job in filter(self.is_ours, dag.jobs):
            dag.reason(job).__class__ = _ReasonWithoutTriggers
        await _plan_without_encodings(theirs, dag, **options)
        if not self._leads(dag):
            return
        try:
            causes = self._force_outdated(dag)
        except InputError as error:
            raise SystemExit(f"Error: {error}") from None
        if causes:
            logger.warning(messages.outdated(Counter(causes.values())))
            await _plan_without_encodings(theirs, dag)
            if not self._workflow.dag_settings.allowed_rules and not all(map(dag.needrun, causes)):
                raise _unfit("it would not rerun the jobs that are out of date")
        self._outdated.update(causes)
        self._has_planned = True

    def _force_outdated(self, dag: DAG) -> dict[Job, str]:
        """Returns those jobs, each with its cause."""
        ledger = Ledger(self._grid.results)
        causes = {}
        for job in chain.from_iterable(dag.toposorted()):
            if not (self.is_ours(job) and job.output):
                continue
            _check_reason(job, dag.reason(job))
            is_settled = dag.needrun(job) or dag.finished(job) or dag.forcefiles.issuperset(job.output)
            is_unwanted = _encodes(job) and not Path(job.output[0]).exists()
            if is_settled or is_unwanted:
                continue
            if reason := ledger.reason_to_rerun(Request.of(job)):
                dag.forcefiles.update(job.output)
                causes[job] = reason if reason == REMADE else f"{job.rule.name}: {reason}"
        ledger.checksums.remember()
        return causes

    # Running.

    def start(self, ledger: Ledger, jobs: Sequence[Job], *, alone: bool) -> None:
        """Just before the first of these planned jobs. `alone` says that nlilab is not a module of another workflow."""
        self._ledger = ledger
        self._has_started = True
        self._progress = {job: _Progress(self._saves(job)) for job in jobs if job.restart_times}
        self._lift_the_rate_limit()
        runs_in_this_python = self._workflow.local_exec and not self._workflow.deployment_settings.deployment_method
        # On macOS, a process that has loaded the system's libraries can't be forked safely.
        self._forks = alone and runs_in_this_python and sys.platform == "linux" and len(jobs) >= _WORTH_A_SERVER
        if self._forks:
            warm_start.start_server(Path(str(job.rule.conda_env)).stem for job in jobs)

    def check_that_it_planned(self) -> None:
        if not self._has_planned:
            raise _unfit("it did not ask which results are out of date")

    def _lift_the_rate_limit(self) -> None:
        """Under a limit, each finished job makes Snakemake poll the waiting ones once more a second, for good.

        That soon takes a core from the trainings. No option lifts the default limit, which is never reached.
        """
        limit = self._workflow.scheduler.job_rate_limiter
        if limit and limit.max_jobs / limit.timespan >= _DEFAULT_JOBS_A_SECOND:
            self._workflow.scheduler.job_rate_limiter = None

    async def _check_file_times(self, theirs: Method, dag: DAG, job: Job, *more: object, **options: object) -> None:
        """Snakemake fails a job whose input has a later time than its output, as a copy can. No option stops that."""
        if not self.is_ours(job):
            await theirs(dag, job, *more, **options)

    async def _finish_job(self, theirs: Method, dag: DAG, job: Job, **options: object) -> bool:
        """Drop a finished job's saved state, and the planned jobs that its new outputs leave current.

        Snakemake would run all that depends on a job, even if its outputs have come out the same. No hook can take a
        job out of the plan.
        """
        has_ready_jobs = await theirs(dag, job, **options)
        if not self._leads(dag) or self._workflow.dryrun:
            return has_ready_jobs
        # Only now, since a cluster can report a job as failed after it has finished.
        for member in job if job.is_group() else [job]:
            if self.is_ours(member):
                request = Request.of(member)
                Attempts(self._ledger, request).close(timing_of(member))
                self._ledger.drop_saved_state(request)
        waiting = list(dag.depending.get(job, ()))
        while waiting and self._has_started:
            dependant = waiting.pop()
            if self._stays_current(dag, dependant):
                dag.register_running({dependant})
                await theirs(dag, dependant, **options)
                self._count_as_finished(dependant)
                waiting += dag.depending[dependant]
        return has_ready_jobs

    def _stays_current(self, dag: DAG, job: Job) -> bool:
        """For a job that was planned, and whose inputs may now have been made."""
        if not (job in dag.ready_jobs and self.is_ours(job) and job.output):
            return False
        is_asked_for = not dag.forcefiles.isdisjoint(job.output) and job not in self._outdated
        if is_asked_for or job.rule in dag.forcerules:
            return False
        wanted = job.output if job in dag.targetjobs else chain.from_iterable(dag.depending[job].values())
        is_whole = all(Path(file).exists() for file in chain(job.input, wanted))
        return is_whole and not self._ledger.reason_to_rerun(Request.of(job))

    def _count_as_finished(self, job: Job) -> None:
        self._ledger.drop_spare(Request.of(job))
        logger.debug(f"{job.rule.name} stays current: {job.output[0]}")
        self.spared += 1
        self._workflow.scheduler.finished_jobs += 1
        self._workflow.scheduler.progress()

    def _saves(self, job: Job) -> set[int]:
        return Attempts(self._ledger, Request.of(job)).progress()

    def _retry(self, theirs: Method, scheduler: JobScheduler, job: Job, **options: object) -> None:
        """Count a job's retries from its last attempt that made progress, so that no time limit is too short for it.

        The `retries` directive takes only a number, for all of a rule's jobs.
        """
        if job not in self._progress:
            theirs(scheduler, job, **options)
            return
        progress = self._progress[job]
        saves = self._saves(job)
        if saves - progress.saves:
            progress.attempt = job.attempt
        progress.saves = saves
        retries = job.rule.restart_times
        job.rule.restart_times = retries + progress.attempt
        try:
            theirs(scheduler, job, **options)
        finally:
            job.rule.restart_times = retries

    def _execute(self, theirs: Method, script: PythonScript, file: str, **options: object) -> None:
        """Start a local job as a fork of a warm process.

        An executor plug-in could too, but a Snakefile can't choose one, so plain `snakemake` would go without.
        """
        if not self._forks:
            theirs(script, file, **options)
            return
        status = warm_start.run_job(file, script.threads, script.resources.get("tmpdir"), partial(_watching, script))
        if status:
            raise subprocess.CalledProcessError(status, str(script.path.get_filename()))

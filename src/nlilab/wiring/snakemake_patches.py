"""Every change that nlilab makes to Snakemake's internals, each for its own rules only, and the checks that they work.

Snakemake has no hook for deciding what is out of date, for counting retries, for starting a script, or for a quiet
console with a full log.
"""

import logging
import os
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import snakemake.api  # first, since its other modules import one another in a circle
from snakemake.benchmark import benchmarked
from snakemake.dag import DAG
from snakemake.exceptions import InputFunctionException, MissingRuleException
from snakemake.io import _IOFile
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.persistence import PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript

from nlilab.errors import InputError
from nlilab.privacy import without_passwords
from nlilab.reruns.job_requests import PIECES, Request
from nlilab.reruns.ledger import REMADE, Ledger
from nlilab.reruns.migrations.folders import keep_unlisted_folders
from nlilab.reruns.restore import set_aside
from nlilab.wiring import messages, targets, warm_start
from nlilab.wiring.grid import Grid
from nlilab.wiring.safekeeping import refuse_to_lose_work

TESTED = "9.27"
"""As in pyproject.toml."""
_MUTED_REASONS = ("updated_input", "params_changed", "input_changed", "code_changed", "software_stack_changed")
_WORTH_A_SERVER = 4
"""Jobs."""


def _unfit(problem: str) -> SystemExit:
    return SystemExit(
        f"Error: nlilab can't work with Snakemake {snakemake.__version__}: {problem}. "
        f"Nothing was run. Install the version that it is tested with: pip install 'snakemake=={TESTED}.*'"
    )


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` takes Snakemake's own method, and then its arguments."""
    if not callable(theirs := getattr(owner, name, None)):
        raise _unfit(f"it has no {owner.__name__}.{name}")
    setattr(owner, name, lambda *arguments, **options: wrapper(theirs, *arguments, **options))


async def _never() -> bool:
    return False


async def _nothing() -> AsyncIterator[str]:
    for file in list[str]():
        yield file


def _encodes(job: Any) -> bool:
    return any(file.endswith(PIECES) for file in job.output)


async def _without_encodings(theirs: Callable[..., Any], dag: Any, **options: Any) -> None:
    """Plan as though nothing depended on encoded examples, so that making them for one training reruns no other."""
    hidden = {job: dag.depending.pop(job) for job in list(dag.depending) if _encodes(job)}
    await theirs(dag, **options)
    dag.depending.update(hidden)


def _hide_passwords(record: logging.LogRecord) -> bool:
    """Snakemake's header repeats the command line, which can hold a mirror's password."""
    if isinstance(command := vars(record).get("cmd"), str):
        record.cmd = without_passwords(command)
    return True


class Patches:
    """Making one installs them."""

    def __init__(self, workflow: Any, grid: Grid) -> None:
        self._workflow, self._grid = workflow, grid
        self._has_planned = self._forks = False
        self._outdated: set[Any] = set()
        self._ledger: Ledger | None = None
        """While jobs are running."""
        self._spared = 0
        self._progress: dict[Any, tuple[set[int], int]] = {}
        """By job: the times of its saved states, and the last attempt that added to them."""
        _wrap(DAG, "init", self._build)
        _wrap(DAG, "finish", self._finish_job)
        _wrap(DAG, "update_needrun", self._plan)
        _wrap(JobScheduler, "run", self._submit)
        _wrap(JobScheduler, "_handle_error", self._retry)
        _wrap(PythonScript, "execute_script", self._execute)
        # Marking inputs as ancient, in place of this, would also keep a rerun from reaching what depends on it.
        self._mute(_IOFile, "is_newer", _never, lambda file, _: file.rule)
        self._mute(DAG, "check_output_mtime", _never)
        self._mute(Job, "outputs_older_than_script_or_notebook", _nothing, lambda job: job.rule)
        for trigger in ("params", "input", "code", "software_stack"):
            self._mute(PersistenceBase, f"{trigger}_changed", list)

        logger.addFilter(_hide_passwords)
        output = workflow.output_settings
        if os.environ.get(messages.BRIEF) and workflow.is_main_process and not (output.dryrun or output.verbose):
            from nlilab.wiring.console import Console  # it needs tqdm, which a Python that only plans can lack

            for handler in (handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"):
                handler.addFilter(Console(self.finish))

    def _is_ours(self, rule: Any) -> bool:
        """As a module, nlilab must leave the other workflow's rules to Snakemake."""
        return rule is not None and any(
            str(log).startswith(f"{self._grid.results / 'logs'}{os.sep}") for log in rule.log
        )

    def _mute(
        self, owner: type, name: str, answer: Callable[[], Any], rule_of: Callable = lambda _, job, *more: job.rule
    ) -> None:
        """Make one of Snakemake's own reasons to rerun always give `answer()`."""

        def method(theirs: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            return answer() if self._is_ours(rule_of(*arguments)) else theirs(*arguments, **options)

        _wrap(owner, name, method)

    async def _build(self, theirs: Callable[..., Any], dag: Any, **options: Any) -> None:
        try:
            await theirs(dag, **options)
        except MissingRuleException:
            made = self._workflow.dag.output_index.match_producers
            for target in (file for file in dag.targetfiles if not made(file)):
                raise SystemExit(f"Error: {messages.unknown_target(self._grid, target)}") from None
            raise
        except InputFunctionException as error:
            if isinstance(error.__context__, InputError):
                raise SystemExit(f"Error: {error.__context__}") from None
            raise

    async def _plan(self, theirs: Callable[..., Any], dag: Any, **options: Any) -> None:
        """Snakemake plans the jobs whose files are missing, and then again with those that the receipts add."""
        await _without_encodings(theirs, dag, **options)
        if dag.workflow is not self._workflow or not self._workflow.is_main_process:
            return
        ledger, causes, outdated = Ledger(self._grid.results), Counter[str](), []
        for job in (job for job in chain.from_iterable(dag.toposorted()) if self._is_ours(job.rule) and job.output):
            if muted := [name for name in _MUTED_REASONS if getattr(dag.reason(job), name)]:
                raise _unfit(f"it would rerun {job.rule.name} for a reason of its own ({muted[0]})")
            unwanted = _encodes(job) and not Path(job.output[0]).exists()
            if not (dag.needrun(job) or dag.finished(job) or dag.forcefiles.issuperset(job.output) or unwanted):
                try:
                    reason = ledger.reason_to_rerun(Request.of(job))
                except InputError as error:
                    raise SystemExit(f"Error: {error}") from None
                if reason:
                    dag.forcefiles.update(job.output)
                    causes[reason if reason == REMADE else f"{job.rule.name}: {reason}"] += 1
                    outdated.append(job)
        ledger.checksums.remember()
        if causes:
            logger.warning(messages.outdated(causes))
            await _without_encodings(theirs, dag)
            if not self._workflow.dag_settings.allowed_rules and not all(map(dag.needrun, outdated)):
                raise _unfit("it would not rerun the jobs that are out of date")
        self._outdated.update(outdated)
        self._has_planned = True

    def _stays_current(self, dag: Any, job: Any) -> bool:
        """For a job that was planned, and whose inputs have now been made."""
        if not (self._ledger and job in dag.ready_jobs and self._is_ours(job.rule) and job.output):
            return False
        forced = not dag.forcefiles.isdisjoint(job.output) and job not in self._outdated
        if forced or job.rule in dag.forcerules:
            return False
        wanted = job.output if job in dag.targetjobs else chain.from_iterable(dag.depending[job].values())
        there = all(Path(file).exists() for file in chain(job.input, wanted))
        return there and not self._ledger.reason_to_rerun(Request.of(job))

    async def _finish_job(self, theirs: Callable[..., Any], dag: Any, job: Any, **options: Any) -> bool:
        """Snakemake would run all that depends on a job, even if its outputs have come out the same."""
        has_ready_jobs, waiting = await theirs(dag, job, **options), list(dag.depending.get(job, ()))
        while waiting and self._ledger and dag.workflow is self._workflow:
            if self._stays_current(dag, job := waiting.pop()):
                dag.register_running({job})
                await theirs(dag, job, **options)
                waiting += dag.depending[job]
                self._ledger.drop_spare(Request.of(job))
                logger.debug(f"{job.rule.name} stays current: {job.output[0]}")
                self._spared += 1
                self._workflow.scheduler.finished_jobs += 1
                self._workflow.scheduler.progress()
        return has_ready_jobs

    def _submit(self, theirs: Callable[..., None], scheduler: Any, jobs: Any, *more: Any, **options: Any) -> None:
        """Snakemake removes an old log only on the node, so it would be shown as that of a job that never got there."""
        ours = (job for job in jobs if self._ledger and not job.is_group() and self._is_ours(job.rule))
        for log in (log for job in ours for log in job.log):
            Path(log).unlink(missing_ok=True)
        return theirs(scheduler, jobs, *more, **options)

    def _saves(self, job: Any) -> set[int]:
        assert self._ledger
        return {path.stat().st_mtime_ns for path in self._ledger.scratch(Request.of(job)).glob("*.pt")}

    def _retry(self, theirs: Callable[..., None], scheduler: Any, job: Any, **options: Any) -> None:
        """Count a job's retries from its last attempt that made progress, so that no time limit is too short for it."""
        if job not in self._progress:
            return theirs(scheduler, job, **options)
        saves, retries = self._saves(job), job.rule.restart_times
        self._progress[job] = saves, (job.attempt if saves - self._progress[job][0] else self._progress[job][1])
        job.rule.restart_times = retries + self._progress[job][1]
        try:
            return theirs(scheduler, job, **options)
        finally:
            job.rule.restart_times = retries

    def submits_to_slurm(self) -> bool:
        """A dry run doesn't know its executor, so there a limit on cluster jobs is the sign."""
        workflow = self._workflow
        planned = workflow.output_settings.dryrun and workflow.resource_settings.nodes is not None
        return workflow.is_main_process and (planned or getattr(workflow.executor_plugin, "name", None) == "slurm")

    async def _is_stale(self, ledger: Ledger, file: str, known: dict[Any, bool]) -> bool:
        """Whether a run that asked for this file would remake it."""
        try:
            job, *_ = await self._workflow.dag.file2jobs(file)
        except MissingRuleException:  # one of the user's, or of the package's
            return False
        if job not in known:
            behind = [await self._is_stale(ledger, one, known) for one in job.input if not one.endswith(PIECES)]
            known[job] = any(behind) or (self._is_ours(job.rule) and bool(ledger.reason_to_rerun(Request.of(job))))
        return known[job]

    def start(self, *, alone: bool) -> None:
        """Just before the first job. `alone` says that nlilab is not a module of another workflow."""
        workflow = self._workflow
        if not self._has_planned:
            raise _unfit("it did not ask which results are out of date")
        jobs = [job for job in workflow.dag.needrun_jobs() if self._is_ours(job.rule)]
        ledger = Ledger(self._grid.results)
        needed = [Request.of(job) for job in workflow.dag.jobs if self._is_ours(job.rule)]
        planned = list(map(Request.of, jobs))
        refuse_to_lose_work(ledger, planned, needed, workflow.configfiles, self._grid.config.redraw)
        for copy in keep_unlisted_folders(ledger.results, (file for job in planned for file in job.outputs)):
            logger.warning(f"Note: the filtered files are written again. The earlier ones are kept in {copy}.")
        self._ledger = ledger
        self._progress = {job: (self._saves(job), 0) for job in jobs if job.restart_times}
        ledger.note_replaced(file for job in jobs for file in job.output if file.endswith(".json") or file.is_directory)
        try:
            for job in (job for job in jobs if job.benchmark):
                set_aside(ledger, ledger.name(Request.of(job)))
        except OSError as error:
            logger.warning(f"Old results can't be kept while they are remade: {error}")

        # Under a rate limit, each finished job makes Snakemake poll the waiting ones once more a second, for good. That
        # soon takes a core from the trainings. No option lifts the default of 100 a second, which is never reached.
        limit = workflow.scheduler.job_rate_limiter
        if limit and limit.max_jobs / limit.timespan >= 100:
            workflow.scheduler.job_rate_limiter = None

        # On macOS, a process that has loaded the system's libraries can't be forked safely.
        plain = alone and workflow.local_exec and not workflow.deployment_settings.deployment_method
        self._forks = plain and sys.platform == "linux" and len(jobs) >= _WORTH_A_SERVER
        if self._forks:
            warm_start.start_server(Path(str(job.rule.conda_env)).stem for job in jobs)

    def _execute(self, theirs: Callable[..., None], script: Any, file: str, **options: Any) -> None:
        if not self._forks:
            return theirs(script, file, **options)

        def watch(pid: int) -> AbstractContextManager:
            # By default it reads a new job's memory map twice a second, which takes a twentieth of the demo's time.
            return benchmarked(pid, script.bench_record, interval=4) if script.bench_record else nullcontext()

        if status := warm_start.run_job(file, script.threads, script.resources.get("tmpdir"), watch):
            raise subprocess.CalledProcessError(status, str(script.path.get_filename()))
        return None

    def finish(self) -> None:
        files = {Path(file) for job in self._workflow.dag.jobs for file in chain(job.input, job.output)}
        ledger, known = Ledger(self._grid.results), dict[Any, bool]()
        try:
            stale = [
                name
                for name, earlier in targets.left_over(self._grid, files).items()
                if targets.obstacle(self._grid, name)
                or any(self._workflow.async_run(self._is_stale(ledger, str(file), known)) for file in earlier)
            ]
        except InputError as error:  # a damaged receipt of a job that this run had no use for
            logger.warning(f"Other results may be out of date: {error}")
            stale = []
        print(messages.closing(self._grid, files, stale, self._spared), file=sys.stderr)

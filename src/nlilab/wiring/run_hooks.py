"""What nlilab does as a run starts and ends, through Snakemake's public hooks: its handlers and its logger."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import snakemake.api  # noqa: F401 (first, since its other modules import one another in a circle)
from snakemake.exceptions import MissingRuleException
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.workflow import Workflow
from snakemake_interface_logger_plugins.common import LogEvent

from nlilab.errors import InputError
from nlilab.privacy import without_passwords
from nlilab.reruns.attempts import Attempts
from nlilab.reruns.job_requests import PIECES, Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.false_classifiers import correct_stored_configs
from nlilab.reruns.migrations.folders import keep_unlisted_folders
from nlilab.reruns.restore import set_aside
from nlilab.wiring import messages, slurm, targets
from nlilab.wiring.early_warnings import EarlyWarnings
from nlilab.wiring.grid import Grid
from nlilab.wiring.safekeeping import refuse_to_lose_work
from nlilab.wiring.snakemake_patches import Patches, timing_of


def _hide_passwords(record: logging.LogRecord) -> bool:
    """Snakemake's header repeats the command line, which can hold a mirror's password."""
    command = getattr(record, "cmd", None)
    if isinstance(command, str):
        record.cmd = without_passwords(command)
    return True


def _remove_old_logs(logs_by_id: Mapping[int, str], record: logging.LogRecord) -> bool:
    """Snakemake removes an old log only on the node, so it would be shown as that of a job that never got there."""
    if getattr(record, "event", None) == LogEvent.JOB_STARTED:
        for job_id in logs_by_id.keys() & vars(record)["jobs"]:
            Path(logs_by_id[job_id]).unlink(missing_ok=True)
    return True


def _keep_what_will_be_replaced(ledger: Ledger, planned: Sequence[Job]) -> None:
    outputs = list(chain.from_iterable(job.output for job in planned))
    for copy in keep_unlisted_folders(ledger.results, outputs):
        logger.warning(f"Note: the filtered files are written again. The earlier ones are kept in {copy}.")
    ledger.note_replaced(file for file in outputs if file.endswith(".json") or file.is_directory)
    try:
        for job in planned:
            if timing_of(job):
                set_aside(ledger, ledger.name(Request.of(job)))
    except OSError as error:
        logger.warning(f"Old results can't be kept while they are remade: {error}")


class RunHooks:
    def __init__(self, workflow: Workflow, grid: Grid, patches: Patches) -> None:
        self._workflow = workflow
        self._grid = grid
        self._patches = patches
        self._warnings = EarlyWarnings(grid, logger.warning)
        self._planned_by_id: dict[int, Job] = {}
        logger.addFilter(_hide_passwords)
        if workflow.is_main_process:
            logger.addFilter(self._look_at_finished_jobs)
        output = workflow.output_settings
        if os.environ.get(messages.BRIEF) and workflow.is_main_process and not (output.dryrun or output.verbose):
            self._quieten_the_console()
        # Not in `start`, which a run with nothing to do never reaches.
        if workflow.is_main_process and not output.dryrun:
            for message in correct_stored_configs(grid.results):
                logger.warning(message)

    def _quieten_the_console(self) -> None:
        from nlilab.wiring.console import Console  # it needs tqdm, which a Python that only plans can lack

        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(Console(when_idle=self.finish))

    def _submits_to_slurm(self) -> bool:
        """A dry run doesn't know its executor, so there the settings of any remote one are the sign."""
        workflow = self._workflow
        is_remote = workflow.resource_settings.nodes and getattr(workflow.execution_settings, "use_threads", False)
        plans_for_a_cluster = workflow.output_settings.dryrun and bool(is_remote)
        uses_slurm = getattr(workflow.executor_plugin, "name", None) == "slurm"
        return workflow.is_main_process and (plans_for_a_cluster or uses_slurm)

    def partitions_called(self, name: str | None) -> list[slurm.Partition]:
        """Those whose limits a job must keep within, if it goes to Slurm."""
        return self._warnings.partitions.get(name, []) if self._submits_to_slurm() else []

    def _look_at_finished_jobs(self, record: logging.LogRecord) -> bool:
        """Those of earlier runs once the plan is made, in a dry run too, and then each as it finishes."""
        event = getattr(record, "event", None)
        dag = self._workflow.dag
        if event == LogEvent.RUN_INFO and dag:
            self._warnings.expect(Request.of(job) for job in dag.needrun_jobs() if self._patches.is_ours(job))
            self._warnings.look_at(file for job in dag.jobs if not dag.needrun(job) for file in job.output)
        elif event == LogEvent.JOB_FINISHED and vars(record)["job_id"] in self._planned_by_id:
            self._warnings.look_at(self._planned_by_id[vars(record)["job_id"]].output)
        return True

    def start(self, *, alone: bool) -> None:
        """Just before the first job. `alone` says that nlilab is not a module of another workflow."""
        self._patches.check_that_it_planned()
        dag = self._workflow.dag
        ledger = Ledger(self._grid.results)
        requests = {job: Request.of(job) for job in filter(self._patches.is_ours, dag.jobs)}
        planned = [job for job in dag.needrun_jobs() if job in requests]
        refuse_to_lose_work(
            ledger,
            planned=[requests[job] for job in planned],
            needed=list(requests.values()),
            config_files=self._workflow.configfiles,
            redraws=self._grid.config.redraw,
        )
        _keep_what_will_be_replaced(ledger, planned)
        # A run that was killed can leave the state of a job that went on to finish.
        for job, request in requests.items():
            Attempts(ledger, request).close(timing_of(job))
        for job in requests.keys() - planned:
            ledger.drop_saved_state(requests[job])
        self._planned_by_id = {job.jobid: job for job in planned}
        logger.addFilter(partial(_remove_old_logs, {job.jobid: requests[job].log for job in planned}))
        self._patches.start(ledger, planned, alone=alone)

    async def _is_stale(self, ledger: Ledger, file: str, known: dict[Job, bool]) -> bool:
        """Whether a run that asked for this file would remake it."""
        try:
            job, *_ = await self._workflow.dag.file2jobs(file)
        except MissingRuleException:  # one of the user's, or of the package's
            return False
        if job not in known:
            inputs = [path for path in job.input if not path.endswith(PIECES)]
            are_stale = [await self._is_stale(ledger, path, known) for path in inputs]
            known[job] = any(are_stale) or (
                self._patches.is_ours(job) and bool(ledger.reason_to_rerun(Request.of(job)))
            )
        return known[job]

    def _stale_targets(self, files_of_the_run: set[Path]) -> list[str]:
        """Those that an earlier run made, and that this one has left out of date."""
        ledger = Ledger(self._grid.results)
        known: dict[Job, bool] = {}

        def is_stale(file: Path) -> bool:
            return self._workflow.async_run(self._is_stale(ledger, str(file), known))

        left_over = targets.left_over(self._grid, files_of_the_run)
        return [name for name in left_over if targets.obstacle(self._grid, name) or any(map(is_stale, left_over[name]))]

    def finish(self) -> None:
        files: set[Path] = set()
        for job in self._workflow.dag.jobs:
            files.update(map(Path, [*job.input, *job.output]))
        try:
            stale = self._stale_targets(files)
        except InputError as error:  # a damaged receipt of a job that this run had no use for
            logger.warning(f"Other results may be out of date: {error}")
            stale = []
        print(messages.closing(self._grid, files, stale, self._patches.spared), file=sys.stderr)

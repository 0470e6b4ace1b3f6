"""What one attempt at a job leaves for the next, beside its saved state: a finished result, and the time that it took.

A cluster can report a job as failed after it has finished, as when its time limit falls just then. Snakemake then
deletes the outputs. So a job keeps hard links to them until Snakemake has taken it as finished.
"""

import csv
import hashlib
import json
import logging
import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from nlilab.files import replacing
from nlilab.privacy import PRIVATE
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.restore import KEPT_RECEIPT, is_whole, keep, put_back

log = logging.getLogger(__name__)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Attempts:
    """Those at one job."""

    def __init__(self, ledger: Ledger, request: Request) -> None:
        self._ledger = ledger
        self._request = request
        self._job = ledger.name(request)
        self._scratch = ledger.scratch(request)
        self._finished = self._scratch / "finished"
        self._clock = self._scratch / "clock.json"
        """It has the seconds of the earlier attempts, and its own time is the start of the latest."""

    def progress(self) -> set[int]:
        """The times, in nanoseconds, of all that the attempts have saved."""
        saved = [*self._scratch.rglob("*.pt"), *self._finished.glob(KEPT_RECEIPT)]
        return {path.stat().st_mtime_ns for path in saved}

    # In the job.

    def start_the_clock(self, inputs: list[str | None]) -> None:
        """An earlier attempt counts up to its last save, if it had these inputs' checksums and these settings."""
        work = hashlib.sha256(json.dumps([self._request.settings, inputs]).encode()).hexdigest()
        seconds = 0.0
        if self._clock.is_file() and (earlier := json.loads(self._clock.read_bytes()))["work"] == work:
            started = self._clock.stat().st_mtime_ns
            seconds = earlier["seconds"] + (max({started, *self.progress()}) - started) / 1e9
        with replacing(self._clock) as file:
            file.write(json.dumps({"work": work, "seconds": seconds}).encode())

    def keep_the_result(self) -> None:
        """Once the job has its receipt. What is private has no second place, and is cheap to make again."""
        if any(Path(file).is_relative_to(self._ledger.results / PRIVATE) for file in self._request.outputs):
            return
        try:
            keep(self._ledger, self._job, self._finished)
        except OSError as error:
            log.info("The result can't be kept for another attempt: %s", error)

    def take_back_the_result(self) -> bool:
        """Put an earlier attempt's outputs and receipt in place, if it finished and they are current."""
        if not (self._request.outputs and is_whole(self._finished, self._finished / KEPT_RECEIPT)):
            return False
        put_back(self._ledger, self._job, self._finished)
        if self._ledger.reason_to_rerun(self._request) is None:
            return True
        for path in (self._ledger.path(self._request), *map(Path, self._request.outputs), self._finished):
            _delete(path)
        return False

    # In Snakemake's own process.

    def close(self, timing: Path | None) -> None:
        """If the job stands as finished, add the earlier attempts to its `timing`, and drop what they left for it."""
        if not (self._scratch.exists() and self._ledger.has_finished(self._request)):
            return
        if timing and timing.is_file() and self._clock.is_file():
            _add_seconds(timing, json.loads(self._clock.read_bytes())["seconds"])
        with suppress(OSError):  # a job that is still ending may hold one open
            _delete(self._clock)
            _delete(self._finished)


def _add_seconds(timing: Path, seconds: float) -> None:
    """To Snakemake's benchmark file, which is of the last attempt alone."""
    if not seconds:
        return
    (row,) = csv.DictReader(timing.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    total = float(row["s"]) + seconds
    row |= {"s": f"{total:.2f}", "h:m:s": str(timedelta(seconds=int(total)))}
    with replacing(timing) as file:
        file.write("".join("\t".join(line) + "\n" for line in (row.keys(), row.values())).encode())

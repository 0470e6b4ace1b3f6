"""What `nlilab run` shows of Snakemake's messages: a progress bar, warnings and errors. Its log file has them all."""

import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

_ROUTINE = (
    *(
        "Using shell",
        "Building DAG",
        "Assuming ",
        "host: ",
        "Provided ",
        "Rules claiming",
        "Conda environments: ignored",
        "Select jobs",
        "Activating conda",
    ),
    *("Removing output files", "Shutting down", "Elapsed time", "Job ", "RuleException", "Exiting because"),
)


def _failure(job: Mapping[str, Any]) -> str:
    """With a cluster's own reason, which is all that there is of a job that it refused."""
    reason = (job["rule_msg"] or "").partition("For further error details")[0].partition("\n")[0].strip()
    logs = [f"Its log is {log}." for log in job["log"] if Path(log).exists()]
    return " ".join(filter(None, [f"A job of {job['rule_name']} failed.", reason, *logs]))


class Console(logging.Filter):
    def __init__(self, when_idle: Callable[[], None]) -> None:
        super().__init__()
        self._when_idle, self._bar = when_idle, tqdm(disable=True)
        self._running: dict[int, str] = {}
        self._tenths = 0

    def filter(self, record: logging.LogRecord) -> bool:
        fields, text = vars(record), str(record.msg)
        event = str(getattr(fields.get("event"), "value", fields.get("event") or ""))
        if event == "run_info" and sys.stderr.isatty():
            shape = "{n_fmt} of {total_fmt} jobs |{bar:20}| {elapsed} {desc}"
            self._bar = tqdm(total=fields["stats"]["total"], position=0, bar_format=shape, leave=False)
        elif event == "job_info":
            self._running[fields["jobid"]] = fields["rule_name"]
        elif event == "job_finished":
            self._running.pop(fields["job_id"], None)
        elif event == "progress":
            self._advance(fields["done"], fields["total"])
        elif event == "job_error":
            self._running.pop(fields["jobid"], None)
            self._bar.write(_failure(fields), sys.stderr)
        elif text.startswith("Nothing to be done"):
            print("Everything is up to date.", file=sys.stderr)
            self._when_idle()
        elif (not event or event == "error") and not text.startswith(_ROUTINE):
            self._bar.clear()
            return True
        self._bar.set_description_str(", ".join(sorted(set(self._running.values()))))
        return False

    def _advance(self, done: int, total: int) -> None:
        self._bar.update(done - self._bar.n)
        if self._bar.disable and (tenths := 10 * done // total) > self._tenths:  # a file gets a few plain lines
            self._tenths = tenths
            print(f"{done} of {total} jobs done.", file=sys.stderr)
        if done == total:
            self._bar.close()

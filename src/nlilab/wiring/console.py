"""What `nlilab run` shows of Snakemake's messages: a progress bar, warnings and errors. Its log file has them all."""

import logging
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from tqdm import tqdm

_ROUTINE = (
    "Activating conda",
    "Assuming ",
    "Building DAG",
    "Conda environments: ignored",
    "Elapsed time",
    "Exiting because",
    "host: ",
    "Job ",
    "Provided ",
    "Removing output files",
    "RuleException",
    "Rules claiming",
    "Select jobs",
    "Shutting down",
    "Using shell",
)
"""How the messages start that the console leaves out."""
_BAR = "{n_fmt} of {total_fmt} jobs |{bar:20}| {elapsed} {desc}"


def _failure(rule: str, message: str | None, logs: Iterable[str]) -> str:
    """With a cluster's own reason, which is all that there is of a job that it refused."""
    sentences = [f"A job of {rule} failed."]
    first_line = (message or "").partition("\n")[0]
    if reason := first_line.partition("For further error details")[0].strip():
        sentences.append(reason)
    sentences += [f"Its log is {log}." for log in logs if Path(log).exists()]
    return " ".join(sentences)


class Console(logging.Filter):
    def __init__(self, when_idle: Callable[[], None]) -> None:
        """`when_idle` is called if nothing is to be done, since Snakemake then calls none of a workflow's handlers."""
        super().__init__()
        self._when_idle = when_idle
        self._bar = tqdm(disable=True)
        self._running: dict[int, str] = {}
        """The rule of each job, by its id."""
        self._tenths_done = 0

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        text = str(record.msg)
        event = fields.get("event")
        event = getattr(event, "value", event)
        if event == "run_info" and sys.stderr.isatty():
            self._bar = tqdm(total=fields["stats"]["total"], position=0, bar_format=_BAR, leave=False)
        elif event == "job_info":
            self._running[fields["jobid"]] = fields["rule_name"]
        elif event == "job_finished":
            self._running.pop(fields["job_id"], None)
        elif event == "progress":
            self._advance(fields["done"], fields["total"])
        elif event == "job_error":
            self._running.pop(fields["jobid"], None)
            self._bar.write(_failure(fields["rule_name"], fields["rule_msg"], fields["log"]), sys.stderr)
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
        tenths_done = 10 * done // total
        if self._bar.disable and tenths_done > self._tenths_done:  # a file gets a few plain lines
            self._tenths_done = tenths_done
            print(f"{done} of {total} jobs done.", file=sys.stderr)
        if done == total:
            self._bar.close()

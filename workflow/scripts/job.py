"""What every entry point shares: it is handed Snakemake's job, logs to the job's file, and leaves a receipt."""

import errno
import gc
import hashlib
import json
import logging
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlilab.errors import InputError
from nlilab.reruns import code
from nlilab.reruns.receipts import Ledger, Order, Receipt

Job = Any
"""The `snakemake` object that a script is given, with its `Bookkeeping` as `books`."""

STARTED = time.monotonic()
_SOURCES = code.snapshot()
# Collecting garbage while transformers is imported, and again at exit, takes a quarter of a short job.
gc.set_threshold(200_000)


@dataclass(frozen=True)
class Bookkeeping:
    opened: Receipt
    scratch: Path
    """For state to resume from. It lies outside the outputs, which Snakemake deletes before each attempt."""

    def receipt(self) -> Receipt:
        return {**self.opened, "code": code.imported(_SOURCES)}

    def recipe(self) -> str:
        """Identifies the job's inputs, its settings, and the code that it has imported so far."""
        return hashlib.sha256(json.dumps(self.receipt()).encode()).hexdigest()


def entry_point(main: Callable[[Job], None]) -> None:
    """Run the decorated function at once. Bad input ends the job with its message and no traceback."""
    job, script = main.__globals__["snakemake"], Path(main.__globals__["__file__"]).name
    handlers: list[logging.Handler] = [
        logging.FileHandler(job.log[0], "w", encoding="utf-8"),
        logging.StreamHandler(),
    ]
    logging.basicConfig(format="%(message)s", handlers=handlers, force=True)
    logging.captureWarnings(True)
    log = logging.getLogger("nlilab")
    log.setLevel(logging.INFO)
    try:
        ledger = Ledger(Path(job.config["running"]["results"]))
        order = Order(job.log[0], script, dict(job.params.items()), job.input, job.output)
        job.books = Bookkeeping(ledger.open(order), ledger.results / "resume" / ledger.name(order))
        main(job)
        ledger.close(order, job.books.receipt())
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception as error:
        log.exception("Rule %s failed", job.rule)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            log.error("Error: the disk is full. Free some space and run the same command again.")
        sys.exit(1)
    shutil.rmtree(job.books.scratch, ignore_errors=True)
    gc.freeze()

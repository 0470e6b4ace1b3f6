"""What every entry point shares: it is handed Snakemake's job, and logs to the job's file and the console."""

import gc
import logging
import sys
from collections.abc import Callable
from typing import Any

from nlilab.errors import InputError

Job = Any
"""The `snakemake` object that a script is given."""

# Collecting garbage while transformers is imported, and again at exit, takes a quarter of a short job.
gc.set_threshold(200_000)


def entry_point(main: Callable[[Job], None]) -> None:
    """Run the decorated function at once. Bad input ends the job with its message and no traceback."""
    job = main.__globals__["snakemake"]
    handlers: list[logging.Handler] = [
        logging.FileHandler(job.log[0], "w", encoding="utf-8"),
        logging.StreamHandler(),
    ]
    logging.basicConfig(format="%(message)s", handlers=handlers, force=True)
    logging.captureWarnings(True)
    log = logging.getLogger("nlilab")
    log.setLevel(logging.INFO)
    try:
        main(job)
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("Rule %s failed", job.rule)
        sys.exit(1)
    gc.freeze()

"""Start local jobs as forks of one process that has already imported the large libraries.

Importing torch and transformers takes longer than most of the demo's jobs do. Each job still has its own process, and
imports nlilab's code afresh.
"""

import gc
import multiprocessing
import os
import runpy
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from multiprocessing import connection, forkserver
from pathlib import Path
from unittest.mock import patch

import psutil

from nlilab.bundle import ROOT
from nlilab.reruns.code import SUMMARIES, Code
from nlilab.reruns.summaries import Summary

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS")
_TEMPORARY = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")
_LIBRARIES = {
    "data": ["nltk.tokenize"],
    "models": [
        "torch._dynamo",
        "transformers.models.auto.modeling_auto",
        "transformers.models.auto.tokenization_auto",
        "transformers.models.bert.modeling_bert",
        "transformers.models.roberta.modeling_roberta",
        "warm_models",
    ],
    "report": ["scipy.stats", "sklearn.metrics", "seaborn", "matplotlib.backends.backend_pdf", "xlsxwriter"],
}
"""By the conda environment that a job would have had."""
_KEEP_MEMORY = ":".join(f"glibc.malloc.{limit}_threshold={2**28}" for limit in ("mmap", "trim"))
"""Otherwise each large tensor is handed back to the system and mapped again, which takes a tenth of a step on a CPU."""
_CHILDREN = threading.Lock()
"""Starting a process also reads the exit status of any other, and a status that two threads read is lost."""


def start_server(environments: Iterable[str]) -> None:
    """It gets one thread, since a process with more is not safe to fork."""
    libraries = ["snakemake.cli", "pandas"]
    for environment in sorted(set(environments)):
        libraries += _LIBRARIES.get(environment, [])
    forkserver.set_forkserver_preload(libraries)
    import_path = filter(None, [os.getenv("PYTHONPATH"), str(ROOT / "workflow/scripts")])
    settings = {
        "GLIBC_TUNABLES": _KEEP_MEMORY,
        **os.environ,
        **dict.fromkeys(_THREADS, "1"),
        "PYTHONSAFEPATH": "1",
        "PYTHONPATH": os.pathsep.join(import_path),
    }
    with patch.dict(os.environ, settings):
        forkserver.ensure_running()
    # While the server starts, parse any edited files once for all the jobs.
    code = Code()
    for name in code.paths:
        with suppress(SyntaxError, ValueError):  # the job that runs it says what is wrong
            code.summary(name)


def _run(script: str, environment: Mapping[str, str], summaries: Mapping[str, Summary]) -> None:
    gc.freeze()  # or the collector would touch, and so copy, all of the server's memory
    SUMMARIES.update(summaries)
    os.environ.clear()
    os.environ.update(environment)
    # As for a script that is run by itself, a file in the user's folder must not stand in for a module.
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]
    runpy.run_path(script, run_name="__main__")


def run_job(script: str, threads: int, temporary: str | None, watch: Callable[[int], AbstractContextManager]) -> int:
    """The exit status of a script that has the environment that Snakemake would give it. `watch` takes its pid."""
    environment = {**os.environ, **dict.fromkeys(_THREADS, str(threads))}
    if temporary:
        environment |= dict.fromkeys(_TEMPORARY, temporary)
    arguments = (script, environment, SUMMARIES.copy())
    process = multiprocessing.get_context("forkserver").Process(target=_run, args=arguments)
    with _CHILDREN:
        process.start()
    with watch(process.pid or 0):
        connection.wait([process.sentinel])
    with _CHILDREN:
        process.join()
    # A signal to the whole group ends the server at once, while the job is still saving its state.
    with suppress(psutil.NoSuchProcess):
        while process.exitcode and psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    return process.exitcode or 0

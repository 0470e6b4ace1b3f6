"""Run Snakemake, its jobs and nlilab's modules as forks of one server, which has imported the large libraries.

A new interpreter spends 2 to 10 seconds on those imports, and most commands of the tests then work for under one.
"""

import os
import runpy
import sys
import tempfile
from functools import cache, partial
from multiprocessing import context, forkserver, get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np

TESTS = Path(__file__).parent
_SERVER_ENVIRONMENT = {
    **os.environ,
    # Threads don't survive a fork.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_threshold={2**28}:glibc.malloc.trim_threshold={2**28}",
    "PYTHONPATH": os.pathsep.join([str(TESTS), str(TESTS.parent / "workflow/scripts")]),
}
"""Taken before any test has changed the environment."""


def server():
    """The multiprocessing context whose processes are forks of the server."""
    forkserver.set_forkserver_preload(["forks", "warm_tests"])
    with patch.dict(os.environ, _SERVER_ENVIRONMENT, clear=True):
        forkserver.ensure_running()
    return get_context("forkserver")


class _Fork(context.ForkServerProcess):
    """A process that appends all that it prints to the file `output`."""

    def __init__(self, output, **options):
        super().__init__(**options)
        self._output = output

    def run(self):
        file = os.open(self._output, os.O_WRONLY | os.O_APPEND)
        os.dup2(file, 1)
        os.dup2(file, 2)
        # Otherwise every fork would draw the same numbers, and a missing seed would go unnoticed.
        np.random.seed()  # noqa: NPY002
        super().run()


@cache
def _digests():
    """Those of our source files, by their contents. Every launch of the workflow would spend a second on them."""
    from nlilab.reruns.code import SUMMARIES, Code  # not at the top, since the server imports this module

    code = Code()
    for name in code.paths:
        code.digest(name)
    return SUMMARIES.copy()


def _fork_jobs_too(output, connection, digests):
    """Make the workflow take its jobs from our server, however few they are, in place of starting one of its own."""
    from snakemake.workflow import Workflow

    vars(forkserver._forkserver).update(connection, ensure_running=lambda: None)
    forkserver.ensure_running = lambda: None
    get_context("forkserver").Process = partial(_Fork, output)
    execute = Workflow.execute

    def execute_with_forks(*arguments, **options):
        # Only the Snakefile knows which copy of nlilab to import.
        sys.modules["nlilab.wiring.snakemake_patches"]._WORTH_A_SERVER = 1
        sys.modules["nlilab.reruns.code"].SUMMARIES.update(digests)
        return execute(*arguments, **options)

    Workflow.execute = execute_with_forks


def _interpret(words, folder, environment, prepare_snakemake):
    """Do as Python does with the words of its command line."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = [entry for entry in sys.path if entry not in ("", str(TESTS), str(TESTS.parent))]
    match words:
        case ["-m", module, *arguments]:
            sys.path.insert(0, str(folder))
            sys.argv[1:] = arguments
            if module == "snakemake":
                prepare_snakemake()
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments]:
            sys.argv[1:] = arguments
            runpy.run_path(script, run_name="__main__")


def run_python(folder, *words):
    """The exit status and the output of `python WORDS` in `folder`. The words start with a script or with -m.

    The libraries have read their own settings from the environment already. So a test that changes one, such as
    HF_ENDPOINT or PYTHONPATH, needs a new interpreter.
    """
    server()
    state = vars(forkserver._forkserver)
    connection = {name: state[name] for name in state if name.endswith(("_address", "_authkey"))}
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as output:
        prepare_snakemake = partial(_fork_jobs_too, output.name, connection, _digests())
        arguments = list(map(str, words)), Path(folder).absolute(), dict(os.environ), prepare_snakemake
        process = _Fork(output.name, target=_interpret, args=arguments)
        process.start()
        try:
            process.join()
        finally:
            process.kill()  # if the test was interrupted; or the fork would keep the server alive
        return process.exitcode, output.read()

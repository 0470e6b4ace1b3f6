"""Plan a run of the real workflow in this process: what would run, and what is refused before anything does."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest
import snakemake.cli

from nlilab import placeholders
from nlilab.reruns import code
from nlilab.wiring import snakemake_patches
from running import command


def _undo_patches_with(monkeypatch):
    """Each parse of the Snakefile wraps Snakemake's methods once more."""
    wrap = snakemake_patches._wrap

    def wrap_until_undone(owner, name, wrapper):
        monkeypatch.setattr(owner, name, getattr(owner, name))
        wrap(owner, name, wrapper)

    monkeypatch.setattr(snakemake_patches, "_wrap", wrap_until_undone)


def _exit_status(arguments):
    with pytest.raises(SystemExit) as stop:
        snakemake.cli.main(list(map(str, arguments)))
    if isinstance(stop.value.code, str):
        print(stop.value.code)
        return 1
    return stop.value.code


def in_this_process(folder, arguments):
    """The exit status and the output of `snakemake ARGUMENTS`, which must start no job.

    If `folder` has a copy of the project, the receipts are compared with that copy's code. But the library that plans
    is the one that the tests have imported. To execute an edit, or to edit a data file, use `running.snakemake`.
    """
    output = io.StringIO()
    with pytest.MonkeyPatch.context() as monkeypatch, patch.dict(os.environ):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "path", sys.path.copy())
        monkeypatch.setattr(placeholders, "_IN_FORCE", {})
        _undo_patches_with(monkeypatch)
        if (folder / "src/nlilab").is_dir():
            monkeypatch.setattr(code, "ROOT", folder)
            monkeypatch.setattr(code, "PACKAGE", folder / "src/nlilab")
        with redirect_stdout(output), redirect_stderr(output):
            status = _exit_status(arguments)
    return status, output.getvalue()


def dry_run(folder, config, *arguments):
    """The exit status and the output."""
    _python, _m, _snakemake, *arguments = command(folder, config, *arguments, "--dry-run")
    return in_this_process(folder, arguments)


def plan(folder, config, *arguments):
    """The output of a dry run that must succeed."""
    status, output = dry_run(folder, config, *arguments)
    assert status == 0, output[-5000:]
    return output

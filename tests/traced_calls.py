"""For the release gate's copy of the project: list beside each job's log the functions and modules that it enters."""

import os
import sys
from pathlib import Path

from nlilab.bundle import PACKAGE

SOURCES = f"{PACKAGE.parent}/", f"{PACKAGE.parents[1]}/workflow/scripts/"
calls = Path(sys.modules["__main__"].snakemake.log[0]).with_suffix(".calls")
seen = set()


def note(frame, event, argument):
    code = frame.f_code
    # Code objects from different files can be equal.
    if (code.co_filename, code.co_name) in seen:
        return
    seen.add((code.co_filename, code.co_name))
    path = os.path.normpath(code.co_filename)
    for folder in SOURCES:
        if path.startswith(folder):
            with calls.open("a", encoding="utf-8") as file:
                print(path.removeprefix(folder), code.co_name, file=file)


sys.settrace(note)

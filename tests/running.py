"""Run the real workflow in a scratch folder."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import yaml

from forks import run_python
from nlilab.reruns import code

ROOT = Path(__file__).parent.parent


def command(folder, config, *arguments):
    """One thread a job, so that two small models train at once. A folder with its own Snakefile uses that."""
    (folder / "user.yaml").write_text(yaml.safe_dump({"results_dir": "out", "cache_dir": "cache", **config}))
    snakefile = "Snakefile" if (folder / "Snakefile").exists() else ROOT / "Snakefile"
    options = ["--snakefile", snakefile, "--configfile", "user.yaml", "--cores", "2", "--max-threads", "1"]
    return [sys.executable, "-m", "snakemake", *options, "--nocolor", *arguments]


def launch(folder, line):
    """The exit status and the output of a new process. The functions below use forks, which start much sooner."""
    done = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def snakemake(folder, config, *arguments):
    """The exit status and the output."""
    return run_python(folder, *command(folder, config, *arguments)[1:])


def nlilab(folder, *arguments):
    """The exit status and the output of the `nlilab` command."""
    return run_python(folder, Path(sys.executable).with_name("nlilab"), *arguments)


def succeed(folder, config, *arguments):
    status, output = snakemake(folder, config, *arguments)
    assert status == 0, output[-5000:]
    return output


def jobs(output, encodings=False):
    """By rule, how many jobs a run planned. The encodings that come with trainings are tested in test_pieces.py."""
    if "Nothing to be done" in output:
        return {}
    table = output.split("Job stats:")[1].split("total")[0]
    counts = {rule: int(count) for rule, count in map(str.split, table.strip().splitlines()[2:])}
    hidden = not encodings and any(rule.startswith("train_") for rule in counts)
    return {rule: count for rule, count in counts.items() if not (hidden and rule.startswith("encode_"))}


def jobs_by_table(output):
    """The same, for a dry run. A few rules compute all the tables, so each of their jobs goes by tables/NAME."""
    others = {rule: count for rule, count in jobs(output).items() if not rule.startswith("compute_table")}
    names = re.findall(r"^ +log: .*/logs/tidy/(.+)\.log$", output, re.MULTILINE)
    return others | {f"tables/{name}": 1 for name in names if name != "verdicts"}


def check_out(folder):
    """A new copy of the project, which the functions above then run. Its file times are all new."""
    for name in ("config", "envs", "profiles", "src", "workflow", "docs"):
        shutil.copytree(ROOT / name, folder / name, copy_function=shutil.copy, dirs_exist_ok=True)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def append(path, text="\nEDITED = True\n"):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def module(folder, name, *arguments):
    """Run one of the package's modules, from the copy in `folder`."""
    status, output = run_python(folder / "src", "-m", f"nlilab.{name}", *arguments)
    assert status == 0, output[-5000:]


def count_as_released(folder):
    """Make the copy of the code in `folder` count as released there."""
    with patch.multiple(code, ROOT=folder, PACKAGE=folder / "src/nlilab"):
        (folder / "src/nlilab/reruns/released.json").write_text(code.Code().as_release(), encoding="utf-8")

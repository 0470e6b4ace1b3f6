import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from running import ROOT


@pytest.fixture(scope="session")
def with_conda():
    """Snakemake's options. The environments take gigabytes, so they are kept where the checkout's own runs look."""
    return ["--sdm", "conda", "--conda-prefix", os.environ.get("SNAKEMAKE_CONDA_PREFIX", ROOT / ".snakemake/conda")]


def python_with(folder, *packages):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "snakemake==9.27.*", "pydantic", *packages], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """Only what parsing the Snakefile needs. The host's packages leak into conda jobs, and would hide a missing one."""
    return python_with(tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="session")
def python_for_plugins(tmp_path_factory):
    return python_with(tmp_path_factory.mktemp("for_plugins"), "pandas", "seaborn")


@pytest.fixture
def cluster():
    """A running Slurm. A command that follows `inside` runs on its node, and `folder` holds its logs."""
    # Not under pytest's folder, since the path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        spaces = ["--net", "--mount", "--uts", "--pid"]
        script = Path(__file__).with_name("cluster.sh")
        line = ["unshare", *spaces, "--mount-proc", "--kill-child", "sh", script, folder]
        with psutil.Popen(line, stdout=subprocess.PIPE, text=True) as holder:
            try:
                assert holder.stdout.readline() == "ready\n"
                (first,) = holder.children()
                yield SimpleNamespace(inside=["nsenter", f"--target={first.pid}", *spaces], folder=Path(folder))
            finally:
                holder.kill()

"""`make release`, in a copy of the checkout whose code is released but for one edit."""

import os
import shutil
import subprocess
import sys

import pytest

from running import ROOT, append, check_out, count_as_released

pytestmark = pytest.mark.full
SWEEP = "nlilab/explanation/mediation/sweep.py"
SCALED = """
exact = sweep_pairs


def sweep_pairs(*arguments, **options):
    swept = exact(*arguments, **options)
    return swept._replace(effects={{name: values * {} for name, values in swept.effects.items()}})
"""


@pytest.fixture
def checkout(tmp_path):
    for name in ("tests", "benchmarks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    count_as_released(check_out(tmp_path))
    return tmp_path


def release(checkout, *reviewed):
    """Whether it wrote the release, and what it said."""
    file = checkout / "src/nlilab/reruns/released.json"
    before = file.read_bytes()
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(checkout / "src"), str(checkout / "benchmarks")])}
    line = [sys.executable, "tests/release_gate.py", *reviewed]
    done = subprocess.run(line, cwd=checkout, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == (file.read_bytes() != before), done.stdout + done.stderr
    return done.returncode == 0, done.stdout + done.stderr


def test_an_edit_that_moves_no_number_is_released(checkout):
    append(checkout / "src" / SWEEP, SCALED.format(1))
    is_released, output = release(checkout)
    assert is_released, output
    assert "Released 1 changed files" in output


def test_a_change_of_method_is_refused_until_it_is_declared(checkout):
    append(checkout / "src" / SWEEP, SCALED.format(1.1))
    is_released, output = release(checkout)
    assert not is_released
    assert "have moved" in output
    assert [line.split()[0] for line in output.splitlines() if line.startswith("  ")] == ["sweep_pairs"]

    append(checkout / "src/nlilab/reruns/releases.py", '\nCHANGES.append(Change("sweep_pairs", "a new scale"))\n')
    is_released, output = release(checkout, SWEEP)
    assert is_released, output
    assert "A declared Change reaches sweep_pairs" in output


def test_a_file_that_no_compared_job_runs_is_named_until_it_is_reviewed(checkout):
    append(checkout / "src" / (name := "nlilab/pairs/phenomena/quantifier_swap.py"))
    is_released, output = release(checkout)
    assert (is_released, f'REVIEWED="{name}"' in output) == (False, True)
    assert release(checkout, name)[0]

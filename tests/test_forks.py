"""The forks in which other tests run the command and the workflow behave as a new interpreter does."""

import sys

import pytest

from forks import run_python
from running import launch

SURROUNDINGS = """
import os, sys
print(__name__, sys.argv[1:], os.getcwd(), os.environ["GREETING"], "nlilab" in sys.modules, flush=True)
print("to the other stream: é", file=sys.stderr, flush=True)
os.system("echo from a child: $GREETING")
"""
ENDINGS = ["", "sys.exit(3)", "sys.exit('Error: no')", "os.kill(os.getpid(), 15)", "os.kill(os.getpid(), 9)"]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("words", [["script.py"], ["-m", "script"]])
def test_a_fork_has_the_output_and_the_status_of_a_new_interpreter(tmp_path, monkeypatch, words, ending):
    monkeypatch.setenv("GREETING", f"hello {ending}")
    (tmp_path / "script.py").write_text(SURROUNDINGS + ending, encoding="utf-8")
    assert run_python(tmp_path, *words, "a b") == launch(tmp_path, [sys.executable, *words, "a b"])


def test_an_exception_ends_a_fork_with_its_traceback(tmp_path):
    (tmp_path / "script.py").write_text("raise KeyError('absent')")
    status, output = run_python(tmp_path, "script.py")
    assert (status, "Traceback" in output, output.splitlines()[-1]) == (1, True, "KeyError: 'absent'")


def test_a_fork_leaves_nothing_to_the_next_and_draws_its_own_random_numbers(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, numpy\n"
        "assert not hasattr(numpy, 'left') and 'LEFT' not in os.environ\n"
        "numpy.left = os.environ['LEFT'] = 'yes'\n"
        "print(numpy.random.rand())\n"
    )
    first, second = run_python(tmp_path, "script.py"), run_python(tmp_path, "script.py")
    assert (first[0], second[0]) == (0, 0)
    assert first[1] != second[1]

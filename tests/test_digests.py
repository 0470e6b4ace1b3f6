import ast
import os
import time

import pytest

from nlilab.reruns import code
from nlilab.reruns.checksums import Checksums
from nlilab.reruns.summaries import summarise


def digest(source):
    return summarise(source)["digest"]


CODE = """
def scale(x, by=2):
    if x:
        return f"{x * by:.{by}f} # mm"
    return 1.0
"""


@pytest.mark.parametrize(
    "same",
    [
        f'"""A module."""\n# A comment.\n{CODE}\n"""A note."""',
        CODE.replace("):\n", '):  # why\n    """What."""\n\n'),
        CODE.replace("(x, by=2)", "(\n    x,\n    by = 2,\n)").replace('"', "'").replace("1.0", "(1.00)"),
        CODE.replace("    ", "\t").replace("\n", "\r\n"),
    ],
)
def test_comments_docstrings_and_formatting_are_ignored(same):
    assert digest(same.encode()) == digest(CODE.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("by=2", "by=3"),
        ("1.0", "1"),
        ("1.0", "'1.0'"),
        ("*", "+"),
        ("# mm", "# cm"),
        ("    return 1", "        return 1"),
    ],
)
def test_any_other_edit_counts(old, new):
    assert digest(CODE.replace(old, new).encode()) != digest(CODE.encode())


def test_a_functions_annotations_are_ignored_but_not_those_that_code_can_act_on():
    annotated = CODE.replace("(x, by=2)", "(x: Any, by: int = 2) -> str")
    assert digest(f"from typing import Any\nif TYPE_CHECKING:\n    import torch\n{annotated}") == digest(CODE)
    assert digest("@show.register" + annotated) != digest("@show.register" + CODE)
    assert digest("class Row:\n    size: int = 1") != digest("class Row:\n    size: ClassVar[int] = 1")


def test_every_file_of_ours_has_the_digest_of_its_unparsed_form():
    sources = [path.read_bytes() for path in code.Code().paths.values()]
    assert [digest(ast.unparse(ast.parse(source)).encode()) for source in sources] == list(map(digest, sources))
    assert len(set(map(digest, sources))) > 0.9 * len(sources)


def test_the_digest_is_the_same_in_every_version_of_python():
    """A new value here would make every stored result out of date."""
    assert digest(CODE.encode()) == "f3ee10e32d6ea440"


def test_a_remembered_checksum_ends_with_an_edit_that_keeps_the_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr("nlilab.reruns.checksums._SETTLED_NS", 0)
    path, store = tmp_path / "data", tmp_path / "store"
    path.write_text("a")
    os.utime(path, (1, 1))
    checksums = Checksums(store)
    before = checksums.of(path)
    checksums.remember()
    assert before in store.read_text()
    time.sleep(0.05)
    path.write_text("b")
    os.utime(path, (1, 1))
    assert Checksums(store).of(path) != before

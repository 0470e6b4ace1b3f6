"""The GLUE diagnostic set, whose examples are tagged with linguistic phenomena."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases import readers, registry
from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import NO_TERMS, SetRow, TestSet
from nlilab.data.sets.shared_formats import without_genre

_KINDS = ("Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge")
"""Each is a column that lists the example's phenomena of that kind."""


def read(path: Path) -> Iterator[SetRow]:
    for example, row in zip(readers.diagnostic(path), tab_rows(path, quoted=False), strict=True):
        kinds = [kind for kind in _KINDS if row.text(kind)]
        phenomena = [name for kind in kinds for name in row.text(kind).split(";") if name]
        yield {**without_genre(example), "kind": kinds, "phenomenon": phenomena, "domain": example["genre"]}


TEST_SET = TestSet(
    name="diagnostic",
    title="GLUE diagnostic",
    place=30,
    credit="Wang et al. 2019",
    terms=NO_TERMS,
    files=[registry.RELEASES[registry.DIAGNOSTIC]],
    reader=read,
    classes=3,
    categories=["kind", "phenomenon"],
    metrics=["matthews"],
)

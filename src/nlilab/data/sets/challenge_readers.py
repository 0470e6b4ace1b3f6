"""The readers of the registered test sets.

Each example has `columns`, by which its results can be grouped. A list there puts it in several categories. Where
examples come in contrast groups, each has its `group`, whose original, if it has one, comes first.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nlilab.data.releases import readers
from nlilab.data.releases.descriptions import LABELS
from nlilab.data.releases.rows import Row, json_rows, tab_rows
from nlilab.records import Example

_THREE = {label: label for label in LABELS}
_TWO = {"entailment": "entailment"} | dict.fromkeys(("neutral", "non-entailment", "not_entailment"), "not_entailment")
_SNLI = ("sentence1", "sentence2", "gold_label")


def _example(
    row: Row, name: object, labels: Mapping[str, str], fields: tuple[str, ...] = _SNLI, **more: Any
) -> Example:
    """`more` are its columns, and its `group`."""
    texts = {"premise": row.text(fields[0]), "hypothesis": row.text(fields[1]), "label": row.label(fields[2], labels)}
    group = {"group": str(more.pop("group"))} if "group" in more else {}
    return {"id": str(name), **texts, "classes": 2 if labels is _TWO else 3, **group, "columns": more}


def _with(example: Example, **columns: Any) -> Example:
    return {key: example[key] for key in ("id", "premise", "hypothesis", "label")} | {"classes": 3, "columns": columns}


def mnli(path: Path) -> Iterator[Example]:
    return (_with(one, part=path.stem.rpartition("_")[2], genre=one["genre"]) for one in readers.mnli(path))


def anli(path: Path) -> Iterator[Example]:
    return (_with(one, round=path.parent.name) for one in readers.anli(path))


def diagnostic(path: Path) -> Iterator[Example]:
    kinds = ("Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge")
    for example, row in zip(readers.diagnostic(path), tab_rows(path, quoted=False), strict=True):
        fine = [name for kind in kinds for name in row.text(kind).split(";") if name]
        yield _with(example, kind=[kind for kind in kinds if row.text(kind)], phenomenon=fine, domain=example["genre"])


def hans(path: Path) -> Iterator[Example]:
    for row in tab_rows(path, quoted=False):
        columns: Example = {name: row.text(name) for name in ("heuristic", "subcase", "template")}
        case = f"{columns['heuristic']}, {row.text('gold_label')}"
        yield _example(row, row.text("pairID"), _TWO, case=case, **columns)


def monli(path: Path) -> Iterator[Example]:
    """Every second row is the one before it, with its sentences swapped."""
    for number, row in enumerate(json_rows(path)):
        yield _example(row, f"{path.stem}/{number}", _TWO, part=path.stem, group=f"{path.stem}/{number // 2}")


def scone(path: Path) -> Iterator[Example]:
    """The plain columns are MoNLI's, which only `one_scoped` leaves as they are. The files' rows line up."""
    fields = _SNLI if path.stem == "one_scoped" else tuple(f"{field}_edited" for field in _SNLI)
    for number, row in enumerate(tab_rows(path, quoted=True, separator=",")):
        yield _example(row, f"{path.stem}/{number}", _TWO, fields, condition=path.stem, group=number)


def nan_nli(path: Path) -> Iterator[Example]:
    for number, row in enumerate(tab_rows(path, quoted=True, separator=",")):
        changes = [name for name in row.fields if name.endswith(("change", "changes", "deletion"))]
        columns = {
            "construction": row.text("Construction"),
            "subtype": row.text("Construction Subtype"),
            "operation": [name for name in changes if row.text(name) != "0"],
            "quantification": row.label("Quantification", {"0": "without", "1": "with"}),
        }
        yield _example(row, number, _THREE, ("premise", "hypothesis", "label"), group=row.text("premise"), **columns)


def hossain(path: Path) -> Iterator[Example]:
    source, fields = path.stem, ("Text", "Hypothesis", "gold_label")
    for row in tab_rows(path, quoted=False, encoding="cp1252"):
        if not (index := row.text("index")).isdecimal():
            raise row.error(f"'index' should be a whole number, not {index!r:.60}")
        negated = ("premise", "hypothesis", "both")[int(index) % 3]
        columns = {"source": source, "negated": negated, "case": f"{source}, {negated} negated"}
        labels = _TWO if source == "RTE" else _THREE
        yield _example(row, f"{source}/{index}", labels, fields, group=f"{source}/{int(index) // 3}", **columns)


def med(path: Path) -> Iterator[Example]:
    phenomena = ("lexical_knowledge", "reverse", "conjunction", "disjunction", "conditionals", "npi")
    for row in tab_rows(path, quoted=False):
        tags = row.text("genre").split(":")
        columns: Example = {
            "monotonicity": [tag for tag in tags if tag.endswith("_monotone")],
            "phenomenon": [tag for tag in tags if tag in phenomena],
            "source": tags[0],
        }
        yield _example(row, row.text("pairID"), _TWO, **columns)


def cad(path: Path) -> Iterator[Example]:
    """Each original has two revisions of its premise, and two of its hypothesis."""
    version = path.parent.name
    for number, row in enumerate(tab_rows(path, quoted=True)):
        yield _example(
            row, f"{version}/{number}", _THREE, version=version, group=number // (1 + (version != "original"))
        )


def xnli_negation(path: Path) -> Iterator[Example]:
    """An original holds a negation, and each of its one or two other versions has one removed."""
    for row in json_rows(path):
        group, _, version = row.text("pairID").rpartition("_")
        change = [] if version == "Orig" else [f"{row.text('orig_label')} to {row.text('gold_label')}"]
        yield _example(row, row.text("pairID"), _THREE, group=group, version=version, change=change)

"""Open the data sets of a comparison, each by itself and under the name that the user gave it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nlilab.auditing.given_data import GivenTable, open_data, tables_in
from nlilab.auditing.options import AuditSpec, DataSpec
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.options.problems import validated
from nlilab.wording import listed, suggest

_HOW = (
    "compare needs two or more data sets, each with a name: write NAME=FILE for every file, with the same NAME for "
    "the files of one set. In Python, give a dict by name"
)
_KINDS = {"nli": "is NLI", "pair": "has pairs of texts that are not NLI", "text": "has single texts"}


@contextmanager
def about_set(name: str) -> Iterator[None]:
    """The files of several sets often have the same names, so an error says which set it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in the set {name}: {error}") from None


def _check_names(spec: AuditSpec) -> None:
    if not isinstance(spec.data, Mapping) or len(spec.data) < 2:
        raise InputError(_HOW)
    if not all(isinstance(name, str) and name.strip() for name in spec.data):
        raise InputError(_HOW)
    if spec.name:
        raise InputError("name is for the audit of one set. In a comparison, each set has the name that it is given by")
    folders = Counter(slug(name).casefold() for name in spec.data)
    alike = [name for name in spec.data if folders[slug(name).casefold()] > 1]
    if alike:
        raise InputError(f"the names {listed(map(repr, alike))} are too alike for each to have a folder of its own")
    if spec.original and spec.original not in spec.data:
        raise InputError(f"original: no set is called {spec.original!r}; {suggest(spec.original, spec.data)}")


def _spec_of(given: Any, spec: AuditSpec) -> DataSpec:
    """A set that is a map with `file` has options of its own, which beat those for all sets."""
    options = {key: getattr(spec, key) for key in spec.model_fields_set if key in DataSpec.model_fields}
    if not (isinstance(given, Mapping) and "file" in given):
        return validated(DataSpec, options | {"data": given})
    own_options = {key: value for key, value in given.items() if key != "file"}
    return validated(DataSpec, options | own_options | {"data": given["file"]})


def every_table(spec: AuditSpec) -> list[GivenTable]:
    """Of all the sets."""
    return [table for given in spec.data.values() for table in tables_in(_spec_of(given, spec).data)]


def _check_kinds(sets: Mapping[str, AuditedSet]) -> None:
    one_of_each_kind = {data.record["kind"]: name for name, data in sets.items()}
    if len(one_of_each_kind) > 1:
        kinds = listed(f"{name} {_KINDS[kind]}" for kind, name in one_of_each_kind.items())
        raise InputError(f"only data sets of one kind can be compared, but {kinds}")


def open_sets(spec: AuditSpec) -> dict[str, AuditedSet]:
    _check_names(spec)
    sets = {}
    for name, given in spec.data.items():
        with about_set(name):
            data = open_data(_spec_of(given, spec), "audit", compared_as=name)
        files = {f"{file} ({name})": record for file, record in data.record["files"].items()}
        sets[name] = replace(data, record=data.record | {"files": files})
    _check_kinds(sets)
    return sets

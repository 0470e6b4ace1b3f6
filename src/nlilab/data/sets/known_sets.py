"""Find a test set by its name: among the files in `builtin`, or among those that users have registered."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from nlilab import old_records
from nlilab.data.releases.descriptions import Release
from nlilab.data.releases.registry import RELEASES
from nlilab.data.sets import builtin
from nlilab.data.sets.declared_set import TRAINING_SPLIT, TestSet
from nlilab.errors import InputError
from nlilab.plugins import file_of, registered_instances
from nlilab.records import SetRecord


@cache
def _builtin_names() -> frozenset[str]:
    return frozenset(module.name for module in pkgutil.iter_modules(builtin.__path__))


def _users_sets() -> dict[str, TestSet]:
    """Of those with one name the last counts, since a notebook's cell may be run again."""
    return {declared.name: declared for declared in registered_instances(TestSet)}


def _builtin_set(name: str) -> TestSet:
    return import_module(f"{builtin.__name__}.{name}").TEST_SET


def find_set(name: str) -> TestSet | None:
    """It imports no other built-in set, so that a job depends only on the one that it reads."""
    if name.endswith(TRAINING_SPLIT):
        whole = find_set(name.removesuffix(TRAINING_SPLIT))
        return whole.training_split if whole else None
    return _builtin_set(name) if name in _builtin_names() else _users_sets().get(name)


def _builtin_in_order() -> list[TestSet]:
    return sorted(map(_builtin_set, _builtin_names()), key=lambda declared: (declared.place, declared.name))


def builtin_sets() -> dict[str, TestSet]:
    """Those that can be tested on."""
    return {declared.name: declared for declared in _builtin_in_order() if declared.files}


def all_sets() -> dict[str, TestSet]:
    return builtin_sets() | {name: declared for name, declared in _users_sets().items() if declared.files}


def training_splits() -> dict[str, TestSet]:
    """By the name of the whole set."""
    splits = {declared.name: declared.training_split for declared in (*_builtin_in_order(), *_users_sets().values())}
    return {name: split for name, split in splits.items() if split}


def all_releases() -> dict[str, Release]:
    """The studies' releases and the test sets', by their path in a data_dir."""
    releases = dict(RELEASES)
    for declared in (*all_sets().values(), *training_splits().values()):
        for path, release in declared.releases.items():
            if releases.setdefault(path, release).download.sha256 != release.download.sha256:
                raise declared.error(f"another file has the path {path} already")
    return releases


def check_name_is_free(name: str, plugin: Path | None) -> None:
    """`plugin` is the file that is about to register a set of this name."""
    if name in _builtin_names():
        raise InputError(f"nlilab has a test set called {name} already. Give yours another name")
    earlier = _users_sets().get(name)
    # A notebook has no file, and may run its cell again.
    if earlier and (plugin or file_of(earlier)):
        raise InputError(
            f"{file_of(earlier) or 'a notebook or a prompt'} has registered a test set called {name} already"
        )


def with_description(name: str, record: SetRecord) -> SetRecord:
    """The record of a set, with what its declaration now says about how to report it.

    That is looked up when tables are made and is not stored with the set, so that editing it scores no model again.
    """
    is_registered = record.get("registered") or old_records.holds_its_declaration(record)
    declared = find_set(name) if is_registered else None
    if declared is None:
        return record
    return {
        **record,
        "credit": declared.credit,
        "terms": declared.terms,
        "by": list(declared.categories),
        "metrics": list(declared.metrics),
    }


def meaning_of(name: str, column: str, category: str) -> str | None:
    """What the set's declaration calls the examples of a category, if it says."""
    declared = find_set(name)
    return declared.meanings.get(column, {}).get(category) if declared else None

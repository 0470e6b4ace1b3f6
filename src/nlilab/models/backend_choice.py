"""Find a back end: by the model that it claims, or by its name."""

from importlib import import_module
from pathlib import Path

from nlilab.errors import InputError
from nlilab.models.backend import Backend, Options
from nlilab.models.held_models import ambiguous_wrapper
from nlilab.plugins import registered_subclasses

_BUILT_IN = sorted(path.stem for path in Path(__file__).with_name("backends").glob("[a-z]*.py"))


def _users_backends() -> list[type[Backend]]:
    """The latest first, since a notebook may run its cell again."""
    return registered_subclasses(Backend)[::-1]  # type: ignore[type-abstract]


def backend_named(kind: str) -> type[Backend]:
    """It imports no other back end, so that a job depends only on the one that it runs."""
    if kind in _BUILT_IN:
        return import_module(f"nlilab.models.backends.{kind}").BACKEND
    for backend in _users_backends():
        if backend.kind == kind:
            return backend
    raise InputError(f"there is no back end called {kind}. Is its file among the plug-ins?")


def all_backends() -> list[type[Backend]]:
    """In the order in which they may claim a model: a user's first."""
    backends = [*_users_backends(), *map(backend_named, _BUILT_IN)]
    return sorted(backends, key=lambda backend: backend.is_fallback)


def backend_for(source: str, options: Options) -> type[Backend]:
    return next(backend for backend in all_backends() if backend.claims(source, options))


def backend_for_object(given: object) -> tuple[type[Backend], str]:
    """With the name that the model has by default."""
    for backend in all_backends():
        name = backend.claims_object(given)
        if name is not None:
            return backend, name
    if hasattr(given, "model") and hasattr(given, "tokenizer"):
        raise ambiguous_wrapper(given)
    forms = "a hub id, a folder, (model, tokenizer), a function, or saved predictions"
    raise InputError(f"a {type(given).__name__} can't be evaluated. Give {forms}")

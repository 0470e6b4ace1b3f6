"""Audit a data set for natural language inference, evaluate models, or explain one. docs/api.md has examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlilab.api.audit import audit
    from nlilab.api.cleaning import apply_review, z_filter
    from nlilab.api.direction import Direction
    from nlilab.api.evaluate import evaluate
    from nlilab.api.explain import explain
    from nlilab.api.result import Result
    from nlilab.errors import InputError

__version__ = "0.3.0"
__all__ = ["Direction", "InputError", "Result", "apply_review", "audit", "evaluate", "explain", "z_filter"]

# Importing pandas and torch takes seconds, and a job or a command may need neither.
_MODULES = {name: f"api.{name}" for name in ("audit", "evaluate", "explain")} | {
    **dict.fromkeys(["apply_review", "z_filter"], "api.cleaning"),
    "Direction": "api.direction",
    "Result": "api.result",
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nlilab' has no attribute {name!r}")
    return getattr(import_module(f"nlilab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

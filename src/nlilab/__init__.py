"""Audit a data set for natural language inference, evaluate, train or explain a model. See docs/api.md."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlilab.auditing.audit import audit
    from nlilab.auditing.correcting import apply_review
    from nlilab.auditing.dedupe import dedupe
    from nlilab.auditing.z_filter import z_filter
    from nlilab.data.sets.declared_set import RemoteFile, TestSet
    from nlilab.declaration import Analysis
    from nlilab.errors import InputError
    from nlilab.evaluation.evaluate import evaluate
    from nlilab.explanation.direction import Direction
    from nlilab.explanation.explain import explain
    from nlilab.exporting.export import export
    from nlilab.findings import Finding, Severity
    from nlilab.models.backend import Backend
    from nlilab.models.prediction import Prediction
    from nlilab.plugins import register
    from nlilab.result import Result
    from nlilab.tuning.train import train

__version__ = "0.3.0"
IMPORTED_AT = time.time()
"""A file of the package that was edited later may not be the code that this process runs."""
__all__ = [
    "Analysis",
    "Backend",
    "Direction",
    "Finding",
    "InputError",
    "Prediction",
    "RemoteFile",
    "Result",
    "Severity",
    "TestSet",
    "apply_review",
    "audit",
    "dedupe",
    "evaluate",
    "explain",
    "export",
    "register",
    "train",
    "z_filter",
]

# Importing pandas and torch takes seconds, and a job or a command may need neither.
_MODULES = {
    "audit": "auditing.audit",
    "apply_review": "auditing.correcting",
    "dedupe": "auditing.dedupe",
    "z_filter": "auditing.z_filter",
    "evaluate": "evaluation.evaluate",
    "train": "tuning.train",
    "explain": "explanation.explain",
    "export": "exporting.export",
    "Direction": "explanation.direction",
    "Backend": "models.backend",
    "Prediction": "models.prediction",
    "Result": "result",
    "Analysis": "declaration",
    "Finding": "findings",
    "Severity": "findings",
    "TestSet": "data.sets.declared_set",
    "RemoteFile": "data.sets.declared_set",
    "InputError": "errors",
    "register": "plugins",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nlilab' has no attribute {name!r}")
    return getattr(import_module(f"nlilab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

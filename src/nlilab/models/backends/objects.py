"""What kind of model a Python object is. Only known wrappers are opened, since others can add steps of their own."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nlilab.errors import InputError
from nlilab.evaluation.plans import Kind
from nlilab.models.backends.answers import plain_answers

_HARMLESS_TO_SCORES = {"padding", "truncation", "max_length"}
"""Of the options that a pipeline hands to its tokenizer."""


class Loaded(NamedTuple):
    model: Any
    tokenizer: Any
    cross_encoder: Any = None
    """The CrossEncoder of sentence-transformers that holds the two, and that is what gets run."""


def _library(defined: Any) -> str:
    """Of a class or a method."""
    return str(getattr(defined, "__module__", "")).partition(".")[0]


def _descends_from(given: Any, library: str, name: str) -> bool:
    """By name, so that saved predictions and functions need neither library to be imported."""
    return any(_library(base) == library and base.__name__ == name for base in type(given).__mro__)


def is_bare_model(given: Any) -> bool:
    """One of transformers', perhaps with an adapter or compiled. It takes tokens, and not text."""
    return hasattr(given, "can_generate") and hasattr(given, "config") and hasattr(given, "forward")


def _ambiguous(given: Any) -> InputError:
    return InputError(
        f"a {type(given).__name__} holds a model, and may add steps of its own. To evaluate all of it, give a function "
        "that calls it on a premise and a hypothesis. To evaluate only the model, give (it.model, it.tokenizer)"
    )


def _from_pipeline(pipeline: Any) -> Loaded:
    if _library(type(pipeline)) != "transformers":
        raise _ambiguous(pipeline)
    tokenizer = pipeline.tokenizer
    if _descends_from(pipeline, "transformers", "TextClassificationPipeline"):
        options = pipeline._preprocess_params
        if options.keys() - _HARMLESS_TO_SCORES:
            raise _ambiguous(pipeline)
        if options.get("max_length") and options.get("truncation") is not False:
            tokenizer = deepcopy(tokenizer)
            tokenizer.model_max_length = options["max_length"]
    return Loaded(pipeline.model, tokenizer)


def _loaded(given: Any) -> Loaded | None:
    if isinstance(given, tuple) and len(given) == 2 and hasattr(given[0], "config"):
        return Loaded(*given)
    if _descends_from(given, "sentence_transformers", "CrossEncoder"):
        if _library(given.predict) != "sentence_transformers":
            raise _ambiguous(given)
        return Loaded(given.model, given.tokenizer, given)
    if _descends_from(given, "transformers", "Pipeline") and _library(given.__call__) == "transformers":
        return _from_pipeline(given)
    return None


def _as_table(answers: Any) -> pd.DataFrame:
    """A list of labels or of a pipeline's answers, as saved predictions."""
    answers = plain_answers(list(answers))
    if not (answers and all(isinstance(answer, dict) for answer in answers)):
        return pd.DataFrame({"predicted": answers})
    scores = pd.DataFrame(answers)
    return scores.add_prefix("p_").assign(predicted=scores.idxmax(axis=1))


def in_memory(given: Any) -> tuple[Kind, Any, str]:
    """What kind of model an object is, the form in which it is used, and its name by default."""
    if loaded := _loaded(given):
        name = loaded.model.config.name_or_path or "the model"
        return "model", loaded, f"{name} with an adapter" if hasattr(loaded.model, "peft_config") else name
    if is_bare_model(given):
        raise InputError("a loaded model needs its tokenizer. Give both, as (model, tokenizer)")
    if callable(given):
        return "function", given, getattr(given, "__name__", type(given).__name__).strip("<>")
    if isinstance(given, list | np.ndarray | pd.Series):
        table = _as_table(given)
        return "saved", table.set_axis(given.index) if isinstance(given, pd.Series) else table, "saved predictions"
    if isinstance(given, pd.DataFrame) or hasattr(given, "features"):
        return "saved", given, "saved predictions"
    if hasattr(given, "model") and hasattr(given, "tokenizer"):
        raise _ambiguous(given)
    forms = "a hub id, a folder, (model, tokenizer), a function, or saved predictions"
    raise InputError(f"a {type(given).__name__} can't be evaluated. Give {forms}")

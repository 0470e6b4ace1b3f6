"""Recognise a model that is already loaded. Only known wrappers are opened, since others can add steps of their own.

It goes by names and attributes, so that saved predictions and functions need none of these libraries to be imported.
"""

from copy import deepcopy
from typing import Any, NamedTuple

from nlilab.errors import InputError

_HARMLESS_TO_SCORES = {"padding", "truncation", "max_length"}
"""Of the options that a pipeline hands to its tokenizer."""


class HeldModel(NamedTuple):
    model: Any
    tokenizer: Any
    cross_encoder: Any = None
    """The CrossEncoder of sentence-transformers that holds the two, and that is what gets run."""


def _library(class_or_method: object) -> str:
    return str(getattr(class_or_method, "__module__", "")).partition(".")[0]


def descends_from(given: object, library: str, class_name: str) -> bool:
    return any(_library(base) == library and base.__name__ == class_name for base in type(given).__mro__)


def is_bare_model(given: object) -> bool:
    """Whether it is one of transformers' models, perhaps with an adapter or compiled. It takes tokens, and not text."""
    return hasattr(given, "can_generate") and hasattr(given, "config") and hasattr(given, "forward")


def ambiguous_wrapper(given: object) -> InputError:
    return InputError(
        f"a {type(given).__name__} holds a model, and may add steps of its own. To evaluate all of it, give a function "
        "that calls it on a premise and a hypothesis. To evaluate only the model, give (it.model, it.tokenizer)"
    )


def _from_pipeline(pipeline: Any) -> HeldModel:
    if _library(type(pipeline)) != "transformers":
        raise ambiguous_wrapper(pipeline)
    tokenizer = pipeline.tokenizer
    if descends_from(pipeline, "transformers", "TextClassificationPipeline"):
        options = pipeline._preprocess_params
        if options.keys() - _HARMLESS_TO_SCORES:
            raise ambiguous_wrapper(pipeline)
        if options.get("max_length") and options.get("truncation") is not False:
            tokenizer = deepcopy(tokenizer)
            tokenizer.model_max_length = options["max_length"]
    return HeldModel(pipeline.model, tokenizer)


def held_model(given: Any) -> HeldModel | None:
    """The model and the tokenizer of a tuple, a CrossEncoder or a pipeline. None for any other object."""
    if isinstance(given, tuple) and len(given) == 2 and hasattr(given[0], "config"):
        return HeldModel(*given)
    if descends_from(given, "sentence_transformers", "CrossEncoder"):
        if _library(given.predict) != "sentence_transformers":
            raise ambiguous_wrapper(given)
        return HeldModel(given.model, given.tokenizer, given)
    if descends_from(given, "transformers", "Pipeline") and _library(given.__call__) == "transformers":
        return _from_pipeline(given)
    return None

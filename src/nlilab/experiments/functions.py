"""The predictions of a user's Python function."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.corpora.evaluation_sets import EvaluationSet
from nlilab.corpora.own.description import Reading
from nlilab.errors import InputError
from nlilab.experiments.answers import from_answers, is_shuffled_count
from nlilab.experiments.evaluation import Predictor
from nlilab.experiments.label_maps import declared_labels, label_map_caveats
from nlilab.files import sha256
from nlilab.records import ScoringRecord
from nlilab.scripts import load_script

_HYPOTHESIS = re.compile(r"h|hyp.*|claim|statement|conclusion")
_PREMISE = re.compile(r"p|prem.*|context|doc|document|evidence|passage")


def _required_arguments(function: Callable[..., Any]) -> list[str]:
    """A torch module takes any arguments, and hands them to its `forward`."""
    for method in (function, getattr(function, "forward", function)):
        parameters = inspect.signature(method).parameters.values()
        positional = (parameter for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD)
        if names := [parameter.name.lower() for parameter in positional if parameter.default is parameter.empty]:
            return names
    return []


def _answers(name: str, function: Callable[..., Any], pairs: list[tuple[str, str]]) -> list[Any]:
    arguments = _required_arguments(function)
    if len(arguments) == 2:
        if _HYPOTHESIS.fullmatch(arguments[0]) or _PREMISE.fullmatch(arguments[1]):
            return [function(hypothesis, premise) for premise, hypothesis in pairs]
        return [function(premise, hypothesis) for premise, hypothesis in pairs]
    handed = list(pairs)
    answers = function(handed)
    if isinstance(answers, pd.DataFrame | pd.Series) and is_shuffled_count(answers.index):
        raise InputError(f"the index of the answers of {name} shows another order than that of its pairs. Sort by it")
    if isinstance(answers, pd.DataFrame):
        answers = answers.to_dict("records")
    if isinstance(answers, str | Mapping) or not isinstance(answers, Iterable):
        raise InputError(f"{name} must return a list with an answer for each pair, and returned {answers!r:.60}")
    answers = list(answers)
    if len(answers) != len(pairs):
        raise InputError(f"{name} returned {len(answers):,} answers for {len(pairs):,} pairs")
    if handed != pairs and sorted(map(repr, handed)) == sorted(map(repr, pairs)):
        raise InputError(f"{name} reordered its list of pairs. Sort a copy, and answer in the order that was given")
    return answers


def function_predictor(name: str, function: Callable[..., Any], reading: Reading, source: str) -> Predictor:
    """It takes a list of pairs, or one premise and one hypothesis. `source` says which it is, for the record."""

    def predict(test: EvaluationSet, rows: list[int]) -> tuple[pd.DataFrame, list[str]]:
        examples = [test.examples[row] for row in rows]
        pairs = [(example["premise"], example["hypothesis"]) for example in examples]
        table = from_answers(name, _answers(name, function, pairs), reading)
        return table, label_map_caveats(name, reading, table["predicted"], examples)

    return Predictor(ScoringRecord(kind="function", function=source, labels=declared_labels(reading)), predict)


def script_predictor(name: str, source: str, reading: Reading) -> Predictor:
    """`source` is FILE.py:FUNCTION."""
    file, _, called = source.rpartition(":")
    if not callable(function := getattr(load_script(file), called, None)):
        raise InputError(f"{file} has no function {called}")
    return function_predictor(name, function, reading, f"{source} (sha256 {sha256(Path(file).expanduser())})")

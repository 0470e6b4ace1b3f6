"""The predictions of a user's Python function."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.models.backends.answers import from_answers, is_shuffled_count
from nlilab.models.backends.label_maps import declared_labels, label_map_caveats
from nlilab.models.backends.predictor import Predictor
from nlilab.records import ScoringRecord
from nlilab.scripts import exit_as_an_error, load_script

_HYPOTHESIS = re.compile(r"h|hyp.*|claim|statement|conclusion")
_PREMISE = re.compile(r"p|prem.*|context|doc|document|evidence|passage")
_FIRST_TEXT = re.compile(r"text|(text|sent|sentence|s)_?[1a]")
_SECOND_TEXT = re.compile(r"text_pair|(text|sent|sentence|s)_?[2b]")
_PROBES = 10
Pair = tuple[str, str]


def _names_a_text(parameter: Parameter) -> bool:
    return any(names.fullmatch(parameter.name.lower()) for names in (_PREMISE, _HYPOTHESIS, _FIRST_TEXT, _SECOND_TEXT))


def _inputs_of(function: Callable[..., Any]) -> list[Parameter]:
    """The parameters to fill. A torch module takes any arguments, and hands them to its `forward`."""
    for method in (function, getattr(function, "forward", function)):
        parameters = signature(method).parameters.values()
        named = [given for given in parameters if given.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
        required = [parameter for parameter in named if parameter.default is Parameter.empty]
        if len(required) < 2 <= len(named) and all(map(_names_a_text, named[:2])):
            return named[:2]
        if required:
            return required
    return []


def _call(function: Callable[..., Any], parameters: list[Parameter], *values: Any) -> Any:
    by_keyword = {
        parameter.name: value
        for parameter, value in zip(parameters, values, strict=False)
        if parameter.kind is Parameter.KEYWORD_ONLY
    }
    return function(*values[: len(values) - len(by_keyword)], **by_keyword)


def _snapshot(answer: Any) -> Any:
    """As it is at this moment, since a function may fill the same dict, list or tensor again for the next pair."""
    if isinstance(answer, Mapping):
        return {key: _snapshot(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return list(map(_snapshot, answer))
    return answer.item() if getattr(answer, "shape", None) in ((), (1,)) else answer


def _check_not_refilled(name: str, ask: Callable[[list[Pair]], Any], pairs: list[Pair], answers: list[Any]) -> None:
    """A list with one dict in every place is a constant answer, or else the last pair's answer many times over."""
    if len(answers) < 2 or not all(isinstance(answer, Mapping | list) and answer is answers[0] for answer in answers):
        return
    last = _snapshot(answers[-1])
    probes = pairs[:: max(1, len(pairs) // _PROBES)]
    if any(_snapshot(ask([pair])[0]) != last for pair in probes):
        raise InputError(
            f"{name} fills one object again for each pair, so only its last answer is left. Make a new one"
        )


def _answers(name: str, function: Callable[..., Any], pairs: list[Pair]) -> list[Any]:
    parameters = _inputs_of(function)
    ask = partial(_call, function, parameters)
    if len(parameters) != 2:
        return _answers_at_once(name, ask, pairs)
    first, second = (parameter.name.lower() for parameter in parameters)
    if _HYPOTHESIS.fullmatch(first) or _PREMISE.fullmatch(second):
        return [_snapshot(ask(hypothesis, premise)) for premise, hypothesis in pairs]
    return [_snapshot(ask(premise, hypothesis)) for premise, hypothesis in pairs]


def _answers_at_once(name: str, ask: Callable[[list[Pair]], Any], pairs: list[Pair]) -> list[Any]:
    handed = list(pairs)
    answers = ask(handed)
    if isinstance(answers, pd.DataFrame | pd.Series) and is_shuffled_count(answers.index):
        raise InputError(f"the index of the answers of {name} shows another order than that of its pairs. Sort by it")
    if isinstance(answers, pd.DataFrame):
        answers = answers.to_dict("records")
    if isinstance(answers, str | Mapping) or not isinstance(answers, Iterable):
        raise InputError(f"{name} must return a list with an answer for each pair, and returned {answers!r:.60}")
    if isinstance(answers, list):
        _check_not_refilled(name, ask, pairs, answers)
    answers = list(map(_snapshot, answers))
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
        with exit_as_an_error(name):
            answers = _answers(name, function, pairs)
        table = from_answers(name, answers, reading)
        return table, label_map_caveats(name, reading, table["predicted"], examples)

    return Predictor(ScoringRecord(kind="function", function=source, labels=declared_labels(reading)), predict)


def script_predictor(name: str, source: str, reading: Reading) -> Predictor:
    """`source` is FILE.py:FUNCTION."""
    file, _, called = source.rpartition(":")
    if not callable(function := getattr(load_script(file), called, None)):
        raise InputError(f"{file} has no function {called}")
    return function_predictor(name, function, reading, f"{source} (sha256 {sha256(Path(file).expanduser())})")

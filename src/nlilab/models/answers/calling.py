"""Call a user's function as its signature asks: on each premise and hypothesis, or on the list of all pairs."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from inspect import Parameter, signature
from typing import Any

import pandas as pd

from nlilab.errors import InputError
from nlilab.models.answers.returned import check_count, is_shuffled_count
from nlilab.models.backend import Pair

_HYPOTHESIS = re.compile(r"h|hyp.*|claim|statement|conclusion")
_PREMISE = re.compile(r"p|prem.*|context|doc|document|evidence|passage")
_FIRST_TEXT = re.compile(r"text|(text|sent|sentence|s)_?[1a]")
_SECOND_TEXT = re.compile(r"text_pair|(text|sent|sentence|s)_?[2b]")
_PROBES = 10
"""How many pairs are asked again, to tell a constant answer from one that was overwritten."""
UsersFunction = Callable[..., Any]


def _names_a_text(parameter: Parameter) -> bool:
    return any(names.fullmatch(parameter.name.lower()) for names in (_PREMISE, _HYPOTHESIS, _FIRST_TEXT, _SECOND_TEXT))


def _parameters_to_fill(function: UsersFunction) -> list[Parameter]:
    # A torch module takes any arguments, and hands them to its `forward`.
    for method in (function, getattr(function, "forward", function)):
        parameters = signature(method).parameters.values()
        named = [given for given in parameters if given.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
        required = [parameter for parameter in named if parameter.default is Parameter.empty]
        if len(required) < 2 <= len(named) and all(map(_names_a_text, named[:2])):
            return named[:2]
        if required:
            return required
    return []


def _call(function: UsersFunction, parameters: list[Parameter], *values: object) -> object:
    by_keyword = {
        parameter.name: value
        for parameter, value in zip(parameters, values, strict=False)
        if parameter.kind is Parameter.KEYWORD_ONLY
    }
    by_position = values[: len(values) - len(by_keyword)]
    return function(*by_position, **by_keyword)


def _snapshot(answer: Any) -> object:
    """The answer as it is now, since a function may fill the same dict, list or tensor again for the next pair."""
    if isinstance(answer, Mapping):
        return {key: _snapshot(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return list(map(_snapshot, answer))
    is_one_number = getattr(answer, "shape", None) in ((), (1,))
    return answer.item() if is_one_number else answer


def _check_not_refilled(name: str, ask: UsersFunction, pairs: list[Pair], answers: list[object]) -> None:
    """A list with one dict in every place is a constant answer, or else the last pair's answer many times over."""
    if len(answers) < 2 or not isinstance(answers[0], Mapping | list):
        return
    if not all(answer is answers[0] for answer in answers):
        return
    last = _snapshot(answers[-1])
    probes = pairs[:: max(1, len(pairs) // _PROBES)]
    if any(_snapshot(ask([pair])[0]) != last for pair in probes):
        raise InputError(
            f"{name} fills one object again for each pair, so only its last answer is left. Make a new one"
        )


def _answers_at_once(name: str, ask: UsersFunction, pairs: list[Pair]) -> list[object]:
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
    check_count(name, answers, len(pairs))
    if handed != pairs and sorted(map(repr, handed)) == sorted(map(repr, pairs)):
        raise InputError(f"{name} reordered its list of pairs. Sort a copy, and answer in the order that was given")
    return answers


def answers_of(name: str, function: UsersFunction, pairs: list[Pair]) -> list[object]:
    """What it returns for each pair."""
    parameters = _parameters_to_fill(function)
    ask = partial(_call, function, parameters)
    if len(parameters) != 2:
        return _answers_at_once(name, ask, pairs)
    first, second = (parameter.name.lower() for parameter in parameters)
    if _HYPOTHESIS.fullmatch(first) or _PREMISE.fullmatch(second):
        return [_snapshot(ask(hypothesis, premise)) for premise, hypothesis in pairs]
    return [_snapshot(ask(premise, hypothesis)) for premise, hypothesis in pairs]

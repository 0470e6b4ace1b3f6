"""Say what is wrong with a config, under the keys that the user wrote."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nlilab.errors import InputError
from nlilab.options.problems import advice_on, keys_under
from nlilab.wiring.config_shorthand import Values
from nlilab.wiring.schema import Config
from nlilab.wording import suggest

Location = list[str | int]
_OF_PYDANTICS_OWN = re.compile(r"\[|(list|function-\w+)\[")
"""The parts of a location that name a branch of a union."""


def _as_written(location: Location, user: Values) -> Location:
    match location:
        case ["data_study", "training_by_task", task, key, *rest]:
            by_task = user["data_study"].get("training_by_task") or {}
            if key not in (by_task.get(task) or {}):  # it was copied from the general settings
                return ["data_study", "training", key, *rest]
        case ["figures", "palette", *_]:
            return ["figures", "palette"]
        case [section, "labels", checkpoint, *_] if section != "datasets":
            return [section, "labels", checkpoint]
    return location


def _explained(problem: ErrorDetails, user: Values) -> str:
    location = _as_written([key for key in problem["loc"] if not _OF_PYDANTICS_OWN.match(str(key))], user)
    name = ".".join(key for key in location if isinstance(key, str))
    given = problem["input"]
    if problem["type"] == "extra_forbidden":
        return f"unknown key {name}; {advice_on(location[-1], keys_under(Config, location[:-1]))}"
    if problem["type"] == "literal_error":
        choices = re.findall("'([^']*)'", problem["ctx"]["expected"])
        return f"{name}: unknown value {given!r}; {suggest(given, choices)}"
    if problem["type"] == "missing":
        return f"{name} is missing"
    if problem["type"] == "model_type" and location[0] == "datasets":
        return f"{name}: expected keys, as in {{train: {given or 'my.csv'}}}"
    return f"{name}: {problem['msg'].removeprefix('Value error, ')} (got {given!r})"


def invalid_config(error: ValidationError, user: Values) -> InputError:
    problems = dict.fromkeys(_explained(problem, user) for problem in error.errors())
    return InputError("\n  ".join(["the config is not valid:", *problems]))

"""Tasks for people to do in Label Studio, in the format that it imports."""

import json
from collections.abc import Iterable

from nlilab.records import Example


def tasks_as_json(tasks: Iterable[Example]) -> str:
    return json.dumps([{"data": task} for task in tasks], indent=1, ensure_ascii=False) + "\n"

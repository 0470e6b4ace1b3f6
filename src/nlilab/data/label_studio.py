"""Tasks for people to do in Label Studio, in the format that it imports."""

import json
from collections.abc import Iterable, Mapping


def tasks_as_json(tasks: Iterable[Mapping[str, object]]) -> str:
    return json.dumps([{"data": task} for task in tasks], indent=1, ensure_ascii=False) + "\n"

"""A Label Studio export in its JSON format, from a project that has one of nlilab's labelling configs."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nlilab.data.tables.reading import Line
from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.errors import InputError

SKIPPED, EMPTY, UNEDITED = "a skipped prompt", "an empty box", "a seed left unedited"
PILOT = "a pilot prompt among main ones"


@dataclass(frozen=True)
class Turn:
    """One annotator's work on one prompt."""

    protocol: str
    batch: str
    number: int
    """Label Studio counts annotations in the order that they were made."""
    annotator: str
    seconds: float
    lines: list[Line]
    """One for each box, or one in all if the prompt was skipped."""


def is_task(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("data"), dict)
        and ("annotations" in item or "protocol" in item["data"])
    )


def is_writing(items: Iterable[tuple[str, Any]]) -> bool:
    """Whether these are tasks of one of the protocols, in which annotators write hypotheses and choose nothing."""
    tasks = [(place, item) for place, item in items if is_task(item) and str(item["data"].get("protocol")) in PROTOCOLS]
    kinds = set()
    for place, task in tasks:
        with as_exported(place):
            for annotation in task.get("annotations") or ():
                kinds |= {result.get("type") for result in annotation.get("result") or ()}
    return bool(tasks) and kinds != {"choices"}


@contextmanager
def as_exported(place: str) -> Iterator[None]:
    """For code that takes a task's structure for granted."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{place}: not a task as Label Studio exports one ({error!r})") from error


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _boxes(place: str, task: Any, annotation: Any) -> Iterator[Line]:
    data, protocol = task["data"], PROTOCOLS[task["data"]["protocol"]]
    if annotation.get("was_cancelled"):
        yield Line(place, {}, SKIPPED)
        return
    for label in protocol.boxes:
        typed = [result["value"]["text"] for result in annotation["result"] if result.get("from_name") == label]
        texts = [text for one in typed for text in ([one] if isinstance(one, str) else one) if text.strip()]
        if not texts:
            yield Line(f"{place}, {label}", {}, EMPTY)
        for text in texts:
            values = {
                "id": f"{annotation['id']}-{label}",
                "premise": data["premise"],
                "hypothesis": text,
                "label": label,
            }
            unedited = protocol.seed and _words(text) == _words(data["seed"])
            yield Line(f"{place}, {label}", values, UNEDITED if unedited else None)


def _turns(place: str, task: Any) -> Iterator[Turn]:
    if task["data"].get("protocol") not in PROTOCOLS:
        raise InputError(
            f"{place}: its data names no protocol, and no annotation holds a choice of label. nlilab reads the "
            "answers to a Choices tag, and the tasks that the prompts target makes"
        )
    for annotation in task.get("annotations", ()):
        who, seconds = annotation.get("completed_by"), annotation.get("lead_time")
        yield Turn(
            task["data"]["protocol"],
            task["data"].get("batch", "main"),
            int(annotation["id"]),
            str(who.get("email") or who["id"] if isinstance(who, dict) else who),
            math.nan if seconds is None else float(seconds),
            list(_boxes(f"{place}, annotation {annotation['id']}", task, annotation)),
        )


def turns(tasks: Iterable[tuple[str, Any]]) -> list[Turn]:
    every: list[Turn] = []
    for place, task in tasks:
        with as_exported(place):
            every += _turns(place, task)
    if not every:
        raise InputError("it holds Label Studio tasks, but no annotations. Export the project, as JSON")
    if len(protocols := sorted({turn.protocol for turn in every})) > 1:
        raise InputError(f"it mixes the protocols {' and '.join(protocols)}; give each a project of its own")
    return sorted(every, key=lambda turn: turn.number)


def pseudonyms(names: Iterable[str]) -> dict[str, str]:
    """In the order of their first work, so that a later export keeps them. A set of pseudonyms stays as it is."""
    distinct = list(dict.fromkeys(names))
    given = all(re.fullmatch(r"Annotator \d+", who) for who in distinct)
    return {who: who if given else f"Annotator {number}" for number, who in enumerate(distinct, 1)}


def lines(turns: list[Turn]) -> Iterator[Line]:
    """The pilot is a data set until the main batch has begun, and is then left out, as in the paper."""
    begun = any(turn.batch != "pilot" for turn in turns)
    aliases = pseudonyms(turn.annotator for turn in turns)
    for turn in turns:
        for line in turn.lines:
            line = line._replace(annotator=aliases[turn.annotator])
            yield line._replace(dropped=PILOT) if begun and turn.batch == "pilot" else line

"""A Label Studio export in its JSON format, from a project that has one of nlilab's labelling configs."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

from nlilab.data.tables.reading import Item, Json, Line, RowError
from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.errors import InputError
from nlilab.examples import Example

# Why a line is dropped.
SKIPPED = "a skipped prompt"
EMPTY = "an empty box"
UNEDITED = "a seed left unedited"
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

    @property
    def examples(self) -> list[Example]:
        return [cast("Example", line.values) for line in self.lines if not line.dropped]


def is_task(item: object) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("data"), dict)
        and ("annotations" in item or "protocol" in item["data"])
    )


def is_writing(items: Iterable[Item]) -> bool:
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
        raise RowError(place, f"not a task as Label Studio exports one ({error!r})") from error


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _typed_in(annotation: Json, box: str) -> list[str]:
    """A box can hold one text or several."""
    texts: list[str] = []
    for result in annotation["result"]:
        if result.get("from_name") == box:
            typed = result["value"]["text"]
            texts += [typed] if isinstance(typed, str) else typed
    return [text for text in texts if text.strip()]


def _boxes(place: str, task: Json, annotation: Json) -> Iterator[Line]:
    prompt = task["data"]
    protocol = PROTOCOLS[prompt["protocol"]]
    if annotation.get("was_cancelled"):
        yield Line(place, {}, dropped=SKIPPED)
        return
    for label in protocol.boxes:
        texts = _typed_in(annotation, label)
        if not texts:
            yield Line(f"{place}, {label}", {}, dropped=EMPTY)
        for text in texts:
            values = {
                "id": f"{annotation['id']}-{label}",
                "premise": prompt["premise"],
                "hypothesis": text,
                "label": label,
            }
            is_unedited = protocol.seed and _words(text) == _words(prompt["seed"])
            yield Line(f"{place}, {label}", values, dropped=UNEDITED if is_unedited else None)


def _annotator(annotation: Json) -> str:
    user = annotation.get("completed_by")
    if isinstance(user, dict):
        return str(user.get("email") or user["id"])
    return str(user)


def _turns(place: str, task: Json) -> Iterator[Turn]:
    if task["data"].get("protocol") not in PROTOCOLS:
        raise RowError(
            place,
            "its data names no protocol, and no annotation holds a choice of label. nlilab reads the answers to a "
            "Choices tag, and the tasks that the prompts target makes",
        )
    for annotation in task.get("annotations", ()):
        seconds = annotation.get("lead_time")
        yield Turn(
            protocol=task["data"]["protocol"],
            batch=task["data"].get("batch", "main"),
            number=int(annotation["id"]),
            annotator=_annotator(annotation),
            seconds=math.nan if seconds is None else float(seconds),
            lines=list(_boxes(f"{place}, annotation {annotation['id']}", task, annotation)),
        )


def turns(tasks: Iterable[Item]) -> list[Turn]:
    all_turns: list[Turn] = []
    for place, task in tasks:
        with as_exported(place):
            all_turns += _turns(place, task)
    if not all_turns:
        raise InputError("it holds Label Studio tasks, but no annotations. Export the project, as JSON")
    protocols = sorted({turn.protocol for turn in all_turns})
    if len(protocols) > 1:
        raise InputError(f"it mixes the protocols {' and '.join(protocols)}; give each a project of its own")
    return sorted(all_turns, key=lambda turn: turn.number)


def pseudonyms(names: Iterable[str]) -> dict[str, str]:
    """In the order of their first work, so that a later export keeps them. A set of pseudonyms stays as it is."""
    distinct = list(dict.fromkeys(names))
    if all(re.fullmatch(r"Annotator \d+", name) for name in distinct):
        return {name: name for name in distinct}
    return {name: f"Annotator {number}" for number, name in enumerate(distinct, 1)}


def lines(turns: list[Turn]) -> Iterator[Line]:
    """The pilot is a data set until the main batch has begun, and is then left out, as in the paper."""
    has_main_batch = any(turn.batch != "pilot" for turn in turns)
    aliases = pseudonyms(turn.annotator for turn in turns)
    for turn in turns:
        is_left_out = has_main_batch and turn.batch == "pilot"
        for line in turn.lines:
            yield line._replace(annotator=aliases[turn.annotator], dropped=PILOT if is_left_out else line.dropped)

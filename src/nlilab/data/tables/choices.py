"""A Label Studio export in which annotators chose labels. A task is one row, and each annotator's choice is a vote."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from nlilab.data.tables import annotations, vote_cells
from nlilab.data.tables.columns import names_for
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Line, Reading
from nlilab.errors import InputError

Tasks = Sequence[tuple[str, Any]]
"""Each after its place."""
_VOTES = "votes"


class CorrectChoice(NamedTuple):
    """One annotator's, to one question."""

    choices: list[Any]
    is_ground_truth: bool


def _answers(place: str, task: Any) -> dict[str, list[CorrectChoice]]:
    """By question, which is the name of a control. Someone who answered twice counts once, with their last answer."""
    by_question: dict[str, dict[str, CorrectChoice]] = {}
    with annotations.as_exported(place):
        for number, annotation in enumerate(task.get("annotations") or ()):
            if annotation.get("was_cancelled"):
                continue
            who = str(annotation.get("completed_by") or f"annotation {number}")
            for result in annotation.get("result") or ():
                if chosen := result.get("value", {}).get("choices"):
                    answer = CorrectChoice(list(chosen), bool(annotation.get("ground_truth")))
                    by_question.setdefault(result["from_name"], {})[who] = answer
    return {question: list(answers.values()) for question, answers in by_question.items()}


def holds_choices(tasks: Tasks) -> bool:
    return not annotations.is_writing(tasks) and any(_answers(place, task) for place, task in tasks)


def commonest(cast: Sequence[Any], labels: Labels) -> Any:
    """A vote for the label that has the most, counted after the user's map. None if there is a tie."""
    spellings: dict[str, Any] = {}
    counts = Counter[str]()
    for vote in cast:
        if not (known := labels.known(vote)):
            return vote  # so that the message about unknown labels names it
        if known[0]:
            spellings.setdefault(known[0], vote)
            counts[known[0]] += 1
    return spellings.get(vote_cells.winner(counts))


def _voted_on(questions: Sequence[str], fields: Sequence[str], reading: Reading) -> str | None:
    """The question whose answers are the votes. They give the label too, unless the user names another column."""
    given = reading.columns.get("label")
    if given in questions:
        return given
    likely = list(questions) if len(questions) == 1 else names_for("label", questions)
    if given is None and "label" in reading.required:
        offered = [*(likely or questions), *names_for("label", fields)]
        if len(offered) > 1:
            raise InputError(
                f"{' and '.join(map(repr, offered))} could each be the label, of which the annotators chose "
                f"{' and '.join(map(repr, likely or questions))}. Say which to read in {reading.option('columns')}, "
                "as in {label: ...}"
            )
    return likely[0] if len(likely) == 1 else None


def _row(
    answers: Mapping[str, list[CorrectChoice]], questions: Sequence[str], voted_on: str | None, labels: Labels
) -> Any:
    row: dict[str, Any] = {}
    for question in questions:
        given = answers.get(question, [])
        decisive = [answer for answer in given if answer.is_ground_truth] or given
        cast = [choice for answer in decisive for choice in answer.choices]
        if question == voted_on:
            row[question] = commonest(cast, labels)
            row[_VOTES] = [answer.choices[0] for answer in given]
        else:
            row[question] = cast
    return row


def as_rows(tasks: Tasks, reading: Reading) -> tuple[Iterator[tuple[str, dict[str, Any]]], Reading]:
    """Each task's data and answers, by column, and the reading that takes the label from the right one."""
    answered = [_answers(place, task) for place, task in tasks]
    questions = list(dict.fromkeys(question for answers in answered for question in answers))
    fields = []
    for place, task in tasks:
        with annotations.as_exported(place):
            fields += task["data"].keys()
    # A field that has the name of a question is told from it by a prefix.
    names = {field: f"data.{field}" if field in (*questions, _VOTES) else field for field in fields}
    voted_on, labels = _voted_on(questions, list(names.values()), reading), Labels(reading)
    has_ids = bool(names_for("id", list(names.values())))

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for (place, task), answers in zip(tasks, answered, strict=True):
            if several := [answer.choices for answer in answers.get(voted_on or "", ()) if len(answer.choices) > 1]:
                raise InputError(
                    f"{place}: some rows have several labels, as in {several[0]!r:.60}, "
                    "and nlilab needs one from each annotator"
                )
            row = {} if has_ids else {"id": task.get("id")}
            row |= {name: task["data"].get(field) for field, name in names.items()}
            yield place, row | _row(answers, questions, voted_on, labels)

    if voted_on and "label" not in reading.columns:
        return rows(), replace(reading, columns={**reading.columns, "label": voted_on})
    return rows(), reading


def by_task(lines: Iterable[Line], reading: Reading) -> Iterator[Line]:
    """Label Studio's tables repeat a task for each annotation. Any other table's lines stay as they are."""
    lines = iter(lines)
    first = list(islice(lines, 1))
    if not first or first[0].task is None:
        return chain(first, lines)
    tasks: dict[str | None, list[Line]] = {}
    for line in chain(first, lines):
        tasks.setdefault(line.task, []).append(line)
    if all(len(repeats) == 1 for repeats in tasks.values()):
        return (repeats[0] for repeats in tasks.values())
    labels = Labels(reading)
    return (_merged(repeats, labels, reading) for repeats in tasks.values())


def _merged(repeats: Sequence[Line], labels: Labels, reading: Reading) -> Line:
    first = repeats[0]
    for line in repeats:
        if line.values | {"label": None} != first.values | {"label": None}:
            raise InputError(
                f"{line.place}: it has the id of {first.place} and another text. Give each of Label Studio's "
                "exports as a file of its own"
            )
    cast = [line.values["label"] for line in repeats]
    # Its annotator is one of those who voted, and not the row's writer.
    others = {column: cell for column, cell in first.others.items() if column != "annotator"}
    if reading.extras is not None:
        others[_VOTES] = cast
    return first._replace(values=first.values | {"label": commonest(cast, labels)}, others=others)

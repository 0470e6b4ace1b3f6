"""A Label Studio export in which annotators chose labels. A task is one row, and each annotator's choice is a vote."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from nlilab.data.tables import annotations, vote_cells
from nlilab.data.tables.column_names import names_for
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Item, Json, Line, Reading, RowError
from nlilab.errors import InputError

_VOTES = "votes"


class _Response(NamedTuple):
    """One annotator's, to one question."""

    choices: list[object]
    is_ground_truth: bool


_Responses = Mapping[str, list[_Response]]
"""To one task, by question. A question is the name of one of Label Studio's controls."""


def _responses(place: str, task: Json) -> _Responses:
    """Someone who answered twice counts once, with their last answer."""
    by_question: dict[str, dict[str, _Response]] = {}
    with annotations.as_exported(place):
        for number, annotation in enumerate(task.get("annotations") or ()):
            if annotation.get("was_cancelled"):
                continue
            annotator = str(annotation.get("completed_by") or f"annotation {number}")
            for result in annotation.get("result") or ():
                chosen = result.get("value", {}).get("choices")
                if chosen:
                    response = _Response(list(chosen), bool(annotation.get("ground_truth")))
                    by_question.setdefault(result["from_name"], {})[annotator] = response
    return {question: list(by_annotator.values()) for question, by_annotator in by_question.items()}


def holds_choices(tasks: Sequence[Item]) -> bool:
    return not annotations.is_writing(tasks) and any(_responses(place, task) for place, task in tasks)


def commonest(votes: Sequence[object], labels: Labels) -> object:
    """A vote for the label that has the most, counted after the user's map. None if there is a tie."""
    first_votes: dict[str, object] = {}
    counts = Counter[str]()
    for vote in votes:
        label = labels.meaning(vote)
        if label is None:
            return vote  # so that the message about unknown labels names it
        if label:
            first_votes.setdefault(label, vote)
            counts[label] += 1
    return first_votes.get(vote_cells.winner(counts))


def _voted_on(questions: Sequence[str], fields: Sequence[str], reading: Reading) -> str | None:
    """The question whose answers are the votes. They give the label too, unless the user names another column."""
    given = reading.columns.get("label")
    if given in questions:
        return given
    likely = list(questions) if len(questions) == 1 else names_for("label", questions)
    if given is None and "label" in reading.required:
        chosen = likely or questions
        offered = [*chosen, *names_for("label", fields)]
        if len(offered) > 1:
            raise InputError(
                f"{' and '.join(map(repr, offered))} could each be the label, of which the annotators chose "
                f"{' and '.join(map(repr, chosen))}. Say which to read in {reading.option('columns')}, "
                "as in {label: ...}"
            )
    return likely[0] if len(likely) == 1 else None


def _answer_cells(
    responses: _Responses, questions: Sequence[str], voted_on: str | None, labels: Labels
) -> dict[str, object]:
    cells: dict[str, object] = {}
    for question in questions:
        given = responses.get(question, [])
        decisive = [response for response in given if response.is_ground_truth] or given
        chosen = [choice for response in decisive for choice in response.choices]
        if question == voted_on:
            cells[question] = commonest(chosen, labels)
            cells[_VOTES] = [response.choices[0] for response in given]
        else:
            cells[question] = chosen
    return cells


def _check_one_choice_each(place: str, responses: Iterable[_Response]) -> None:
    several = [response.choices for response in responses if len(response.choices) > 1]
    if several:
        problem = f"some rows have several labels, as in {several[0]!r:.60}, and nlilab needs one from each annotator"
        raise RowError(place, problem)


def _column_names(tasks: Sequence[Item], questions: Sequence[str]) -> dict[str, str]:
    """By field of the tasks' data. One that has the name of a question is told from it by a prefix."""
    fields = []
    for place, task in tasks:
        with annotations.as_exported(place):
            fields += task["data"].keys()
    return {field: f"data.{field}" if field in (*questions, _VOTES) else field for field in fields}


def as_rows(tasks: Sequence[Item], reading: Reading) -> tuple[Iterator[Item], Reading]:
    """Each task's data and answers, by column, and the reading that takes the label from the right one."""
    all_responses = [_responses(place, task) for place, task in tasks]
    questions = list(dict.fromkeys(chain.from_iterable(all_responses)))
    names = _column_names(tasks, questions)
    voted_on = _voted_on(questions, list(names.values()), reading)
    has_ids = bool(names_for("id", list(names.values())))
    labels = Labels(reading)

    def rows() -> Iterator[Item]:
        for (place, task), responses in zip(tasks, all_responses, strict=True):
            _check_one_choice_each(place, responses.get(voted_on or "", ()))
            row = {} if has_ids else {"id": task.get("id")}
            row |= {name: task["data"].get(field) for field, name in names.items()}
            yield place, row | _answer_cells(responses, questions, voted_on, labels)

    if voted_on and "label" not in reading.columns:
        return rows(), replace(reading, columns={**reading.columns, "label": voted_on})
    return rows(), reading


def by_task(lines: Iterator[Line], reading: Reading) -> Iterator[Line]:
    """Label Studio's tables repeat a task for each annotation. Any other table's lines stay as they are."""
    first = next(lines, None)
    if first is None:
        return lines
    lines = chain([first], lines)
    if first.task is None:
        return lines
    tasks: dict[str | None, list[Line]] = {}
    for line in lines:
        tasks.setdefault(line.task, []).append(line)
    if all(len(repeats) == 1 for repeats in tasks.values()):
        return chain.from_iterable(tasks.values())
    labels = Labels(reading)
    return (_merged(repeats, labels, reading) for repeats in tasks.values())


def _merged(repeats: Sequence[Line], labels: Labels, reading: Reading) -> Line:
    first = repeats[0]
    for line in repeats:
        if line.without_label != first.without_label:
            raise RowError(
                line.place,
                f"it has the id of {first.place} and another text. Give each of Label Studio's exports as a file of "
                "its own",
            )
    votes = [line.values["label"] for line in repeats]
    # Its annotator is one of those who voted, and not the row's writer.
    others = {column: cell for column, cell in first.others.items() if column != "annotator"}
    if reading.is_for_audit:
        others[_VOTES] = votes
    return first._replace(values=first.values | {"label": commonest(votes, labels)}, others=others)

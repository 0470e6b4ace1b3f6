"""Find the saved prediction of each example. Whatever both tables hold must agree, and a tie is never guessed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.tables.remarks import same_text
from nlilab.data.tables.worker_ids import worker_columns
from nlilab.errors import InputError
from nlilab.examples import EvaluationExample, TableExample
from nlilab.models.answers.other_columns import OF_A_RESULT, TEXTS, Text, cell, out_of_line, plain_id

ByRow = dict[int, TableExample]
"""From a row of the set to its saved prediction."""


class Key(NamedTuple):
    """Something that both tables say of each row."""

    name: str
    value: Callable[[EvaluationExample], str]


def _text_key(role: Text) -> Key:
    return Key(role, lambda row: same_text(row[role]))


def _column_key(column: str) -> Key:
    return Key(column, lambda row: cell(row, column))


_ID = Key("id", lambda row: plain_id(row["id"]))
_EXACT_TEXTS = Key("text", lambda row: repr([row[role] for role in TEXTS]))
_GOLD = Key("label", lambda row: row["label"])
_ENTAILED = Key("label", lambda row: str(row["label"] == "entailment"))


def _grouped(rows: Sequence[EvaluationExample], keys: Sequence[Key]) -> dict[tuple[str, ...], list[int]]:
    """The places of the rows, by their values for the keys."""
    groups = defaultdict(list)
    for number, row in enumerate(rows):
        groups[tuple(key.value(row) for key in keys)].append(number)
    return groups


def _same_label(saved: str, gold: str) -> bool:
    if "not_entailment" in (saved, gold):
        return "entailment" not in (saved, gold)
    return saved == gold


class Matches(NamedTuple):
    by_row: ByRow
    """It is empty if the predictions are for another set."""
    in_order: bool
    """Whether only their order tells."""


@dataclass(frozen=True)
class Matcher:
    name: str
    saved: Sequence[TableExample]
    roles: frozenset[str]
    """Which of the id, the premise, the hypothesis and the label the saved rows have."""
    test: EvaluationSet

    @property
    def _title(self) -> str:
        return self.test.record["title"]

    def matches(self, rows: Sequence[int]) -> Matches:
        """`rows` are those of the set that must have a prediction."""
        matches = self._by_best_key()
        lacking = [row for row in rows if row not in matches.by_row]
        if matches.by_row and lacking:
            raise InputError(
                f"{self.name} has no prediction for {len(lacking):,} of the {len(rows):,} examples of {self._title}, "
                f"such as {self._shown(lacking[0])}"
            )
        return matches

    def _by_best_key(self) -> Matches:
        """By both texts, or else by ids, or else by whatever tells the examples apart, or else in order."""
        texts = [_text_key(role) for role in TEXTS if role in self.roles]
        columns = self._shared_columns()
        shared = [*texts, *columns]
        if len(texts) == len(TEXTS):
            ids = [_ID] if "id" in self.roles else []
            return Matches(self._joined(texts, [_EXACT_TEXTS, *ids, *columns], same_input=True), in_order=False)
        if "id" in self.roles:
            self._check_ids()
            by_row = self._joined([_ID], shared)
            self._check_agreement(by_row, shared, "by their ids")
            if all(_ID.value(answer).isdecimal() for answer in by_row.values()):
                self._check_other_columns(by_row, in_order=False)
            return Matches(by_row, in_order=False)
        if self._tell_rows_apart(shared):
            by_row = self._joined(shared, [])
            self._check_agreement(by_row, [], f"by {' and '.join(key.name for key in shared)}")
            return Matches(by_row, in_order=False)
        by_row = self._in_order()
        self._check_agreement(by_row, shared, "in order")
        self._check_other_columns(by_row, in_order=True)
        return Matches(by_row, in_order=True)

    def _shown(self, row: int) -> str:
        example = self.test.examples[row]
        return f"{example['id']!r} ({example['premise']!r:.60}, {example['hypothesis']!r:.60})"

    def _shared_columns(self) -> list[Key]:
        """The other columns that have one name and the same values in both tables."""
        examples = self.test.examples
        keys = []
        workers = worker_columns(examples[:1])  # each table has pseudonyms of its own
        for column in examples[0].get("columns", ()):
            if column not in self.saved[0]["columns"] or column in workers or OF_A_RESULT.fullmatch(column):
                continue
            key = _column_key(column)
            asked = set(map(key.value, examples))
            offered = set(map(key.value, self.saved))
            if asked <= offered or offered <= asked:
                keys.append(key)
        return keys

    def _tell_rows_apart(self, keys: Sequence[Key]) -> bool:
        return bool(keys) and len(_grouped(self.test.examples, keys)) == len(self.test.examples)

    def _check_ids(self) -> None:
        """Numbers can fit by accident, as the row numbers of another file or of another count. So all must fit."""
        tables = [file["taken"] for file in self.test.record["files"].values() if "taken" in file]
        are_row_numbers = any("id" not in table["columns"] for table in tables)
        dropped = {plain_id(name) for table in tables for name in table.get("dropped_ids", ())}
        asked = set(map(_ID.value, self.test.examples))
        offered = set(map(_ID.value, self.saved))
        spare = offered - asked - dropped
        lacking = asked - offered
        advice = ". Add the premise and the hypothesis to the predictions"
        if are_row_numbers:
            advice = f". It has no column of ids, so its rows are numbered from 1, unlabelled ones included{advice}"
            self._check_no_rival_ids(offered)
        if spare and (lacking or all(map(str.isdigit, asked))):
            raise InputError(
                f"{self.name} has a prediction for the id {min(spare)!r}, "
                f"and no example of {self._title} has that id{advice}"
            )
        if lacking and (are_row_numbers or offered & dropped):
            raise InputError(f"{self.name} has no prediction for the id {min(lacking)!r} of {self._title}{advice}")

    def _check_no_rival_ids(self, offered: set[str]) -> None:
        examples = self.test.examples
        for column in examples[0].get("columns", ()):
            cells = [cell(example, column) for example in examples]
            if len(set(cells)) == len(cells) and set(cells) <= offered and cells != list(map(_ID.value, examples)):
                raise InputError(
                    f"the ids of {self.name} could be the row numbers of {self._title}, or its column {column!r}. "
                    f"If they are that column, say so in the set's columns option, as in {{id: {column}}}. "
                    "Otherwise add the premise and the hypothesis to the predictions"
                )

    def _joined(self, keys: Sequence[Key], tie_breakers: Sequence[Key], same_input: bool = False) -> ByRow:
        """Match the rows that agree in `keys`. `same_input` says that a model can't tell such rows apart."""
        examples = self.test.examples
        by_row: ByRow = {}
        if "label" in self.roles and "label" in examples[0]:
            tie_breakers = [*tie_breakers, _GOLD, _ENTAILED]
        asked = _grouped(examples, keys)
        offered = _grouped(self.saved, keys)
        unique = sum(len(rows) == 1 for rows in asked.values())
        # Where most rows are known to be in the set's order, so are two that lie apart. Sorting would have joined them.
        keeps_order = asked == offered and unique > len(examples) / 2
        for value, rows in asked.items():
            if value not in offered:
                continue
            answers = [self.saved[number] for number in offered[value]]
            lie_apart = rows[-1] - rows[0] >= len(rows)
            if len(rows) == len(answers) == 1 or (keeps_order and (lie_apart or same_input)):
                by_row.update(zip(rows, answers, strict=True))
            else:
                by_row |= self._untied(rows, answers, tie_breakers, same_input)
        return by_row

    def _untied(self, rows: list[int], answers: list[TableExample], keys: Sequence[Key], same_input: bool) -> ByRow:
        """Match examples and answers that are tied so far, by each key that splits both sides alike."""
        examples = [self.test.examples[row] for row in rows]
        for number, key in enumerate(keys):
            asked = _grouped(examples, [key])
            offered = _grouped(answers, [key])
            fits = all(len(offered.get(value, ())) == len(places) for value, places in asked.items())
            if fits and len(offered) > 1:
                by_row: ByRow = {}
                for value, places in asked.items():
                    tied_rows = [rows[place] for place in places]
                    tied_answers = [answers[place] for place in offered[value]]
                    by_row |= self._untied(tied_rows, tied_answers, keys[number + 1 :], same_input)
                return by_row
        return self._still_tied(rows, answers, same_input)

    def _still_tied(self, rows: list[int], answers: list[TableExample], same_input: bool) -> ByRow:
        """What no key tells apart must come out the same in any order."""
        if same_input and len({answer["predicted"] for answer in answers}) == 1:
            if len(answers) != len(rows):
                return dict.fromkeys(rows, answers[0])
            return dict(zip(rows, answers, strict=True))
        examples = [self.test.examples[row] for row in rows]
        shared = "text" if same_input else "id"
        remedy = "a column of distinct ids to both" if same_input else "the premise and the hypothesis to them"
        if len(answers) != len(rows):
            raise InputError(
                f"{self.name} has {len(answers)} predictions for the {len(rows)} examples of {self._title} "
                f"with the {shared} of {self._shown(rows[0])}"
            )
        are_alike = all({**example, "id": ""} == {**examples[0], "id": ""} for example in examples)
        if not (are_alike or all(answer == answers[0] for answer in answers)):
            raise InputError(
                f"{len(rows)} examples of {self._title} have the {shared} of {self._shown(rows[0])}, and nothing "
                f"tells which of the predictions of {self.name} is for which. Add {remedy}"
            )
        return dict(zip(rows, answers, strict=True))

    def _in_order(self) -> ByRow:
        examples = self.test.examples
        if len(self.saved) != len(examples):
            raise InputError(
                f"{self.name} has {len(self.saved):,} predictions, and {self._title} has {len(examples):,} labelled "
                "examples. Add a column of ids, or the premise and the hypothesis"
            )
        return dict(enumerate(self.saved))

    def _check_other_columns(self, by_row: ByRow, in_order: bool) -> None:
        """For a match in order or by numbered ids, either of which can fit by accident."""
        examples = [self.test.examples[row] for row in by_row]
        misplaced = out_of_line(list(by_row.values()), examples, in_order) if by_row else None
        if misplaced is None:
            return
        column, held = misplaced
        problem = "is not in the order of" if in_order else "has other ids than"
        as_id = f"If it holds ids, say so in the columns option, as in {{id: {column}}}. " if held == "ids" else ""
        raise InputError(
            f"going by its column {column!r}, {self.name} {problem} {self._title}: that column seems to hold the "
            f"set's {held}, but in other rows. {as_id}Add the premise and the hypothesis to the predictions, or put "
            "them in the set's order. If that column means something else, remove it"
        )

    def _check_agreement(self, by_row: ByRow, keys: Sequence[Key], how: str) -> None:
        differing = defaultdict(list)
        for row, answer in by_row.items():
            example = self.test.examples[row]
            for key in keys:
                if key.value(answer) != key.value(example):
                    differing[key.name].append(row)
            if answer["label"] and not _same_label(answer["label"], example["label"]):
                differing["gold label"].append(row)
        if differing:
            column, rows = next(iter(differing.items()))
            raise InputError(
                f"matched {how}, {self.name} and {self._title} differ in the {column} of {len(rows):,} of "
                f"{len(by_row):,} examples, such as {self._shown(min(rows))}. So the rows don't line up, or the two "
                "tables mean different things by it. Add the premise and the hypothesis to the predictions, or "
                "correct or remove that column"
            )


def check_gold_numbers(name: str, by_row: ByRow, test: EvaluationSet) -> None:
    """Predictions and gold labels are read by one map. If it gives the wrong gold labels, it is the wrong map."""
    golds_by_reading: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row, answer in by_row.items():
        if answer["label"] and test.examples[row].get("label"):
            golds_by_reading[answer["label"]][test.examples[row]["label"]] += 1
    for read, golds in sorted(golds_by_reading.items()):
        gold, count = golds.most_common(1)[0]
        if not _same_label(read, gold) and count > golds.total() / 2:
            raise InputError(
                f"the labels option of {name} reads a gold label as {read} where {test.record['title']} has {gold}, in "
                f"{count:,} of {golds.total():,} such rows. Correct that option, or if the predictions are numbered "
                "in another way than the gold labels, remove the gold column"
            )

"""Predictions that a user has saved, in the place of a model: a table, or a list of answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.caveats import Kind
from nlilab.data.tables.reading import ENDINGS, ending
from nlilab.errors import InputError
from nlilab.models.backend import BulkBackend, Options, Query, SetRole
from nlilab.models.held_models import descends_from
from nlilab.records import DataRecord, ScoringRecord

if TYPE_CHECKING:
    from nlilab.data.sets.evaluation_sets import EvaluationSet
    from nlilab.data.tables.opened_table import Opened
    from nlilab.models.answers.tables import Predictions

_CONTAINERS = (("builtins", "list"), ("numpy", "ndarray"), ("pandas", "Series"), ("pandas", "DataFrame"))


class SavedBackend(BulkBackend):
    kind = "saved"
    description = "saved predictions"
    option_names = ("labels", "columns", "sheet", "encoding", "quoted")
    is_lookup = True
    runs_users_code = False

    _given_sets: Sequence[object] = ()

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return ending(source) in ENDINGS and not Path(source).expanduser().is_dir()

    @classmethod
    def claims_object(cls, given: object) -> str | None:
        is_dataset = hasattr(given, "features") and not callable(given)
        if is_dataset or any(descends_from(given, *container) for container in _CONTAINERS):
            return "saved predictions"
        return None

    def check(self) -> None:
        self.identity()  # which checks the labels
        for file in self.files():
            if not file.is_file():
                raise InputError(f"there is no file {file} in {Path.cwd()}")

    def files(self) -> list[Path]:
        return [Path(self.source).expanduser()] if self.held is None else []

    def identity(self) -> Options:
        """Its name chooses among the models of a table that holds several."""
        return {"name": self.name, "reading": self.reading}

    def fingerprint(self) -> None:
        """Matching them again costs no more than reading a kept copy would."""

    def prepare(self, device: str, given_sets: Sequence[object]) -> None:
        self._given_sets = given_sets
        self.load_once()

    def load(self) -> None:
        from nlilab.data.tables.given_table import open_table
        from nlilab.models.answers.indexes import with_index_as_columns
        from nlilab.models.answers.saved_table import SavedTable, as_table

        table = self.source if self.held is None else with_index_as_columns(as_table(self.held), self._given_sets)
        self._opened = open_table(table, self.name, self.reading, "saved predictions")
        self._saved = SavedTable(self.name, self._opened, self.reading)

    def tables_read(self) -> "list[Opened]":
        return [self._opened]

    def check_covers(self, sets: Mapping[str, "EvaluationSet"]) -> None:
        self.load_once()
        self._saved.check_covers_any(sets)

    def predict_set(self, query: Query) -> "Predictions":
        from nlilab.models.answers.indexes import check_order
        from nlilab.models.answers.label_maps import label_map_caveats
        from nlilab.models.answers.matching import check_gold_numbers
        from nlilab.models.answers.tables import Predictions, no_predictions

        role = query.role or SetRole(None, is_only_set=True)
        read = DataRecord(rows=len(self._opened.contents.examples), files=self._opened.files, caveats=[])
        record = ScoringRecord(kind=self.kind, saved=read, labels=self._saved.labels(), caveats=[])
        matches = self._saved.matches(role, query.test, query.rows)
        if not matches.by_row:
            if role.name and role.is_only_set:
                raise self._saved.for_other_sets([role.name])
            return Predictions(no_predictions(), record)

        if self.reading.labels:
            check_gold_numbers(self.name, matches.by_row, query.test)
        table, caveats = self._saved.predictions([matches.by_row[row] for row in query.rows])
        caveats += label_map_caveats(self.name, self.reading, table["predicted"], query.examples)
        if matches.in_order:
            if role.name and len(self._given_sets) == 1:
                check_order(self.name, self.held, self._opened.contents.examples, role.name, self._given_sets[0])
            title = query.test.record["title"]
            wording = f"{self.name} has no ids or texts, so it is taken to be in the order of {title}."
            caveats.append(Kind.BY_ORDER.says(wording))
        record["caveats"] = caveats
        return Predictions(table, record)


BACKEND = SavedBackend

"""A table of minimal pairs that a user names or hands over."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import cast

from nlilab.data.tables.given_table import Data, name_of, open_table
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.pair_edits import unedited
from nlilab.data.tables.reading import Reading
from nlilab.explanation.artifacts import Pairs
from nlilab.explanation.options import ExplainSpec
from nlilab.options.table_options import reading_for
from nlilab.pairs import bundled
from nlilab.pairs.files import choose
from nlilab.pairs.sides import check_sides
from nlilab.records import AllPairsRecord, DataRecord

_REQUIRED_COLUMNS = ("premise", "edited_premise", "hypothesis")


class _PairReading(Reading):
    def option(self, name: str) -> str:
        """What messages call an option. In `explain`, `labels` are the model's."""
        return super().option("pair_labels" if name == "labels" else name)


def open_pairs(table: Data, name: str, options: Mapping[str, object]) -> Opened:
    """A `table` of None stands for the bundled pairs."""
    reading = _PairReading(**asdict(reading_for(*_REQUIRED_COLUMNS, **options)))
    opened = bundled.bundled_pairs() if table is None else open_table(table, name, reading, "pairs")
    opened.caveats[:] = dict.fromkeys([*opened.caveats, *unedited(opened.contents, name)])
    return opened


def _chosen(opened: Opened, name: str, phenomenon: str, cap: int | None) -> Pairs:
    check_sides(name, opened.contents.pairs, phenomenon)
    table = cast("DataRecord", {"files": opened.files, "caveats": opened.caveats})  # no more of it is asked for
    source = AllPairsRecord(data=table, phenomenon=phenomenon)
    rows, record = choose(name, opened.contents.pairs, source, cap)
    return Pairs(rows, record)


def given_pairs(spec: ExplainSpec, phenomenon: str, cap: int | None) -> tuple[Pairs, Opened]:
    """At most `cap` of the spec's pairs, and the whole table as it was read."""
    name = bundled.NAME if spec.pairs is None else name_of(spec.pairs, "given")
    opened = open_pairs(spec.pairs, name, spec.table_options)
    return _chosen(opened, name, phenomenon, cap), opened


def given_control(spec: ExplainSpec) -> tuple[Pairs, Opened]:
    """The spec's control pairs, and their table as it was read."""
    name = name_of(spec.control, "control")
    opened = open_pairs(spec.control, name, spec.table_options)
    return _chosen(opened, name, "the control", None), opened

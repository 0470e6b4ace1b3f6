"""A table of minimal pairs that a user names or hands over."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from nlilab.data.tables.given_table import Data, name_of, open_table
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.splits import Opened, unedited
from nlilab.evaluation.plans import PAIRS
from nlilab.options.table_options import reading_for
from nlilab.pairs import bundled
from nlilab.pairs.files import choose
from nlilab.pairs.sides import check_sides
from nlilab.records import Example, PairsRecord


class _PairReading(Reading):
    def option(self, name: str) -> str:
        """Here `labels` is the model's."""
        return super().option("pair_labels" if name == "labels" else name)


def pairs_name(pairs: Data) -> str:
    return bundled.NAME if pairs is None else name_of(pairs, "given")


def open_pairs(pairs: Data, name: str, options: Mapping[str, Any]) -> Opened:
    """None stands for the bundled pairs."""
    reading = _PairReading(**asdict(reading_for(*PAIRS, **options)))
    opened = bundled.bundled_pairs() if pairs is None else open_table(pairs, name, reading, "pairs")
    opened.caveats[:] = dict.fromkeys([*opened.caveats, *unedited(opened.contents, name)])
    return opened


def chosen_pairs(name: str, opened: Opened, phenomenon: str, cap: int | None) -> tuple[list[Example], PairsRecord]:
    check_sides(name, opened.contents.examples, phenomenon)
    source = {"data": {"files": opened.files, "caveats": opened.caveats}, "phenomenon": phenomenon}
    return choose(name, opened.contents.examples, source, cap)

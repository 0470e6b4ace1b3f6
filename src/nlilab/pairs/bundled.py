"""The negated pairs that come with nlilab. In each, the original premise entails the hypothesis."""

from dataclasses import replace

from nlilab.bundle import PACKAGE
from nlilab.caveats import Kind
from nlilab.data.tables.opened_table import Opened, with_record
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.files import sha256

NAME = "bundled"
FILE = PACKAGE / "pairs/bundled.tsv"
_WRITTEN = Kind.MODEL_WRITTEN.says("the bundled pairs were written by a language model, and are from no data set.")


def bundled_pairs() -> Opened:
    contents = read(FILE, Reading("", ("premise", "edited_premise", "hypothesis"), quoted=True), NAME)
    opened = with_record(contents, NAME, sha256(FILE), None)
    return replace(opened, caveats=[*opened.caveats, _WRITTEN])

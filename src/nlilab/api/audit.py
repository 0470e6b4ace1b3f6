"""What is wrong with this data set?"""

from collections.abc import Mapping
from typing import Any

from nlilab.api.result import Result, answered, possible
from nlilab.api.tables import Data, name_of, open_table, reading_for
from nlilab.corpora.catalogue import title
from nlilab.errors import InputError
from nlilab.outputs import Examples, Survey
from nlilab.progress import progress
from nlilab.records import DataRecord, SurveyRecord
from nlilab.reporting.page import About
from nlilab.scoring import words
from nlilab.scoring.text import survey
from nlilab.storage import stamped
from nlilab.wiring.config import load_config


def audit(
    data: Data,
    *,
    name: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    quoted: bool | None = None,
) -> Result:
    """Find the words and lengths that give away the labels of an NLI data set. Every row counts. Nothing is trained.

    Args:
        data: A DataFrame, a `datasets.Dataset`, the path of a file, or a hub id such as "owner/name:split".
        name: What the results call it.
        columns: Its names for the premise, hypothesis and label, if they are unusual: {"premise": "passage"}.
        labels: Its labels, if they are numbers or unusual: {0: "entailment", 1: "neutral", -1: None}.
        sheet: Of a workbook that has several with examples.
        encoding: Of a text file that is not UTF-8.
        quoted: Whether the quotation marks of a tab-separated file are quoting, if the file doesn't show it.
    """
    name = name or name_of(data, "the data")
    if title(name) != name:
        raise InputError(f"the name {name!r} stands for one of the papers' data sets; choose another")
    options = {"columns": columns, "labels": labels, "sheet": sheet, "encoding": encoding, "quoted": quoted}
    opened = open_table(data, name, reading_for("premise", "hypothesis", "label", **options), "data")
    examples = opened.contents.examples
    if len({example["label"] for example in examples}) < 2:
        raise InputError(f"every example of {name} has the label {examples[0]['label']}, so no word can give it away")

    record = DataRecord(title=name, rows=len(examples), files=opened.files, caveats=opened.caveats)
    counted = survey(progress(examples, len(examples), "counting words"))
    outputs = {
        "training_sets": Examples(name, record, examples),
        "surveys": Survey(stamped(SurveyRecord(dataset=name, data=record), words.PACKAGES), *counted),
    }
    answers = answered(possible(outputs), outputs.__getitem__, load_config({}), {"datasets": [name]})
    return Result(About(f"Audit of {name}"), answers, opened)

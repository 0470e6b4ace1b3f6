"""The tests of the two papers' conclusions."""

from collections.abc import Mapping

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.papers.verdicts import data_claims, neuron_claims
from nlilab.papers.verdicts.conclusions import NOT_RUN, SETTING, claims_table
from nlilab.papers.verdicts.display import by_kind, effect, footnotes, subject
from nlilab.papers.verdicts.measured import Measures
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings

HOW_CLAIMS_ARE_JUDGED = (
    "A test is supported if its 95% interval lies wholly on the expected side, and contradicted if wholly on the "
    "other, even when it is widened for the number of the claim's tests. A claim is supported if all its tests are, "
    "and contradicted if one is. A verdict is about the setting that was run, which need not be the paper's."
)


def compute(measures: Measures, absent: Mapping[str, str]) -> pd.DataFrame:
    return claims_table([*data_claims.claim_tests(measures), *neuron_claims.claim_tests(measures)])


def _notes(test: TidyRow) -> list[str]:
    notes = []
    # An interval's place beside the threshold is plain from the row itself.
    if not test["reason"].startswith("the interval"):
        notes += footnotes(test["reason"])
    _, _, departures = test["setting"].partition(": ")
    if departures:
        notes += footnotes(departures)
    return by_kind([*notes, *caveats.split([test["caveats"]])])


def _cells(test: TidyRow) -> list[Cell]:
    return [
        Cell(f"{test['test']} ({test['unit']})"),
        Cell(effect(test)),
        Cell(f"{test['expected']} {test['threshold']:g}"),
        Cell(test["verdict"], _notes(test)),
    ]


def _section(tests: pd.DataFrame) -> Section:
    """The tests of one claim, in one setting."""
    first = tests.iloc[0]
    verdict = first["claim_verdict"]
    if tested_on := subject(first["model"], first["pairs"]):
        verdict = f"{tested_on}: {verdict}"
    if (tests["reason"] == NOT_RUN).all():
        verdict += ", as it was not run"
    heading = Cell(f"{first['claim']}. {first['statement']} ({verdict})")
    return Section(heading, [_cells(test) for test in tests.to_dict("records")])


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = [_section(tests) for _, tests in tidy.groupby(SETTING, sort=False)]
    return Table(
        "The papers' conclusions, tested on this run.",
        headings("Test", "Effect", "Expected", "Verdict"),
        "prll",
        sections,
        [HOW_CLAIMS_ARE_JUDGED, "Only the papers' data sets, and pair sets of negation, are tested."],
        long=True,
    )


ANALYSIS = Analysis(
    title="The papers' claims",
    question="Does each of the papers' conclusions hold?",
    caption="Each conclusion, tested on whatever real run was made.",
    group="verdicts",
    place=2,
    needs=(),
    compute=compute,
    layout=layout,
)

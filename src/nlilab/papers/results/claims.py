"""The tests of the two papers' conclusions."""

from collections.abc import Mapping

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.papers.verdicts import data_claims, neuron_claims
from nlilab.papers.verdicts.conclusions import SETTING, claims_table
from nlilab.papers.verdicts.measured import Measures
from nlilab.papers.verdicts.wording import by_kind, effect, footnotes, subject
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings

HOW_CLAIMS_ARE_JUDGED = (
    "A test is supported if its 95% interval lies wholly on the expected side, and contradicted if wholly on the "
    "other, even when it is widened for the number of the claim's tests. A claim is supported if all its tests are, "
    "and contradicted if one is. A verdict is about the setting that was run, which need not be the paper's."
)


def compute(measures: Measures, absent: Mapping[str, str]) -> pd.DataFrame:
    return claims_table([*data_claims.checks(measures), *neuron_claims.checks(measures)])


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(test: TidyRow) -> list[Cell]:
        # An interval's place beside the threshold is plain from the row itself.
        reasons = [] if test["reason"].startswith("the interval") else footnotes(test["reason"])
        setting = footnotes(test["setting"].partition(": ")[2]) if ": " in test["setting"] else []
        notes = by_kind([*reasons, *setting, *caveats.split([test["caveats"]])])
        texts = [f"{test['test']} ({test['unit']})", effect(test), f"{test['expected']} {test['threshold']:g}"]
        return [*headings(*texts), Cell(test["verdict"], notes)]

    sections = []
    for (claim, statement, model, pairs), tests in tidy.groupby(SETTING, sort=False):
        verdict = ": ".join(filter(None, [subject(model, pairs), tests["claim_verdict"].iloc[0]]))
        verdict += ", as it was not run" * bool((tests["reason"] == "not run").all())
        sections.append(Section(Cell(f"{claim}. {statement} ({verdict})"), list(map(cells, tests.to_dict("records")))))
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
    rule="judge",
)

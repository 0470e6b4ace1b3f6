"""What `audit` returns: the results that its outputs allow, with the checks, the review sheet and the data card."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import pandas as pd

from nlilab import analyses
from nlilab.auditing import card
from nlilab.auditing.leakage import check_direction
from nlilab.auditing.limits import Limits, failures
from nlilab.auditing.options import Reviewing
from nlilab.auditing.review import write_review
from nlilab.caveats import sentence
from nlilab.data.audited_rows import are_tested_for_shortcuts, quotable
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.how_read import readings
from nlilab.declaration import Analysis
from nlilab.outputs import Audit, Examples, LabelScores, Survey
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.storage import write_table

_WHY_ABSENT = {
    "surveys": "the data is not NLI",
    "training_sets": "the data is not NLI, or has only a test split",
    "label_scores": "no model was given",
}
"""The needs that an audit can be without."""


def _training_sets(data: AuditedSet) -> list[Examples]:
    """A result may quote these rows, so a set with only a test split has none."""
    rows = data.rows[are_tested_for_shortcuts(data.rows) & quotable(data.rows["split"])]
    if rows.empty:
        return []
    examples = rows[["id", "premise", "hypothesis", "label"]].to_dict("records")
    return [Examples(data.record["title"], data.record, examples)]


def _outputs(
    data: AuditedSet, audit: Audit, survey: Survey | None, scores: LabelScores | None
) -> dict[str, Sequence[object]]:
    """By the need of the results that take them. Three needs differ only in which of a workflow's sets they cover."""
    outputs: dict[str, Sequence[object]] = {"audits": [audit], "own_audits": [audit], "word_tests": [audit]}
    outputs["label_scores"] = [scores] if scores else []
    if survey:
        outputs["surveys"] = [survey]
        outputs["training_sets"] = _training_sets(data)
    return outputs


def _with_something_to_work_on(outputs: Mapping[str, Sequence[object]]) -> dict[str, Analysis]:
    possible = choose_results(outputs)
    return {name: analysis for name, analysis in possible.items() if any(map(outputs.get, analysis.needs))}


def _users_results_left_out(outputs: Mapping[str, Sequence[object]], chosen: Container[str]) -> dict[str, str]:
    """Each with the reason. A user who adds a result expects it, so it is not passed over in silence."""
    left_out = {}
    for name, analysis in analyses.registered().items():
        absent = [need for need in analysis.needs if not outputs.get(need)]
        if name not in chosen and _WHY_ABSENT.keys() >= set(absent):
            left_out[name] = _WHY_ABSENT[absent[0]]
    return left_out


class AuditResult(Result):
    """A `Result` that also has the checks, the review sheet and the data card."""

    def __init__(
        self, data: AuditedSet, audit: Audit, survey: Survey | None, scores: LabelScores | None, options: Reviewing
    ) -> None:
        check_direction(audit.rows, data.in_doubt)
        outputs = _outputs(data, audit, survey, scores)
        chosen = _with_something_to_work_on(outputs)
        attempted = compute_results(chosen, outputs, options, {"datasets": [data.record["title"]]})
        not_made = {computed.name: computed.why_it_is_empty for computed in attempted if computed.tidy.empty}
        not_made |= _users_results_left_out(outputs, chosen)
        computed_results = [computed for computed in attempted if computed.name not in not_made]
        super().__init__(About(f"Audit of {data.record['title']}", not_made=not_made), computed_results, *data.opened)

        self._rows_to_review = options.review
        self._expected_checks = ["length"] if audit.kind == "text" else ["hypothesis", "premise", "overlap"]
        self._expected_checks.append("words")
        if scores:
            self._expected_checks.append("suspects")
        self.how_read = "\n".join(readings(data.record["files"]))
        on_votes = map(sentence, data.record["on_votes"])
        self.caveats += [caveat for caveat in on_votes if caveat not in self.caveats]
        self.checks = card.checks_table(computed_results)
        """All that was looked for, the worst first: the percentage of the rows that it affects, and what to do."""
        self.card = card.render(computed_results)
        """A summary in Markdown, for a data card."""
        self.annotators = pd.DataFrame({"annotator": data.annotators.values(), "name": data.annotators.keys()})

    def failures(self, limits: Limits) -> list[str]:
        """A line for each check whose value is above its limit. A single limit is for all checks.

        A check that could not be made is an InputError if the limits name it. So is a check for shortcuts that a single
        limit covers, if the data would otherwise pass. Any other that a single limit leaves untested is logged.
        """
        return failures(self.checks, limits, self._expected_checks)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        (folder / "data_card.md").write_text(self.card, encoding="utf-8")
        write_table(folder / "checks.tsv", self.checks)
        write_review(folder / "review", self.tables["suspect_labels"], self._rows_to_review)

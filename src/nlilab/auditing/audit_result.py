"""What `audit` returns: the results that its outputs allow, with the checks, the review sheet and the data card."""

from pathlib import Path

import pandas as pd

from nlilab.auditing import card
from nlilab.auditing.leakage import check_direction
from nlilab.auditing.limits import Limits, failures
from nlilab.auditing.options import Reviewing
from nlilab.auditing.review import write_review
from nlilab.caveats import sentence
from nlilab.data.audited_rows import are_measured, quotable
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.how_read import readings
from nlilab.outputs import Audit, Examples, LabelScores, Survey
from nlilab.reporting.answer import Answer
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.storage import write_table


def _quotable_examples(data: AuditedSet) -> list[Examples]:
    """The table of examples quotes a row, so a set with only a test split has none."""
    rows = data.rows[are_measured(data.rows) & quotable(data.rows["split"])]
    if rows.empty:
        return []
    examples = rows[["id", "premise", "hypothesis", "label"]].to_dict("records")
    return [Examples(data.record["title"], data.record, examples)]


def _answers(
    data: AuditedSet, audit: Audit, survey: Survey | None, scores: LabelScores | None, options: Reviewing
) -> list[Answer]:
    """Those of every result that has something to work on."""
    outputs: dict[str, object] = {"audits": [audit], "own_audits": [audit], "word_tests": [audit]}
    outputs["label_scores"] = [scores] if scores else []
    if survey:
        outputs["surveys"] = [survey]
        outputs["training_sets"] = _quotable_examples(data)
    possible = choose_results(outputs)
    chosen = {name: analysis for name, analysis in possible.items() if any(map(outputs.get, analysis.needs))}
    return compute_results(chosen, outputs, options, {"datasets": [data.record["title"]]})


class AuditResult(Result):
    """A `Result` that also has the checks, the review sheet and the data card."""

    def __init__(
        self, data: AuditedSet, audit: Audit, survey: Survey | None, scores: LabelScores | None, options: Reviewing
    ) -> None:
        check_direction(audit.rows, data.in_doubt)
        computed = _answers(data, audit, survey, scores, options)
        not_made = {answer.name: answer.analysis.lacks or "" for answer in computed if answer.tidy.empty}
        answers = [answer for answer in computed if answer.name not in not_made]
        super().__init__(About(f"Audit of {data.record['title']}", not_made=not_made), answers, *data.opened)

        self._rows_to_review = options.review
        self._expected_checks = ["length"] if audit.kind == "text" else ["hypothesis", "premise", "overlap"]
        self._expected_checks.append("words")
        if scores:
            self._expected_checks.append("suspects")
        self.how_read = "\n".join(readings(data.record["files"]))
        on_votes = map(sentence, data.record["on_votes"])
        self.caveats += [caveat for caveat in on_votes if caveat not in self.caveats]
        self.checks = card.checks_table(answers)
        """All that was looked for, the worst first: the percentage of the rows that it affects, and what to do."""
        self.card = card.render(answers)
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

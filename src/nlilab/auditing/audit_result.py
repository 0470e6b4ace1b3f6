"""What `audit` returns: the results that its outputs allow, with the checks, the review sheet and the data card."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nlilab import analyses
from nlilab.auditing import card
from nlilab.auditing.leakage import check_direction
from nlilab.auditing.limits import Limits, failures
from nlilab.auditing.options import Reviewing
from nlilab.auditing.review import write_review
from nlilab.caveats import sentence
from nlilab.data.audited_rows import are_tested_for_shortcuts, quotable
from nlilab.data.releases.catalogue import title
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.how_read import readings
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit, Examples, LabelScores, Survey
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.storage import write_table

_WHY_ABSENT = {
    "surveys": "the data is not NLI",
    "training_sets": "the data is not NLI, or has only a test split",
    "label_scores": "no model was given",
    "compared_audits": "no data sets were compared",
}
"""The needs that an audit can be without."""


def _training_sets(data: AuditedSet) -> list[Examples]:
    """A result may quote these rows, so a set with only a test split has none."""
    rows = data.rows[are_tested_for_shortcuts(data.rows) & quotable(data.rows["split"])]
    if rows.empty:
        return []
    examples = rows[["id", "premise", "hypothesis", "label"]].to_dict("records")
    return [Examples(data.record["title"], data.record, examples)]


class SetOutputs(NamedTuple):
    """A data set, and what an audit's steps made of it."""

    data: AuditedSet
    audit: Audit
    survey: Survey | None
    scores: LabelScores | None = None

    def by_need(self) -> dict[str, Sequence[object]]:
        """For the results that take them. Three needs differ only in which of a workflow's sets they cover."""
        outputs: dict[str, Sequence[object]] = {need: [self.audit] for need in ("audits", "own_audits", "word_tests")}
        outputs["label_scores"] = [self.scores] if self.scores else []
        if self.survey:
            outputs["surveys"] = [self.survey]
            outputs["training_sets"] = _training_sets(self.data)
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


def results_of(
    outputs: Mapping[str, Sequence[object]], options: Reviewing, names: list[str]
) -> tuple[list[ComputedResult], dict[str, str]]:
    """Those that the outputs of these data sets allow, and for each that has nothing to show, the reason."""
    chosen = _with_something_to_work_on(outputs)
    attempted = compute_results(chosen, outputs, options, {"datasets": names})
    not_made = {computed.name: computed.why_it_is_empty for computed in attempted if computed.tidy.empty}
    not_made |= _users_results_left_out(outputs, chosen)
    return [computed for computed in attempted if computed.name not in not_made], not_made


class AuditResult(Result):
    """A `Result` that also has the checks, the review sheet and the data card."""

    def __init__(self, outputs: SetOutputs, options: Reviewing, on_originals: Sequence[Finding] | None = None) -> None:
        """`on_originals` is for a compared set that revises another: its check against that one, if it was made."""
        data, audit, _, scores = outputs
        check_direction(audit.rows, data.in_doubt)
        computed_results, not_made = results_of(outputs.by_need(), options, [data.record["title"]])
        about = About(f"Audit of {data.record['title']}", not_made=not_made)
        super().__init__(about, computed_results, *data.opened)

        self._name = title(data.record["title"])
        self._rows_to_review = options.review
        self._expected_checks = ["length"] if audit.kind == "text" else ["hypothesis", "premise", "overlap"]
        self._expected_checks.append("words")
        if scores:
            self._expected_checks.append("suspects")
        if on_originals is not None:
            self._expected_checks.append("unchanged")
        self.how_read = "\n".join(readings(data.record["files"]))
        self.on_votes = list(map(sentence, data.record["on_votes"]))
        """The caveats on votes that could not be used."""
        self.caveats += [caveat for caveat in self.on_votes if caveat not in self.caveats]
        self.checks = card.checks_table([*self.all_findings, *(on_originals or ())])
        """All that was looked for, the worst first: the percentage of the rows that it affects, and what to do."""
        self.card = card.render(computed_results, self.checks, about.heading)
        """A summary in Markdown, for a data card."""
        self.annotators = pd.DataFrame({"annotator": data.annotators.values(), "name": data.annotators.keys()})

    def failures(self, limits: Limits) -> list[str]:
        """A line for each check whose value is above its limit. A single limit is for all checks.

        A check that could not be made is an InputError if the limits name it. So is a check for shortcuts that a single
        limit covers, if the data would otherwise pass. Any other that a single limit leaves untested is logged.
        """
        return failures(self.checks, limits, self._expected_checks, self._name)

    def write_review(self, folder: Path) -> None:
        write_review(folder, self.tables["suspect_labels"], self._rows_to_review)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        (folder / "data_card.md").write_text(self.card, encoding="utf-8")
        write_table(folder / "checks.tsv", self.checks)
        self.write_review(folder / "review")

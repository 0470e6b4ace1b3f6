"""What `audit` returns for several data sets: each one's own audit, and how they differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from nlilab.auditing import card
from nlilab.auditing.audit_result import AuditResult, SetOutputs, results_of
from nlilab.auditing.comparing.given_sets import about_set
from nlilab.auditing.comparing.shared_texts import original_among
from nlilab.auditing.limits import Limits, check_limits
from nlilab.auditing.options import AuditSpec
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.findings import Finding
from nlilab.reporting.page import About
from nlilab.result import Result
from nlilab.storage import write_table
from nlilab.wording import listed

_LEADING = ("shared_rows", "dataset_differences")


def _joined(outputs: Iterable[SetOutputs]) -> dict[str, list[object]]:
    by_need: defaultdict[str, list[object]] = defaultdict(list)
    for of_set in outputs:
        for need, items in of_set.by_need().items():
            by_need[need].extend(items)
    return {**by_need, "compared_audits": by_need["audits"]}


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """With the name of each table's set in a first column."""
    return pd.concat(tables, names=["dataset"]).reset_index("dataset").reset_index(drop=True)


class ComparisonResult(Result):
    """A `Result` whose tables have every set, with the checks and the data card of them all."""

    def __init__(self, outputs: Sequence[SetOutputs], spec: AuditSpec) -> None:
        names = [made.data.record["title"] for made in outputs]
        computed_results, not_made = results_of(_joined(outputs), spec, names)
        about = About(f"Comparison of {listed(names)}", not_made=not_made, opens_with=_LEADING)
        super().__init__(about, computed_results, *(table for made in outputs for table in made.data.opened))

        self._original = original_among(names, spec.original)
        self.sets: dict[str, AuditResult] = {}
        """By name, the audit of each set by itself."""
        for name, made in zip(names, outputs, strict=True):
            is_revision = self._original not in (None, name)
            with about_set(name):
                self.sets[name] = AuditResult(made, spec, self._on_originals(name) if is_revision else None)
        audits = self.sets.values()
        self.how_read = "\n".join(audit.how_read for audit in audits)
        self.remarks = _stacked({name: audit.remarks for name, audit in self.sets.items()})
        self.annotators = _stacked({name: audit.annotators for name, audit in self.sets.items()})
        self.caveats += [caveat for audit in audits for caveat in audit.on_votes if caveat not in self.caveats]
        self.checks = card.checks_table(self.all_findings)
        """All that was looked for in every set, the worst first."""
        of_comparison = [computed for computed in computed_results if computed.name in _LEADING]
        self.card = "\n".join([card.render_comparison(about.heading, of_comparison), *(audit.card for audit in audits)])
        """A summary in Markdown: the comparison, and then each set's own card."""

    def _on_originals(self, name: str) -> list[Finding]:
        """The check of one set against the originals, if it could be made."""
        checks = (finding for finding in self.all_findings if finding.check and finding.check.name == "unchanged")
        return [finding for finding in checks if finding.subject.dataset == name]

    def failures(self, limits: Limits) -> list[str]:
        """A line for each check of each set whose value is above its limit, as in the audit of one set."""
        check_limits(limits)
        lines = []
        untestable = []
        for name, audit in self.sets.items():
            own_limits = limits
            if name == self._original and isinstance(limits, Mapping):  # it revises nothing
                own_limits = {check: limit for check, limit in limits.items() if check != "unchanged"}
            if own_limits == {}:
                continue
            try:
                with about_set(name):
                    lines += audit.failures(own_limits)
            except InputError as error:
                untestable.append(error)
        # As for one set, a single limit that fails anywhere has its answer, whatever else could not be tested.
        if untestable and (isinstance(limits, Mapping) or not lines):
            raise untestable[0]
        return lines

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        (folder / "data_card.md").write_text(self.card, encoding="utf-8")
        write_table(folder / "checks.tsv", self.checks)
        (folder / "cards").mkdir()
        for name, audit in self.sets.items():
            (folder / f"cards/{slug(name)}.md").write_text(audit.card, encoding="utf-8")
            audit.write_review(folder / "review" / slug(name))

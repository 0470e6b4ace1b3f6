"""Choose the few findings that a report, or a run's last message, opens with."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nlilab.caveats import sentence
from nlilab.declaration import CHECKS
from nlilab.findings import Check, Finding

MOST = 8

GroupedFindings = tuple[str, Sequence[Finding]]
"""The group of one result, and its findings."""


def worst_first(findings: Iterable[Finding]) -> list[tuple[Check, Finding]]:
    """The findings that are an audit's checks, each after its check."""
    checked = [(finding.check, finding) for finding in findings if finding.check]
    return sorted(checked, key=lambda pair: -pair[0].value)


def _by_dataset(checks: Iterable[Check]) -> dict[str, list[Check]]:
    by_dataset = defaultdict(list)
    for check in checks:
        by_dataset[check.dataset].append(check)
    return by_dataset


def _passed(checks: Iterable[Check]) -> Iterator[str]:
    """A sentence for each data set that passed any of its checks."""
    for dataset, made in _by_dataset(checks).items():
        passed = [CHECKS.get(check.name, check.name) for check in made if not check.value]
        if passed:
            yield f"Of {len(made)} checks of {dataset}, {len(passed)} showed no fault: {'; '.join(passed)}."


def _with_advice(finding: Finding) -> str:
    return f"{finding.text} {finding.advice}".rstrip()


def _on_checks(findings: Iterable[Finding]) -> list[str]:
    """The faults with what to do about them, the worst first, and then what passed."""
    checked = worst_first(findings)
    faults = [_with_advice(finding) for check, finding in checked if check.value]
    return [*faults[: len(CHECKS)], *_passed(check for check, _ in checked)]


@dataclass(frozen=True)
class _Candidate:
    finding: Finding
    place_in_result: int
    result_in_group: int
    place_in_report: int


def _in_turns(results: Iterable[GroupedFindings]) -> list[Finding]:
    """Up to MOST that are no checks. The groups take turns, and every result has one before any has two."""
    results_seen = Counter[str]()
    candidates: list[_Candidate] = []
    for group, findings in results:
        eligible = [finding for finding in findings if not finding.check]
        if eligible:
            results_seen[group] += 1
        for place, finding in enumerate(eligible):
            candidates.append(_Candidate(finding, place, results_seen[group], len(candidates)))
    candidates.sort(key=lambda candidate: (candidate.place_in_result, candidate.result_in_group))
    chosen = sorted(candidates[:MOST], key=lambda candidate: candidate.place_in_report)
    return [candidate.finding for candidate in chosen]


def _of_own_work(results: Iterable[GroupedFindings]) -> list[GroupedFindings]:
    return [(group, [finding for finding in findings if finding.is_own]) for group, findings in results]


def headline(results: Iterable[GroupedFindings], about_one: bool = False) -> list[str]:
    """The sentences, from the results in the order of the report.

    Findings on a user's own work displace all others, and start with the faults in their data.
    `about_one` says that a heading names the only model and pair set.
    """
    results = list(results)
    has_own_work = any(finding.is_own for _, findings in results for finding in findings)
    if has_own_work:
        results = _of_own_work(results)
    on_checks = _on_checks(finding for _, findings in results for finding in findings)
    others = [finding.text if about_one else finding.sentence for finding in _in_turns(results)]
    chosen = [*on_checks, *others] if has_own_work else [*others, *on_checks][:MOST]
    return [sentence(text) for text in chosen]


def _faults_in_brief(checks: Iterable[Check]) -> Iterator[str]:
    """A sentence for each data set."""
    for dataset, made in _by_dataset(checks).items():
        faults = sorted((check for check in made if check.value), key=lambda check: -check.value)
        named = [CHECKS.get(check.name, check.name) for check in faults]
        outcome = (
            f"{len(named)} showed a fault, the worst first: {'; '.join(named)}" if named else "none showed a fault"
        )
        yield f"Of {len(made)} checks of {dataset}, {outcome}."


def comparison_headline(leading: Sequence[Finding], every_finding: Iterable[Finding]) -> list[str]:
    """The `leading` findings, the gravest first, and then what each data set's own audit found."""
    faults = [finding for check, finding in worst_first(leading) if check.value]
    others = sorted((finding for finding in leading if not finding.check), key=lambda finding: finding.severity.rank)
    in_brief = _faults_in_brief(finding.check for finding in every_finding if finding.check)
    return [*(sentence(_with_advice(finding)) for finding in [*faults, *others]), *in_brief]

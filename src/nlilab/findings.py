"""Choose the few findings that a report, or a run's last message, opens with."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nlilab.caveats import sentence
from nlilab.declaration import CHECKS
from nlilab.records import Finding

MOST = 8


def advised(finding: Finding) -> str:
    return " ".join(filter(None, [finding["text"], finding.get("advice")]))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """The checks among them."""
    return sorted((one for one in findings if "check" in one), key=lambda one: -one["value"])


def _passed(checks: Sequence[Finding]) -> Iterator[str]:
    for dataset in dict.fromkeys(one["dataset"] for one in checks):
        own = [one for one in checks if one["dataset"] == dataset]
        if passed := [CHECKS[one["check"]] for one in own if not one["value"]]:
            yield f"Of {len(own)} checks of {dataset}, {len(passed)} showed no fault: {'; '.join(passed)}."


def headline(results: Iterable[tuple[str, Sequence[Finding]]], about_one: bool = False) -> list[str]:
    """From each result's group and findings, in the order of the report.

    Those on a user's own work displace all others, and start with the faults in their data, the worst first. Of the
    rest, the groups take turns, and every result has one before any has two.
    `about_one` says that a heading names the only model and pair set.
    """
    results = list(results)
    own = any(finding["own"] for _, findings in results for finding in findings)
    checks = worst_first(finding for _, findings in results for finding in findings if finding["own"] == own)
    faults = [advised(one) for one in checks if one["value"]][: len(CHECKS)] + list(_passed(checks))
    turns, ranked = Counter[str](), list[tuple[tuple[int, int], int, Finding]]()
    for group, findings in results:
        kept = [finding for finding in findings if finding["own"] == own and "check" not in finding]
        turns[group] += bool(kept)
        for number, finding in enumerate(kept):
            ranked.append(((number, turns[group]), len(ranked), finding))
    chosen = [finding for _, _, finding in sorted(sorted(ranked)[:MOST], key=lambda one: one[1])]
    texts = (f"For {one['about']}, {one['text']}" if one["about"] and not about_one else one["text"] for one in chosen)
    return list(map(sentence, [*faults, *texts] if own else [*texts, *faults][:MOST]))

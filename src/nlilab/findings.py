"""Choose the few findings that a report, or a run's last message, opens with."""

from collections import Counter
from collections.abc import Iterable, Sequence

from nlilab.records import Finding

MOST = 8


def headline(results: Iterable[tuple[str, Sequence[Finding]]]) -> list[str]:
    """From each result's group and findings, in the order of the report.

    Those on a user's own work displace all others. The groups take turns, and every result has one before any has two.
    """
    results = list(results)
    own = any(finding["own"] for _, findings in results for finding in findings)
    turns, ranked = Counter[str](), list[tuple[tuple[int, int], int, str]]()
    for group, findings in results:
        texts = [finding["text"] for finding in findings if finding["own"] == own]
        turns[group] += bool(texts)
        for number, text in enumerate(texts):
            ranked.append(((number, turns[group]), len(ranked), text))
    return [text for _, _, text in sorted(sorted(ranked)[:MOST], key=lambda one: one[1])]

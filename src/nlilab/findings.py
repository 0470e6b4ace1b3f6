"""Choose the few findings that a report, or a run's last message, opens with."""

from collections import Counter
from collections.abc import Iterable, Sequence

from nlilab.caveats import sentence
from nlilab.records import Finding

MOST = 8


def headline(results: Iterable[tuple[str, Sequence[Finding]]], about_one: bool = False) -> list[str]:
    """From each result's group and findings, in the order of the report.

    Those on a user's own work displace all others. The groups take turns, and every result has one before any has two.
    `about_one` says that a heading names the only model and pair set.
    """
    results = list(results)
    own = any(finding["own"] for _, findings in results for finding in findings)
    turns, ranked = Counter[str](), list[tuple[tuple[int, int], int, Finding]]()
    for group, findings in results:
        kept = [finding for finding in findings if finding["own"] == own]
        turns[group] += bool(kept)
        for number, finding in enumerate(kept):
            ranked.append(((number, turns[group]), len(ranked), finding))
    chosen = [finding for _, _, finding in sorted(sorted(ranked)[:MOST], key=lambda one: one[1])]
    texts = (f"For {one['about']}, {one['text']}" if one["about"] and not about_one else one["text"] for one in chosen)
    return list(map(sentence, texts))

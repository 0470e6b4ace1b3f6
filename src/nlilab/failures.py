"""The models that failed on some test set, as their scoring records tell."""

from collections.abc import Iterable
from typing import NamedTuple

from nlilab.records import ScoringRecord
from nlilab.wording import listed


class Failure(NamedTuple):
    reason: str
    """That of its first failure."""
    sets: list[str]

    def __str__(self) -> str:
        return f"failed on {listed(self.sets)}: {self.reason}"


def failures_in(records: Iterable[ScoringRecord]) -> dict[str, Failure]:
    """By model."""
    failures: dict[str, Failure] = {}
    for record in records:
        for model, reason in record.get("failed", {}).items():
            failure = failures.setdefault(model, Failure(reason, []))
            if record["failed_on"] not in failure.sets:
                failure.sets.append(record["failed_on"])
    return failures

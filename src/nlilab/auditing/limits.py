"""Limits on an audit's checks, by which a data set passes or fails."""

import logging
from collections.abc import Mapping, Sequence

import pandas as pd

from nlilab.declaration import CHECKS
from nlilab.errors import InputError
from nlilab.wording import suggest

log = logging.getLogger(__name__)

Limits = float | Mapping[str, float]
"""In percent: one for all checks, or some by the check's name."""
_TOO_FEW_GROUPS = ", since too few of its rows are independent"
_WHY_NOT_MADE = {
    "hypothesis": _TOO_FEW_GROUPS,
    "premise": _TOO_FEW_GROUPS,
    "overlap": _TOO_FEW_GROUPS,
    "length": _TOO_FEW_GROUPS,
    "words": ", as no word is in enough rows for a test",
    "unchanged": ", without a set to compare it with that holds its originals",
    "suspects": ", without a model that is good at the task",
}
_OPTIONAL_CHECKS = ("annotators", "leakage", "contested", "suspects")
"""They need writers, several splits, votes or a model, which many sets lack."""


def _check_percentage(limit: object) -> None:
    if isinstance(limit, bool) or not isinstance(limit, int | float) or not 0 <= limit < 100:
        raise InputError(f"a limit is a percentage from 0 to under 100, and not {limit!r}")


def check_limits(limits: object) -> None:
    if not isinstance(limits, Mapping):
        _check_percentage(limits)
        return
    if not limits:
        raise InputError("the limits name no check")
    for name, limit in limits.items():
        if name not in CHECKS:
            advice = "put a space after the colon" if ":" in str(name) else suggest(name, CHECKS)
            raise InputError(f"there is no check {name!r}; {advice}")
        _check_percentage(limit)


def _above_their_limits(checks: pd.DataFrame, limits: Mapping[str, float]) -> list[str]:
    lines = []
    for name, limit in limits.items():
        if name in checks.index and checks["value"][name] > limit:
            verdict = f"The check {name} fails, with {checks['value'][name]:.3g} against a limit of {limit:g}."
            lines.append(f"{verdict} {checks['finding'][name]}")
    return lines


def _not_allowed(missing: Sequence[str], made: Sequence[str], expected: Sequence[str]) -> InputError:
    subject = "the check" if len(missing) == 1 else "the checks"
    causes = dict.fromkeys(_WHY_NOT_MADE[name] for name in missing if name in (*expected, "suspects", "unchanged"))
    return InputError(
        f"this data doesn't allow {subject} {', '.join(missing)}{''.join(causes)}. "
        f"Set limits only on those that it allows: {', '.join(made)}"
    )


def failures(checks: pd.DataFrame, limits: Limits, expected: Sequence[str], dataset: str) -> list[str]:
    """A line for each check that is above its limit. No set passes by being too small for those `expected`."""
    check_limits(limits)
    checks = checks.set_index("check")
    made = list(checks.index)
    if isinstance(limits, Mapping):
        missing = [name for name in limits if name not in made]
        if missing:
            raise _not_allowed(missing, made, expected)
        return _above_their_limits(checks, limits)

    lines = _above_their_limits(checks, dict.fromkeys(made, limits))
    missing = [name for name in expected if name not in made]
    if missing and not lines:
        raise _not_allowed(missing, made, expected)
    untested = [name for name in dict.fromkeys([*missing, *_OPTIONAL_CHECKS]) if name not in made]
    if untested:
        log.warning(
            "In %s, the limit was not tested on what this audit could not check: %s.", dataset, ", ".join(untested)
        )
    return lines

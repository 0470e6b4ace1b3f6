"""An audit's summary in Markdown, to paste into a data card."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nlilab import __version__
from nlilab.findings import Finding
from nlilab.reporting import markdown
from nlilab.reporting.computed_result import ComputedResult, limits_of
from nlilab.reporting.headline import worst_first

TABLES = ("data_overview", "shortcut_baselines", "annotator_agreement")


def findings_of(computed_results: Iterable[ComputedResult]) -> list[Finding]:
    return [finding for computed in computed_results for finding in computed.findings]


def checks_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """All that was looked for, the worst first."""
    checks = worst_first(findings)
    rows = [(check.dataset, check.name, check.value, finding.text, finding.advice) for check, finding in checks]
    return pd.DataFrame(rows, columns=["dataset", "check", "value", "finding", "advice"])


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    """Its paragraphs. It has none if there are no lines."""
    bullets = "\n".join(f"- {markdown.escape(line)}" for line in lines)
    return [f"### {heading}", bullets] if bullets else []


def _opening(heading: str) -> list[str]:
    return [f"## {markdown.escape(heading)}", f"Made with nlilab {__version__}."]


def render(computed_results: Sequence[ComputedResult], checks: pd.DataFrame, heading: str = "Audit") -> str:
    """`checks` are as `checks_table` gives them."""
    paragraphs = _opening(heading)
    paragraphs += _section("Known faults", checks.loc[checks["value"] > 0, "finding"])
    paragraphs += _section("Looked for, and not found", checks.loc[checks["value"] == 0, "finding"])
    for computed in computed_results:
        if computed.name in TABLES and len(computed.tidy):
            paragraphs += [f"### {computed.title}", markdown.render(computed.laid_out).strip()]
    paragraphs += _section("Limits", limits_of(computed_results))
    return "\n\n".join(paragraphs) + "\n"


def render_comparison(heading: str, computed_results: Sequence[ComputedResult]) -> str:
    """Of the results that compare several data sets. Each set's checks are left to its own card."""
    paragraphs = _opening(heading)
    for computed in computed_results:
        paragraphs += _section(computed.title, (finding.text for finding in computed.findings if not finding.check))
    paragraphs += _section("Limits", limits_of(computed_results))
    return "\n\n".join(paragraphs) + "\n"

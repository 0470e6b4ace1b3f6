"""An audit's summary in Markdown, to paste into a data card."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nlilab import __version__
from nlilab.reporting import markdown
from nlilab.reporting.computed_result import ComputedResult, limits_of
from nlilab.reporting.headline import worst_first

TABLES = ("data_overview", "shortcut_baselines", "annotator_agreement")


def checks_table(computed_results: Sequence[ComputedResult]) -> pd.DataFrame:
    """All that was looked for, the worst first."""
    checks = worst_first(finding for computed in computed_results for finding in computed.findings)
    rows = [(check.dataset, check.name, check.value, finding.text, finding.advice) for check, finding in checks]
    return pd.DataFrame(rows, columns=["dataset", "check", "value", "finding", "advice"])


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    """Its paragraphs. It has none if there are no lines."""
    bullets = "\n".join(f"- {markdown.escape(line)}" for line in lines)
    return [f"### {heading}", bullets] if bullets else []


def render(computed_results: Sequence[ComputedResult]) -> str:
    checks = checks_table(computed_results)
    paragraphs = ["## Audit", f"Made with nlilab {__version__}."]
    paragraphs += _section("Known faults", checks.loc[checks["value"] > 0, "finding"])
    paragraphs += _section("Looked for, and not found", checks.loc[checks["value"] == 0, "finding"])
    for computed in computed_results:
        if computed.name in TABLES and len(computed.tidy):
            paragraphs += [f"### {computed.title}", markdown.render(computed.laid_out).strip()]
    paragraphs += _section("Limits", limits_of(computed_results))
    return "\n\n".join(paragraphs) + "\n"

"""An audit's summary in Markdown, to paste into a data card."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nlilab import __version__
from nlilab.reporting import markdown
from nlilab.reporting.answer import Answer, limits_of
from nlilab.reporting.headline import worst_first

TABLES = ("data_overview", "shortcut_baselines", "annotator_agreement")


def checks_table(answers: Sequence[Answer]) -> pd.DataFrame:
    """All that was looked for, the worst first."""
    checks = worst_first(finding for answer in answers for finding in answer.findings)
    rows = [(check.dataset, check.name, check.value, finding.text, finding.advice) for check, finding in checks]
    return pd.DataFrame(rows, columns=["dataset", "check", "value", "finding", "advice"])


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    """Its paragraphs. It has none if there are no lines."""
    bullets = "\n".join(f"- {markdown.escape(line)}" for line in lines)
    return [f"### {heading}", bullets] if bullets else []


def render(answers: Sequence[Answer]) -> str:
    checks = checks_table(answers)
    paragraphs = ["## Audit", f"Made with nlilab {__version__}."]
    paragraphs += _section("Known faults", checks.loc[checks["value"] > 0, "finding"])
    paragraphs += _section("Looked for, and not found", checks.loc[checks["value"] == 0, "finding"])
    for answer in answers:
        if answer.name in TABLES and len(answer.tidy):
            paragraphs += [f"### {answer.title}", markdown.render(answer.laid_out).strip()]
    paragraphs += _section("Limits", limits_of(answers))
    return "\n\n".join(paragraphs) + "\n"

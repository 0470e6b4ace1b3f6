"""An audit's summary in Markdown, to paste into a data card."""

from collections.abc import Sequence

import pandas as pd

from nlilab import __version__, caveats
from nlilab.reporting import markdown
from nlilab.reporting.answer import Answer
from nlilab.reporting.headline import worst_first
from nlilab.reporting.table_files import lay_out

TABLES = ("data_overview", "shortcut_baselines", "annotator_agreement")


def checks_table(answers: Sequence[Answer]) -> pd.DataFrame:
    """All that was looked for, the worst first."""
    checks = worst_first(finding for answer in answers for finding in answer.findings)
    rows = [(check.dataset, check.name, check.value, finding.text, finding.advice) for check, finding in checks]
    return pd.DataFrame(rows, columns=["dataset", "check", "value", "finding", "advice"])


def render(answers: Sequence[Answer]) -> str:
    parts, checks = [f"## Audit\n\nMade with nlilab {__version__}."], checks_table(answers)
    for heading, some in [
        ("Known faults", checks[checks["value"] > 0]),
        ("Looked for, and not found", checks[checks["value"] == 0]),
    ]:
        parts += [f"### {heading}", "\n".join(f"- {markdown.escape(text)}" for text in some["finding"])] * bool(
            len(some)
        )
    for answer in (answer for answer in answers if answer.name in TABLES and len(answer.tidy)):
        parts += [f"### {answer.title}", markdown.render(lay_out(answer)).strip()]
    limits = dict.fromkeys(caveats.sentence(limit) for answer in answers for limit in answer.limits())
    parts += ["### Limits", "\n".join(f"- {markdown.escape(limit)}" for limit in limits)] * bool(limits)
    return "\n\n".join(parts) + "\n"

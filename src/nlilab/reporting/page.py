"""The report: one HTML file, made from the tidy tables and the figures alone."""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nlilab import caveats
from nlilab.declaration import GROUPS
from nlilab.findings import headline
from nlilab.reporting.answer import Answer
from nlilab.reporting.names import pairs_title
from nlilab.reporting.provenance import provenance
from nlilab.reporting.table_files import lay_out

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"pairs_title": pairs_title, "base64": lambda png: base64.b64encode(png).decode()}


@dataclass(frozen=True)
class About:
    heading: str = "nlilab report"
    preset: str | None = None
    redrawn: bool = False
    not_made: Mapping[str, str] = field(default_factory=dict)
    """From a result to the reason."""


def opening(answers: Sequence[Answer]) -> list[str]:
    return headline((answer.analysis.group, answer.findings()) for answer in answers)


def render(
    answers: Sequence[Answer], images: Mapping[str, bytes], about: About, papers: object = None, *, page: str = "report"
) -> str:
    """`images` are the figures as PNG. `papers` is what `verdicts.summary` gives, if their data or models were run."""
    groups, limits = defaultdict(list), defaultdict(list)
    for answer in answers:
        groups[GROUPS[answer.analysis.group].heading].append(answer)
        for caveat in answer.limits():
            limits[caveats.sentence(caveat)].append(answer.title)
    return _TEMPLATES.get_template(f"{page}.html").render(
        **vars(about),
        findings=opening(answers),
        own_work=any(answer.has_own_work() for answer in answers),
        synthetic=caveats.SYNTHETIC in limits,
        made=provenance([answer.record for answer in answers]),
        groups=groups,
        tables={answer.name: lay_out(answer) for answer in answers if answer.analysis.layout},
        images=images,
        limits=limits,
        papers=papers,
    )

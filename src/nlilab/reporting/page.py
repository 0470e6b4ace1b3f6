"""The report: one HTML file, made from the tidy tables and the figures alone."""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nlilab import caveats
from nlilab.declaration import GROUPS
from nlilab.failures import Failure
from nlilab.privacy import paths_named_in, safe_message, safe_record
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.headline import comparison_headline, headline
from nlilab.reporting.names import pairs_title
from nlilab.reporting.provenance import provenance

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
TEMPLATES.filters |= {"pairs_title": pairs_title, "base64": lambda png: base64.b64encode(png).decode()}


@dataclass(frozen=True)
class About:
    heading: str = "nlilab report"
    preset: str | None = None
    """None outside the workflow."""
    redrawn: bool = False
    not_made: Mapping[str, str] = field(default_factory=dict)
    """From a result to the reason."""
    failed: Mapping[str, Failure] = field(default_factory=dict)
    """From a model that gave no results, or not all of them, to where and why."""
    opens_with: Sequence[str] = ()
    """The results that compare several data sets, if the report is about that."""


def opening(computed_results: Sequence[ComputedResult], about: About) -> list[str]:
    """The sentences that a report starts with."""
    failures = [f"The model {name} {failure}." for name, failure in about.failed.items()]
    if about.opens_with:
        findings = {computed.name: computed.findings for computed in computed_results}
        leading = [finding for name in about.opens_with for finding in findings.get(name, ())]
        return comparison_headline(leading, chain.from_iterable(findings.values()))
    results = ((computed.analysis.group, computed.findings) for computed in computed_results)
    return [*map(safe_message, failures), *headline(results, about_one=not about.preset)]


def render(
    computed_results: Sequence[ComputedResult],
    images: Mapping[str, bytes],
    about: About,
    papers: object = None,
    *,
    page: str = "report",
) -> str:
    """`images` are the figures as PNG. `papers` is what `verdicts.summary` gives, if their data or models were run."""
    every_limit = dict.fromkeys(caveat for computed in computed_results for caveat in computed.limits)
    groups = defaultdict(list)
    limits = defaultdict(list)
    for computed in computed_results:
        groups[GROUPS[computed.analysis.group].heading].append(computed)
        for caveat in computed.limits:
            limits[caveats.sentence(caveat)].append(computed.title)
    not_made = {name: safe_message(why) for name, why in about.not_made.items()}
    records = [computed.record for computed in computed_results]
    return TEMPLATES.get_template(f"{page}.html").render(
        **vars(replace(about, heading=safe_message(about.heading), not_made=not_made)),
        findings=opening(computed_results, about),
        own_work=any(computed.has_own_work() for computed in computed_results),
        doubts=[caveats.sentence(caveat) for caveat in caveats.Kind.MAY_BE_WRONG.among(every_limit)],
        synthetic=caveats.SYNTHETIC in limits,
        made=provenance(safe_record(records, paths_named_in(records))),
        groups=groups,
        tables={computed.name: computed.laid_out for computed in computed_results if computed.analysis.layout},
        images=images,
        limits=limits,
        papers=papers,
    )

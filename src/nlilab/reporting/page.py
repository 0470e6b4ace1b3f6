"""The report: one HTML file, made from the tidy tables and the figures alone."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nlilab import caveats
from nlilab.data.releases.catalogue import TASKS, title
from nlilab.data.tables.how_read import readings
from nlilab.declaration import GROUPS
from nlilab.failures import Failure
from nlilab.privacy import paths_named_in, safe_message, safe_record
from nlilab.records import RunRecord, ScoringRecord
from nlilab.reporting.answer import Answer
from nlilab.reporting.headline import headline
from nlilab.reporting.names import pairs_title
from nlilab.reporting.table_files import lay_out

_STAGES = {"nli": "NLI", "hypothesis_only": "Hypothesis only", "data_map": "Data map"} | TASKS
_SHOWN = ("learning_rate", "batch_size", "epochs", "max_length", "length_rule", "selection")


@dataclass(frozen=True)
class Provenance:
    encoders: list[tuple[str, str]]
    """Each with its revision."""
    files: list[tuple[str, int, str]]
    """Each with its number of examples and its checksum."""
    readings: list[str]
    """How each of the user's files was understood."""
    datasets: list[str]
    pairs: list[tuple[str, int]]
    trainings: dict[tuple[str, str, str, str], list[int]]
    """From a job, its encoder, its settings and its device to the seeds."""
    versions: dict[str, list[str]]
    credits: list[tuple[str, str, str]]
    """Each registered test set, with its authors and its terms."""
    scorers: list[tuple[str, str, str]]
    """Each model that was evaluated, with what it is and where it ran."""
    prompts: list[str]


def _within(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _within(inner)


def _trainings(runs: list[RunRecord]) -> dict[tuple[str, str, str, str], list[int]]:
    seeds = defaultdict(set)
    for run in runs:
        job = _STAGES[run["task"]] if "task" in run else run["model"]
        settings = ", ".join(f"{key} {run['settings'][key]}" for key in _SHOWN)
        seeds[job, run["encoder"]["name"], settings, f"{run['device']}, {run['precision']}"].add(run["seed"] or 0)
    return {about: sorted(used) for about, used in seeds.items()}


def _scorer(scoring: ScoringRecord) -> tuple[str, str, str]:
    model = scoring.get("encoder") or scoring.get("trained", {}).get("encoder")
    source = (
        model["name"]
        if model
        else scoring.get("function") or scoring.get("source") or ", ".join(scoring["saved"]["files"])
    )
    return source, scoring["kind"], f"{scoring['device']}, {scoring['precision']}" if model else ""


def provenance(records: list[Any]) -> Provenance:
    def having(*keys: str) -> list[Any]:
        # A user's columns and labels are keys too, but their values are text.
        return [one for one in parts if all(key in one for key in keys) and not isinstance(one[keys[0]], str)]

    parts = list(_within(records))
    versions = defaultdict(set)
    for record in having("versions", "format"):
        for package, version in record["versions"].items():
            versions[package].add(version)
    scorings = having("test_set", "kind")
    files = [item for one in having("files", "caveats") for item in one["files"].items()]
    return Provenance(
        list(dict.fromkeys((one["name"], one["revision"]) for one in having("local", "revision"))),
        sorted({(name, file["rows"], file["sha256"]) for name, file in files}),
        list(dict.fromkeys(line for one in having("files", "caveats") for line in readings(one["files"]))),
        list(dict.fromkeys(title(one["dataset"]) for one in having("data", "dataset"))),
        list(dict.fromkeys((one["name"], one["rows"]) for one in having("chosen_from"))),
        _trainings([run for run in having("settings", "seed") if run["seed"] is not None]),
        {package: sorted(used) for package, used in sorted(versions.items())},
        list(
            dict.fromkeys(
                (one["title"], one["credit"], one["terms"]) for one in parts if {"credit", "files"} <= one.keys()
            )
        ),
        list(dict.fromkeys(map(_scorer, scorings))),
        list(
            dict.fromkeys(
                one["prompt"]["shown"] for one in [*scorings, *having("prompt", "settings")] if "prompt" in one
            )
        ),
    )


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


def opening(answers: Sequence[Answer], about: About) -> list[str]:
    failures = [f"The model {name} {failure}." for name, failure in about.failed.items()]
    results = ((answer.analysis.group, answer.findings) for answer in answers)
    return [*map(safe_message, failures), *headline(results, about_one=not about.preset)]


def render(
    answers: Sequence[Answer], images: Mapping[str, bytes], about: About, papers: object = None, *, page: str = "report"
) -> str:
    """`images` are the figures as PNG. `papers` is what `verdicts.summary` gives, if their data or models were run."""
    every_limit = dict.fromkeys(caveat for answer in answers for caveat in answer.limits())
    groups, limits = defaultdict(list), defaultdict(list)
    for answer in answers:
        groups[GROUPS[answer.analysis.group].heading].append(answer)
        for caveat in answer.limits():
            limits[caveats.sentence(caveat)].append(answer.title)
    not_made = {name: safe_message(why) for name, why in about.not_made.items()}
    records = [answer.record for answer in answers]
    return TEMPLATES.get_template(f"{page}.html").render(
        **vars(replace(about, heading=safe_message(about.heading), not_made=not_made)),
        findings=opening(answers, about),
        own_work=any(answer.has_own_work() for answer in answers),
        doubts=[caveats.sentence(caveat) for caveat in caveats.Kind.MAY_BE_WRONG.among(every_limit)],
        synthetic=caveats.SYNTHETIC in limits,
        made=provenance(safe_record(records, paths_named_in(records))),
        groups=groups,
        tables={answer.name: lay_out(answer) for answer in answers if answer.analysis.layout},
        images=images,
        limits=limits,
        papers=papers,
    )

"""What the report says of the models, files and packages behind its tables. It is gathered from their records."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from nlilab.data.releases.catalogue import TASKS, title
from nlilab.data.tables.how_read import readings
from nlilab.records import RunRecord, ScoringRecord, TableRecord
from nlilab.wording import listed

T = TypeVar("T", bound=Hashable)

_STAGES = {"nli": "NLI", "hypothesis_only": "Hypothesis only", "data_map": "Data map"} | TASKS
_SETTINGS_SHOWN = ("learning_rate", "batch_size", "epochs", "max_length", "length_rule", "selection")


class Training(NamedTuple):
    """What the restarts of one training share."""

    job: str
    encoder: str
    settings: str
    device: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    encoders: list[tuple[str, str]]
    """Each with its revision."""
    files: list[tuple[str, int, str]]
    """Each with its number of examples and its checksum."""
    readings: list[str]
    """How each of the user's files was understood."""
    datasets: list[str]
    pairs: list[tuple[str, int]]
    trainings: dict[Training, list[int]]
    """Each with its seeds."""
    versions: dict[str, list[str]]
    credits: list[tuple[str, str, str]]
    """Each registered test set, with its authors and its terms."""
    scorers: list[tuple[str, str, str]]
    """Each model that was evaluated, with what it is and where it ran."""
    prompts: list[str]


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _maps_within(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _maps_within(inner)


class _Parts:
    """The records within some records, at any depth. Each sort of record is known by its keys."""

    def __init__(self, records: Sequence[TableRecord]) -> None:
        self._maps = list(_maps_within(list(records)))

    def having(self, first_key: str, *other_keys: str) -> list[Any]:
        keys = {first_key, *other_keys}
        # A user's columns and labels are keys too, but their values are text.
        return [part for part in self._maps if keys <= part.keys() and not isinstance(part[first_key], str)]


def _trainings(runs: Iterable[RunRecord]) -> dict[Training, list[int]]:
    seeds = defaultdict(set)
    for run in runs:
        if run["seed"] is None:  # a ready checkpoint, which was only scored
            continue
        training = Training(
            job=_STAGES[run["task"]] if "task" in run else run["model"],
            encoder=run["encoder"]["name"],
            settings=", ".join(f"{key} {run['settings'][key]}" for key in _SETTINGS_SHOWN),
            device=f"{run['device']}, {run['precision']}",
        )
        seeds[training].add(run["seed"])
    return {training: sorted(used) for training, used in seeds.items()}


def _scorer(scoring: ScoringRecord) -> tuple[str, str, str]:
    model = scoring.get("encoder") or scoring.get("trained", {}).get("encoder")
    if model:
        return model["name"], scoring["kind"], f"{scoring['device']}, {scoring['precision']}"
    if served := scoring.get("served"):
        called = f", which calls it {listed(served['answered_as'])}" if served["answered_as"] else ""
        return scoring["source"], scoring["kind"], f"{served['url']}{called}; read from {served['read_from']}"
    source = scoring.get("function") or scoring.get("source") or ", ".join(scoring["saved"]["files"])
    return source, scoring["kind"], ""


def _versions(parts: _Parts) -> dict[str, list[str]]:
    versions = defaultdict(set)
    for record in parts.having("versions", "format"):
        for package, version in record["versions"].items():
            versions[package].add(version)
    return {package: sorted(used) for package, used in sorted(versions.items())}


def provenance(records: Sequence[TableRecord]) -> Provenance:
    parts = _Parts(records)
    scorings = parts.having("test_set", "kind")
    file_lists = [data["files"] for data in parts.having("files", "caveats")]
    files = {(name, file["rows"], file["sha256"]) for named in file_lists for name, file in named.items()}
    reworded = [record for scoring in scorings for record in scoring.get("wordings", {}).values()]
    prompted = [record for record in [*scorings, *reworded, *parts.having("prompt", "settings")] if "prompt" in record]
    return Provenance(
        encoders=_distinct((model["name"], model["revision"]) for model in parts.having("local", "revision")),
        files=sorted(files),
        readings=_distinct(line for named in file_lists for line in readings(named)),
        datasets=_distinct(title(record["dataset"]) for record in parts.having("data", "dataset")),
        pairs=_distinct((pairs["name"], pairs["rows"]) for pairs in parts.having("chosen_from")),
        trainings=_trainings(parts.having("settings", "seed")),
        versions=_versions(parts),
        credits=_distinct((data["title"], data["credit"], data["terms"]) for data in parts.having("files", "credit")),
        scorers=_distinct(map(_scorer, scorings)),
        prompts=_distinct(record["prompt"]["shown"] for record in prompted),
    )

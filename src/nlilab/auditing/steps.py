"""The steps of `audit` and `z_filter`, which the workflow runs as jobs, and what passes between them.

A row goes from its file (`given_data`) into `AUDITED_SET`. `audit_dataset` works out its group, its repeats and what
cheap models make of it (`study`), and `score_audited` asks the user's model. The modules in `results/` turn those
outputs into tables and findings.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nlilab.evaluation.steps import MODEL
from nlilab.pipeline.declarations import Artifact, Context, step
from nlilab.records import DataRecord, SurveyRecord
from nlilab.reruns.summaries import remade_by_upgrades

if TYPE_CHECKING:
    import pandas as pd

    from nlilab.audit_outputs import Audit, LabelScores, Survey
    from nlilab.auditing.set_rows import SetRows, TrainingSet
    from nlilab.models.backend import Backend, SetRole

_WORD_PACKAGES = ("nltk", "icu4py")
_STUDY_PACKAGES = (*_WORD_PACKAGES, "scikit-learn")


class Sample(NamedTuple):
    """The rows that the filter kept, or as many that were drawn at random."""

    record: DataRecord
    examples: Sequence[Mapping[str, object]]


def _fingerprint(data: "SetRows") -> str:
    return data.fingerprint()


def _read_set(*files: Path) -> "SetRows":
    from nlilab.auditing.set_rows import read_set

    return read_set(*files)


def _read_texts(examples: Path, record: Path) -> "SetRows":
    from nlilab.auditing.set_rows import read_texts

    return read_texts(examples, record)


def _read_training_set(examples: Path, record: Path) -> "TrainingSet":
    from nlilab.auditing.set_rows import read_training_set

    return read_training_set(examples, record)


def _read_audit(rows: Path, phrases: Path, habits: Path, record: Path) -> "Audit":
    from nlilab.audit_outputs import Audit
    from nlilab.storage import read_record, read_table

    return Audit(read_record(record), read_table(rows), read_table(phrases), read_table(habits))


def _write_audit(audit: "Audit", rows: Path, phrases: Path, habits: Path, record: Path) -> None:
    from nlilab.storage import write_record, write_table

    write_table(rows, audit.rows)
    write_table(phrases, audit.phrases)
    write_table(habits, audit.habits)
    write_record(record, audit.record)


def _read_survey(statistics: Path, words: Path, record: Path) -> "Survey":
    from nlilab.audit_outputs import Survey
    from nlilab.storage import read_record, read_table

    return Survey(read_record(record), read_table(statistics), read_table(words))


def _write_survey(counted: "Survey", statistics: Path, words: Path, record: Path) -> None:
    from nlilab.storage import write_record, write_table

    write_table(statistics, counted.statistics)
    write_table(words, counted.words)
    write_record(record, counted.record)


def _read_scores(table: Path, record: Path) -> "LabelScores":
    from nlilab.audit_outputs import LabelScores
    from nlilab.storage import read_record, read_table

    scoring = read_record(record)
    return LabelScores(scoring["test_set"]["title"], scoring, read_table(table))


def _write_scores(scores: "LabelScores", table: Path, record: Path) -> None:
    from nlilab.storage import write_record, write_table

    write_table(table, scores.rows)
    write_record(record, scores.record)


def _read_sample(examples: Path, record: Path) -> Sample:
    from nlilab.storage import read_examples, read_record

    return Sample(read_record(record), list(read_examples(examples)))


def _write_sample(sample: Sample, examples: Path, record: Path) -> None:
    from nlilab.files import sha256
    from nlilab.storage import write_examples, write_record

    write_examples(examples, sample.examples)
    write_record(record, {**sample.record, "sha256": sha256(examples)}, _STUDY_PACKAGES)


def _read_removed(table: Path) -> "pd.DataFrame":
    from nlilab.storage import read_table

    return read_table(table)


def _write_removed(removed: "pd.DataFrame", table: Path) -> None:
    from nlilab.storage import write_table

    write_table(table, removed)


def _audit_in(folder: str) -> Artifact["Audit"]:
    files = tuple(f"{folder}/{{name}}/{file}" for file in ("rows.tsv", "phrases.tsv", "habits.tsv", "audit.json"))
    return Artifact(files, _read_audit, _write_audit)


def _sample(role: str) -> Artifact[Sample]:
    stem = f"data/own/filtered/{{name}}_{role}.train"
    return Artifact((f"{stem}.jsonl", f"{stem}.json"), _read_sample, _write_sample)


AUDITED_SET = Artifact(("data/audited/{name}.tsv", "data/audited/{name}.json"), _read_set, fingerprint=_fingerprint)
"""Every row of every split."""
TRAINING_TEXTS = Artifact(
    ("data/{dataset}.train.jsonl", "data/{dataset}.train.json"), _read_texts, fingerprint=_fingerprint
)
TRAINING_SET = Artifact(
    ("data/own/{name}.train.jsonl", "data/own/{name}.train.json"), _read_training_set, fingerprint=_fingerprint
)
AUDIT = _audit_in("audit")
WORD_TESTS = _audit_in("words")
SURVEY = Artifact(
    ("artifacts/{dataset}/statistics.tsv", "artifacts/{dataset}/words.tsv", "artifacts/{dataset}/survey.json"),
    _read_survey,
    _write_survey,
)
LABEL_SCORES = Artifact(("audit/{name}/scores.tsv", "audit/{name}/scoring.json"), _read_scores, _write_scores)
FILTERED = _sample("filtered")
RANDOM_SAMPLE = _sample("random")
REMOVED = Artifact(("filtered/{name}/removed.tsv",), _read_removed, _write_removed)
"""Each has its `row`, which is its place among the training rows, and the `reason`."""


def _record(dataset: str, data: "SetRows", packages: Sequence[str]) -> SurveyRecord:
    from nlilab.storage import stamped

    return stamped(SurveyRecord(dataset=dataset, data=data.record), packages)


@remade_by_upgrades
@step("audit/{name}", inputs={"data": AUDITED_SET}, outputs=[AUDIT])
def audit_dataset(context: Context, data: "SetRows", *, dataset: str) -> "Audit":
    """`dataset` is what the results call the set."""
    from nlilab.audit_outputs import Audit
    from nlilab.auditing.study import study

    return Audit(_record(dataset, data, _STUDY_PACKAGES), *study(data.rows, data.record.get("kind", "nli")))


@remade_by_upgrades
@step("audit/words/{name}", inputs={"data": AUDITED_SET}, outputs=[WORD_TESTS])
def audit_words(context: Context, data: "SetRows", *, dataset: str) -> "Audit":
    """A set that the audit skips still has its words tested, which fits no model."""
    from nlilab.audit_outputs import Audit
    from nlilab.auditing.study import study_words

    return Audit(_record(dataset, data, _STUDY_PACKAGES), *study_words(data.rows))


@remade_by_upgrades
@step("survey/{dataset}", inputs={"data": TRAINING_TEXTS}, outputs=[SURVEY])
def survey(context: Context, data: "SetRows", *, dataset: str) -> "Survey":
    """Count the words and the lengths that Bowman et al.'s tables need."""
    from nlilab.audit_outputs import Survey
    from nlilab.auditing import word_counts
    from nlilab.progress import progress

    examples = progress(data.rows.to_dict("records"), len(data.rows), "counting words")
    return Survey(_record(dataset, data, _WORD_PACKAGES), *word_counts.survey(examples))


@step("audit/scores/{name}", inputs={"data": AUDITED_SET, "model": MODEL}, outputs=[LABEL_SCORES])
def score_audited(
    context: Context,
    data: "SetRows",
    model: "Backend",
    *,
    model_name: str,
    role: "SetRole | None" = None,
    tune_model: bool = True,
) -> "LabelScores":
    """Saved predictions need the set's `role`, to tell which of their rows are for it."""
    from nlilab.auditing.label_scores import score_labels

    return score_labels(context, model, model_name, data, role, tunes=tune_model)


@step("filter/{name}", inputs={"training": TRAINING_SET}, outputs=[FILTERED, RANDOM_SAMPLE, REMOVED])
def filter_split(
    context: Context, training: "TrainingSet", *, settings: Mapping[str, int]
) -> tuple[Sample, Sample, "pd.DataFrame"]:
    from nlilab.auditing import filtering

    name = context.wildcards["name"]
    choice = filtering.choose(training.rows, training.record.get("kind", "nli"), **settings)

    def sample(role: str, is_chosen: "pd.Series") -> Sample:
        examples = list(compress(training.examples, is_chosen))
        record = filtering.record_of(training.record, name, role, f"{name}_{role}", len(examples), settings)
        return Sample(record, examples)

    removed = training.rows.loc[choice.reasons.index, ["id", "premise", "hypothesis", "label"]]
    removed = removed.assign(reason=choice.reasons).reset_index(names="row")
    return sample("filtered", choice.is_kept), sample("random", choice.is_sampled), removed


STEPS = [audit_dataset, audit_words, survey, score_audited, filter_split]

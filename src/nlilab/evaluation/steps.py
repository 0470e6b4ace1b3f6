"""The steps of `evaluate` and of the workflow's evaluation, and what passes between them."""

import hashlib
import json
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.data.tables.reading import Reading
from nlilab.errors import Crowded, InputError
from nlilab.models.backend import Backend, Options, SetRole
from nlilab.models.backend_choice import backend_named
from nlilab.pipeline.declarations import Artifact, Context, Unfinished, step

if TYPE_CHECKING:
    from nlilab.data.sets.evaluation_sets import EvaluationSet
    from nlilab.data.tables.opened_table import Opened
    from nlilab.models.answers.tables import Predictions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UsersTable:
    data: object
    """A path, or whatever else `open_table` takes."""
    origin: Path | None = None
    """The record of its download, if the workflow has fetched it from the hub."""


@dataclass(frozen=True)
class ModelEntry:
    """What a job makes a model's back end from. Its receipt has only the first two."""

    backend: str
    identity: Options
    name: str = field(compare=False)
    source: str = field(compare=False)
    entry_options: Options = field(compare=False)
    options: Options = field(compare=False)


@dataclass(frozen=True)
class ScoringPlan:
    """The place of one scoring in its evaluation. Only the role has a say in its result."""

    role: SetRole | None
    model_name: str = field(compare=False)
    set_name: str = field(compare=False)
    may_fail: bool = field(compare=False)
    """Whether the run goes on if it does, for the sake of other results."""


def _read_set(examples: Path, record: Path) -> "EvaluationSet":
    from nlilab.data.sets.evaluation_sets import EvaluationSet

    return EvaluationSet.load(examples, record)


def _write_set(test: "EvaluationSet", examples: Path, record: Path) -> None:
    from nlilab.storage import examples_checksum

    counts = {"title": test.record["title"], "rows": test.record["rows"]}
    checksum = test.record.get("sha256") or examples_checksum(test.examples)
    replace(test, record={**counts, "sha256": checksum, **test.record}).save(examples, record)  # type: ignore[typeddict-item]


def set_fingerprint(test: "EvaluationSet") -> str:
    return hashlib.sha256(json.dumps([test.record, test.examples]).encode()).hexdigest()


def _read_sets(*files: Path) -> "dict[str, EvaluationSet]":
    """By name, from all their files of examples and then all their records."""
    count = len(files) // 2
    sets = {}
    for examples, record in zip(files[:count], files[count:], strict=True):
        test = _read_set(examples, record)
        is_registered = test.record.get("registered") or "credit" in test.record
        sets[examples.stem if is_registered else test.record["title"]] = test
    return sets


def _write_remarks(opened: "Opened", remarks: Path, pseudonyms: Path) -> None:
    from nlilab.data.tables.remarks import save_remarks
    from nlilab.data.tables.worker_ids import pseudonym_key
    from nlilab.pairs import bundled
    from nlilab.storage import write_table

    if opened.contents.file != bundled.NAME:
        log.warning(opened.how_read)
    save_remarks(remarks, opened.remarks)
    write_table(pseudonyms, pseudonym_key(opened.contents.examples))


def _read_model(entry: ModelEntry, *files: Path) -> Backend:
    """`files` are as `wiring.inputs.model_files` lists them."""
    from nlilab.storage import read_examples, read_record

    model = backend_named(entry.backend)(entry.name, entry.source, entry.entry_options, entry.options)
    if model.is_fetched:
        model.fetched = read_record(files[0])
    if model.file_of_examples:
        model.prompt_examples = list(read_examples(files[-1]))
    return model


def _read_scoring(table: Path, record: Path) -> "Predictions":
    from nlilab.models.answers.tables import Predictions
    from nlilab.storage import read_record, read_table

    return Predictions(read_table(table), read_record(record))


def _write_scoring(scoring: "Predictions", table: Path, record: Path) -> None:
    from nlilab.storage import write_record, write_table

    write_table(table, scoring.table)
    write_record(record, scoring.record)


SET_FILES = Artifact(("releases/{test}",), lambda *files: list(files))
"""Those of a registered set, and then any that define it."""
TABLE = Artifact(("hub/own/test/{test}.parquet", "hub/own/test/{test}.json"), UsersTable)
TEST_SET = Artifact(("data/test/{test}.jsonl", "data/test/{test}.json"), _read_set, _write_set, set_fingerprint)
OWN_TEST_SET = replace(TEST_SET)
"""The same files, made from a user's table. A step that asks for `TEST_SET` gets whichever is at its paths."""
TABLE_AS_READ: "Artifact[Opened]" = Artifact(
    ("data/test/{test}.remarks.tsv", "private/test/{test}.annotators.tsv"), write=_write_remarks
)
ALL_SETS = Artifact(("data/test",), _read_sets)
MODEL = Artifact(
    ("encoders/evaluation/{scored}.json",), _read_model, fingerprint=lambda model: model.fingerprint(), has_entry=True
)
"""Its files depend on its back end. It is not loaded until a step asks it for predictions."""
SCORING = Artifact(
    ("evaluations/{scored}/{test}/predictions.tsv", "evaluations/{scored}/{test}/scoring.json"),
    _read_scoring,
    _write_scoring,
)


@step("read/test/{test}", inputs={"paths": SET_FILES}, outputs=[TEST_SET], is_costly=False)
def read_test_set(context: Context, paths: list[Path], *, files: list[str], synthetic: bool) -> "EvaluationSet":
    """A registered set. `files` are the names that it has for the first of `paths`."""
    from nlilab.data.sets.set_reader import read_registered

    with context.watching(read_registered):  # a plug-in's reader may open other files
        return read_registered(context.wildcards["test"], dict(zip(files, paths, strict=False)), synthetic)


@step("read/test/{test}", inputs={"table": TABLE}, outputs=[OWN_TEST_SET, TABLE_AS_READ], is_costly=False)
def read_own_test_set(
    context: Context, table: UsersTable, *, name: str, reading: Reading | None, classes: int | None
) -> "tuple[EvaluationSet, Opened]":
    """A user's labelled examples or minimal pairs. With no `reading`, the pairs that come with nlilab."""
    from nlilab.data.sets.evaluation_sets import edit_set, own_set
    from nlilab.data.tables.given_table import open_table
    from nlilab.data.tables.opened_table import open_file
    from nlilab.pairs.bundled import bundled_pairs

    is_labelled = reading is not None and "label" in reading.required
    if reading is None:
        opened = bundled_pairs()
    elif table.origin:
        opened = open_file(Path(str(table.data)), reading, name, table.origin)
    else:
        opened = open_table(table.data, name, reading, "a set" if is_labelled else "pairs", "test")
    test = own_set(name, opened, classes) if is_labelled else edit_set(name, opened)
    return test, opened


@step("evaluations/{scored}/{test}", inputs={"model": MODEL, "test": TEST_SET, "all_sets": ALL_SETS}, outputs=[SCORING])
def score_model(
    context: Context,
    model: Backend,
    test: "EvaluationSet",
    all_sets: "dict[str, EvaluationSet] | None" = None,
    *,
    plan: ScoringPlan,
    max_examples: int | None = None,
    wordings: bool | None = None,
) -> "Predictions":
    """One model's predictions on one set. Given `all_sets`, it first checks that the model is of use for any."""
    from nlilab.evaluation import scoring

    try:
        if all_sets:
            model.check_covers(all_sets)
        return scoring.score(context, model, test, max_examples, plan.role, bool(wordings))
    except Crowded:
        raise
    except Exception as error:  # a user's function, or an architecture, can raise anything
        if not plan.may_fail:
            raise
        log.warning("Warning: %s failed: %s", plan.model_name, error, exc_info=not isinstance(error, InputError))
        raise Unfinished(scoring.failure(plan.model_name, plan.set_name, error)) from error


STEPS = [read_test_set, read_own_test_set, score_model]

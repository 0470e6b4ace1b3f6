"""The steps of `train` and of the workflow's training, and what passes between them."""

import json
import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.evaluation import steps as evaluating
from nlilab.evaluation.steps import MODEL, SCORING, TABLE, TABLE_AS_READ, TEST_SET, UsersTable
from nlilab.models.backend import Backend
from nlilab.pipeline.declarations import Artifact, Context, step
from nlilab.records import HeadRecord
from nlilab.tuning.recipe import Recipe, rehearsed_in_an_epoch

if TYPE_CHECKING:
    from nlilab.data.sets.evaluation_sets import EvaluationSet
    from nlilab.data.tables.opened_table import Opened
    from nlilab.models.answers.tables import Predictions
    from nlilab.tuning.fitting import Fitted

log = logging.getLogger(__name__)
Purpose = Literal["training", "rehearsal", "testing"]
STARTING_MODEL = "the starting model"
"""What its scorings are called, beside those of seed 1, seed 2 and so on."""


def _read_sets(*files: Path) -> "list[EvaluationSet]":
    """Each set's examples are followed by its record."""
    return [TEST_SET.load(examples, record) for examples, record in zip(files[::2], files[1::2], strict=True)]


def _fingerprint_of_sets(sets: "list[EvaluationSet]") -> str:
    return " ".join(map(evaluating.set_fingerprint, sets))


def _read_head(path: Path) -> HeadRecord:
    from nlilab.storage import read_record

    return read_record(path)["head"]


def _write_head(head: HeadRecord, path: Path) -> None:
    from nlilab.storage import write_record

    write_record(path, {"head": head})


LABELLED_SET = replace(TEST_SET)
"""A user's set, for whichever purpose. A step that asks for `TEST_SET` gets whichever is at its paths."""
LABELLED_TABLE = replace(TABLE_AS_READ)
START = replace(MODEL, files=("encoders/evaluation/start.json",))
TAUGHT = Artifact(("data/taught",), _read_sets, fingerprint=_fingerprint_of_sets)
KEPT = replace(TEST_SET, files=("data/kept.jsonl", "data/kept.json"))
"""The files of these three depend on the options."""
HEAD = Artifact(("train/head.json",), _read_head, _write_head, json.dumps)
REHEARSED = replace(TEST_SET, files=("train/rehearsed.jsonl", "train/rehearsed.json"))
TRAINED: Artifact[Any] = Artifact(
    ("train/seed{seed}/model", "train/seed{seed}/training.json"),
    read=lambda folder, record: folder,
    write=lambda fitted, folder, record: fitted.save(folder, record),
)
"""A model is written, and its folder is read back."""
BEFORE = replace(
    SCORING, files=("train/before/scores/{test}/predictions.tsv", "train/before/scores/{test}/scoring.json")
)
AFTER = replace(
    SCORING, files=("train/seed{seed}/scores/{test}/predictions.tsv", "train/seed{seed}/scores/{test}/scoring.json")
)


@step("read/test/{test}", inputs={"table": TABLE}, outputs=[LABELLED_SET, LABELLED_TABLE], is_costly=False)
def read_labelled_set(
    context: Context,
    table: UsersTable,
    *,
    name: str,
    reading: Reading,
    purpose: Purpose,
    classes: int | None,
    nli: bool | None,
) -> "tuple[EvaluationSet, Opened]":
    from nlilab.data.tables.given_table import open_table
    from nlilab.data.tables.opened_table import open_file
    from nlilab.tuning.labelled_sets import read_for

    if table.origin:
        open_as = partial(open_file, Path(str(table.data)), subject=name, origin=table.origin)
    else:
        open_as = partial(
            open_table, table.data, name, argument="a set", split="test" if purpose == "testing" else "train"
        )
    return read_for(purpose, name, open_as, reading, classes, nli)


@step("train/head", inputs={"start": START, "taught": TAUGHT}, outputs=[HEAD], is_costly=False)
def decide_on_head(context: Context, start: Backend, taught: "list[EvaluationSet]", *, new_head: bool) -> HeadRecord:
    from nlilab.privacy import safe_message
    from nlilab.tuning.head_choice import choose_head
    from nlilab.tuning.starting import own_outputs

    head = choose_head(safe_message(start.name), own_outputs(start), taught, wants_new=new_head)
    if head["is_new"]:
        log.warning(head["why"])
    return head


@step("train/rehearsed", inputs={"start": START, "head": HEAD, "taught": TAUGHT, "kept": KEPT}, outputs=[REHEARSED])
def answer_for_rehearsal(
    context: Context,
    start: Backend,
    head: HeadRecord,
    taught: "list[EvaluationSet]",
    kept: "EvaluationSet | None" = None,
    *,
    epochs: int | None,
    batch_size: int,
    only_for_nli: bool,
) -> "EvaluationSet":
    """The starting model's own answers, which every seed rehearses."""
    from nlilab.tuning import rehearsal

    if kept is None or (only_for_nli and not rehearsal.rehearses_by_default(head)):
        return rehearsal.NO_REHEARSAL
    rehearsal.check_kept_set(head, kept)
    rows = sum(len(data.examples) for data in taught)
    count = rehearsed_in_an_epoch(rows) * Recipe(epochs, batch_size=batch_size).epochs_for(rows, keeps_head=True)
    rehearsed = rehearsal.rehearsed_rows(context, start, head, kept, taught, count)
    if not rehearsed.examples and not only_for_nli:
        raise InputError(f"keep: every row of {kept.record['title']} is also trained on, so none is left to rehearse")
    return rehearsed


@step(
    "train/seed{seed}/training",
    inputs={"start": START, "head": HEAD, "taught": TAUGHT, "rehearsed": REHEARSED},
    outputs=[TRAINED],
)
def train_model(
    context: Context,
    start: Backend,
    head: HeadRecord,
    taught: "list[EvaluationSet]",
    rehearsed: "EvaluationSet",
    *,
    recipe: Recipe,
) -> "Fitted":
    from nlilab.tuning.fitting import Lessons, fit

    return fit(context, start, Lessons(head, taught, rehearsed), recipe, int(context.wildcards["seed"]))


@step("train/before/scores/{test}", inputs={"start": START, "head": HEAD, "test": TEST_SET}, outputs=[BEFORE])
def score_before(
    context: Context,
    start: Backend,
    head: HeadRecord,
    test: "EvaluationSet",
    *,
    max_examples: int | None,
    only_for_nli: bool,
) -> "Predictions":
    """It has no predictions if the starting model's head is for other labels, or if it has none."""
    from nlilab.tuning import testing

    if not testing.is_used(head, test, only_for_nli=only_for_nli):
        return testing.not_scored()
    return testing.before(context, start, head, test, max_examples)


@step("train/seed{seed}/scores/{test}", inputs={"folder": TRAINED, "head": HEAD, "test": TEST_SET}, outputs=[AFTER])
def score_after(
    context: Context,
    folder: Path,
    head: HeadRecord,
    test: "EvaluationSet",
    *,
    max_examples: int | None,
    only_for_nli: bool,
) -> "Predictions":
    """The saved folder is scored as `evaluate` would score it."""
    from nlilab.tuning import testing

    if not testing.is_used(head, test, only_for_nli=only_for_nli):
        return testing.not_scored()
    return testing.after(context, folder, int(context.wildcards["seed"]), test, max_examples)


STEPS = [
    evaluating.read_test_set,
    read_labelled_set,
    decide_on_head,
    answer_for_rehearsal,
    train_model,
    score_before,
    score_after,
]

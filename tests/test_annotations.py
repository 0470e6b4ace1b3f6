"""From a Label Studio export to examples, costs and feedback."""

import json

import pytest

from exports import annotation, task, typed
from nlilab.data.tables import annotations
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.table_reader import read
from nlilab.errors import InputError
from nlilab.papers.results.annotation_cost import costs
from nlilab.papers.results.annotator_feedback import feedback

SEED = "The seed, as it was."
EDITS = {"protocol": "edit_other", "seed": SEED}
ADA, BO = {"id": 7, "email": "first@example.org"}, {"id": 3, "email": "second@example.org"}
EXPORT = [
    task("First.", annotation(1, typed(1), ADA, 120), annotation(4, None, BO, 30), **EDITS),
    task(
        "Second.", annotation(2, typed(2) | {"neutral": "  ", "contradiction": "the seed as it was"}, BO, 60), **EDITS
    ),
    task("Third.", annotation(3, {"contradiction": "Never test data."}, ADA, 30), **EDITS),
    task("Fourth.", annotation(5, typed(5), ADA, None), **EDITS),
    task("Nobody reached this.", **EDITS),
]


def opened(tmp_path, export):
    (path := tmp_path / "export.json").write_text(json.dumps(export), encoding="utf-8")
    return read(path, Reading("datasets.mine"))


def turns(export):
    return annotations.turns(("item", one) for one in export)


def test_each_filled_box_is_an_example_and_the_rest_are_counted(tmp_path):
    found = opened(tmp_path, EXPORT)
    assert [(one["premise"], one["label"][0]) for one in found.examples] == [
        *[("First.", "e"), ("First.", "n"), ("First.", "c"), ("Second.", "e"), ("Third.", "c")],
        *[("Fourth.", "e"), ("Fourth.", "n"), ("Fourth.", "c")],
    ]
    assert found.examples[2]["hypothesis"] == "Never test data 1."
    assert [(remark.place, remark.finding) for remark in found.dropped] == [
        ("item 2, annotation 2, neutral", "an empty box"),
        ("item 2, annotation 2, contradiction", "a seed left unedited"),
        ("item 3, annotation 3, entailment", "an empty box"),
        ("item 3, annotation 3, neutral", "an empty box"),
        ("item 1, annotation 4", "a skipped prompt"),
    ]


def test_contrast_has_two_labels_and_only_its_main_premise(tmp_path):
    boxes = {label: text for label, text in typed(1).items() if label != "neutral"}
    found = opened(tmp_path, [task("Main.", annotation(1, boxes), protocol="contrast", contrast="Other.")])
    assert [(one["premise"], one["label"]) for one in found.examples] == [("Main.", label) for label in boxes]
    assert not found.dropped


def test_the_pilot_is_a_data_set_only_until_the_main_batch_begins(tmp_path):
    pilot = task("Pilot.", annotation(1, typed(1)), batch="pilot")
    assert len(opened(tmp_path, [pilot, task("Not begun.")]).examples) == 3
    both = opened(tmp_path, [pilot, task("Main.", annotation(2, typed(2)))])
    assert ({one["premise"] for one in both.examples}, len(both.dropped)) == ({"Main."}, 3)


@pytest.mark.parametrize(
    ("export", "message"),
    [
        ([{"data": {"protocol": "base", "premise": "A task file."}}], "no annotations. Export the project"),
        ([EXPORT[0], task("Other.", annotation(9, typed(9)))], "mixes the protocols base and edit_other"),
        ([{"data": {"text": "Another project."}, "annotations": []}], "item 1: its data names no protocol"),
        ([EXPORT[0], task("Broken.", {"id": 9, "result": 5}, **EDITS)], "item 2: not a task as Label Studio exports"),
        ([{"premise": "P.", "entailment": "H.", "annotator": 1, "lead_time": 2}], "Export as JSON, not JSON-MIN"),
        ([task("Skipped.", annotation(1))], "annotation 1 has a skipped prompt"),
    ],
)
def test_a_file_that_is_not_a_usable_export_says_why(tmp_path, export, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, export)


def test_costs_are_those_worked_out_by_hand():
    (found,) = costs(turns(EXPORT))
    assert found == {
        **{"protocol": "edit_other", "batch": "main", "annotators": 2, "prompts": 5, "skipped": 1, "skip_rate": 0.2},
        **{"empty_boxes": 3, "unedited_seeds": 1, "examples": 8, "untimed": 1},
        **{"seconds_per_prompt": 60, "mean_seconds_per_prompt": 70, "examples_per_minute": 5 / 4},
    }


def test_feedback_finds_each_annotators_habit_under_a_pseudonym():
    aliases = annotations.pseudonyms(turn.annotator for turn in turns(EXPORT))
    rows = {(aliases[row["annotator"]], row["label"]): row for row in feedback(turns(EXPORT))}
    assert rows["Annotator 1", "contradiction"]["words"] == "never (3/3)"
    assert rows["Annotator 1", "contradiction"]["length_mean"] == pytest.approx((5 + 4 + 5) / 3)
    assert (rows["Annotator 2", "entailment"]["examples"], rows["Annotator 2", "entailment"]["words"]) == (1, "")
    reordered = annotations.pseudonyms(turn.annotator for turn in turns(EXPORT[::-1]))
    assert reordered == {ADA["email"]: "Annotator 1", BO["email"]: "Annotator 2"}

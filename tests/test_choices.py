"""Label Studio's exports of chosen labels."""

import json

import pandas as pd
import pytest

from crowds import open_data
from nlilab.errors import InputError

E, N, C = "entailment", "neutral", "contradiction"


def annotation(who, *chosen, question="relation", **more):
    result = {"from_name": question, "to_name": "premise", "type": "choices", "value": {"choices": list(chosen)}}
    return {"id": who, "completed_by": who, "result": [result], **more}


def task(number, *annotations, **data):
    texts = {"premise": f"Premise {number}.", "hypothesis": f"Hypothesis {number}."}
    return {"id": number, "data": texts | data, "annotations": list(annotations)}


def voted(number, *votes, **data):
    return task(number, *(annotation(who, vote) for who, vote in enumerate(votes, 1)), **data)


def summary(data):
    rows = data.rows
    return {key: (label, json.loads(votes or "{}")) for key, label, votes in rows[["id", "label", "votes"]].values}


@pytest.fixture
def opened(tmp_path):
    def open_export(*tasks, **options):
        (path := tmp_path / "export.json").write_text(json.dumps(tasks))
        return summary(open_data(path, **options))

    return open_export


def test_a_task_has_its_votes_and_the_commonest_as_its_label(opened):
    assert opened(
        voted(1, E, N, E),
        voted(2, N, C),
        task(3),
        task(4, annotation(1, E, was_cancelled=True), annotation(2, C)),
        task(5, annotation(1, E), annotation(1, E), annotation(1, N)),
        task(6, annotation(1, E), annotation(2, E), annotation(3, C, ground_truth=True)),
    ) == {
        "1": (E, {E: 2, N: 1}),
        "2": ("", {N: 1, C: 1}),
        "3": ("", {}),
        "4": (C, {C: 1}),
        "5": (N, {N: 1}),
        "6": (C, {E: 2, C: 1}),
    }


def test_votes_are_counted_after_the_map(opened):
    labels = {N: "not_entailment", C: "not_entailment", "Unsure": None}
    assert opened(voted(1, E, N, C), voted(2, "Unsure", "Unsure", E), labels=labels) == {
        "1": ("not_entailment", {E: 1, "not_entailment": 2}),
        "2": (E, {E: 1}),
    }


@pytest.mark.parametrize(("field", "column"), [("gold_label", "gold_label"), ("label", "label")])
def test_a_label_in_the_data_is_a_question(opened, field, column):
    tasks = voted(1, N, N, **{field: E}), voted(2, C, C, **{field: C})
    with pytest.raises(InputError, match=f"'relation' and '{column}' could each be the label"):
        opened(*tasks)
    assert opened(*tasks, columns={"label": column}) == {"1": (E, {N: 2}), "2": (C, {C: 2})}
    assert opened(*tasks, columns={"label": "relation"})["1"] == (N, {N: 2})


def test_two_questions_need_a_choice_and_two_answers_are_refused(opened):
    both = task(1, annotation(1, E), annotation(1, "good", question="grammar"))
    with pytest.raises(InputError, match="'relation' and 'grammar' could each be the label"):
        opened(both, voted(2, C))
    assert opened(both, voted(2, C), columns={"label": "relation"}) == {"1": (E, {E: 1}), "2": (C, {C: 1})}
    with pytest.raises(InputError, match="item 2: some rows have several labels"):
        opened(voted(1, E), task(2, annotation(1, N, C)))


def test_an_export_as_a_table_reads_as_the_json_does(opened, tmp_path):
    votes = {1: [E, N, E], 2: [C], 3: [N, C]}
    rows = [
        {**task(number)["data"], "id": number, "annotation_id": who, "annotator": who, "lead_time": 2, "label": vote}
        for number, cast in votes.items()
        for who, vote in enumerate(cast)
    ]
    pd.DataFrame(rows).to_csv(path := tmp_path / "export.csv", index=False)
    assert summary(open_data(path)) == opened(*(voted(number, *cast) for number, cast in votes.items()))

"""What a served model's reply is read as."""

import re

import pytest

from nlilab.models.prompts import WORDS
from nlilab.models.serving.address import key_for
from nlilab.models.serving.reading import CUT_OFF, UNREADABLE, ReplyReader
from nlilab.models.serving.replies import filtered_reply


def read(text, positions=(), words=WORDS, cut_at=None):
    reply = filtered_reply() | {"text": text, "positions": positions, "refused": False, "cut_at": cut_at}
    return ReplyReader(words).prediction(reply, with_probabilities=bool(positions))


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Yes", "Yes"),
        (" no.", "No"),
        ("**Maybe**\n\nThe text doesn't say.", "Maybe"),
        ("No, it does not follow.", "No"),
        ("Yes - the text says so", "Yes"),
        ('{"answer": "No"}', "No"),
        ("Yes, at first sight. But the boat is blue. Final answer: No.", "No"),
        ("I would say No.", "No"),
        ("Therefore, the statement does not follow. No.", "No"),
        ("<think>The answer is Yes.</think>\nMaybe", "Maybe"),
        ("The answer is Yes, I thought.</think>No", "No"),
        ("No one is named, but someone is there.\n\nYes", "Yes"),
        (r"So it is \boxed{\text{Yes}}", "Yes"),
    ],
)
def test_an_answer_is_found_in_text(text, word):
    assert WORDS[read(text).label] == word


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I can't tell.",
        "No idea.",
        "Maybe not.",
        "Nothing follows.",
        "Yes/No",
        "Yes or no?",
        "Answer: Yes, No or Maybe.",
        "The answer is not Yes.",
        "No-one knows.",
        "<think>The answer is Yes.",
        "No, I can't help with that request.",
        "The correct answer is **Maybe**. If the premise had said more, the answer would be Yes.",
        "Maybe. One might think the answer is Yes, but the premise doesn't say.",
        "Maybe\n\nOptions:\n- Yes\n- No",
        "Yes\n\nIs the dog red?\nAnswer: No",
    ],
)
def test_other_text_is_no_answer(text):
    assert read(text).reason == UNREADABLE
    positions = [(token, {"Yes": 0.1, "No": 0.1} | {token: 0.8}) for token in re.findall(r"\w+|\W", text)]
    assert read(text, positions).reason == UNREADABLE


def test_the_last_word_of_a_reply_that_was_cut_off_is_no_answer():
    assert read("The answer is No", cut_at=4).reason == CUT_OFF
    assert read("No", cut_at=1).label == "contradiction"


def test_the_forms_of_a_word_add_up_and_a_word_that_is_not_listed_gets_nothing():
    likeliest = {"Yes": 0.4, " yes": 0.1, "YES": 0.1, "No": 0.2, "The": 0.1, "Not": 0.1}
    expected = {"entailment": 0.75, "contradiction": 0.25, "neutral": 0}
    assert read("Yes", [("Yes", likeliest)]).probabilities == pytest.approx(expected)


def test_probabilities_are_read_at_the_answer_and_not_at_what_comes_before():
    at_answer = (" No", {" No": 0.6, " Yes": 0.3, " Maybe": 0.1})
    for before in (["**"], ["The", " answer", " is"]):
        positions = [*((token, {token: 0.9, "Yes": 0.1}) for token in before), at_answer]
        assert read("".join(before) + " No", positions).probabilities["contradiction"] == pytest.approx(0.6)


def test_a_token_that_starts_another_word_is_no_answer():
    positions = [("May", {"May": 0.9, "Yes": 0.1}), (" I ask why?", {})]
    assert read("May I ask why?", positions).reason == UNREADABLE


def test_a_token_that_two_words_start_with_counts_for_neither():
    words = {"entailment": "Entailed", "not_entailment": "Entirely open"}
    positions = [("Ent", {"Ent": 0.9, "The": 0.1}), ("irely open", {"irely open": 0.9, "ailed": 0.1})]
    prediction = read("Entirely open", positions, words)
    assert (prediction.label, prediction.probabilities) == ("not_entailment", None)


@pytest.mark.parametrize(
    ("url", "variable", "expected"),
    [
        ("https://api.openai.com/v1", None, "usual"),
        ("http://localhost:8080/v1", None, "usual"),
        ("http://api.openai.com/v1", None, ""),
        ("https://models.example/v1", None, ""),
        ("https://models.example/v1", "OPENAI_API_KEY", "usual"),
    ],
)
def test_the_usual_key_goes_to_another_server_only_if_it_is_named(monkeypatch, url, variable, expected):
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert key_for("big", url, variable) == expected

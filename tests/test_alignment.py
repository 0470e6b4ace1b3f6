import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import architectures
from nlilab.explanation.mediation.alignment import align, mismatched
from nlilab.explanation.mediation.sites import EDIT, TOKENS
from nlilab.models.loading import with_tokenizer
from nlilab.models.subjects import Subject

PAIR = {
    "premise": "The teacher sold the boat at the harbor",
    "edited_premise": "The teacher did not sell the boat at the harbor",
    "hypothesis": "the red boat",
}


@pytest.fixture(scope="module", params=["bert", "roberta"])
def subject(request):
    return Subject("tiny", with_tokenizer("tiny", *architectures.build(request.param)))


@pytest.fixture(scope="module", params=["bert", "roberta", "gpt2", "bart", "prompted llama", "prompted t5"])
def any_subject(request):
    name = request.param.removeprefix("prompted ")
    parts = architectures.build(name) if name == request.param else architectures.language_model(name, name == "llama")
    return Subject(name, with_tokenizer(name, *parts))


def aligned(subject, pair, limit=500):
    subject.scorer.limit = limit
    return align(pair, subject)


def words(subject, pair, kind, side):
    return " ".join(subject.tokenizer.decode(pair.ids[side][pair.kinds[side] == TOKENS.index(kind)]).lower().split())


def test_the_kinds_of_token(subject):
    pair = aligned(subject, PAIR)
    assert [words(subject, pair, "edit", side) for side in (0, 1)] == ["sold", "did not sell"]
    shared = {"premise_before": "the teacher", "premise_after": "the boat at the harbor", "hypothesis": "the red boat"}
    for side in (0, 1):
        assert {kind: words(subject, pair, kind, side) for kind in shared} == shared
    special = np.isin(pair.ids[0], subject.tokenizer.all_special_ids)
    assert [TOKENS[kind] for kind in pair.kinds[0][special]] == ["summary", *["separators"] * (special.sum() - 1)]


def test_edits_in_several_places_leave_the_words_between_them_shared(any_subject):
    edits = {
        "edited_premise": "The teacher never sold the boat at the red harbor",
        "edited_hypothesis": "the not red boat",
    }
    pair = aligned(any_subject, PAIR | edits)
    assert [words(any_subject, pair, "edit", side) for side in (0, 1)] == ["", "never red not"]
    assert words(any_subject, pair, "premise_after", 1) == "sold the boat at the harbor"


def test_an_edit_of_the_hypothesis_alone_has_the_whole_premise_before_it(subject):
    pair = aligned(subject, PAIR | {"edited_premise": PAIR["premise"], "edited_hypothesis": "the red lamp"})
    assert words(subject, pair, "premise_before", 1) == PAIR["premise"].lower()
    assert [words(subject, pair, "edit", side) for side in (0, 1)] == ["boat", "lamp"]


SENTENCES = st.lists(st.sampled_from(["the", "not", "boat", "xq", "x", ",", "é"]), min_size=1, max_size=6).map(" ".join)


@given(st.lists(SENTENCES, min_size=4, max_size=4))
def test_each_side_is_what_the_model_is_scored_on_and_shared_tokens_are_the_same(any_subject, texts):
    pair = aligned(
        any_subject, dict(zip(["premise", "hypothesis", "edited_premise", "edited_hypothesis"], texts, strict=True))
    )
    any_subject.scorer.shortcuts = False
    for ids, tokens in zip(pair.ids, any_subject.scorer.encode([texts[:2], texts[2:]]), strict=True):
        assert list(ids) == tokens.features["input_ids"]
    shared = [np.stack([ids, kinds])[:, kinds != EDIT] for ids, kinds in zip(pair.ids, pair.kinds, strict=True)]
    # The last token of a causal model stands for the other input's, whatever it is.
    np.testing.assert_array_equal(*(side[:, :-1] for side in shared))
    other = mismatched(pair, aligned(any_subject, PAIR))
    assert sorted(other.kinds[0][other.kinds[0] != EDIT]) == sorted(other.kinds[1][other.kinds[1] != EDIT])


def test_an_edit_that_is_cut_off_is_left_out_and_other_cuts_fall_on_both_inputs(subject):
    longest = len(aligned(subject, PAIR))
    assert not aligned(subject, PAIR, longest).shortened
    short = aligned(subject, PAIR, longest - 2)
    assert short.shortened
    assert [words(subject, short, "premise_after", side) for side in (0, 1)] == ["the boat at"] * 2
    assert words(subject, aligned(subject, PAIR, longest - 5), "edit", 1) == "did not sell"
    assert aligned(subject, PAIR, longest - 7) is None

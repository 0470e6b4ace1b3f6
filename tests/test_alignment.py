import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlilab.mediation.alignment import align
from nlilab.mediation.sites import TOKENS
from nlilab.models.loading import load_encoder

PAIR = {
    "premise": "The teacher sold the boat at the harbor",
    "edited_premise": "The teacher did not sell the boat at the harbor",
    "hypothesis": "the red boat",
}


@pytest.fixture(scope="module", params=["bert", "roberta"])
def pretrained(request, encoders):
    return load_encoder(encoders[request.param])


def aligned(pretrained, pair, limit=500):
    pretrained.tokenizer.model_max_length = limit
    return align(pair, pretrained)


def words(pretrained, pair, kind, side):
    return (
        pretrained.tokenizer.decode(pair.ids[(pair.kinds == TOKENS.index(kind)) & pair.present[side]]).strip().lower()
    )


def test_the_kinds_of_token(pretrained):
    pair = aligned(pretrained, PAIR)
    assert [words(pretrained, pair, "edit", side) for side in (0, 1)] == ["sold", "did not sell"]
    shared = {"premise_before": "the teacher", "premise_after": "the boat at the harbor", "hypothesis": "the red boat"}
    assert {kind: words(pretrained, pair, kind, 0) for kind in shared} == shared
    special = np.isin(pair.ids, pretrained.tokenizer.all_special_ids)
    assert [TOKENS[kind] for kind in pair.kinds[special]] == ["summary", *["separators"] * (special.sum() - 1)]


SENTENCES = st.lists(st.sampled_from(["the", "not", "boat", "xq", "x", ",", "é"]), min_size=1, max_size=6).map(" ".join)


@given(SENTENCES, SENTENCES, SENTENCES)
def test_each_side_is_what_the_tokenizer_gives(pretrained, premise, edited, hypothesis):
    pair = aligned(pretrained, {"premise": premise, "edited_premise": edited, "hypothesis": hypothesis})
    for side, text in zip(pair.present, (premise, edited), strict=True):
        assert list(pair.ids[side]) == pretrained.tokenizer(text, hypothesis)["input_ids"]


def test_an_edit_that_is_cut_off_is_left_out_and_other_cuts_fall_on_both_inputs(pretrained):
    whole = aligned(pretrained, PAIR)
    longest = whole.present[1].sum()
    assert not aligned(pretrained, PAIR, longest).shortened
    short = aligned(pretrained, PAIR, longest - 2)
    assert short.shortened
    assert [words(pretrained, short, "premise_after", side) for side in (0, 1)] == ["the boat at"] * 2
    assert words(pretrained, aligned(pretrained, PAIR, longest - 5), "edit", 1) == "did not sell"
    assert aligned(pretrained, PAIR, longest - 7) is None

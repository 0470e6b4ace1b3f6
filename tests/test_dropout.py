"""The CPU's dropout, against torch's own."""

import pytest
import torch
from torch.nn import functional

from nlilab.models.loading import load_encoder
from nlilab.training.dropout import CpuDropout


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_values_are_dropped_independently_at_the_rate_and_the_rest_scaled_up(rate):
    torch.manual_seed(0)
    values = torch.ones(100_001, 5, requires_grad=True)
    with CpuDropout():
        found = functional.dropout(values, rate)
    assert found.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    assert (found == 0).double().mean(dim=0).tolist() == pytest.approx([rate] * 5, abs=0.005)
    torch.testing.assert_close(found.T.corrcoef(), torch.eye(5), atol=0.015, rtol=0)
    torch.testing.assert_close(torch.autograd.grad(found.sum(), values)[0], found)


def test_nothing_is_dropped_outside_training():
    with CpuDropout():
        assert torch.nn.Dropout(0.5).eval()(torch.ones(99)).eq(1).all()


@pytest.mark.parametrize("mask", [None, torch.tensor([True, True, False]), torch.tensor([0, -1.0, -9.0])])
def test_attention_has_the_mean_and_the_spread_of_torchs(mask):
    torch.manual_seed(0)
    parts = torch.randn(3, 1, 2, 3, 4).expand(-1, 40_000, -1, -1, -1)
    options = {"attn_mask": None if mask is None else mask.expand(3, 3), "dropout_p": 0.2, "scale": 0.8}
    expected = functional.scaled_dot_product_attention(*parts, **options)
    with CpuDropout():
        found = functional.scaled_dot_product_attention(*parts, **options)
    torch.testing.assert_close(torch.std_mean(found, dim=0), torch.std_mean(expected, dim=0), atol=0.02, rtol=0)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlnet"])
def test_it_takes_over_all_of_an_encoders_dropout(encoders, family):
    model, ids = load_encoder(encoders[family]).model.train(), torch.arange(5, 25).view(2, 10)
    with torch.profiler.profile() as profile, CpuDropout():
        first, second = (model(input_ids=ids, attention_mask=(ids < 22).long()).last_hidden_state for _ in range(2))
    assert not torch.allclose(first, second)
    assert "aten::bernoulli_" not in {event.key for event in profile.key_averages()}


def test_attention_with_no_dropout_is_torchs_in_bf16_even_where_a_query_attends_to_nothing():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 4, 6, 8).bfloat16()
    mask = torch.rand(2, 1, 6, 6) < 0.7
    mask[:, :, :, 0] = True
    mask[:, :, -1] = False
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    with CpuDropout(), torch.autocast("cpu", torch.bfloat16):
        found = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    assert found.isfinite().all()
    torch.testing.assert_close(found[:, :, :-1], expected[:, :, :-1], atol=0.03, rtol=0)

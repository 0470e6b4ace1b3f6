"""The stepwise, restarting, batched patches against hooks on transformers' own model, one input at a time."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch

from nlilab.mediation.alignment import align
from nlilab.mediation.features import features
from nlilab.mediation.patching import Groups, Patches, Singles, TokensAndHeads
from nlilab.mediation.screening import estimate, mean_activations, screen
from nlilab.mediation.sites import EDIT, TOKENS, Site
from nlilab.mediation.stack import Stack
from nlilab.models.loading import new_classifier
from nlilab.scoring.ranking import group_pools, ranking
from nlilab.training.resume import Resume
from test_mediation import PAIRS

CLOSE = {"rtol": 0, "atol": 1e-5}


@pytest.fixture(scope="module", params=["bert", "roberta"])
def stack(request, tmp_path_factory):
    import tiny

    folder = tiny.save(request.param, tmp_path_factory.mktemp("deep"), num_hidden_layers=3)
    loaded = new_classifier(folder, ["contradiction", "entailment", "neutral"])
    for name, parameter in loaded.model.named_parameters():
        torch.nn.init.normal_(parameter, 1 if "LayerNorm.weight" in name else 0, 0.25)
    loaded.tokenizer.model_max_length = 64
    return Stack(loaded)


@pytest.fixture(scope="module")
def pairs(stack):
    return [align(pair, stack.pretrained) for pair in PAIRS]


@torch.no_grad()
def plain(stack, pair, side, edits=()):
    """One input alone, as the tokenizer gives it. Returns its probability and its states [positions, width]."""
    inputs = stack.pretrained.tokenizer(
        pair[("premise", "edited_premise")[side]], pair["hypothesis"], return_tensors="pt"
    )
    states = {}
    with ExitStack() as hooks:
        for number, block in enumerate(stack.model.base_model.encoder.layer, 1):
            for kind, module in {
                "residual": block,
                "head": block.attention.output,
                "feed_forward": block.output,
            }.items():

                def hook(_, arguments, site=Site(kind, number)):  # noqa: B008
                    states[site] = value = arguments[0][0].clone()
                    for place, positions, units, new in edits:
                        if place == site:
                            value[np.ix_(positions, units)] = new
                    return (value[None], *arguments[1:])

                hooks.enter_context(module.register_forward_pre_hook(hook))
        return stack.model(**inputs).logits.softmax(-1)[0, 1].item(), states


def slow_indirect(stack, index, patch, kinds=None):
    pair, kinds = align(PAIRS[index], stack.pretrained), kinds or set(TOKENS) - {"edit"}
    own, other = (np.flatnonzero([TOKENS[kind] in kinds for kind in pair.kinds[side]]) for side in pair.present)
    donor = plain(stack, PAIRS[index], 1)[1]
    edits = [(site, own, units, donor[site][np.ix_(other, units)]) for site, units in patch.items()]
    return plain(stack, PAIRS[index], 0, edits)[0] - plain(stack, PAIRS[index], 0)[0]


def test_the_layout_reproduces_the_plain_outputs(stack, pairs):
    expected = [plain(stack, pair, side)[0] for pair in PAIRS for side in (0, 1)]
    with torch.no_grad():
        np.testing.assert_allclose(stack.probability(stack.plain(pairs).logits), expected, **CLOSE)


@torch.no_grad()
def test_patching_everything_gives_the_total_effect_at_every_block(stack, pairs):
    patches = Patches(stack, [{Site("residual", block): range(32)} for block in (1, 2, 3)])
    for index, pair in enumerate(PAIRS):
        runs, total = stack.plain(pairs).pair(index), plain(stack, pair, 1)[0] - plain(stack, pair, 0)[0]
        assert abs(total) > 1e-3
        np.testing.assert_allclose(patches.indirect(runs, runs.kinds >= 0, runs.present[1:]), [total] * 3, **CLOSE)


def test_patching_a_pair_with_itself_gives_zero(stack):
    same = [align({**PAIRS[0], "edited_premise": PAIRS[0]["premise"]}, stack.pretrained)]
    (found,) = TokensAndHeads(stack)(same)
    np.testing.assert_allclose(found["exact"], 0, atol=1e-6)
    assert all(values.abs().max() < 1e-6 for values in estimate(stack, same, {})[1].values())


def test_kinds_of_token_and_heads(stack, pairs):
    experiment = TokensAndHeads(stack)
    for index, found in enumerate(experiment(pairs)):
        for row, value in zip(experiment.rows, found["exact"], strict=True):
            if row["tokens"] != "edit":
                units = range(8 * row["unit"], 8 * row["unit"] + 8) if row["site"] == "head" else range(32)
                kinds = None if row["tokens"] == "shared" else {row["tokens"]}
                expected = slow_indirect(stack, index, {Site(row["site"], row["block"]): units}, kinds)
                assert value.item() == pytest.approx(expected, abs=1e-5), row


@torch.no_grad()
def test_the_edited_span(stack, pairs):
    """The slow way: the edited input's layout, with the original's states on the shared tokens."""
    experiment = TokensAndHeads(stack)
    for pair, text, found in zip(pairs, PAIRS, experiment(pairs), strict=True):
        start, states = plain(stack, text, 0)
        own, other = (np.flatnonzero(pair.kinds[side] != EDIT) for side in pair.present)
        for row, value in zip(experiment.rows, found["exact"], strict=True):
            if row["tokens"] == "edit":
                site = Site("residual", row["block"])
                expected = plain(stack, text, 1, [(site, other, range(32), states[site][own])])[0] - start
                assert value.item() == pytest.approx(expected, abs=1e-5)


def test_single_neurons_and_ablations(stack, pairs):
    means = mean_activations(stack, pairs)
    for site, mean in means.items():
        np.testing.assert_allclose(mean, torch.cat([plain(stack, p, 0)[1][site] for p in PAIRS]).mean(0), **CLOSE)
    sites = {"indirect": [site for site in stack.sites if site.kind != "head"], "ablation": means}
    neurons = [
        {"effect": effect, "site": site.kind, "block": site.block, "unit": unit}
        for unit in (3, 30)
        for effect in sites
        for site in reversed(list(sites[effect]))
    ]
    for index, found in enumerate(Singles(stack, neurons, means)(pairs)):
        span, expected = np.flatnonzero(pairs[index].kinds[pairs[index].present[1]] == EDIT), []
        for neuron in neurons:
            site, unit = Site(neuron["site"], neuron["block"]), neuron["unit"]
            if neuron["effect"] == "indirect":
                expected.append(slow_indirect(stack, index, {site: [unit]}))
            else:
                ablated = plain(stack, PAIRS[index], 1, [(site, span, [unit], means[site][unit])])[0]
                expected.append(ablated - plain(stack, PAIRS[index], 1)[0])
        assert np.abs(expected).max() > 1e-4
        np.testing.assert_allclose(found["exact"], expected, **CLOSE)
    (alone,) = Singles(stack, neurons[:1], {})(pairs[-1:])
    np.testing.assert_allclose(alone["exact"], expected[:1], **CLOSE)


def test_groups(stack, pairs, tmp_path):
    pools = group_pools(ranking(screen(stack, pairs, np.array([False, True, False]), Resume(tmp_path, ""))))
    experiment, singles = Groups(stack, pools.to_dict("records"), 1), estimate(stack, pairs[:1], {})[1]
    (found,) = experiment(pairs[:1])
    by_draw = {}
    for row, exact, estimated in zip(experiment.rows, found["exact"], found["estimated"], strict=True):
        by_draw.setdefault((row["site"], row["size"]), []).append(exact.item())
        if row["draw"] == 0:
            members = pools[pools["site"] == row["site"]].head(row["size"])
            patch = {Site(row["site"], block): list(part["unit"]) for block, part in members.groupby("block")}
            assert exact.item() == pytest.approx(slow_indirect(stack, 0, patch), abs=1e-5)
            summed = sum(singles[site.key("indirect")][0, units].sum() for site, units in patch.items())
            assert estimated.item() == pytest.approx(summed.item(), abs=1e-5)
    # A random group is other neurons, until it is all of them.
    assert abs(np.diff(by_draw["feed_forward", 16])) > 1e-4
    assert np.diff(by_draw["feed_forward", 192]) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("site", [Site("residual", 2), Site("head", 3), Site("feed_forward", 1)])
def test_the_estimate_is_the_slope_of_the_log_odds(stack, pairs, site):
    """Against a finite difference: a small part of the patch, each way."""
    own, other = (np.flatnonzero(pairs[0].kinds[side] != EDIT) for side in pairs[0].present)
    (start, states), donor = plain(stack, PAIRS[0], 0), plain(stack, PAIRS[0], 1)[1]
    found = estimate(stack, pairs, {})[1][site.key("indirect")][0]
    unit = int(found.abs().argmax())
    units = range(8 * unit, 8 * unit + 8) if site.kind == "head" else [unit]
    old, new = states[site][np.ix_(own, units)], donor[site][np.ix_(other, units)]
    ends = [plain(stack, PAIRS[0], 0, [(site, own, units, old.lerp(new, step))])[0] for step in (-0.05, 0.05)]
    odds = torch.tensor([start, *ends]).double().logit()
    expected = (odds[0] + (odds[2] - odds[1]) / 0.1).sigmoid().item() - start
    assert found[unit].item() == pytest.approx(expected, rel=0.02)


def test_the_screen_is_the_mean_of_each_half(stack, pairs, tmp_path):
    many, held_out = pairs * 4, np.arange(12) % 4 == 0
    found = screen(stack, many, held_out, Resume(tmp_path, ""))
    means = mean_activations(stack, many)
    for key, values in estimate(stack, many, means)[1].items():
        np.testing.assert_allclose(found[key], [values[~held_out].mean(0), values[held_out].mean(0)], **CLOSE)
    assert list(found["pairs"]) == [9, 3]


def test_the_probes_never_read_the_edited_span(stack, pairs):
    for pair, text, found in zip(pairs, PAIRS, features(stack, pairs), strict=True):
        for side in (0, 1):
            states = plain(stack, text, side)[1][Site("feed_forward", 2)]
            shared = states[np.flatnonzero(pair.kinds[pair.present[side]] != EDIT)]
            np.testing.assert_allclose(found["summary.feed_forward.2"][side], shared[0], **CLOSE)
            np.testing.assert_allclose(found["shared.feed_forward.2"][side], shared[1:].mean(0), **CLOSE)

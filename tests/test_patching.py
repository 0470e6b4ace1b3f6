"""The restarting, batched patches against one plain forward pass for each patch, on each family."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch

import architectures
from nlilab.errors import InputError
from nlilab.examples import both_inputs
from nlilab.explanation.mediation.alignment import align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.directions import random_basis, shifts
from nlilab.explanation.mediation.patching import Groups, Singles, TokensAndHeads
from nlilab.explanation.mediation.probe_features import features
from nlilab.explanation.mediation.screening import estimate, mean_activations, screen
from nlilab.explanation.mediation.sites import EDIT, HEADS, SEPARATOR, SUMMARY, TOKENS, Site
from nlilab.explanation.ranking import group_pools, ranking
from nlilab.models.loading import with_tokenizer
from nlilab.models.subjects import Subject
from test_mediation import PAIRS

CLOSE = {"rtol": 0, "atol": 1e-5}
PAIRS = [*PAIRS[:2], PAIRS[2] | {"edited_hypothesis": "the red lamp"}]
FAMILIES = [
    *("bert", "roberta", "deberta-v2", "modernbert", "mean modernbert", "distilbert", "electra", "bart", "t5"),
    *("gpt2", "llama", "prompted gpt2", "prompted llama", "prompted mistral", "prompted t5"),
]


def subject_of(family, options=None):
    *kind, name = family.split()
    if kind == ["prompted"]:
        parts = architectures.language_model(
            name, name == "llama", **({"sliding_window": 56} if name == "mistral" else {})
        )
    else:
        parts = architectures.build(name, **({"classifier_pooling": "mean"} if kind else {}))
    return Subject(name, with_tokenizer(name, *parts), options)


def hook(subject):
    return checked(subject, [align(pair, subject) for pair in PAIRS])


@pytest.fixture(scope="module", params=FAMILIES)
def hooked(request):
    return hook(subject_of(request.param))


@pytest.fixture(scope="module")
def pairs(hooked):
    return [align(pair, hooked.subject) for pair in PAIRS]


@torch.no_grad()
def plain(hooked, index, side, edits=()):
    """One whole input alone, as it is scored. Returns its probability and its states [positions, width]."""
    subject, states = hooked.subject, {}
    subject.scorer.shortcuts = False
    (tokens,) = subject.scorer.encode([both_inputs(PAIRS[index])[side]])
    inputs = {name: torch.tensor([values]) for name, values in tokens.features.items()}
    if subject.prompted and len(hooked.stacks) == 2:
        inputs["decoder_input_ids"] = torch.tensor([[subject.model.config.decoder_start_token_id, 0]])
    with ExitStack() as hooks:
        for site, module in hooked.modules.items():

            def change(_, arguments, site=site):
                states[site] = value = arguments[0][0].clone()
                for place, positions, units, new in edits:
                    if place == site:
                        value[np.ix_(positions, units)] = new
                return (value[None], *arguments[1:])

            hooks.enter_context(module.register_forward_pre_hook(change))
        logits = subject.model(**inputs).logits[0]
    if subject.prompted:
        gap = "" if len(hooked.stacks) == 2 or subject.tokenizer.chat_template else " "
        words = subject.tokenizer([gap + word for word in ("Yes", "Maybe", "No")], add_special_tokens=False).input_ids
        return logits[-1, [word[0] for word in words]].softmax(-1)[0].item(), states
    return logits.softmax(-1)[1].item(), states


def positions(hooked, index, site, kinds=None):
    """Of those kinds of token, or else of the shared ones, in each of the two inputs."""
    both = align(PAIRS[index], hooked.subject).kinds
    if site.block not in hooked.stacks[0]:
        both = [np.array([SEPARATOR, *([] if hooked.subject.prompted else side[:-2]), SUMMARY]) for side in both]
    return [np.flatnonzero(np.isin(side, kinds) if kinds else side != EDIT) for side in both]


def slow(hooked, index, patch, kinds=None, side=0):
    """The change from the original's probability when one side takes the other's values."""
    donor, edits = plain(hooked, index, 1 - side)[1], []
    for site, units in patch.items():
        places = positions(hooked, index, site, kinds)
        edits.append((site, places[side], units, donor[site][np.ix_(places[1 - side], units)]))
    return plain(hooked, index, side, edits)[0] - plain(hooked, index, 0)[0]


def dimensions(hooked, site, unit):
    size = hooked.widths[site] // hooked.heads(site) if site.kind in HEADS else 1
    return range(hooked.widths[site]) if unit is None else range(size * unit, size * unit + size)


@pytest.mark.full
def test_kinds_of_token_the_edited_span_and_heads(hooked, pairs):
    experiment = TokensAndHeads(hooked)
    for index, found in enumerate(experiment(pairs)):
        assert found["total"].item() == pytest.approx(plain(hooked, index, 1)[0] - plain(hooked, index, 0)[0], abs=1e-5)
        expected = []
        for row in experiment.rows:
            site, kinds = (
                Site(row["site"], row["block"]),
                [TOKENS.index(name) for name in TOKENS if name == row["tokens"] != "edit"],
            )
            expected.append(
                slow(hooked, index, {site: dimensions(hooked, site, row.get("unit"))}, kinds, row["tokens"] == "edit")
            )
        assert np.abs(expected).max() > 1e-4
        np.testing.assert_allclose(found["exact"], expected, **CLOSE)


def test_a_pair_with_no_edit_has_no_effects(hooked):
    same = [align({**PAIRS[0], "edited_premise": PAIRS[0]["premise"]}, hooked.subject)]
    (found,) = TokensAndHeads(hooked)(same)
    np.testing.assert_allclose(found["exact"], 0, **CLOSE)
    assert all(values.abs().max() < 1e-6 for values in estimate(hooked, same, {}).values())


def test_single_neurons_and_ablations(hooked, pairs):
    means, starts = mean_activations(hooked, pairs), [pair.unchanged * hooked.subject.causal for pair in pairs]
    originals = [plain(hooked, index, 0)[1] for index in range(3)]
    for site, mean in means.items():
        tokens = [states[site][start:] for states, start in zip(originals, starts, strict=True)]
        np.testing.assert_allclose(mean, torch.cat(tokens).mean(0), rtol=1e-5, atol=1e-4)
    sites = {"indirect": [site for site in hooked.sites if site.kind not in HEADS], "ablation": means}
    neurons = [
        {"effect": effect, "site": site.kind, "block": site.block, "unit": unit}
        for unit in (3, 30)
        for effect in sites
        for site in reversed(list(sites[effect]))
    ]
    for index, found in enumerate(Singles(hooked, neurons, means)(pairs[:2])):
        expected = []
        for neuron in neurons:
            site, unit = Site(neuron["site"], neuron["block"]), neuron["unit"]
            if neuron["effect"] == "indirect":
                expected.append(slow(hooked, index, {site: [unit]}))
            else:
                edit = site, positions(hooked, index, site, [EDIT])[1], [unit], means[site][unit]
                expected.append(plain(hooked, index, 1, [edit])[0] - plain(hooked, index, 1)[0])
        assert np.abs(expected).max() > 1e-4
        np.testing.assert_allclose(found["exact"], expected, **CLOSE)


def test_groups(hooked, pairs):
    pools = group_pools(ranking(screen(hooked, pairs, np.array([False, True, False]))))
    experiment, singles = Groups(hooked, pools.to_dict("records"), 1), estimate(hooked, pairs[:1], {})
    (found,) = experiment(pairs[:1])
    by_draw = {}
    for row, exact, estimated in zip(experiment.rows, found["exact"], found["estimated"], strict=True):
        by_draw.setdefault((row["site"], row["size"]), []).append(exact.item())
        if row["draw"] == 0:
            members = pools[pools["site"] == row["site"]].head(row["size"])
            patch = {Site(row["site"], block): list(part["unit"]) for block, part in members.groupby("block")}
            assert exact.item() == pytest.approx(slow(hooked, 0, patch), abs=1e-5)
            summed = sum(singles[site.key("indirect")][0, units].sum() for site, units in patch.items())
            assert estimated.item() == pytest.approx(summed.item(), abs=1e-5)
    # A random group is other neurons, until it is all of them.
    assert abs(np.diff(by_draw["feed_forward", 16])) > 1e-5
    assert np.diff(by_draw["feed_forward", hooked.widths[hooked.sites[-1]] * len(hooked.blocks)]) == pytest.approx(
        0, abs=1e-6
    )


@torch.no_grad()
def test_a_subspace(hooked, pairs):
    site, basis, runs = Site("residual", 2), random_basis(32, 0)[:, :4], hooked.plain(pairs)
    found = (hooked.subject.log_odds(runs[0].scores) + shifts(hooked, *runs, site, [basis])[0]).sigmoid()
    for index in range(3):
        places = positions(hooked, index, site)
        own, other = (plain(hooked, index, side)[1][site][places[side]] for side in (0, 1))
        edit = site, places[0], range(32), own + (other - own) @ basis @ basis.T
        assert found[index].item() == pytest.approx(plain(hooked, index, 0, [edit])[0], abs=1e-5)


@pytest.mark.parametrize("site", [Site("residual", 2), Site("head", 2), Site("feed_forward", 1)])
def test_the_estimate_is_the_slope_of_the_log_odds(hooked, pairs, site):
    """Against a finite difference: a small part of the patch, each way."""
    own, other = positions(hooked, 0, site)
    (start, states), donor = plain(hooked, 0, 0), plain(hooked, 0, 1)[1]
    found = estimate(hooked, pairs, {})[site.key("indirect")][0]
    units = dimensions(hooked, site, unit := int(found.abs().argmax()))
    old, new = states[site][np.ix_(own, units)], donor[site][np.ix_(other, units)]
    ends = [plain(hooked, 0, 0, [(site, own, units, old.lerp(new, step))])[0] for step in (-0.02, 0.02)]
    odds = torch.tensor([start, *ends]).double().logit()
    expected = (odds[0] + (odds[2] - odds[1]) / 0.04).sigmoid().item() - start
    assert found[unit].item() == pytest.approx(expected, rel=0.03)


def test_the_screen_is_the_mean_of_each_half(hooked, pairs):
    many, held_out = pairs * 4, np.arange(12) % 4 == 0
    found = screen(hooked, many, held_out)
    for key, values in estimate(hooked, many, mean_activations(hooked, many)).items():
        np.testing.assert_allclose(found[key], [values[~held_out].mean(0), values[held_out].mean(0)], **CLOSE)
    assert list(found["pairs"]) == [9, 3]


def test_the_probes_never_read_the_edited_span(hooked, pairs):
    first, last = Site("feed_forward", 1), hooked.sites[-1]
    for index, found in enumerate(features(hooked, pairs)):
        for side in (0, 1):
            states, others = plain(hooked, index, side)[1], positions(hooked, index, first, [1, 3, 4, 5])[side]
            others = others[others >= pairs[index].unchanged * hooked.subject.causal]
            (summary,) = positions(hooked, index, last, [SUMMARY])[side]
            np.testing.assert_allclose(found[last.key("summary")][side], states[last][summary], atol=1e-4)
            np.testing.assert_allclose(found[first.key("shared")][side], states[first][others].mean(0), atol=1e-4)


def test_a_patch_runs_no_earlier_block_and_a_causal_model_runs_its_unchanged_start_once():
    hooked, counts = hook(subject_of("prompted llama")), []
    pair = align(PAIRS[0], hooked.subject)
    hooked.modules[Site("head", 1)].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    with torch.no_grad():
        runs = hooked.plain([pair])
        shifts(hooked, *runs, Site("residual", 2), [None])
    assert pair.unchanged > 5
    assert counts == [pair.unchanged, *(len(ids) - pair.unchanged for ids in pair.ids)]


def test_a_user_can_name_the_sites_of_another_family():
    sites = {"blocks": "encoder.layer", "heads": "attention.attn.o", "feed_forward": "output.dense"}
    with pytest.raises(InputError, match=r"mpnet, and is not built like .* sites option"):
        hook(subject_of("mpnet"))
    hooked = hook(subject_of("mpnet", {"sites": [sites]}))
    (found,) = Singles(hooked, [{"effect": "indirect", "site": "feed_forward", "block": 1, "unit": 3}], {})(
        [align(PAIRS[0], hooked.subject)]
    )
    assert found["exact"].item() == pytest.approx(slow(hooked, 0, {Site("feed_forward", 1): [3]}), abs=1e-5)
    for change, message in [
        ({"heads": "attention.attn.v"}, "can't be patched"),
        ({"heads": "attention.attn.q"}, "whether sites names the right layers"),
        ({"heads": "o"}, "does not fit"),
        ({"heads": "attention.attn"}, "must each name one linear layer"),
        ({"feed_forward": "intermediate.dense"}, "must name the last linear layer"),
    ]:
        with pytest.raises(InputError, match=message):
            hook(subject_of("mpnet", {"sites": [sites | change]}))


def test_a_model_that_fails_the_check_is_refused():
    with pytest.raises(InputError, match="in a padded batch"):
        hook(subject_of("convbert"))
    # Its convolution carries the embeddings past the first block.
    bypassing = Subject("x", with_tokenizer("x", *architectures.build("deberta-v2", conv_kernel_size=3)))
    with pytest.raises(InputError, match="can't be patched"):
        hook(bypassing)
    unused = subject_of(
        "bert", {"sites": [{"blocks": "encoder.layer", "heads": "intermediate.dense", "feed_forward": "output.dense"}]}
    )
    with pytest.raises(InputError, match="not in its heads"):
        hook(unused)
    leaking, seen = subject_of("bert"), []
    leaking.model.bert.embeddings.register_forward_hook(lambda *given: seen.append(given[2][:, 1]))
    leaking.model.bert.pooler.register_forward_hook(lambda *given: given[2] + seen[-1])
    with pytest.raises(InputError, match="patching all of block 1's input does not give the other input's output"):
        hook(leaking)

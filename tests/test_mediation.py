"""The sweep against the obvious method: one forward pass of the whole model for each neuron, with a hook."""

import numpy as np
import pytest
import torch

import tiny
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs, plain_runs
from nlilab.models.loading import new_classifier
from nlilab.runtime.resume import Resume

PAIRS = [
    {"premise": premise, "edited_premise": edited, "hypothesis": hypothesis}
    for premise, edited, hypothesis in [
        ("The teacher sold the boat at the harbor.", "The teacher did not sell the boat at the harbor.", "A sale."),
        ("The pilot will hide it.", "The pilot will not hide it.", "The pilot will hide it."),
        ("The baker never buys", "The baker buys", "the lamp"),
    ]
]


def modules(model):
    """By layer: a module, and whether the layer is its output and not its input."""
    if model.config.model_type == "bert":
        return {
            1: (model.bert.pooler, True),
            2: (model.bert.pooler.dense, False),
            3: (model.bert.encoder.layer[-1], False),
        }
    head = model.classifier
    return {1: (head.out_proj, False), 2: (head.dense, False), 3: (model.roberta.encoder.layer[-1], False)}


@torch.no_grad()
def forward(model, inputs, layer, edit):
    module, output = modules(model)[layer]
    if output:
        hook = module.register_forward_hook(lambda _, args, result: edit(result))
    else:
        hook = module.register_forward_pre_hook(lambda _, args: (edit(args[0]), *args[1:]))
    probability = model(**inputs).logits.softmax(-1)[0, model.config.label2id["entailment"]].item()
    hook.remove()
    return probability


def slow_effects(pretrained, pair, layer):
    """The two plain probabilities, the two inputs' states, and the effects [2, neurons]."""
    model = pretrained.model.eval()
    premises, hypotheses = [pair["premise"], pair["edited_premise"]], [pair["hypothesis"]] * 2
    both = pretrained.tokenizer(premises, hypotheses, padding=True, truncation=True, return_tensors="pt")
    inputs, states = [{name: values[[side]] for name, values in both.items()} for side in (0, 1)], []
    plain = [forward(model, one, layer, lambda seen: states.append(seen) or seen) for one in inputs]

    def patched(side, neuron):
        chosen = torch.arange(model.config.hidden_size) == neuron
        return forward(model, inputs[side], layer, lambda own: torch.where(chosen, states[1 - side], own))

    effects = [[patched(side, neuron) - plain[0] for neuron in range(model.config.hidden_size)] for side in (1, 0)]
    return plain, torch.cat(states).numpy(), np.array(effects)


@pytest.fixture(scope="module", params=[("bert", "gelu"), ("roberta", "gelu"), ("bert", "gelu_new")], ids="-".join)
def pretrained(request, tmp_path_factory):
    family, activation = request.param
    loaded = new_classifier(
        tiny.save(family, tmp_path_factory.mktemp(family), hidden_act=activation), ["not_entailment", "entailment"]
    )
    # New models have zero biases, which would hide a forgotten one. Large weights give effects far above 1e-5.
    for name, parameter in loaded.model.named_parameters():
        torch.nn.init.normal_(parameter, 1 if "LayerNorm.weight" in name else 0, 0.25)
    return loaded


@pytest.mark.parametrize("limit", [64, 16])
@pytest.mark.parametrize("layer", [1, 2, 3])
def test_effects_equal_those_of_plain_hooks(pretrained, layer, limit, tmp_path):
    pretrained.tokenizer.model_max_length = limit
    expected = np.array([slow_effects(pretrained, pair, layer)[2] for pair in PAIRS])
    assert np.abs(expected[:, 1]).max() > 1e-3
    found = sweep_pairs(encode_pairs(PAIRS, pretrained), pretrained, [layer], Resume(tmp_path, "")).effects[
        f"layer{layer}"
    ]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("layer", [1, 2])
def test_plain_runs_are_in_the_order_of_the_pairs(pretrained, layer, tmp_path):
    pretrained.tokenizer.model_max_length = 64
    pairs = encode_pairs(PAIRS, pretrained)
    plain, states, _ = zip(*(slow_effects(pretrained, pair, layer) for pair in PAIRS), strict=True)
    for arrays in (plain_runs(pairs, pretrained, Resume(tmp_path, "")), sweep_pairs(pairs, pretrained, [3]).plain):
        np.testing.assert_allclose(arrays["entailment"], plain, atol=1e-5)
        np.testing.assert_allclose(arrays[f"layer{layer}"], states, atol=1e-5)

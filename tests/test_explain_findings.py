"""Each number in a finding of `explain`, against plain calls of the model with plain hooks."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import nlilab
import planted
from nlilab.auditing.results import text_statistics
from nlilab.bundle import PACKAGE
from nlilab.errors import InputError
from nlilab.explanation.results import mediation_groups, mediation_layers, mediation_positions, neuron_screen
from nlilab.reporting.figure import Style
from nlilab.reporting.table import NO_VALUE
from running import snakemake

NEURONS = [5, 41]
"""Each carries about half of the effect."""


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    planted.save(folder := tmp_path_factory.mktemp("findings"), NEURONS)
    return AutoModelForSequenceClassification.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module")
def pairs():
    table = pd.read_csv(PACKAGE / "pairs/bundled.tsv", sep="\t").drop_duplicates("premise")
    return table[["premise", "edited_premise", "hypothesis"]][:60].reset_index(drop=True)


@torch.no_grad()
def called(parts, premises, hypotheses, module=None, change=lambda values: values):
    """The logits, and what went into `module` at the first token. `change` replaces that."""
    (model, tokenizer), seen = parts, []

    def hook(_, given):
        seen.append(given[0][:, 0].clone() if given[0].ndim == 3 else given[0].clone())
        values = given[0].clone()
        (values[:, 0] if values.ndim == 3 else values)[:] = change(seen[0].clone())
        return values, *given[1:]

    with (module or model.classifier).register_forward_pre_hook(hook):
        return model(**tokenizer(list(premises), list(hypotheses), padding=True, return_tensors="pt")).logits, seen[0]


def entailment(logits):
    return logits.softmax(-1)[:, 1].numpy()


def effects(parts, pairs, module, units=slice(None)):
    """Each pair's total effect, and that of giving those units of the first token their edited values."""
    edited, donor = called(parts, pairs["edited_premise"], pairs["hypothesis"], module)
    original = entailment(called(parts, pairs["premise"], pairs["hypothesis"])[0])

    def patch(values):
        values[:, units] = donor[:, units]
        return values

    patched = called(parts, pairs["premise"], pairs["hypothesis"], module, patch)[0]
    return entailment(edited) - original, entailment(patched) - original


def finding(parts, pairs, name, **options):
    (text,) = nlilab.explain(parts, pairs, only=name, phenomenon="negation", **options).findings
    return text


def test_the_switches_are_counted_and_so_are_pairs_with_no_edit(parts, pairs):
    pairs = pairs.assign(edited_premise=pairs["edited_premise"].where(pairs.index >= 3, pairs["premise"]))
    before, after = (called(parts, pairs[side], pairs["hypothesis"])[0].argmax(-1) == 1 for side in pairs.columns[:2])
    lost, gained = int((before & ~after).sum()), int((after & ~before).sum())
    entailed, others = int(before.sum()), int((~before).sum())
    assert 0 < lost < entailed < len(pairs)
    text = finding(parts, pairs, "negation_switches")
    assert f"in {lost} of the {entailed} pairs where it did before the edit ({lost / entailed:.0%})" in text
    assert f"in {gained} of the {others} pairs where it did not before the edit ({gained / others:.0%})" in text
    assert "3 pairs in which the model sees no edit" in text


@pytest.fixture(scope="module")
def whole(parts, pairs):
    only = ["mediation_layers", "mediation_positions", "mediation_groups", "not_neurons", "neuron_effects"]
    sizes = {"verified": 2, "summed": 1, "random_groups": 1, "largest_probe": 1}
    return nlilab.explain(parts, pairs, only=only, phenomenon="negation", whole_model=sizes)


def numbers(result, pattern):
    """The groups of the one finding that matches."""
    (match,) = filter(None, (re.search(pattern, text) for text in result.findings))
    return [float(group) for group in match.groups()]


SHARE = r"([\d.]+)% \(95% interval ([\d.]+)% to ([\d.]+)%\)"


def test_the_tokens_and_the_block_that_carry_the_effect(parts, pairs, whole):
    total, patched = effects(parts, pairs, parts[0].bert.encoder.layer[1])
    expected = 100 * patched.sum() / total.sum()
    share, low, high = numbers(whole, f"or more: the summary token, with {SHARE} at the input of block 2\\. ")
    assert low < share == round(expected) <= high
    mean, low, high = numbers(whole, r"by (\S+) on average \(95% interval (\S+) to (\S+)\)")
    reach = 2 * float(total.std(ddof=1)) / len(total) ** 0.5
    assert mean == pytest.approx(total.mean(), abs=6e-4)
    assert (low, high) == pytest.approx((mean - reach, mean + reach), abs=reach / 5)
    assert numbers(whole, f"at the input of block 2 of 2, where they carry {SHARE}")[0] == round(expected)


def test_the_neurons_are_tested_for_shortcuts_on_the_held_out_half(parts, pairs, whole):
    order = np.argsort([hashlib.sha256(text.encode()).hexdigest() for text in pairs["premise"]])
    held_out, layer = pairs.iloc[order[1::2]], parts[0].bert.encoder.layer[0].output.dense

    def percent(units):
        total, patched = effects(parts, held_out, layer, units)
        return 100 * patched.sum() / total.sum()

    unit, share, *_ = numbers(whole, rf"\(feed-forward, block 1, unit (\d+)\) carries {SHARE} on the held-out half")
    assert unit in NEURONS
    assert share == pytest.approx(percent([int(unit)]), abs=0.06)
    size, share, _, _, count = numbers(whole, rf"top (\d+) of the 128 .* carries {SHARE} of the effect on (\d+) held")
    assert size == (1 if percent(NEURONS[:1]) >= 50 else 2)
    assert (share, count) == (round(percent(NEURONS[: int(size)])), len(held_out))
    assert numbers(whole, r"A random group of that size carries (\d+)%") == [0]


def test_the_strongest_neuron_of_the_top_layers(parts, pairs, whole):
    """The classifier reads only the pooler's first output."""
    total, patched = effects(parts, pairs, parts[0].classifier, [0])
    pattern = r"neuron 0 of layer 1 \(pooler output\).* changes by (\S+) on average.* probability by (\S+)\. "
    assert numbers(whole, pattern) == pytest.approx([patched.mean(), (total - patched).mean()], abs=6e-4)


def test_a_small_share_is_not_called_most_of_the_effect(whole):
    def shrunk(name):
        table = whole.tables[name]
        return table.assign(**{column: 0.2 * table[column] for column in ("share", "low", "high")})

    (tokens,) = mediation_positions.findings(shrunk("mediation_positions"))
    assert (
        "no kind of token is shown to carry a quarter of the effect. The nearest is the summary token, with 20%"
        in tokens.text
    )
    (blocks,) = mediation_layers.findings(shrunk("mediation_layers"))
    assert "under half of that effect at the input of every block" in blocks.text


def reversed_from(pairs, start):
    swapped = pairs[start:].rename(columns={"premise": "edited_premise", "edited_premise": "premise"})
    return pd.concat([pairs[:start], swapped])


def test_edits_that_cancel_are_not_taken_for_no_effect(parts, pairs):
    mixed = reversed_from(pairs, len(pairs) // 2)
    total, _ = effects(parts, mixed, parts[0].classifier)
    result = nlilab.explain(parts, mixed, only=["mediation_positions", "neuron_screen"])
    pattern = r"lowers it in others. It moves it by (\S+) in the average pair, but the mean change is only (\S+)\. "
    assert numbers(result, pattern) == pytest.approx([np.abs(total).mean(), total.mean()], abs=0.006)
    table = neuron_screen.layout(result.tables["neuron_screen"], {})
    assert "may be zero, so it has no shares" in table.sections[0].title.text
    assert {row[2].text for row in table.sections[0].rows} == {NO_VALUE}


def test_pairs_that_take_the_negation_away_are_not_called_negation(parts, pairs):
    with pytest.raises(InputError, match="removes a negation in 50 of the 60 pairs, and adds one in 10"):
        finding(parts, reversed_from(pairs, 10), "negation_switches")


@pytest.mark.full
def test_the_workflow_refuses_those_too(pairs, tmp_path):
    reversed_from(pairs, 0).to_csv(tmp_path / "mine.csv", index=False)
    config = {"neuron_study": {"pairs": [{"file": "mine.csv", "phenomenon": "negation"}]}}
    status, output = snakemake(tmp_path, config, "pairs")
    assert status != 0
    assert "removes a negation in 60 of the 60 pairs" in output


def test_a_figure_of_no_effect_at_all_can_be_drawn(whole):
    table = whole.tables["mediation_groups"].assign(share=np.nan, low=np.nan, high=np.nan)
    figure = mediation_groups.draw(table, Style())
    figure.draw_without_rendering()
    assert [panel.get_xscale() for panel in figure.axes] == ["log", "log"]


def test_the_mean_lengths_of_hypotheses():
    hypotheses = {"entailment": ["A cat", "A cat naps here"], "contradiction": ["No cat is at home", "None"] * 2}
    rows = [
        {"premise": f"Premise {label} {number}", "hypothesis": text, "label": label}
        for label, texts in hypotheses.items()
        for number, text in enumerate([*texts, "One two three four five six seven"])
    ]
    (finding,) = text_statistics.findings(nlilab.audit(pd.DataFrame(rows)).tables["text_statistics"])
    text = finding.text
    assert "Over the 8 examples" in text
    assert f"{13 / 3:.1f} for entailment" in text
    assert f"{19 / 5:.1f} for contradiction" in text

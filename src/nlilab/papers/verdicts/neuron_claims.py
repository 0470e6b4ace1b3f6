"""The tests of Ross et al.'s conclusions, for every model and every set of negated pairs."""

from collections.abc import Iterator
from dataclasses import replace

from nlilab.papers.verdicts.conclusions import Check, Claim
from nlilab.papers.verdicts.measured import Key, Measured, Measures, derived
from nlilab.stats.effect_shares import with_unseen
from nlilab.stats.intervals import Interval, as_difference, as_share, largest, multi_bootstrap

MUCH, ENCODES = 0.1, 0.6
"""A share of the total effect, and a probe's accuracy: the defaults by which `not_neurons` names a candidate."""

SWITCHES = Claim(7, "Negation switches mostly predictions of entailment.")
NO_CARRIER = Claim(8, "No single neuron of the top three layers carries much of the effect.")
NO_ENCODER = Claim(9, "No neuron of the top layers encodes negation apart from the predicted label.")


def _largest_share(check: Check, measured: Measured | None) -> Check:
    if not measured:
        return check
    share = largest(measured.scores)
    low, high = with_unseen(*share, measured.clusters)
    return replace(check, effect=Interval(share.value, float(low), float(high)), measured=measured)


def _best_probe(check: Check, measured: Measured | None) -> Check:
    if not measured:
        return check
    return replace(check, effect=as_share(largest(measured.scores), measured.clusters), measured=measured)


def checks(measures: Measures) -> Iterator[Check]:
    runs = dict.fromkeys((key.model, key.dataset) for key in measures if key.name == "negation_switches")
    for model, pairs in runs or [("", "")]:
        key = Key("negation_switches", model, pairs, "", "switch_from_entailed")
        test = "Switch rate: from entailed less from not entailed"
        check = Check(SWITCHES, test, "share of pairs", "above", 0, model, pairs)
        if key in measures:
            rates = [measures[key], measures[key._replace(metric="switch_from_not_entailed")]]
            measured = derived(rates[0].scores - rates[1].scores, rates)
            effect = as_difference(multi_bootstrap(measured.scores), measured.clusters)
            check = replace(check, effect=effect, measured=measured)
        yield check
        for layer in "123":
            test = f"Layer {layer}: the largest share of one neuron"
            check = Check(NO_CARRIER, test, "share of the total effect", "below", MUCH, model, pairs)
            yield _largest_share(check, measures.get(Key("neuron_effects", model, pairs, layer, "share")))
        for layer in "12":  # as in the paper: a neuron of layer 3 has a value at every position
            test = f"Layer {layer}: the best probe on one neuron"
            check = Check(NO_ENCODER, test, "accuracy", "below", ENCODES, model, pairs)
            yield _best_probe(check, measures.get(Key("activations", model, pairs, layer, "accuracy")))

"""The tests of Ross et al.'s conclusions, for every model and every set of negated pairs."""

from collections.abc import Iterator

from nlilab.papers.verdicts.conclusions import Claim, ClaimTest
from nlilab.papers.verdicts.measured import Key, Measures, derived
from nlilab.stats.effect_shares import with_unseen
from nlilab.stats.intervals import Interval, as_difference, as_share, largest, multi_bootstrap

# These two are the defaults by which `not_neurons` names a candidate.
MUCH = 0.1
"""The share of the total effect from which a neuron carries much of it."""
ENCODES = 0.6
"""The accuracy of a probe from which a neuron encodes the edit."""

SWITCHES = Claim(7, "Negation switches mostly predictions of entailment.")
NO_CARRIER = Claim(8, "No single neuron of the top three layers carries much of the effect.")
NO_ENCODER = Claim(9, "No neuron of the top layers encodes negation apart from the predicted label.")


def _switch_test(measures: Measures, model: str, pairs: str) -> ClaimTest:
    description = "Switch rate: from entailed less from not entailed"
    test = ClaimTest(SWITCHES, description, "share of pairs", "above", 0, model, pairs)
    from_entailed = measures.get(Key("negation_switches", model, pairs, "", "switch_from_entailed"))
    if from_entailed is None:
        return test
    from_not_entailed = measures[Key("negation_switches", model, pairs, "", "switch_from_not_entailed")]
    measured = derived(from_entailed.scores - from_not_entailed.scores, [from_entailed, from_not_entailed])
    return test.with_result(as_difference(multi_bootstrap(measured.scores), measured.clusters), measured)


def _largest_share_test(measures: Measures, model: str, pairs: str, layer: str) -> ClaimTest:
    description = f"Layer {layer}: the largest share of one neuron"
    test = ClaimTest(NO_CARRIER, description, "share of the total effect", "below", MUCH, model, pairs)
    measured = measures.get(Key("neuron_effects", model, pairs, layer, "share"))
    if measured is None:
        return test
    share = largest(measured.scores)
    low, high = with_unseen(*share, measured.clusters)
    return test.with_result(Interval(share.value, float(low), float(high)), measured)


def _best_probe_test(measures: Measures, model: str, pairs: str, layer: str) -> ClaimTest:
    description = f"Layer {layer}: the best probe on one neuron"
    test = ClaimTest(NO_ENCODER, description, "accuracy", "below", ENCODES, model, pairs)
    measured = measures.get(Key("activations", model, pairs, layer, "accuracy"))
    if measured is None:
        return test
    return test.with_result(as_share(largest(measured.scores), measured.clusters), measured)


def claim_tests(measures: Measures) -> Iterator[ClaimTest]:
    """The tests for every model and pair set that was run. If none was, they are listed once, as not run."""
    runs = dict.fromkeys((key.model, key.dataset) for key in measures if key.name == "negation_switches")
    for model, pairs in runs or [("", "")]:
        yield _switch_test(measures, model, pairs)
        for layer in ("1", "2", "3"):
            yield _largest_share_test(measures, model, pairs, layer)
        for layer in ("1", "2"):  # as in the paper: a neuron of layer 3 has a value at every position
            yield _best_probe_test(measures, model, pairs, layer)

"""The numbers of Ross et al.'s Table 1, and how near any one neuron comes to being a not-neuron."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlilab.caveats import Kind
from nlilab.corpora.samples import sample
from nlilab.outputs import Trace
from nlilab.records import Example
from nlilab.scoring import resampled_metrics
from nlilab.scoring.intervals import multi_bootstrap, ratio, resampled_ratio, resampled_sums, too_few
from nlilab.scoring.predictions import predicted_labels, select
from nlilab.scoring.probes import problems, threshold_probes
from nlilab.verdicts import paper_setting
from nlilab.verdicts.measured import ONE_RESTART, Key, Measured


class Sweep:
    """One model's run on one pair set."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.premises = resampled_metrics.clusters_of(trace.pairs.to_dict("records"))
        """[pairs]: the same number for pairs that share one."""

    def key(self, name: str, item: str, metric: str) -> Key:
        return Key(name, self.trace.identity["model"], self.trace.identity["pairs"], item, metric)

    def measured(self, scores: np.ndarray, doubts: Sequence[str], *, on_pairs: bool = True) -> Measured:
        run, published = self.trace.record["model"], self.trace.identity["pairs"] == "published"
        notes = list(dict.fromkeys(self.trace.caveats() if on_pairs else self.trace.accuracy_caveats()))
        departures = [*paper_setting.of_training(run), *paper_setting.of_data(notes)]
        departures += ["the pairs are not the published ones"] * (on_pairs and not published)
        failed = ["the model gives nearly one label only"] * bool(Kind.COLLAPSED.among(notes))
        failed += ["the model does no better than the commonest label"] * bool(Kind.WEAK.among(notes))
        notes += [ONE_RESTART] * ("seed" in run)
        return Measured(scores, list(dict.fromkeys(departures)), [*doubts, *failed], notes)


def switches(sweep: Sweep, validation: Sequence[Example]) -> Iterator[tuple[Key, Measured]]:
    """`validation` is the whole of dev matched."""
    original, edited = sweep.trace.entailed.T
    everything = np.ones_like(original)
    rates = {
        "predicted_entailed": (original, everything),
        "predicted_not_entailed": (~original, everything),
        "switch_from_entailed": (original & ~edited, original),
        "switch_from_not_entailed": (~original & edited, ~original),
    }
    for metric, (counted, among) in rates.items():
        scores = resampled_ratio(counted, among, sweep.premises)
        doubts = too_few(sweep.premises[among], "premises behind a rate")
        yield sweep.key("negation_switches", "", metric), sweep.measured(scores, doubts)
    if len(scored := select(sweep.trace.logits, "self", "selected")):
        clusters = resampled_metrics.clusters_of([validation[row] for row in scored["row"]])
        scores = resampled_metrics.mean(scored["label"] == predicted_labels(scored), clusters)[:, None]
        yield sweep.key("negation_switches", "", "accuracy"), sweep.measured(scores, too_few(clusters), on_pairs=False)


def shares(sweep: Sweep, effects: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, 2 * neurons]: the share of the total effect that each neuron brings, or takes away."""
    changes = (sweep.trace.probabilities["edited"] - sweep.trace.probabilities["original"]).to_numpy()
    total = resampled_sums(changes, sweep.premises)
    _, low, high = multi_bootstrap(total)
    doubts = too_few(sweep.premises, "premises") + ["the total effect's interval includes zero"] * (low * high <= 0)
    for layer, (direct, indirect) in ((layer, both.swapaxes(0, 1)) for layer, both in effects.items()):
        carried = resampled_sums(np.hstack([indirect, changes[:, None] - direct]), sweep.premises)
        yield sweep.key("neuron_effects", str(layer), "share"), sweep.measured(ratio(carried, total), doubts)


def probe_accuracies(sweep: Sweep, activations: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, neurons]: how well each neuron tells edited inputs from others with that prediction."""
    count = int(sweep.premises.max()) + 1
    held_out = np.isin(sweep.premises, sample(range(count), count // 2))
    entailment = sweep.trace.probabilities[["original", "edited"]].to_numpy().ravel().clip(1e-12, 1 - 1e-12)
    problem, _ = problems(np.log(np.column_stack([entailment, 1 - entailment])), held_out.repeat(2))
    inputs = held_out.repeat(2)
    premises, weights = sweep.premises.repeat(2)[inputs], problem.weights[inputs] * problem.solvable
    doubts = too_few(premises[weights > 0], "held-out premises")
    for layer, values in activations.items() if held_out.any() else ():
        right = threshold_probes(values.reshape(len(inputs), -1), problem)[0][inputs]
        scores = [resampled_ratio(right * one[:, None], one, premises) for one in (weights, np.ones(len(weights)))]
        yield sweep.key("activations", str(layer), "accuracy"), sweep.measured(np.minimum(*scores), doubts)

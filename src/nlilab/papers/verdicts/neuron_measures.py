"""The numbers of Ross et al.'s Table 1, and how near any one neuron comes to being a not-neuron."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlilab.caveats import Kind
from nlilab.data.samples import sample
from nlilab.examples import Example
from nlilab.explanation.probes import problems, threshold_probes
from nlilab.outputs import Trace
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import ONE_RESTART, Key, Measured
from nlilab.stats import resampled_metrics
from nlilab.stats.effect_shares import moved_premises, students_interval
from nlilab.stats.intervals import ratio, resampled_ratio, resampled_sums, too_few
from nlilab.stats.logits import predicted_labels, select

_SMALLEST_PROBABILITY = 1e-12


class Sweep:
    """One model's run on one pair set."""

    def __init__(self, trace: Trace) -> None:
        pairs = trace.pairs
        self.trace = trace
        self.premises = resampled_metrics.clusters_of(pairs.to_dict("records"))
        """[pairs]: the same number for pairs that share a premise."""
        self.edits_hypotheses = "edited_hypothesis" in pairs and any(pairs["edited_hypothesis"] != pairs["hypothesis"])

    def key(self, name: str, item: str, metric: str) -> Key:
        return Key(name, self.trace.identity["model"], self.trace.identity["pairs"], item, metric)

    def _departures(self, notes: Sequence[str], on_pairs: bool) -> list[str]:
        departures = [*paper_setting.of_training(self.trace.record["model"]), *paper_setting.of_data(notes)]
        if on_pairs and self.trace.identity["pairs"] != "published":
            departures.append("the pairs are not the published ones")
        return list(dict.fromkeys(departures))

    def _doubts(self, notes: Sequence[str], on_pairs: bool) -> Iterator[str]:
        if Kind.COLLAPSED.among(notes):
            yield "the model gives nearly one label only"
        if Kind.WEAK.among(notes):
            yield "the model does no better than the commonest label"
        if label := self.trace.identity.get("target"):
            yield f"the label that is traced is {label}, and not entailment"
        if on_pairs and self.edits_hypotheses:
            yield "the pairs edit the hypothesis, and the claims are about negating the premise"

    def measured(
        self, scores: np.ndarray, clusters: float, doubts: Sequence[str], *, on_pairs: bool = True
    ) -> Measured:
        """The scores with this run's limits. Those of the pairs count only for a number that is `on_pairs`."""
        notes = self.trace.caveats() if on_pairs else self.trace.accuracy_caveats()
        notes = list(dict.fromkeys(notes))
        departures = self._departures(notes, on_pairs)
        all_doubts = [*doubts, *self._doubts(notes, on_pairs)]
        if "seed" in self.trace.record["model"]:
            notes.append(ONE_RESTART)
        return Measured(scores, departures, all_doubts, notes, clusters)


def _rate(sweep: Sweep, counted: np.ndarray, among: np.ndarray) -> Measured:
    """The share of the pairs `among` that are `counted`. Both are [pairs]."""
    premises = sweep.premises[among]
    scores = resampled_ratio(counted, among, sweep.premises)
    return sweep.measured(scores, len(set(premises)), too_few(premises, "premises behind a rate"))


def switches(sweep: Sweep, validation: Sequence[Example]) -> Iterator[tuple[Key, Measured]]:
    """The numbers of one row of Table 1. `validation` is the whole of dev matched."""
    original, edited = sweep.trace.entailed.T
    every_pair = np.ones_like(original)
    rates = {
        "predicted_entailed": _rate(sweep, original, among=every_pair),
        "predicted_not_entailed": _rate(sweep, ~original, among=every_pair),
        "switch_from_entailed": _rate(sweep, original & ~edited, among=original),
        "switch_from_not_entailed": _rate(sweep, ~original & edited, among=~original),
    }
    for metric, rate in rates.items():
        yield sweep.key("negation_switches", "", metric), rate

    scored = select(sweep.trace.logits, "self", "selected")
    if len(scored):
        clusters = resampled_metrics.clusters_of([validation[row] for row in scored["row"]])
        scores = resampled_metrics.mean(scored["label"] == predicted_labels(scored), clusters)[:, None]
        accuracy = sweep.measured(scores, len(set(clusters)), too_few(clusters), on_pairs=False)
        yield sweep.key("negation_switches", "", "accuracy"), accuracy


def shares(sweep: Sweep, effects: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, 2 * neurons]: the share of the total effect that each neuron brings, or takes away.

    Each of the `effects` is [pairs, 2, neurons], with the direct effect before the indirect one.
    """
    probabilities = sweep.trace.probabilities
    changes = (probabilities["edited"] - probabilities["original"]).to_numpy()
    total = resampled_sums(changes, sweep.premises)
    mean_change = students_interval(changes, np.ones(len(changes)), sweep.premises).iloc[0]
    moved = moved_premises(changes, sweep.premises)
    doubts = too_few(sweep.premises, "premises")
    if mean_change["low"] <= 0 <= mean_change["high"]:
        doubts.append("the total effect's interval includes zero")
        total[1:] = np.nan  # a share of what may be nothing has no bounds
    for layer, layer_effects in effects.items():
        direct, indirect = layer_effects.swapaxes(0, 1)
        lost_without_it = changes[:, None] - direct
        carried = resampled_sums(np.hstack([indirect, lost_without_it]), sweep.premises)
        yield sweep.key("neuron_effects", str(layer), "share"), sweep.measured(ratio(carried, total), moved, doubts)


def probe_accuracies(sweep: Sweep, activations: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, neurons]: how well each neuron tells edited inputs from others with that prediction.

    Each of the `activations` is [pairs, 2, neurons]. An accuracy is the lower of those with and without weights.
    """
    premise_count = int(sweep.premises.max()) + 1
    premises = sweep.premises.repeat(2)  # [inputs]: each pair's original input, and then its edited one
    held_out = np.isin(premises, sample(range(premise_count), premise_count // 2))
    if not held_out.any():
        return
    entailment = sweep.trace.probabilities[["original", "edited"]].to_numpy().ravel()
    entailment = entailment.clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    problem, _ = problems(np.log(np.column_stack([entailment, 1 - entailment])), held_out)

    tested_premises = premises[held_out]
    weights = problem.weights[held_out] * problem.solvable
    counted = set(tested_premises[weights > 0])
    doubts = too_few(counted, "held-out premises")
    for layer, values in activations.items():
        right = threshold_probes(values.reshape(len(premises), -1), problem)[0][held_out]
        balanced = resampled_ratio(right * weights[:, None], weights, tested_premises)
        unweighted = resampled_ratio(right, np.ones(len(weights)), tested_premises)
        accuracies = sweep.measured(np.minimum(balanced, unweighted), len(counted), doubts)
        yield sweep.key("activations", str(layer), "accuracy"), accuracies

"""The numbers of Ross et al.'s Table 1, and how near any one neuron comes to being a not-neuron."""

from collections.abc import Iterator, Sequence

import numpy as np

from nlilab.caveats import Kind
from nlilab.data.samples import sample
from nlilab.explanation.probes import problems, threshold_probes
from nlilab.outputs import Trace
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import ONE_RESTART, Key, Measured
from nlilab.records import Example
from nlilab.stats import resampled_metrics
from nlilab.stats.effect_shares import moved_premises, students_interval
from nlilab.stats.intervals import ratio, resampled_ratio, resampled_sums, too_few
from nlilab.stats.logits import predicted_labels, select


class Sweep:
    """One model's run on one pair set."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.premises = resampled_metrics.clusters_of(trace.pairs.to_dict("records"))
        """[pairs]: the same number for pairs that share one."""
        pairs = trace.pairs
        self.edits_hypotheses = "edited_hypothesis" in pairs and any(pairs["edited_hypothesis"] != pairs["hypothesis"])

    def key(self, name: str, item: str, metric: str) -> Key:
        return Key(name, self.trace.identity["model"], self.trace.identity["pairs"], item, metric)

    def measured(
        self, scores: np.ndarray, clusters: float, doubts: Sequence[str], *, on_pairs: bool = True
    ) -> Measured:
        run, published = self.trace.record["model"], self.trace.identity["pairs"] == "published"
        notes = list(dict.fromkeys(self.trace.caveats() if on_pairs else self.trace.accuracy_caveats()))
        departures = [*paper_setting.of_training(run), *paper_setting.of_data(notes)]
        departures += ["the pairs are not the published ones"] * (on_pairs and not published)
        failed = ["the model gives nearly one label only"] * bool(Kind.COLLAPSED.among(notes))
        failed += ["the model does no better than the commonest label"] * bool(Kind.WEAK.among(notes))
        if label := self.trace.identity.get("target"):
            failed.append(f"the label that is traced is {label}, and not entailment")
        if on_pairs and self.edits_hypotheses:
            failed.append("the pairs edit the hypothesis, and the claims are about negating the premise")
        notes += [ONE_RESTART] * ("seed" in run)
        return Measured(scores, list(dict.fromkeys(departures)), [*doubts, *failed], notes, clusters)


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
        yield (
            sweep.key("negation_switches", "", metric),
            sweep.measured(scores, len(set(sweep.premises[among])), doubts),
        )
    if len(scored := select(sweep.trace.logits, "self", "selected")):
        clusters = resampled_metrics.clusters_of([validation[row] for row in scored["row"]])
        scores = resampled_metrics.mean(scored["label"] == predicted_labels(scored), clusters)[:, None]
        measured = sweep.measured(scores, len(set(clusters)), too_few(clusters), on_pairs=False)
        yield sweep.key("negation_switches", "", "accuracy"), measured


def shares(sweep: Sweep, effects: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, 2 * neurons]: the share of the total effect that each neuron brings, or takes away."""
    changes = (sweep.trace.probabilities["edited"] - sweep.trace.probabilities["original"]).to_numpy()
    total = resampled_sums(changes, sweep.premises)
    ((_, low, high),) = students_interval(changes, np.ones(len(changes)), sweep.premises).to_numpy()
    doubts, moved = too_few(sweep.premises, "premises"), moved_premises(changes, sweep.premises)
    if low <= 0 <= high:
        doubts.append("the total effect's interval includes zero")
        total[1:] = np.nan  # a share of what may be nothing has no bounds
    for layer, (direct, indirect) in ((layer, both.swapaxes(0, 1)) for layer, both in effects.items()):
        carried = resampled_sums(np.hstack([indirect, changes[:, None] - direct]), sweep.premises)
        yield sweep.key("neuron_effects", str(layer), "share"), sweep.measured(ratio(carried, total), moved, doubts)


def probe_accuracies(sweep: Sweep, activations: dict[int, np.ndarray]) -> Iterator[tuple[Key, Measured]]:
    """By layer, [1 + resamples, neurons]: how well each neuron tells edited inputs from others with that prediction."""
    count = int(sweep.premises.max()) + 1
    held_out = np.isin(sweep.premises, sample(range(count), count // 2))
    entailment = sweep.trace.probabilities[["original", "edited"]].to_numpy().ravel().clip(1e-12, 1 - 1e-12)
    problem, _ = problems(np.log(np.column_stack([entailment, 1 - entailment])), held_out.repeat(2))
    inputs = held_out.repeat(2)
    premises, weights = sweep.premises.repeat(2)[inputs], problem.weights[inputs] * problem.solvable
    counted = set(premises[weights > 0])
    doubts = too_few(counted, "held-out premises")
    for layer, values in activations.items() if held_out.any() else ():
        right = threshold_probes(values.reshape(len(inputs), -1), problem)[0][inputs]
        scores = [resampled_ratio(right * one[:, None], one, premises) for one in (weights, np.ones(len(weights)))]
        yield (
            sweep.key("activations", str(layer), "accuracy"),
            sweep.measured(np.minimum(*scores), len(counted), doubts),
        )

"""From the outputs of runs to every number that a verdict can be about."""

from collections.abc import Iterable, Iterator

from nlilab.outputs import Examples, Layers, Run, Survey, Trace, collapsed_runs, has_bad_start
from nlilab.papers.verdicts import model_measures, neuron_measures, text_measures
from nlilab.papers.verdicts.measured import Measures
from nlilab.papers.verdicts.printed_numbers import keys_of, read_printed


def measures(
    evaluation_sets: Iterable[Examples] = (),
    training_sets: Iterable[Examples] = (),
    surveys: Iterable[Survey] = (),
    nli_runs: Iterable[Run] = (),
    hypothesis_runs: Iterable[Run] = (),
    transfer_runs: Iterable[Run] = (),
    transfer_starts: Iterable[Run] = (),
    traces: Iterable[Trace] = (),
    effects: Iterable[Layers] = (),
    activations: Iterable[Layers] = (),
) -> Measures:
    """`training_sets` are those whose word-label association is tested."""
    examples, collapsed = {one.name: list(one.examples) for one in evaluation_sets}, collapsed_runs(transfer_starts)

    def of_runs() -> Iterator:
        for run in (run for stage in (nli_runs, hypothesis_runs) for run in stage):
            yield from model_measures.nli_measures(run.record, run.logits, examples)
        for run in transfer_runs:
            whole = {run.record["data"]["self"]["split"]: run.validation}
            bad_start = has_bad_start(run.record, collapsed)
            yield from model_measures.transfer_measures(run.record, run.logits, whole, bad_start=bad_start)

    numbers = model_measures.over_restarts(of_runs())
    numbers |= model_measures.overall_scores(numbers)

    training, printed = {one.name: list(one.examples) for one in training_sets}, keys_of(read_printed())
    for survey in surveys:
        numbers.update(text_measures.table_cells(survey.record, survey.statistics, survey.words, printed))
        if survey.record["dataset"] in training:
            numbers.update(text_measures.associations(survey.record, training[survey.record["dataset"]], survey.words))

    sweeps = {tuple(trace.identity.values()): neuron_measures.Sweep(trace) for trace in traces}
    for sweep in sweeps.values():
        scored = sweep.trace.record["model"]["data"].get("self")
        numbers.update(neuron_measures.switches(sweep, examples[scored["split"]] if scored else ()))
    for arrays, measure in ((effects, neuron_measures.shares), (activations, neuron_measures.probe_accuracies)):
        for layers in arrays:
            numbers.update(measure(sweeps[tuple(layers.identity.values())], layers.by_layer()))
    return numbers

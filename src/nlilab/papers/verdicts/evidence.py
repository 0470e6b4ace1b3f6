"""From the outputs of runs to every number that a verdict can be about."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from nlilab.examples import Example
from nlilab.outputs import Examples, Layers, PairRun, Run, Survey, Trace, collapsed_runs, has_bad_start
from nlilab.papers.verdicts import model_measures, neuron_measures, text_measures
from nlilab.papers.verdicts.measured import Key, Measured, Measures
from nlilab.papers.verdicts.printed_numbers import keys_of, read_printed


def _of_each_run(
    nli_runs: Iterable[Run],
    transfer_runs: Iterable[Run],
    transfer_starts: Iterable[Run],
    validation_sets: model_measures.ValidationSets,
) -> Iterator[tuple[Key, Measured]]:
    collapsed_starts = collapsed_runs(transfer_starts)
    for run in nli_runs:
        yield from model_measures.nli_measures(run.record, run.logits, validation_sets)
    for run in transfer_runs:
        bad_start = has_bad_start(run.record, collapsed_starts)
        yield from model_measures.transfer_measures(run.record, run.logits, run.validation, bad_start=bad_start)


def _of_texts(surveys: Iterable[Survey], training_sets: Iterable[Examples]) -> Iterator[tuple[Key, Measured]]:
    examples_by_set = _by_name(training_sets)
    printed = keys_of(read_printed())
    for survey in surveys:
        yield from text_measures.table_cells(survey, printed)
        dataset = survey.record["dataset"]
        if dataset in examples_by_set:
            yield from text_measures.associations(survey, examples_by_set[dataset])


def _model_and_pairs(run: PairRun) -> tuple[str, ...]:
    return tuple(run.identity.values())


def _of_neurons(
    traces: Iterable[Trace],
    effects: Iterable[Layers],
    activations: Iterable[Layers],
    validation_sets: model_measures.ValidationSets,
) -> Iterator[tuple[Key, Measured]]:
    sweeps = {_model_and_pairs(trace): neuron_measures.Sweep(trace) for trace in traces}
    for sweep in sweeps.values():
        scored_on = sweep.trace.record["model"]["data"].get("self")
        validation = validation_sets[scored_on["split"]] if scored_on else ()
        yield from neuron_measures.switches(sweep, validation)
    for layers in effects:
        yield from neuron_measures.shares(sweeps[_model_and_pairs(layers)], layers.by_layer())
    for layers in activations:
        yield from neuron_measures.probe_accuracies(sweeps[_model_and_pairs(layers)], layers.by_layer())


def _by_name(sets: Iterable[Examples]) -> dict[str, Sequence[Example]]:
    return {split.name: list(split.examples) for split in sets}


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
    """All the numbers in these outputs. `training_sets` are those whose word-label association is tested."""
    validation_sets = _by_name(evaluation_sets)
    of_runs = _of_each_run(chain(nli_runs, hypothesis_runs), transfer_runs, transfer_starts, validation_sets)
    numbers = model_measures.over_restarts(of_runs)
    numbers.update(model_measures.overall_scores(numbers))
    numbers.update(_of_texts(surveys, training_sets))
    numbers.update(_of_neurons(traces, effects, activations, validation_sets))
    return numbers

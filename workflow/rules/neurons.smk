# The neuron study: its models' runs on minimal pairs.

from nlilab.explanation import steps as explanation


rule trace_pairs:
    input:
        **STEPS.inputs(explanation.trace_pairs),
    output:
        STEPS.outputs(explanation.trace_pairs),
    log:
        STEPS.log(explanation.trace_pairs),
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((30, 4000)),
    params:
        **STEPS.params(explanation.trace_pairs, NEURONS),
    script:
        "../scripts/step.py"


rule sweep_pairs:
    input:
        **STEPS.inputs(explanation.sweep_pairs),
    output:
        STEPS.outputs(explanation.sweep_pairs),
    log:
        STEPS.log(explanation.sweep_pairs),
    benchmark:
        STEPS.timings(explanation.sweep_pairs)
    # Before the trace, to which it then hands its plain runs.
    priority: 1
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((60, 4000)),
    params:
        **STEPS.params(explanation.sweep_pairs, NEURONS, layers=sorted(NEURONS.layers)),
    script:
        "../scripts/step.py"

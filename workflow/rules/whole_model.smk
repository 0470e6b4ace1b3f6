# Where an edit takes effect in the whole model: screen every neuron, patch exactly, probe, and learn directions.

from nlilab.explanation import steps as explanation

# Each step with its minutes and megabytes.
EXPERIMENTS = [
    (explanation.screen_neurons, (30, 6000)),
    (explanation.patch_tokens, (60, 6000)),
    (explanation.patch_neurons, (180, 6000)),
    (explanation.probe_neurons, (60, 8000)),
    (explanation.learn_directions, (120, 8000)),
]

for step, need in EXPERIMENTS:
    control = {"control": control_pairs} if "control" in step.inputs else {}

    rule:
        name:
            step.name
        input:
            **STEPS.inputs(step, **control),
        output:
            STEPS.outputs(step),
        log:
            STEPS.log(step),
        benchmark:
            STEPS.timings(step)
        # Before the many short trainings, which then fill the end of a run evenly.
        priority: 1
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs(need),
        params:
            **STEPS.params(step, NEURONS.whole_model, max_pairs=whole_model_cap),
        script:
            "../scripts/step.py"

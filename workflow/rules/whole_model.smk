# Where an edit takes effect in the whole model: screen every neuron, patch exactly, probe, and learn directions.

# By rule: its log, its outputs, its minutes and megabytes, and its settings. One with settings starts from the screen.
EXPERIMENTS = {
    "screen_neurons": ("screen", ["screen"], (30, 6000), set()),
    "patch_tokens": ("tokens", ["tokens"], (60, 6000), set()),
    "patch_neurons": ("neurons", ["singles", "groups"], (180, 6000), {"verified", "summed", "random_groups"}),
    "probe_neurons": ("probes", ["probes"], (60, 8000), {"verified", "summed", "largest_probe"}),
    "learn_directions": (
        "directions",
        ["directions", "controls", "subspaces", "lit_tokens"],
        (120, 8000),
        {"steps", "seeds", "checked"},
    ),
}

for step, (job_name, made, need, settings) in EXPERIMENTS.items():

    rule:
        name:
            step
        input:
            **MODEL_AND_PAIRS,
            screen=measurements("screen") if settings else [],
            control=control_pairs if step == "learn_directions" else [],
        output:
            **{name: measurements(name) for name in made},
        log:
            LOGS / f"whole_model/{{model}}/{{pairs}}/{job_name}.log",
        benchmark:
            TIMINGS / f"whole_model/{{model}}/{{pairs}}/{job_name}.tsv"
        # Before the many short trainings, which then fill the end of a run evenly.
        priority: 1
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs(need),
        params:
            **NEURONS.whole_model.model_dump(include=settings),
            step=step,
            max_pairs=lambda wildcards: grid.neurons(wildcards.pairs).whole_model.max_pairs,
        script:
            "../scripts/whole_model.py"

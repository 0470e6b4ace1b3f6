# The neuron study's models: its own two, and ready checkpoints.

from nlilab.explanation import steps as explanation


rule train_classifier:
    input:
        split_records(NEURON_SPLITS),
        **split_files(NEURON_SPLITS),
        encoder=RESULTS / f"encoders/neuron_study/{grid.key_of(NEURONS.encoder)}.json",
        pieces=pieces("models", "{model}"),
    output:
        directory(RESULTS / "models/{model}"),
    log:
        LOGS / "models/{model}.log",
    benchmark:
        TIMINGS / "models/{model}.tsv"
    wildcard_constraints:
        model=one_of(TRAINED),
    # The longest chain of jobs starts here.
    priority: 2
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs(requests.nli_training(NEURONS.training.settings, NEURON_SPLITS)),
    params:
        step="train_classifier",
        run={"seed": NEURONS.seed, "settings": NEURONS.training.model_dump()},
    script:
        "../scripts/train.py"


if grid.checkpoints:

    rule adopt_checkpoint:
        input:
            expand(RESULTS / "data/{split}.json", split=grid.checkpoint_splits),
            **STEPS.inputs(
                explanation.adopt_checkpoint,
                validation=expand(RESULTS / "data/{split}.jsonl", split=grid.checkpoint_splits),
            ),
        output:
            directory(STEPS.outputs(explanation.adopt_checkpoint)),
        log:
            STEPS.log(explanation.adopt_checkpoint),
        benchmark:
            STEPS.timings(explanation.adopt_checkpoint)
        wildcard_constraints:
            model=one_of(grid.checkpoints),
        # Its labels are checked here, and bad ones should stop the run before anything trains.
        priority: BEFORE_TRAINING
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs((30, 6000)),
        params:
            **STEPS.params(
                explanation.adopt_checkpoint,
                NEURONS.training,
                labels=lambda wildcards: grid.config.output_names(grid.checkpoints[wildcards.model]),
                explained=lambda wildcards: NEURONS.options_of(grid.checkpoints[wildcards.model]),
            ),
        script:
            "../scripts/step.py"

# NLI training, on whole examples and on hypotheses alone: the data study's Tables 4 and 5.


for stage in STAGES:

    rule:
        name:
            f"train_{stage}"
        input:
            unpack(lambda wildcards, stage=stage: split_files(inputs.nli_splits(grid, stage, wildcards.dataset))),
            lambda wildcards, stage=stage: split_records(inputs.nli_splits(grid, stage, wildcards.dataset)),
            encoder=RESULTS / "encoders/data_study/{encoder}.json",
            pieces=pieces(stage, "{encoder}/{dataset}"),
        output:
            **kept_weights(stage, "{encoder}/{dataset}/seed{seed}"),
            logits=RESULTS / stage / "{encoder}/{dataset}/seed{seed}/logits.tsv",
            record=RESULTS / stage / "{encoder}/{dataset}/seed{seed}/run.json",
        log:
            LOGS / stage / "{encoder}/{dataset}/seed{seed}.log",
        benchmark:
            TIMINGS / stage / "{encoder}/{dataset}/seed{seed}.tsv"
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **nli_needs(stage),
        params:
            step="train_task",
            run=lambda wildcards, stage=stage: run_params(stage, wildcards.dataset),
            shared_cap=STUDY.training_by_task[stage].max_validation_rows,
        script:
            "../scripts/train.py"


rule score_checkpoint:
    input:
        unpack(lambda wildcards: split_files(inputs.checkpoint_splits(grid, wildcards.dataset))),
        lambda wildcards: split_records(inputs.checkpoint_splits(grid, wildcards.dataset)),
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
    output:
        logits=RESULTS / "checkpoints/{encoder}/{dataset}/logits.tsv",
        record=RESULTS / "checkpoints/{encoder}/{dataset}/run.json",
    log:
        LOGS / "checkpoints/{encoder}/{dataset}.log",
    benchmark:
        TIMINGS / "checkpoints/{encoder}/{dataset}.tsv"
    # Its labels are checked here, and bad ones should stop the run before anything trains.
    priority: BEFORE_TRAINING
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((30, 6000)),
    params:
        step="score_checkpoint",
        labels=lambda wildcards: grid.config.output_names(grid.ready[wildcards.encoder]),
        max_validation_rows=lambda wildcards: grid.training("nli", wildcards.dataset).max_validation_rows,
    script:
        "../scripts/score_checkpoint.py"

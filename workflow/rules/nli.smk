# NLI training, on whole examples and on hypotheses alone: the data study's Tables 4 and 5.


rule train_nli:
    input:
        unpack(lambda wildcards: split_files(inputs.nli_splits(grid, "nli", wildcards.dataset))),
        lambda wildcards: split_records(inputs.nli_splits(grid, "nli", wildcards.dataset)),
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
    output:
        logits=RESULTS / "nli/{encoder}/{dataset}/seed{seed}/logits.tsv",
        record=RESULTS / "nli/{encoder}/{dataset}/seed{seed}/run.json",
        weights=directory(RESULTS / "nli/{encoder}/{dataset}/seed{seed}/encoder"),
    log:
        LOGS / "nli/{encoder}/{dataset}/seed{seed}.log",
    benchmark:
        TIMINGS / "nli/{encoder}/{dataset}/seed{seed}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **nli_needs("nli"),
    params:
        step="train_task",
        run=lambda wildcards: run_params("nli", wildcards.dataset),
        shared_cap=STUDY.training_by_task["nli"].max_validation_rows,
    script:
        "../scripts/train.py"


rule train_hypothesis_only:
    input:
        unpack(lambda wildcards: split_files(inputs.nli_splits(grid, "hypothesis_only", wildcards.dataset))),
        lambda wildcards: split_records(inputs.nli_splits(grid, "hypothesis_only", wildcards.dataset)),
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
    output:
        **kept_weights("hypothesis_only", "{encoder}/{dataset}/seed{seed}"),
        logits=RESULTS / "hypothesis_only/{encoder}/{dataset}/seed{seed}/logits.tsv",
        record=RESULTS / "hypothesis_only/{encoder}/{dataset}/seed{seed}/run.json",
    log:
        LOGS / "hypothesis_only/{encoder}/{dataset}/seed{seed}.log",
    benchmark:
        TIMINGS / "hypothesis_only/{encoder}/{dataset}/seed{seed}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **nli_needs("hypothesis_only"),
    params:
        step="train_task",
        run=lambda wildcards: run_params("hypothesis_only", wildcards.dataset),
        shared_cap=STUDY.training_by_task["hypothesis_only"].max_validation_rows,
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
    # Its labels are checked here, and bad ones should stop the run before anything trains.
    priority: BEFORE_TRAINING
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((30, 6000)),
    params:
        step="score_checkpoint",
        labels=lambda wildcards: grid.config.output_names(grid.ready[wildcards.encoder]),
        max_validation_rows=lambda wildcards: grid.training("nli", wildcards.dataset).max_validation_rows,
    script:
        "../scripts/score_checkpoint.py"

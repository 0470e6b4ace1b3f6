# Transfer to SuperGLUE: the data study's Table 6.


rule train_transfer:
    input:
        unpack(intermediate_model),
        RESULTS / "data/tasks/{task}.train.json",
        RESULTS / "data/tasks/{task}.validation.json",
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
        train=RESULTS / "data/tasks/{task}.train.jsonl",
        validation=RESULTS / "data/tasks/{task}.validation.jsonl",
    output:
        **kept_weights("transfer", "{encoder}/{dataset}/seed{seed}/{task}"),
        logits=RESULTS / "transfer/{encoder}/{dataset}/seed{seed}/{task}/logits.tsv",
        record=RESULTS / "transfer/{encoder}/{dataset}/seed{seed}/{task}/run.json",
    log:
        LOGS / "transfer/{encoder}/{dataset}/seed{seed}/{task}.log",
    benchmark:
        TIMINGS / "transfer/{encoder}/{dataset}/seed{seed}/{task}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **task_needs(),
    params:
        run=lambda wildcards: run_params(wildcards.task),
    script:
        "../scripts/train_task.py"


rule tidy_transfer:
    input:
        logits=transfer_runs("logits.tsv"),
        records=transfer_runs("run.json"),
        intermediate_logits=intermediate_runs("logits.tsv"),
        intermediate_records=intermediate_runs("run.json"),
        examples=expand(RESULTS / "data/tasks/{task}.validation.jsonl", task=grid.tasks),
    output:
        table=RESULTS / "tables/transfer.tsv",
        overall=RESULTS / "tables/transfer.overall.tsv",
        record=RESULTS / "tables/transfer.json",
    log:
        LOGS / "tidy/transfer.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=60, mem_mb=4000),
    params:
        tasks=grid.tasks,
        plan=targets.plan(grid, "transfer"),
    script:
        "../scripts/tidy_transfer.py"

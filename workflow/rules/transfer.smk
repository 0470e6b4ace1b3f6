# Transfer to SuperGLUE: the data study's Table 6.


rule train_transfer:
    input:
        unpack(intermediate_model),
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
        train=RESULTS / "data/tasks/{task}.train.jsonl",
        validation=RESULTS / "data/tasks/{task}.validation.jsonl",
    output:
        logits=RESULTS / "transfer/{encoder}/{dataset}/seed{seed}/{task}/logits.tsv",
        record=RESULTS / "transfer/{encoder}/{dataset}/seed{seed}/{task}/run.json",
    log:
        LOGS / "transfer/{encoder}/{dataset}/seed{seed}/{task}.log",
    benchmark:
        TIMINGS / "transfer/{encoder}/{dataset}/seed{seed}/{task}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: MODEL_THREADS
    resources:
        gpu=1,
        mem_mb=16000,
        runtime=lambda wildcards: "3d" if wildcards.task == "record" else "6h",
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
        mem_mb=4000,
        runtime=60,
    params:
        tasks=grid.tasks,
    script:
        "../scripts/tidy_transfer.py"

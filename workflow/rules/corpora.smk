# From release files, downloaded or generated, to examples in one schema.

if grid.synthetic:

    rule generate_corpus:
        output:
            releases([*RELEASES, "SYNTHETIC"]),
        log:
            LOGS / "generate_corpus.log",
        priority: BEFORE_TRAINING
        conda:
            "../../envs/data.yaml"
        resources:
            mem_mb=1000,
            runtime=10,
        script:
            "../scripts/generate_corpus.py"

elif grid.config.data_dir is None:

    rule download:
        output:
            file=grid.root / "{release}",
            origin=grid.root / "{release}.origin.json",
        log:
            LOGS / "download/{release}.log",
        wildcard_constraints:
            release=one_of(RELEASES),
        priority: BEFORE_TRAINING
        localrule: True
        conda:
            "../../envs/data.yaml"
        resources:
            mem_mb=2000,
            runtime=120,
        script:
            "../scripts/download.py"


rule read_split:
    input:
        lambda wildcards: releases(SPLITS[wildcards.split].files),
    output:
        examples=RESULTS / "data/{split}.jsonl",
        record=RESULTS / "data/{split}.json",
    log:
        LOGS / "read/{split}.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        source=lambda wildcards: release_params(SPLITS[wildcards.split].files),
    script:
        "../scripts/read_split.py"


rule read_task:
    input:
        lambda wildcards: releases(task_file(wildcards.task, part) for part in ("train", "validation")),
    output:
        examples=[RESULTS / "data/tasks/{task}.train.jsonl", RESULTS / "data/tasks/{task}.validation.jsonl"],
        records=[RESULTS / "data/tasks/{task}.train.json", RESULTS / "data/tasks/{task}.validation.json"],
    log:
        LOGS / "read/{task}.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        source=lambda wildcards: release_params([task_file(wildcards.task, part) for part in ("train", "validation")]),
    script:
        "../scripts/read_task.py"

# From release files, downloaded or generated, to examples in one schema.

if grid.generated:

    rule generate_corpus:
        output:
            releases([*RELEASES, SYNTHETIC_MARKER]),
        log:
            LOGS / "generate_corpus.log",
        priority: BEFORE_TRAINING
        conda:
            "../../envs/data.yaml"
        resources:
            **needs(minutes=10, mem_mb=1000),
        params:
            step="generate_corpus",
        script:
            "../scripts/fetch.py"

elif grid.downloads:

    rule download:
        output:
            file=RESULTS / "releases/{release}",
            origin=RESULTS / "releases/{release}.origin.json",
        log:
            LOGS / "download/{release}.log",
        wildcard_constraints:
            release=one_of(grid.releases),
        priority: BEFORE_TRAINING
        localrule: True
        conda:
            "../../envs/data.yaml"
        resources:
            **needs(minutes=120, mem_mb=2000),
        params:
            step="download",
            release=lambda wildcards: grid.releases[wildcards.release],
        script:
            "../scripts/fetch.py"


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
        **needs(minutes=30, mem_mb=2000),
    params:
        step="read_split",
        split=lambda wildcards: SPLITS[wildcards.split],
        official=lambda wildcards: as_released(SPLITS[wildcards.split].files),
        synthetic=grid.synthetic,
    script:
        "../scripts/read.py"


rule read_task:
    input:
        lambda wildcards: releases(task_files(wildcards.task)),
    output:
        examples=[RESULTS / "data/tasks/{task}.train.jsonl", RESULTS / "data/tasks/{task}.validation.jsonl"],
        records=[RESULTS / "data/tasks/{task}.train.json", RESULTS / "data/tasks/{task}.validation.json"],
    log:
        LOGS / "read/{task}.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        step="read_task",
        title=lambda wildcards: TASKS[wildcards.task],
        official_rows=lambda wildcards: {name: RELEASES[name].rows for name in task_files(wildcards.task)},
        synthetic=grid.synthetic,
    script:
        "../scripts/read.py"

# The audit of each data set, its data map, and the filtered set that is made from it.

AUDIT = grid.config.audit
CARDED = [name for name in targets.groups(grid)["artifacts"] if not targets.obstacle(grid, name)]
REVIEWED = [name for name in grid.audited if name not in grid.origins]
# A filtered set, or its random sample, takes its groups from the user's set that it was drawn from.
SOURCE_AUDITS = {
    name: RESULTS / f"audit/{source}/rows.tsv"
    for name, source in grid.origins.items()
    if source in grid.config.datasets
}
MAPPED = {
    "encoder": RESULTS / "encoders/data_study/{encoder}.json",
    "train": lambda wildcards: with_record(grid.catalogue[wildcards.name].train)[0],
    "record": lambda wildcards: with_record(grid.catalogue[wildcards.name].train)[1],
}


rule audit_dataset:
    input:
        unpack(audit_inputs),
        source=lambda wildcards: SOURCE_AUDITS.get(wildcards.name, []),
    output:
        tables=[RESULTS / f"audit/{{name}}/{table}.tsv" for table in ("rows", "phrases", "habits")],
        record=RESULTS / "audit/{name}/audit.json",
        key=RESULTS / "private/{name}.annotators.tsv",
    log:
        LOGS / "audit/{name}.log",
    wildcard_constraints:
        name=one_of(grid.catalogue),
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=60, mem_mb=8000),
    params:
        step="audit_dataset",
        own=audit_reading,
    script:
        "../scripts/audit.py"


use rule audit_dataset as audit_words with:
    output:
        tables=[RESULTS / f"words/{{name}}/{table}.tsv" for table in ("rows", "phrases", "habits")],
        record=RESULTS / "words/{name}/audit.json",
    log:
        LOGS / "audit/words/{name}.log",
    params:
        step="audit_words",
        own=audit_reading,


rule score_audited:
    input:
        unpack(lambda wildcards: split_files(both_splits(wildcards))),
        model=lambda wildcards: inputs.model_files(grid, grid.judge),
        records=lambda wildcards: split_records(both_splits(wildcards)),
    output:
        scores=RESULTS / "audit/{name}/scores.tsv",
        record=RESULTS / "audit/{name}/scoring.json",
    log:
        LOGS / "audit/scores/{name}.log",
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        step="score_audited",
        entry=lambda wildcards: grid.judge.backend.entry_options,
    script:
        "../scripts/evaluate.py"


rule encode_mapped:
    input:
        **MAPPED,
    output:
        pieces("maps", "{encoder}/{name}"),
    log:
        LOGS / "encoded/maps/{encoder}/{name}.log",
    conda:
        torch_env("models")
    resources:
        **needs(minutes=60, mem_mb=6000),
    params:
        step="encode_mapped",
        settings=lambda wildcards: encoding(inputs.map_training(grid, wildcards.name)),
    script:
        "../scripts/train.py"


rule train_mapped:
    input:
        **MAPPED,
        pieces=pieces("maps", "{encoder}/{name}"),
    output:
        epochs=RESULTS / "maps/{encoder}/{name}/epochs.tsv",
        record=RESULTS / "maps/{encoder}/{name}/run.json",
    log:
        LOGS / "maps/{encoder}/{name}.log",
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs(lambda run: requests.nli_training(inputs.map_training(grid, run.name).settings, both_splits(run))),
    params:
        step="train_mapped",
        settings=lambda wildcards: inputs.map_training(grid, wildcards.name).model_dump(),
        seed=STUDY.seeds[0],
    script:
        "../scripts/train.py"


rule filter_dataset:
    input:
        train=MAPPED["train"],
        record=MAPPED["record"],
    output:
        examples=[RESULTS / f"data/own/filtered/{{name}}_{role}.train.jsonl" for role in ("filtered", "random")],
        records=[RESULTS / f"data/own/filtered/{{name}}_{role}.train.json" for role in ("filtered", "random")],
        removed=RESULTS / "filtered/{name}/removed.tsv",
    log:
        LOGS / "filter/{name}.log",
    wildcard_constraints:
        name=one_of(AUDIT.filter),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=60, mem_mb=8000),
    params:
        step="filter_split",
        settings=AUDIT.model_dump(include={"top", "seed"}),
    script:
        "../scripts/read.py"


rule export_filtered:
    input:
        unpack(own_dataset_files),
        unpack(rechecked_dataset),
        removed=RESULTS / "filtered/{name}/removed.tsv",
    output:
        directory(RESULTS / "filtered/{name}/data"),
    log:
        LOGS / "filter/export/{name}.log",
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=8000),
    params:
        step="export_filtered",
        own=audit_reading,
    script:
        "../scripts/audit.py"


# A review's workbook is no output, since Snakemake would delete it with the decisions that people have written in it.
rule write_card:
    input:
        [file for name in CARDED for file in tidy_files(name)],
    output:
        expand(RESULTS / "review/{name}/review.{ending}", name=REVIEWED, ending=["json", "xml"]),
        card=RESULTS / "data_card.md",
        checks=RESULTS / "checks.tsv",
    log:
        LOGS / "render/data_card.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=4000),
    params:
        step="write_card",
        results=CARDED,
        reviewed=REVIEWED,
        review=AUDIT.review,
    script:
        "../scripts/render.py"

# The audit of each data set, its data map, and the filtered set that is made from it.

AUDIT = grid.config.audit
CARDED = [name for name in targets.groups(grid)["artifacts"] if not targets.obstacle(grid, name)]
REVIEWED = [name for name in grid.audited if name not in grid.origins]
MAPPED = {
    "encoder": RESULTS / "encoders/data_study/{encoder}.json",
    "train": lambda wildcards: with_record(grid.catalogue[wildcards.name].train)[0],
    "record": lambda wildcards: with_record(grid.catalogue[wildcards.name].train)[1],
}


rule audit_own_rows:
    input:
        unpack(own_dataset_files),
        unpack(rechecked_dataset),
    output:
        audited=STEPS.files(auditing.AUDITED_SET),
        key=RESULTS / "private/{name}.annotators.tsv",
    log:
        LOGS / "audit/read/{name}.log",
    wildcard_constraints:
        name=one_of(grid.config.datasets),
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=8000),
    params:
        step="read_audited",
        dataset=audit_reading,
    script:
        "../scripts/audit.py"


rule audit_sampled_rows:
    input:
        unpack(stored_examples),
        source=lambda wildcards: audited_files(grid.origins[wildcards.name]),
        source_examples=lambda wildcards: with_record(grid.catalogue[grid.origins[wildcards.name]].train)[0],
    output:
        STEPS.files(auditing.AUDITED_SET),
    log:
        LOGS / "audit/read/{name}.log",
    wildcard_constraints:
        name=one_of(grid.origins),
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=8000),
    params:
        step="read_audited_sample",
    script:
        "../scripts/audit.py"


for step in (auditing.audit_dataset, auditing.audit_words):

    rule:
        name:
            step.name
        input:
            data=lambda wildcards: audited_files(wildcards.name),
        output:
            STEPS.outputs(step),
        log:
            STEPS.log(step),
        wildcard_constraints:
            name=one_of(grid.catalogue),
        conda:
            "../../envs/data.yaml"
        resources:
            **needs(minutes=60, mem_mb=8000),
        params:
            **STEPS.params(step, AUDIT, dataset=lambda wildcards: wildcards.name),
        script:
            "../scripts/step.py"


rule survey:
    input:
        data=lambda wildcards: with_record(grid.catalogue[wildcards.dataset].train),
    output:
        STEPS.outputs(auditing.survey),
    log:
        STEPS.log(auditing.survey),
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=60, mem_mb=2000),
    params:
        **STEPS.params(auditing.survey, AUDIT, dataset=lambda wildcards: wildcards.dataset),
    script:
        "../scripts/step.py"


# A model that only looks its predictions up needs no device.
JUDGE_NEEDS_NO_DEVICE = bool(grid.judge and (grid.judge.backend.is_lookup or grid.judge.backend.is_remote))


rule score_audited:
    input:
        data=lambda wildcards: audited_files(wildcards.name),
        model=lambda wildcards: inputs.model_files(grid, grid.judge),
    output:
        STEPS.outputs(auditing.score_audited),
    log:
        STEPS.log(auditing.score_audited),
    conda:
        "../../envs/data.yaml" if JUDGE_NEEDS_NO_DEVICE else torch_env("models")
    threads: 1 if JUDGE_NEEDS_NO_DEVICE else model_threads
    resources:
        **(needs(minutes=30, mem_mb=6000) if JUDGE_NEEDS_NO_DEVICE else model_needs((60, 12000))),
    params:
        **STEPS.params(auditing.score_audited, AUDIT, model_name=lambda wildcards: grid.judge.name, role=judged_as),
        model=lambda wildcards: grid.judge.job_entry(),
    script:
        "../scripts/step.py"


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
    benchmark:
        TIMINGS / "maps/{encoder}/{name}.tsv"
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
        training=lambda wildcards: with_record(grid.catalogue[wildcards.name].train),
    output:
        STEPS.outputs(auditing.filter_split),
    log:
        STEPS.log(auditing.filter_split),
    wildcard_constraints:
        name=one_of(AUDIT.filter),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=60, mem_mb=8000),
    params:
        **STEPS.params(auditing.filter_split, AUDIT, settings=AUDIT.filter_settings),
    script:
        "../scripts/step.py"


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
        dataset=audit_reading,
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

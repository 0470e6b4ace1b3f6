# From a user's own tables, on disk or on the hub, to examples in the same schema as the releases'.

OWN_DATASET = {
    "examples": [RESULTS / "data/own/{name}.train.jsonl", RESULTS / "data/own/{name}.validation.jsonl"],
    "records": [RESULTS / "data/own/{name}.train.json", RESULTS / "data/own/{name}.validation.json"],
    "remarks": RESULTS / "data/own/{name}.remarks.tsv",
}
OWN_PAIRS = {
    "examples": RESULTS / "data/own/pairs/{name}.jsonl",
    "record": RESULTS / "data/own/pairs/{name}.json",
    "remarks": RESULTS / "data/own/pairs/{name}.remarks.tsv",
}


rule download_own:
    output:
        table=RESULTS / "hub/{source}.parquet",
        origin=RESULTS / "hub/{source}.json",
    log:
        LOGS / "download/{source}.log",
    wildcard_constraints:
        source=one_of(grid.sources),
    priority: BEFORE_TRAINING
    localrule: True
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=120, mem_mb=2000),
    params:
        step="download_own",
        source=hub_source,
    script:
        "../scripts/fetch.py"


rule read_own_dataset:
    input:
        unpack(own_dataset_files),
        recheck=lambda wildcards: rechecks.awaited_by(f"read/own/{wildcards.name}"),
    output:
        **OWN_DATASET,
    log:
        LOGS / "read/own/{name}.log",
    wildcard_constraints:
        name=one_of(grid.config.datasets),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="read_own_dataset",
        reading=lambda wildcards: own_reading(wildcards, "train"),
        validation_reading=lambda wildcards: own_reading(wildcards, "validation"),
        share=lambda wildcards: grid.config.datasets[wildcards.name].validation_share,
        seed=lambda wildcards: grid.config.datasets[wildcards.name].seed,
    script:
        "../scripts/read_own.py"


rule read_own_pairs:
    input:
        unpack(own_pairs_file),
        recheck=lambda wildcards: rechecks.awaited_by(f"read/own/pairs/{wildcards.name}"),
    output:
        **OWN_PAIRS,
    log:
        LOGS / "read/own/pairs/{name}.log",
    wildcard_constraints:
        name=one_of(grid.pair_plans),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="read_own_pairs",
        reading=lambda wildcards: grid.pair_plans[wildcards.name].reading,
    script:
        "../scripts/read_own.py"

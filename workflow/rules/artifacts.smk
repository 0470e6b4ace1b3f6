# The data study's Tables 1 to 3.


rule survey:
    input:
        lambda wildcards: with_record(DATASETS[wildcards.dataset].train),
    output:
        statistics=RESULTS / "artifacts/{dataset}/statistics.tsv",
        words=RESULTS / "artifacts/{dataset}/words.tsv",
        record=RESULTS / "artifacts/{dataset}/survey.json",
    log:
        LOGS / "survey/{dataset}.log",
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=60, mem_mb=2000),
    script:
        "../scripts/survey.py"


rule tidy_examples:
    input:
        examples=[RESULTS / f"data/{DATASETS[name].train}.jsonl" for name in grid.datasets],
        records=[RESULTS / f"data/{DATASETS[name].train}.json" for name in grid.datasets],
    output:
        table=RESULTS / "tables/examples.tsv",
        record=RESULTS / "tables/examples.json",
    log:
        LOGS / "tidy/examples.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        datasets=grid.datasets,
        plan=targets.plan(grid, "examples"),
    script:
        "../scripts/tidy_examples.py"


rule tidy_survey:
    input:
        statistics=expand(RESULTS / "artifacts/{dataset}/statistics.tsv", dataset=grid.datasets),
        words=expand(RESULTS / "artifacts/{dataset}/words.tsv", dataset=grid.datasets),
        records=expand(RESULTS / "artifacts/{dataset}/survey.json", dataset=grid.datasets),
    output:
        table=RESULTS / "tables/{name}.tsv",
        record=RESULTS / "tables/{name}.json",
    log:
        LOGS / "tidy/{name}.log",
    wildcard_constraints:
        name="text_statistics|word_label_pmi",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=2000),
    params:
        plan=lambda wildcards: targets.plan(grid, wildcards.name),
    script:
        "../scripts/tidy_survey.py"

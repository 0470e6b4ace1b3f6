# The data study's Tables 1 to 3.


rule survey:
    input:
        lambda wildcards: RESULTS / f"data/{DATASETS[wildcards.dataset].train}.jsonl",
    output:
        statistics=RESULTS / "artifacts/{dataset}/statistics.tsv",
        words=RESULTS / "artifacts/{dataset}/words.tsv",
        record=RESULTS / "artifacts/{dataset}/survey.json",
    log:
        LOGS / "survey/{dataset}.log",
    conda:
        "../../envs/data.yaml"
    resources:
        mem_mb=2000,
        runtime=60,
    script:
        "../scripts/survey.py"


rule tidy_examples:
    input:
        [RESULTS / f"data/{DATASETS[name].train}.jsonl" for name in grid.datasets],
    output:
        table=RESULTS / "tables/examples.tsv",
        record=RESULTS / "tables/examples.json",
    log:
        LOGS / "tidy/examples.log",
    conda:
        "../../envs/report.yaml"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        datasets=grid.datasets,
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
        mem_mb=2000,
        runtime=10,
    script:
        "../scripts/tidy_survey.py"

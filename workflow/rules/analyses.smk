# From examples and the outputs of models to tidy tables. The results' rules follow from their declarations.


include: "rechecks.smk"


SUBSETS = RESULTS / "subsets/{encoder}/{dataset}"


rule export_subsets:
    input:
        logits=expand(RESULTS / "hypothesis_only/{{encoder}}/{{dataset}}/seed{seed}/logits.tsv", seed=STUDY.seeds),
        records=expand(RESULTS / "hypothesis_only/{{encoder}}/{{dataset}}/seed{seed}/run.json", seed=STUDY.seeds),
        examples=lambda wildcards: RESULTS / f"data/{grid.catalogue[wildcards.dataset].validation}.jsonl",
    output:
        easy=SUBSETS / "easy.tsv",
        hard=SUBSETS / "hard.tsv",
        workbook=SUBSETS / "subsets.xlsx",
        record=SUBSETS / "subsets.json",
    log:
        LOGS / "subsets/{encoder}/{dataset}.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=2000),
    params:
        step="export_subsets",
    script:
        "../scripts/analyse.py"


rule read_annotations:
    input:
        exports=list(grid.exports.values()),
        records=expand(RESULTS / "data/own/{name}.train.json", name=list(grid.exports)),
        rechecks=lambda wildcards: rechecks.outcomes(f"read/own/{name}" for name in grid.exports),
    output:
        turns=RESULTS / "private/turns.jsonl",
        record=RESULTS / "private/turns.json",
        key=RESULTS / "private/annotators.tsv",
    log:
        LOGS / "read/annotations.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=2000),
    params:
        step="read_annotations",
        exports=[(name, grid.config.datasets[name].readings("")["train"].encoding) for name in grid.exports],
    script:
        "../scripts/analyse.py"


for rule_name, names in targets.by_rule(grid).items():

    rule:
        name:
            rule_name
        input:
            lambda wildcards: targets.gathered(grid, wildcards.name).files,
            lambda wildcards: targets.plugin_files(grid, wildcards.name),
            lambda wildcards: rechecks.outcomes(),
        output:
            [RESULTS / f"tables/{table}.tsv" for table in targets.target(grid, names[0]).analysis.table_names("{name}")],
            record=RESULTS / "tables/{name}.json",
        log:
            LOGS / "tidy/{name}.log",
        wildcard_constraints:
            name=one_of(names),
        conda:
            "../../envs/report.yaml"
        resources:
            **needs(minutes=60, mem_mb=4000),
        params:
            step="tidy",
            request=lambda wildcards: targets.request(grid, wildcards.name),
        script:
            "../scripts/analyse.py"


rule judge:
    input:
        lambda wildcards: coverage.evidence(grid).files,
        PRINTED,
        lambda wildcards: rechecks.outcomes(),
    output:
        expand(RESULTS / "tables/{name}.tsv", name=targets.verdicts(grid)),
        records=expand(RESULTS / "tables/{name}.json", name=targets.verdicts(grid)),
    log:
        LOGS / "tidy/verdicts.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=60, mem_mb=6000),
    params:
        step="judge",
        needs=lambda wildcards: coverage.evidence(grid).items,
        absent=coverage.absences(grid),
    script:
        "../scripts/analyse.py"

# From tidy tables to tables and figures laid out as in the papers.


rule render_table:
    input:
        RESULTS / "tables/{name}.tsv",
    output:
        markdown=RESULTS / "tables/{name}.md",
        latex=RESULTS / "tables/{name}.tex",
    log:
        LOGS / "render/{name}.log",
    wildcard_constraints:
        name=one_of(targets.TABLES),
    conda:
        "../../envs/report.yaml"
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        plan=lambda wildcards: targets.plan(grid, wildcards.name),
    script:
        "../scripts/render_table.py"


rule render_figure:
    input:
        table=RESULTS / "tables/{name}.tsv",
        histograms=branch(
            lambda wildcards: wildcards.name != "neuron_effects", RESULTS / "tables/{name}.histograms.tsv"
        ),
    output:
        multiext(str(RESULTS / "figures/{name}"), ".png", ".pdf"),
    log:
        LOGS / "render/{name}.log",
    wildcard_constraints:
        name=one_of(targets.FIGURES),
    conda:
        "../../envs/report.yaml"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        plan=lambda wildcards: targets.plan(grid, wildcards.name),
    script:
        "../scripts/render_figure.py"

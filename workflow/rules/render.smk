# From tidy tables to tables and figures laid out as in the papers, and to the report.

from nlilab.declaration import GROUPS

FIGURES = targets.figures(grid)
SHOWN = COVERED + [name for name in targets.verdicts(grid) if not targets.obstacle(grid, name)]


# For Snakemake's own --report.
LISTED = {
    "caption": "../report/caption.rst",
    "category": lambda wildcards: GROUPS[declared(wildcards).analysis.group].heading,
    "labels": listed_as,
}


rule render_table:
    input:
        lambda wildcards: tidy_files(wildcards.name),
    output:
        markdown=report(RESULTS / "tables/{name}.md", **LISTED),
        latex=RESULTS / "tables/{name}.tex",
        workbook=RESULTS / "tables/{name}.xlsx",
    log:
        LOGS / "render/{name}.log",
    wildcard_constraints:
        name=one_of(name for name in (*targets.results(grid), *targets.verdicts(grid)) if name not in FIGURES),
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=1000),
    params:
        step="render_table",
        caption=lambda wildcards: declared(wildcards).analysis.caption,
        declared_name=lambda wildcards: declared(wildcards).declared_name,
    script:
        "../scripts/render.py"


rule render_figure:
    input:
        lambda wildcards: tidy_files(wildcards.name),
    output:
        report(RESULTS / "figures/{name}.png", **LISTED),
        RESULTS / "figures/{name}.pdf",
    log:
        LOGS / "render/{name}.log",
    wildcard_constraints:
        name=one_of(FIGURES),
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=2000),
    params:
        step="render_figure",
        caption=lambda wildcards: declared(wildcards).analysis.caption,
        declared_name=lambda wildcards: declared(wildcards).declared_name,
        style=grid.config.figures.model_dump(),
    script:
        "../scripts/render.py"


rule write_report:
    input:
        [file for name in SHOWN for file in tidy_files(name)],
        figures=expand(RESULTS / "figures/{name}.png", name=[name for name in COVERED if name in FIGURES]),
        templates=sorted(PACKAGE.glob("reporting/templates/*")),
        deviations=ROOT / "docs/deviations.md",
        printed=PRINTED,
    output:
        page=report(
            RESULTS / "report.html",
            LISTED["caption"],
            GROUPS["verdicts"].heading,
            labels={"Result": "The whole report"},
        ),
        rows=RESULTS / "private/rows.html",
    log:
        LOGS / "render/report.log",
    conda:
        "../../envs/report.yaml"
    resources:
        **needs(minutes=10, mem_mb=4000),
    params:
        step="write_report",
        caption="The findings and their evidence, on one page.",
        declared_names={name: targets.target(grid, name).declared_name for name in SHOWN},
        about=coverage.about(grid),
    script:
        "../scripts/render.py"

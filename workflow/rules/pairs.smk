# Minimal pairs: made by applying a phenomenon, or given by the neuron study's authors or by the user.


rule parse_premises:
    input:
        lambda wildcards: with_record(grid.pair_plans[wildcards.pairs].split),
    output:
        examples=RESULTS / "data/parsed/{pairs}.jsonl",
        record=RESULTS / "data/parsed/{pairs}.json",
    log:
        LOGS / "parse/{pairs}.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/spacy.yaml"
    resources:
        **needs(minutes=60, mem_mb=3000),
    params:
        step="parse_premises",
        parser=lambda wildcards: grid.pair_plans[wildcards.pairs].parser,
        of_hypothesis=lambda wildcards: grid.pair_plans[wildcards.pairs].of_hypothesis,
    script:
        "../scripts/make_pairs.py"


rule edit_premises:
    input:
        premises_to_edit,
        code=lambda wildcards: grid.pair_plans[wildcards.pairs].code,
    output:
        pairs=RESULTS / "pairs/{pairs}.all.tsv",
        record=RESULTS / "pairs/{pairs}.all.json",
        skipped=RESULTS / "pairs/{pairs}.skipped.tsv",
    log:
        LOGS / "pairs/{pairs}.all.log",
    wildcard_constraints:
        pairs=one_of(name for name, plan in grid.pair_plans.items() if plan.edits),
    priority: BEFORE_TRAINING
    conda:
        editing_environment
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        step="edit_premises",
        phenomenon=lambda wildcards: grid.pair_plans[wildcards.pairs].phenomenon,
        options=conjugator,
        of_hypothesis=lambda wildcards: grid.pair_plans[wildcards.pairs].of_hypothesis,
    script:
        "../scripts/make_pairs.py"


rule given_pairs:
    input:
        lambda wildcards: with_record(grid.pair_plans[wildcards.pairs].split),
    output:
        pairs=RESULTS / "pairs/{pairs}.all.tsv",
        record=RESULTS / "pairs/{pairs}.all.json",
    log:
        LOGS / "pairs/{pairs}.all.log",
    wildcard_constraints:
        pairs=one_of(name for name, plan in grid.pair_plans.items() if not plan.edits),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=10, mem_mb=1000),
    params:
        step="given_pairs",
        phenomenon=lambda wildcards: grid.pair_plans[wildcards.pairs].phenomenon,
    script:
        "../scripts/make_pairs.py"


rule choose_pairs:
    input:
        pairs=RESULTS / "pairs/{pairs}.all.tsv",
        record=RESULTS / "pairs/{pairs}.all.json",
    output:
        pairs=RESULTS / "pairs/{pairs}.tsv",
        record=RESULTS / "pairs/{pairs}.json",
    log:
        LOGS / "pairs/{pairs}.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=10, mem_mb=1000),
    params:
        step="choose_pairs",
        max_pairs=lambda wildcards: grid.neurons(wildcards.pairs).max_pairs,
    script:
        "../scripts/make_pairs.py"

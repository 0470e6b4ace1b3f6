# Minimal pairs: ours, and those that the neuron study's authors published.


rule negate:
    input:
        with_record(PAIR_SPLITS["negation"]),
    output:
        pairs=RESULTS / "pairs/negation.all.tsv",
        record=RESULTS / "pairs/negation.all.json",
        skipped=RESULTS / "pairs/negation.skipped.tsv",
    log:
        LOGS / "pairs/negation.all.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/pattern.yaml" if NEURONS.conjugator == "pattern" else "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        conjugator=NEURONS.conjugator,
    script:
        "../scripts/negate.py"


rule published_pairs:
    input:
        with_record(PAIR_SPLITS["published"]),
    output:
        pairs=RESULTS / "pairs/published.all.tsv",
        record=RESULTS / "pairs/published.all.json",
    log:
        LOGS / "pairs/published.all.log",
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=10, mem_mb=1000),
    script:
        "../scripts/published_pairs.py"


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
        max_pairs=NEURONS.max_pairs,
    script:
        "../scripts/choose_pairs.py"

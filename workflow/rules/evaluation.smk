# Any model on any test set. Each job is one of each, so that adding either leaves the rest as it is.

TEST_SET = {"examples": RESULTS / "data/test/{test}.jsonl", "record": RESULTS / "data/test/{test}.json"}
OWN_TEST_SET = {
    **TEST_SET,
    "remarks": RESULTS / "data/test/{test}.remarks.tsv",
    "key": RESULTS / "private/test/{test}.annotators.tsv",
}
SCORED = {
    "predictions": RESULTS / "evaluations/{scored}/{test}/predictions.tsv",
    "record": RESULTS / "evaluations/{scored}/{test}/scoring.json",
}
# For messages. As params, a new name would score a model again.
config["running"]["evaluated"] = {
    "models": {key: plan.name for key, plan in EVALUATED.items()},
    "sets": {key: plan.name for key, plan in grid.test_files.items()},
}


rule read_test_set:
    input:
        lambda wildcards: list(grid.set_files(grid.test_files[wildcards.test]).values()),
        lambda wildcards: grid.test_files[wildcards.test].declared.code,
    output:
        **TEST_SET,
    log:
        LOGS / "read/test/{test}.log",
    wildcard_constraints:
        test=one_of(key for key, plan in grid.test_files.items() if plan.declared),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        step="read_test_set",
        files=lambda wildcards: list(grid.set_files(grid.test_files[wildcards.test])),
        synthetic=grid.synthetic,
    script:
        "../scripts/read.py"


rule read_own_test_set:
    input:
        unpack(test_file),
        recheck=lambda wildcards: rechecks.awaited_by(f"read/test/{wildcards.test}"),
    output:
        **OWN_TEST_SET,
    log:
        LOGS / "read/test/{test}.log",
    wildcard_constraints:
        test=one_of(key for key, plan in grid.test_files.items() if not plan.declared),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="read_own_test_set",
        name=lambda wildcards: grid.test_files[wildcards.test].name,
        reading=lambda wildcards: grid.test_files[wildcards.test].reading,
        classes=lambda wildcards: grid.test_files[wildcards.test].classes,
    script:
        "../scripts/read_own.py"


rule evaluate_model:
    input:
        unpack(lambda wildcards: inputs.scoring_inputs(grid, EVALUATED[wildcards.scored])),
        test=TEST_SET["examples"],
        record=TEST_SET["record"],
    output:
        **SCORED,
    log:
        LOGS / "evaluations/{scored}/{test}.log",
    benchmark:
        TIMINGS / "evaluations/{scored}/{test}.tsv"
    wildcard_constraints:
        scored=one_of(key for key, plan in EVALUATED.items() if plan.kind != "saved"),
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        step=lambda wildcards: f"evaluate_{EVALUATED[wildcards.scored].kind}",
        entry=lambda wildcards: EVALUATED[wildcards.scored].settings(grid.config.evaluation.precision),
        max_examples=sample_size,
    script:
        "../scripts/evaluate.py"


rule match_predictions:
    input:
        unpack(lambda wildcards: inputs.scoring_inputs(grid, EVALUATED[wildcards.scored])),
        test=TEST_SET["examples"],
        record=TEST_SET["record"],
        recheck=lambda wildcards: rechecks.awaited_by(f"evaluations/{wildcards.scored}/{wildcards.test}"),
        all_sets=sets_to_cover("examples"),
        all_records=sets_to_cover("record"),
    output:
        **SCORED,
    log:
        LOGS / "evaluations/{scored}/{test}.log",
    wildcard_constraints:
        scored=one_of(key for key, plan in EVALUATED.items() if plan.kind == "saved"),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="evaluate_saved",
        reading=lambda wildcards: EVALUATED[wildcards.scored].reading,
        about=saved_for,
        max_examples=sample_size,
    script:
        "../scripts/evaluate.py"

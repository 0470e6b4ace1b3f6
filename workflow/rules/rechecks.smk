# Check what an earlier release stored: see docs/reruns.md. A reading's check does that rule's work in a scratch folder.
# It comes before a job that it may set off again, and after one that only the user may.

OWN_TEST_SET = dict(zip(["examples", "record", "remarks", "key"], STEPS.outputs(evaluating.read_own_test_set)))
SCORED = dict(zip(["predictions", "record"], STEPS.outputs(evaluating.score_model)))


use rule read_own_dataset as recheck_dataset with:
    input:
        unpack(own_dataset_files),
        stored=unless_remade("read/own/{name}", OWN_DATASET),
    output:
        outcome=outcome_of("read/own/{name}"),
    log:
        LOGS / "rechecks/read/own/{name}.log",
    params:
        **recheck_settings("read/own/{name}", OWN_DATASET),


use rule read_own_pairs as recheck_pairs with:
    input:
        unpack(own_pairs_file),
        stored=unless_remade("read/own/pairs/{name}", OWN_PAIRS),
    output:
        outcome=outcome_of("read/own/pairs/{name}"),
    log:
        LOGS / "rechecks/read/own/pairs/{name}.log",
    params:
        **recheck_settings("read/own/pairs/{name}", OWN_PAIRS),


use rule read_own_test_set as recheck_test_set with:
    input:
        table=test_table,
        stored=unless_remade("read/test/{test}", OWN_TEST_SET),
    output:
        outcome=outcome_of("read/test/{test}"),
    log:
        LOGS / "rechecks/read/test/{test}.log",
    params:
        **recheck_settings("read/test/{test}", OWN_TEST_SET),


use rule match_predictions as recheck_predictions with:
    input:
        **STEPS.inputs(evaluating.score_model, model=scored_files, all_sets=[]),
    output:
        outcome=outcome_of("evaluations/{scored}/{test}"),
    log:
        LOGS / "rechecks/evaluations/{scored}/{test}.log",
    params:
        **recheck_settings("evaluations/{scored}/{test}", SCORED),


rule recheck_sweep:
    input:
        **MODEL_AND_PAIRS,
    output:
        outcome=outcome_of("sweeps/{model}/{pairs}"),
    log:
        LOGS / "rechecks/sweeps/{model}/{pairs}.log",
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((30, 4000)),
    params:
        step="recheck_sweep",
        layers=sorted(NEURONS.layers),
        release=release(),
    script:
        "../scripts/recheck.py"


rule recheck_whole_model:
    input:
        **MODEL_AND_PAIRS,
    output:
        outcome=outcome_of("whole_model/{model}/{pairs}/screen"),
    log:
        LOGS / "rechecks/whole_model/{model}/{pairs}/screen.log",
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((30, 6000)),
    params:
        step="recheck_whole_model",
        max_pairs=lambda wildcards: grid.neurons(wildcards.pairs).whole_model.max_pairs,
        release=release(),
    script:
        "../scripts/recheck.py"


rule recheck_encoder:
    input:
        RESULTS / "encoders/data_study/{encoder}.json",
    output:
        outcome=outcome_of("encoders/{encoder}"),
    log:
        LOGS / "rechecks/encoders/{encoder}.log",
    conda:
        torch_env("models")
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="recheck_encoder",
    script:
        "../scripts/recheck.py"

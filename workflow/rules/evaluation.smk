# Any model on any test set. Each job is one of each, so that adding either leaves the rest as it is.


rule read_test_set:
    input:
        **STEPS.inputs(evaluating.read_test_set, paths=registered_set_files),
    output:
        STEPS.outputs(evaluating.read_test_set),
    log:
        STEPS.log(evaluating.read_test_set),
    wildcard_constraints:
        test=one_of(key for key, plan in grid.test_files.items() if plan.declared),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=2000),
    params:
        **STEPS.params(
            evaluating.read_test_set, grid, files=lambda wildcards: list(grid.set_files(test_plan(wildcards)))
        ),
    script:
        "../scripts/step.py"


rule read_own_test_set:
    input:
        **STEPS.inputs(evaluating.read_own_test_set, table=test_table),
        recheck=lambda wildcards: rechecks.awaited_by(f"read/test/{wildcards.test}"),
    output:
        STEPS.outputs(evaluating.read_own_test_set),
    log:
        STEPS.log(evaluating.read_own_test_set),
    wildcard_constraints:
        test=one_of(key for key, plan in grid.test_files.items() if not plan.declared),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        **STEPS.params(
            evaluating.read_own_test_set,
            grid.config.evaluation,
            name=lambda wildcards: test_plan(wildcards).name,
            reading=lambda wildcards: test_plan(wildcards).reading,
            classes=lambda wildcards: test_plan(wildcards).classes,
        ),
    script:
        "../scripts/step.py"


rule evaluate_model:
    input:
        **STEPS.inputs(evaluating.score_model, model=scored_files, all_sets=[]),
    output:
        STEPS.outputs(evaluating.score_model),
    log:
        STEPS.log(evaluating.score_model),
    benchmark:
        STEPS.timings(evaluating.score_model)
    wildcard_constraints:
        scored=one_of(key for key, plan in EVALUATED.items() if not (plan.backend.is_lookup or plan.backend.is_remote)),
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        **scoring_params(),
    script:
        "../scripts/step.py"


# The same step, for models that a server runs. It needs no device.
rule ask_served_model:
    input:
        **STEPS.inputs(evaluating.score_model, model=scored_files, all_sets=[]),
    output:
        STEPS.outputs(evaluating.score_model),
    log:
        STEPS.log(evaluating.score_model),
    wildcard_constraints:
        scored=one_of(key for key, plan in EVALUATED.items() if plan.backend.is_remote),
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=240, mem_mb=4000),
    params:
        **scoring_params(),
    script:
        "../scripts/step.py"


# The same step, for models that only look their predictions up. It needs no device, and runs before any model does.
rule match_predictions:
    input:
        **STEPS.inputs(evaluating.score_model, model=scored_files, all_sets=sets_to_cover),
        recheck=lambda wildcards: rechecks.awaited_by(f"evaluations/{wildcards.scored}/{wildcards.test}"),
    output:
        STEPS.outputs(evaluating.score_model),
    log:
        STEPS.log(evaluating.score_model),
    wildcard_constraints:
        scored=one_of(key for key, plan in EVALUATED.items() if plan.backend.is_lookup),
    priority: BEFORE_TRAINING
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        **scoring_params(),
    script:
        "../scripts/step.py"

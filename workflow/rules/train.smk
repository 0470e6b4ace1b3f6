# The config's section `train`: one model, trained with several seeds and scored before and after.

TRAIN = grid.config.train
PLAN = grid.training_plan

if PLAN:
    START = inputs.model_files(grid, PLAN.start)
    TAUGHT = files_of_sets(*PLAN.trained_on)

    rule read_labelled_set:
        input:
            **STEPS.inputs(
                tuning.read_labelled_set,
                table=lambda wildcards: list(inputs.own_files(grid, f"own/test/{wildcards.test}").values()),
            ),
        output:
            STEPS.outputs(tuning.read_labelled_set),
        log:
            STEPS.log(tuning.read_labelled_set),
        wildcard_constraints:
            test=one_of(key for key, used in grid.used_sets.items() if not used.plan.declared),
        priority: BEFORE_TRAINING
        conda:
            "../../envs/data.yaml"
        resources:
            **needs(minutes=30, mem_mb=6000),
        params:
            **labelled_set_params(),
        script:
            "../scripts/step.py"

    rule decide_on_head:
        input:
            **STEPS.inputs(tuning.decide_on_head, start=START, taught=TAUGHT),
        output:
            STEPS.outputs(tuning.decide_on_head),
        log:
            STEPS.log(tuning.decide_on_head),
        priority: BEFORE_TRAINING
        conda:
            torch_env("models")
        resources:
            **needs(minutes=30, mem_mb=8000),
        params:
            **STEPS.params(tuning.decide_on_head, TRAIN),
            start=PLAN.start.job_entry(),
        script:
            "../scripts/step.py"

    rule answer_for_rehearsal:
        input:
            **STEPS.inputs(tuning.answer_for_rehearsal, start=START, taught=TAUGHT, kept=files_of_sets(PLAN.kept)),
        output:
            STEPS.outputs(tuning.answer_for_rehearsal),
        log:
            STEPS.log(tuning.answer_for_rehearsal),
        benchmark:
            STEPS.timings(tuning.answer_for_rehearsal)
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs((60, 12000)),
        params:
            **STEPS.params(tuning.answer_for_rehearsal, TRAIN, only_for_nli=bool(PLAN.kept and PLAN.kept.only_for_nli)),
            start=PLAN.start.job_entry(),
        script:
            "../scripts/step.py"

    rule train_model:
        input:
            **STEPS.inputs(tuning.train_model, start=START, taught=TAUGHT),
        output:
            directory(STEPS.outputs(tuning.train_model)[0]),
            STEPS.outputs(tuning.train_model)[1],
        log:
            STEPS.log(tuning.train_model),
        benchmark:
            STEPS.timings(tuning.train_model)
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs((120, 16000)),
        params:
            **STEPS.params(tuning.train_model, TRAIN),
            start=PLAN.start.job_entry(),
        script:
            "../scripts/step.py"

    rule score_before:
        input:
            **STEPS.inputs(tuning.score_before, start=START),
        output:
            STEPS.outputs(tuning.score_before),
        log:
            STEPS.log(tuning.score_before),
        benchmark:
            STEPS.timings(tuning.score_before)
        # A test set that the model won't be able to answer should stop the run before anything trains.
        priority: BEFORE_TRAINING
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs((60, 12000)),
        params:
            **testing_params(tuning.score_before),
            start=PLAN.start.job_entry(),
        script:
            "../scripts/step.py"

    rule score_after:
        input:
            **STEPS.inputs(tuning.score_after),
        output:
            STEPS.outputs(tuning.score_after),
        log:
            STEPS.log(tuning.score_after),
        benchmark:
            STEPS.timings(tuning.score_after)
        conda:
            torch_env("models")
        threads: model_threads
        resources:
            **model_needs((60, 12000)),
        params:
            **testing_params(tuning.score_after),
        script:
            "../scripts/step.py"

    rule publish_models:
        input:
            tidy_files("training_effects"),
            models=expand(STEPS.files(tuning.TRAINED)[0], seed=PLAN.seeds),
            records=expand(STEPS.files(tuning.TRAINED)[1], seed=PLAN.seeds),
        output:
            directory(RESULTS / "trained"),
        log:
            LOGS / "train/publish.log",
        conda:
            "../../envs/report.yaml"
        resources:
            **needs(minutes=30, mem_mb=2000),
        params:
            step="publish_models",
        script:
            "../scripts/analyse.py"

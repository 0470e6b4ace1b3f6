# Tokenizing, without a GPU, and once for all the trainings that share an encoder and a data set.


for stage in STAGES:

    rule:
        name:
            f"encode_{stage}"
        input:
            unpack(lambda wildcards, stage=stage: split_files(inputs.nli_splits(grid, stage, wildcards.dataset))),
            lambda wildcards, stage=stage: split_records(inputs.nli_splits(grid, stage, wildcards.dataset)),
            encoder=RESULTS / "encoders/data_study/{encoder}.json",
        output:
            pieces(stage, "{encoder}/{dataset}"),
        log:
            LOGS / "encoded" / stage / "{encoder}/{dataset}.log",
        conda:
            torch_env("models")
        resources:
            **needs(minutes=60, mem_mb=6000),
        params:
            step="encode_task",
            task=stage,
            settings=lambda wildcards, stage=stage: encoding(grid.training(stage, wildcards.dataset)),
            shared_cap=STUDY.training_by_task[stage].max_validation_rows,
        script:
            "../scripts/train.py"


rule encode_transfer:
    input:
        RESULTS / "data/tasks/{task}.train.json",
        RESULTS / "data/tasks/{task}.validation.json",
        encoder=RESULTS / "encoders/data_study/{encoder}.json",
        train=RESULTS / "data/tasks/{task}.train.jsonl",
        validation=RESULTS / "data/tasks/{task}.validation.jsonl",
    output:
        pieces("transfer", "{encoder}/{task}"),
    log:
        LOGS / "encoded/transfer/{encoder}/{task}.log",
    conda:
        torch_env("models")
    resources:
        **needs(minutes=120, mem_mb=8000),
    params:
        step="encode_task",
        task="{task}",
        settings=lambda wildcards: encoding(STUDY.training_by_task[wildcards.task]),
    script:
        "../scripts/train.py"


rule encode_classifier:
    input:
        split_records(NEURON_SPLITS),
        **split_files(NEURON_SPLITS),
        encoder=RESULTS / f"encoders/neuron_study/{grid.key_of(NEURONS.encoder)}.json",
    output:
        pieces("models", "{model}"),
    log:
        LOGS / "encoded/models/{model}.log",
    conda:
        torch_env("models")
    resources:
        **needs(minutes=60, mem_mb=6000),
    params:
        step="encode_classifier",
        settings=encoding(NEURONS.training),
    script:
        "../scripts/train.py"

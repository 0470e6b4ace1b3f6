# Download each encoder and record its revision.


rule fetch_encoder:
    output:
        RESULTS / "encoders/{study}/{encoder}.json",
    log:
        LOGS / "encoders/{study}/{encoder}.log",
    wildcard_constraints:
        study="data_study|neuron_study",
    priority: BEFORE_TRAINING
    localrule: True
    conda:
        "../../envs/data.yaml"
    resources:
        mem_mb=1000,
        runtime=120,
    params:
        encoder=encoder_params,
    script:
        "../scripts/fetch_encoder.py"

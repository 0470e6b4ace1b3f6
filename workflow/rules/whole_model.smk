# Where negation lives in the whole model: screen every neuron, patch exactly, and probe.

WHOLE = NEURONS.whole_model
MODEL_AND_PAIRS = {
    "model": RESULTS / "models/{model}",
    "pairs": RESULTS / "pairs/{pairs}.tsv",
    "record": RESULTS / "pairs/{pairs}.json",
}


rule screen_neurons:
    input:
        **MODEL_AND_PAIRS,
    output:
        measurements("screen"),
    log:
        LOGS / "whole_model/{model}/{pairs}/screen.log",
    benchmark:
        TIMINGS / "whole_model/{model}/{pairs}/screen.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((30, 6000)),
    params:
        step="screen_neurons",
        max_pairs=whole_model_cap,
    script:
        "../scripts/whole_model.py"


rule patch_tokens:
    input:
        **MODEL_AND_PAIRS,
    output:
        measurements("tokens"),
    log:
        LOGS / "whole_model/{model}/{pairs}/tokens.log",
    benchmark:
        TIMINGS / "whole_model/{model}/{pairs}/tokens.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((60, 6000)),
    params:
        step="patch_tokens",
        max_pairs=whole_model_cap,
    script:
        "../scripts/whole_model.py"


rule patch_neurons:
    input:
        **MODEL_AND_PAIRS,
        screen=measurements("screen"),
    output:
        singles=measurements("singles"),
        groups=measurements("groups"),
    log:
        LOGS / "whole_model/{model}/{pairs}/neurons.log",
    benchmark:
        TIMINGS / "whole_model/{model}/{pairs}/neurons.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((180, 6000)),
    params:
        **WHOLE.model_dump(include={"verified", "summed", "random_groups"}),
        max_pairs=whole_model_cap,
        step="patch_neurons",
    script:
        "../scripts/whole_model.py"


rule probe_neurons:
    input:
        **MODEL_AND_PAIRS,
        screen=measurements("screen"),
    output:
        measurements("probes"),
    log:
        LOGS / "whole_model/{model}/{pairs}/probes.log",
    benchmark:
        TIMINGS / "whole_model/{model}/{pairs}/probes.tsv"
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((60, 8000)),
    params:
        **WHOLE.model_dump(include={"verified", "summed", "largest_probe"}),
        max_pairs=whole_model_cap,
        step="probe_neurons",
    script:
        "../scripts/whole_model.py"

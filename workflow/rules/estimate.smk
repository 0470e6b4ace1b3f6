# What the config will cost, from a few timed steps on the present device.

from nlilab.wiring.inventory import checkpoints, trainings


rule estimate:
    input:
        targets.prepared(grid),
        [] if grid.config.data_dir else targets.release_files(grid),
    log:
        LOGS / "estimate.log",
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        trainings=list(trainings(grid)),
        checkpoints=checkpoints(grid) if grid.pairs else {},
        validation=lambda wildcards: str(RESULTS / f"data/{NEURON_SPLITS['validation']}.jsonl"),
        pairs=[str(RESULTS / f"pairs/{name}.tsv") for name in grid.pairs],
        neurons=NEURONS.model_dump(include={"labels", "layers", "whole_model", "training"}),
        side_by_side=side_by_side(),
    script:
        "../scripts/estimate.py"

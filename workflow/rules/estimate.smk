# What the config will cost, from a few timed steps on the present device.


rule estimate:
    input:
        inputs.prepared(grid),
        [] if grid.config.data_dir else inputs.release_files(grid),
    log:
        LOGS / "estimate.log",
    conda:
        "../../envs/models.yaml"
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        step="estimate",
        trainings=list(inputs.trainings(grid)),
        checkpoints=list(inputs.checkpoints(grid)),
        pairs={str(RESULTS / f"pairs/{name}.tsv"): grid.neurons(name).whole_model.model_dump() for name in grid.pairs},
        layers=NEURONS.layers,
        side_by_side=side_by_side(),
    script:
        "../scripts/estimate.py"

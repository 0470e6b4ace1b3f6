# What the config will cost, from a few timed steps on the present device.


rule estimate:
    input:
        inputs.prepared(grid),
        [path for path in inputs.release_files(grid) if path.is_relative_to(RESULTS)],
    log:
        LOGS / "estimate.log",
    conda:
        torch_env("models")
    threads: model_threads
    resources:
        **model_needs((60, 12000)),
    params:
        step="estimate",
        trainings=list(model_jobs.trainings(grid)),
        has_own_training=bool(grid.training_plan),
        checkpoints=[*model_jobs.checkpoints(grid), *model_jobs.evaluations(grid)],
        served=list(model_jobs.served(grid)),
        pairs={str(RESULTS / f"pairs/{name}.tsv"): grid.neurons(name).whole_model.model_dump() for name in grid.pairs},
        layers=NEURONS.layers,
        side_by_side=side_by_side(),
    script:
        "../scripts/estimate.py"

# What the rules ask of the machine or the cluster.

from nlilab.wiring import requests


def needs(minutes, mem_mb):
    return requests.resources(grid.config, (minutes, mem_mb), partitions_called=hooks.partitions_called)


def model_needs(need):
    return requests.resources(grid.config, need, model=True, partitions_called=hooks.partitions_called)


def nli_needs(stage):
    def need(run):
        splits = inputs.nli_splits(grid, stage, run.dataset)
        return requests.nli_training(grid.training(stage, run.dataset).settings, splits)

    return model_needs(need)


def task_needs():
    return model_needs(lambda run: requests.task_training(STUDY.training_by_task[run.task].settings, run.task))


def gpu_jobs():
    return int(workflow.global_resources.get("gpu").value or 1)


def side_by_side():
    return requests.jobs_side_by_side(grid.config, gpu_jobs())


# A job on a cluster parses this file again, and has its GPU to itself.
config["running"]["gpu_jobs"] = gpu_jobs() if workflow.is_main_process else 1


def model_threads(wildcards):
    """All the cores, or an equal share for each GPU. A cluster has no total, so there `--max-threads` decides."""
    if workflow.resource_settings.cores is None:
        return workflow.resource_settings.max_threads or 1
    return max(1, workflow.cores // side_by_side())
